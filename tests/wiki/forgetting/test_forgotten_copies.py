"""A forgotten conversation or phrase stays away when an export, a backup or a near copy of it comes back."""

import io
import shutil

import pytest
from sqlmodel import col, delete

from tests.features.backups.conftest import put_back, settings  # noqa: F401
from tests.features.vault.support import Vault
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import files_holding, rows_with
from wikifold.base.errors import ForgottenError
from wikifold.base.text import digest
from wikifold.features.backups.making import back_up
from wikifold.operations.imports import import_files
from wikifold.store.tables import Message, Tombstone, Transcript

MARK = "Zebracorn"
PRIVATE = f"We borrowed forty thousand from {MARK} in the spring."
TALK = [
    ("user", "Hello, can you help me with our accounts today?"),
    ("assistant", "Of course, tell me what you would like to record."),
    ("user", PRIVATE),
    ("assistant", "Noted. Do you know when the first repayment falls due?"),
    ("user", "The first repayment is due at the end of October."),
    ("assistant", "Then I suggest that you put some money aside every month from now on."),
]


def messages(talk):
    return [{"role": role, "content": content} for role, content in talk]


def changed(*turns):
    other = ["Something else entirely was said in this turn.", "And this one is about the weather in Lisbon."]
    return [(role, f"{other[n % 2]} {n}" if n in turns else text) for n, (role, text) in enumerate(TALK)]


@pytest.fixture
async def talk(desk, model):
    await desk.file("The roof is flat.")
    facts = [add("new1", PRIVATE, 3), add("new1", TALK[4][1], 5)]
    model.script = [{"pages": [{"page": "new1", "title": f"{MARK} loan"}], "add": facts}]
    return (await desk.file(*messages(TALK), external_id="chat-1", title="Accounts")).transcript_id


def add_file(desk, name, data):
    return import_files(desk.ctx, desk.wiki, [(name, io.BytesIO(data))]).transcripts[0]


@pytest.mark.both_databases
async def test_a_copy_with_a_new_id_and_any_one_turn_different_is_refused(desk, talk):
    await desk.forget_transcript(transcript_id=talk)
    long_reply = [*TALK[:5], ("assistant", " ".join(f"Step {n} is to save a little more." for n in range(40)))]
    for copy in [*map(changed, range(len(TALK))), TALK[1:], [*TALK[:2], *TALK[3:], TALK[2]], long_reply]:
        with pytest.raises(ForgottenError):
            await desk.say(*messages(copy), external_id="chat-2")
    assert rows_with(desk.services, MARK) == []
    await desk.say(*messages(changed(1)), again=True)
    await desk.say(*messages(changed(3)), external_id="chat-3")


@pytest.mark.parametrize("label", ["{}: {}", "## {}\n\n**{}**", "<{}> {}"])
async def test_so_is_one_in_another_format(desk, talk, label):
    await desk.forget_transcript(transcript_id=talk)
    text = "\n\n".join(label.format("Ana" if role == "user" else "Claude", said) for role, said in changed(3))
    assert add_file(desk, "pasted.txt", text.encode()).arrival == "skipped"


async def test_conversations_that_only_share_a_little_with_it_are_accepted(desk, talk):
    await desk.forget_transcript(transcript_id=talk)
    garden = [("user", f"Bed {n} has beans and onions growing in it this year.") for n in range(12)]
    for number, other in enumerate([changed(1, 2, 3, 4, 5), changed(2, 3, 4, 5), [*garden, TALK[4]]]):
        await desk.say(*messages(other), external_id=f"other-{number}")


async def test_the_same_request_about_another_matter_is_accepted(desk, model):
    def invoice(words):
        return messages([*TALK[:2], ("user", words), ("assistant", "Thank you, I have recorded that.")])

    paid = "Invoice 1041 from the roofer was paid on 3 March."
    model.script = [{"pages": [{"page": "new1", "title": "Invoices"}], "add": [add("new1", paid, 3)]}]
    await desk.forget_transcript(transcript_id=(await desk.file(*invoice(paid))).transcript_id)
    await desk.say(*invoice("Invoice 2200 from the plumber was paid on 9 May."))
    assert len(desk.rows(Transcript)) == 1


async def test_an_exports_raw_files_are_the_conversations_themselves(desk, talk, tmp_path):
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    files = [(path, (vault / path).read_bytes()) for path in vault.paths("raw/*")]
    assert [add_file(desk, *file).arrival for file in files] == ["unchanged"] * 2
    await desk.forget_transcript(transcript_id=talk)
    assert sorted(add_file(desk, *file).arrival for file in files) == ["skipped", "unchanged"]


async def test_adding_a_whole_export_files_none_of_its_pages(desk, talk, tmp_path):
    Vault(desk, tmp_path / "export").export()
    await desk.forget_transcript(transcript_id=talk)
    shutil.make_archive(tmp_path / "zipped", "zip", tmp_path / "export")
    with (tmp_path / "zipped.zip").open("rb") as data:
        imported = import_files(desk.ctx, desk.wiki, [("export.zip", data)])
    assert (imported.counts["new"], "wikifold import" in str(imported.notices)) == (0, True)
    assert rows_with(desk.services, MARK) == []


async def test_tombstones_with_no_hashes_of_words_know_both_too(desk, talk, tmp_path):
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    chains = [message.chain for message in desk.rows(Message, Message.transcript_id == talk)]
    kept = [digest(kind, chain) for chain in chains for kind in ("opening", "exactly", "whole")]
    await desk.forget_transcript(transcript_id=talk)
    with desk.services.database.writing() as session:
        session.exec(delete(Tombstone).where(col(Tombstone.hash).not_in(kept)))

    (path,) = vault.paths("raw/*accounts*")
    assert add_file(desk, path, (vault / path).read_bytes()).arrival == "skipped"
    with pytest.raises(ForgottenError):
        await desk.say(*messages(changed(5)), external_id="chat-2")
    await desk.say(*messages(changed(2, 3, 4, 5)), external_id="chat-3")


@pytest.fixture(params=["transcript", "text"])
def forget(request, desk, talk):
    async def run():
        if request.param == "text":
            return await desk.forget_text(wiki=desk.wiki, text=MARK)
        return await desk.forget_transcript(transcript_id=talk)

    return run


@pytest.mark.parametrize("into", ["the same wiki", "another of the owner's", "one made after it was deleted"])
async def test_an_older_export_is_imported_without_it_and_says_what_went(desk, forget, tmp_path, into):
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    await forget()
    if "deleted" in into:
        await desk.delete_wiki(wiki=desk.wiki, confirm="Notes")
    target = desk if "same" in into else await Desk(desk.services).open("Copy")

    notices = str(vault.import_into(target).notices).lower()

    assert ("accounts" in notices, "loan" in notices) == (True, True)
    assert rows_with(desk.services, MARK) == []
    assert "The roof is flat." in (await target.page()).content
    assert_sound(target)


async def test_another_users_import_into_their_own_wiki_is_whole(desk, forget, tmp_path):
    ben = Desk(desk.services)
    ben.ctx = desk.stranger("Ben").ctx
    await desk.share_wiki(wiki=desk.wiki, user="Ben")
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    await forget()

    assert vault.import_into(await ben.open("Ben's")).notices == []
    assert PRIVATE in (await ben.page(f"{MARK} loan")).content


async def test_a_word_that_was_said_again_stays_in_a_later_export(desk, talk, tmp_path):
    await desk.forget_text(wiki=desk.wiki, text=MARK)
    await desk.file(f"{MARK} is a good name for a horse.")
    vault, copy = Vault(desk, tmp_path / "export"), await Desk(desk.services).open("Copy")
    vault.export()
    vault.import_into(copy)
    assert MARK in (await copy.page()).content


@pytest.mark.both_databases
@pytest.mark.parametrize("is_deleted", [False, True])
async def test_a_restore_forgets_it_again(desk, forget, settings, put_back, is_deleted):  # noqa: F811
    backup = back_up(settings, None).path
    await forget()
    if is_deleted:
        await desk.delete_wiki(wiki=desk.wiki, confirm="Notes")
    for _ in range(2):
        withdrawals = put_back(backup).withdrawals
        assert withdrawals.transcripts + withdrawals.phrases == 1
        assert rows_with(desk.services, MARK) == files_holding(settings.home, MARK) == []
    assert "The roof is flat." in (await desk.page()).content
    assert_sound(desk)


async def test_undoing_a_restore_keeps_a_word_that_was_said_again(desk, talk, settings, put_back):  # noqa: F811
    backup = back_up(settings, None).path
    await desk.forget_text(wiki=desk.wiki, text=MARK)
    await desk.file(f"{MARK} is a good name for a horse.")
    put_back(put_back(backup).replaced_data)
    assert MARK in (await desk.page()).content


CLINIC = "I was at the fertility clinic all day."
TEMPLATES = {
    "a bot's question": lambda update: [
        ("assistant", "Good morning! Time for the daily standup. What did you work on, and is anything blocking you?"),
        ("user", update),
        ("assistant", "Thanks, I have recorded your update and will share it with the team."),
    ],
    "a fixed request": lambda update: [
        ("user", "Please write up the weekly status report for the billing team using our usual template and tone."),
        ("assistant", "Sure, tell me what happened this week and I will write it up in the usual format."),
        ("user", update),
        ("assistant", "Thanks, I have written that into the weekly status report for the billing team."),
    ],
    "a long fixed reply": lambda update: [
        ("user", update),
        ("assistant", "Thank you for writing. " + " ".join(f"Desk {n} will read your message soon." for n in range(9))),
    ],
}


@pytest.mark.parametrize("is_filed", [True, False])
@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("private", [CLINIC, "I am having IVF."])
async def test_another_chat_from_the_same_template_is_accepted(local_desk, template, is_filed, private):
    desk, chat = local_desk, TEMPLATES[template]
    first = await desk.say(*messages(chat(private)), external_id="monday")
    if is_filed:
        await desk.drain()
    await desk.forget_transcript(transcript_id=first)
    for day, update in enumerate(["I moved the backups to Frankfurt.", "Priya and I shipped the exporter. " * 4, "No"]):
        await desk.say(*messages(chat(update)), external_id=f"day-{day}")
    with pytest.raises(ForgottenError):
        await desk.say(*messages([*chat(private)[:-1], ("assistant", "Got it.")]), external_id="copy")


async def test_again_frees_only_what_came_back_in_full(desk, talk):
    await desk.forget_transcript(transcript_id=talk)
    for part, external_id in [(TALK[:1], None), (changed(2), "chat-2"), (changed(2, 4), "chat-1")]:
        await desk.say(*messages(part), external_id=external_id, again=True)
        with pytest.raises(ForgottenError):
            await desk.say(*messages(changed(0)), external_id="chat-3")
