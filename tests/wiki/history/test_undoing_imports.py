"""Undoing an import takes its conversations out of sight, and offers to forget them."""

import json
from io import BytesIO

import pytest

from tests.features.vault.support import Vault
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, source, supersede
from tests.support.story import TALKS
from tests.support.traces import rows_with
from tests.support.undoing import change_that, facts, summary
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.operations.imports import import_files
from wikifold.store.tables import Alias, Change
from wikifold.web.views.changes import read_change, read_log
from wikifold.web.views.overviews import read_inbox

GATE = "The gate is green."


def export_of(*talks):
    conversations = [
        {"id": f"c{number}", "title": f"Zanzibar {number}", "messages": [{"role": "user", "content": t} for t in talk]}
        for number, talk in enumerate(talks)
    ]
    return "\n".join(map(json.dumps, conversations)).encode()


def wrong_export(count):
    return export_of(*([f"The zanzibar invoice {number} was paid in cash."] for number in range(count)))


def aliases(desk):
    return [alias.name for alias in desk.rows(Alias) if alias.page_id]


def upload(desk, data):
    return import_files(desk.ctx, desk.wiki, [("chats.jsonl", BytesIO(data))])


async def on_show(desk, tmp_path):
    """All that a member is shown without opening a diff."""
    vault = Vault(desk, tmp_path / desk.wiki)
    vault.sync()
    shown = [
        await desk.list_transcripts(wiki=desk.wiki),
        (await desk.search(query="zanzibar", wiki=desk.wiki)).results,
        await desk.get_wiki(wiki=desk.wiki),
        await desk.pages(),
        read_inbox(desk.ctx, desk.wiki),
        [entry.reason for entry in read_log(desk.ctx, desk.wiki).entries],
        list(vault.everything().values()),
    ]
    return repr(shown).lower()


@pytest.mark.parametrize("filed", [False, True])
async def test_a_wrong_export_is_taken_back_in_one_step_and_forgotten_in_another(desk, tmp_path, filed):
    own = await desk.file(GATE)
    imported = upload(desk, wrong_export(60))
    if filed:
        await desk.drain()
    assert "zanzibar" in await on_show(desk, tmp_path)
    assert read_change(desk.ctx, imported.import_id).imported == 60

    undone = await desk.undo(change_id=imported.import_id, whole_import=True)
    assert (undone.hidden, undone.change_id in undone.note, await desk.drain()) == (60, True, [])
    assert "zanzibar" not in await on_show(desk, tmp_path)
    assert [one.transcript_id for one in (await desk.list_transcripts(wiki="Notes")).transcripts] == [own.transcript_id]
    for read in (desk.get_transcript, desk.get_receipt):
        with pytest.raises(NotFoundError, match="taken back"):
            await read(transcript_id=imported.transcripts[0].transcript_id)
    assert_sound(desk)

    assert (await desk.forget_undone(change_id=undone.change_id, preview=True)).conversations == 60
    assert rows_with(desk.services, "zanzibar")
    await desk.forget_undone(change_id=undone.change_id)
    assert (rows_with(desk.services, "zanzibar"), await facts(desk)) == ([], [GATE])
    assert_sound(desk)


@pytest.mark.parametrize("way", ["undo", "add"])
async def test_undoing_the_undo_or_adding_it_again_brings_it_back(desk, way):
    imported = upload(desk, wrong_export(3))
    await desk.drain()
    before = await facts(desk)
    undone = await desk.undo(change_id=imported.import_id, whole_import=True)
    assert await desk.pages() == {}
    await desk.undo(change_id=undone.change_id) if way == "undo" else upload(desk, wrong_export(3))
    await desk.drain()
    assert sorted(await facts(desk)) == sorted(before)
    assert len((await desk.get_transcript(transcript_id=imported.transcripts[0].transcript_id)).messages) == 1
    with pytest.raises(InvalidInputError, match="no conversation"):
        await desk.forget_undone(change_id=undone.change_id)
    assert_sound(desk)


async def test_the_keyless_librarians_pages_say_what_they_said(local_desk):
    await local_desk.file(*TALKS["deploy"])
    (title,) = await local_desk.pages()
    before = (await facts(local_desk, title), await summary(local_desk))
    wrong = [{"messages": talk} for name, talk in TALKS.items() if name != "deploy"]
    imported = await local_desk.add_transcripts(wiki="Notes", conversations=wrong)
    await local_desk.drain()
    await local_desk.undo(change_id=imported.import_id, whole_import=True)
    assert (await facts(local_desk, title), await summary(local_desk)) == before
    assert_sound(local_desk)


async def test_the_log_follows_a_chain_of_undos(desk):
    await desk.say(GATE)
    change_id = arrival = (await desk.get_history(wiki="Notes")).changes[0].change_id
    for hidden in (1, 0, 1, 0):
        undone = await desk.undo(change_id=change_id)
        change_id = undone.change_id
        assert (undone.hidden, (await desk.get_change(change_id=arrival)).undone) == (hidden, bool(hidden))


async def test_a_conversation_that_was_there_stays_without_the_turns_that_the_import_added(desk, tmp_path):
    first = upload(desk, export_of([GATE])).transcripts[0].transcript_id
    await desk.drain()
    longer = export_of([GATE, "The quince tree is dead."])
    imported = upload(desk, longer)
    await desk.drain()
    assert (await desk.undo(change_id=imported.import_id, whole_import=True)).hidden == 0
    assert [message.content for message in (await desk.get_transcript(transcript_id=first)).messages] == [GATE]
    assert "quince" not in await on_show(desk, tmp_path)
    upload(desk, longer)
    await desk.drain()
    assert await facts(desk) == [GATE, "The quince tree is dead."]
    assert_sound(desk)


async def test_later_work_stays_and_what_the_import_superseded_comes_back(desk, model):
    await desk.file(GATE, on="2026-01-01")
    grey, door = "The gate is grey.", "The door is red."
    talk = {"occurred_at": "2026-02-01", "messages": [{"role": "user", "content": f"{grey} {door}"}]}
    imported = await desk.add_transcripts(wiki="Notes", conversations=[talk])

    def file_both(request):
        briefed = read_briefing(request.briefing)
        added = {"page": briefed.pages["Notes"], "text": door, "sources": source(1, door)}
        return {"supersede": [supersede(briefed.handle("gate"), grey)], "add": [added]}

    model.script = [file_both]
    await desk.drain()
    later = await desk.file(door, on="2026-03-01")
    with pytest.raises(ConflictError, match="whole_import"):
        await desk.undo(change_id=imported.import_id)
    await desk.undo(change_id=imported.import_id, whole_import=True)
    page = await desk.page()
    assert (await facts(desk), later.transcript_id in page.content) == ([GATE, door], True)
    assert imported.transcripts[0].transcript_id not in page.content
    assert_sound(desk)


async def test_words_that_later_work_superseded_leave_the_timeline_and_the_export(desk, model, tmp_path):
    imported = upload(desk, export_of(["The gate is zanzibar blue."]))
    await desk.drain()
    model.script = [lambda request: {"supersede": [supersede(read_briefing(request.briefing).handle("gate"), GATE)]}]
    await desk.file(GATE)
    await desk.undo(change_id=imported.import_id, whole_import=True)
    assert (await facts(desk, "Gate"), "zanzibar" in await on_show(desk, tmp_path)) == ([GATE], False)
    other = await Desk(desk.services).open("Other")
    assert Vault(desk, tmp_path / desk.wiki).import_into(other).problems == []
    assert await facts(other, "Gate") == [GATE]
    assert_sound(other)


async def test_undoing_a_folders_import_hides_its_conversations(desk, tmp_path):
    await desk.file("The zanzibar invoice was paid in cash.", title="Zanzibar")
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    other = await Desk(desk.services).open("Other")
    (change_id,) = vault.import_into(other).change_ids
    undone = await other.undo(change_id=change_id)
    assert (undone.hidden, "zanzibar" in await on_show(other, tmp_path)) == (1, False)
    vault.import_into(other)
    assert len((await other.list_transcripts(wiki="Other")).transcripts) == 1
    assert_sound(other)


async def test_an_arrival_is_undone_alone_and_then_forgotten_by_its_id(desk):
    transcript_id = await desk.say("The zanzibar invoice was paid in cash.")
    await desk.undo(change_id=change_that(desk, f"Added Transcript:{transcript_id}"))
    await desk.forget_transcript(transcript_id=transcript_id)
    assert rows_with(desk.services, "zanzibar") == []


async def test_the_same_on_the_command_line(service, tmp_path):
    (tmp_path / "chats.jsonl").write_bytes(wrong_export(55))
    added = service.cli("add", str(tmp_path / "chats.jsonl"), "--wiki", "Wrong export").stderr
    undone = service.cli(*added.rpartition("wikifold ")[2].split()).stdout
    assert "55 conversations" in undone
    command = undone.rpartition("`wikifold ")[2].partition("`")[0].split()
    assert "Forgot 55 conversations" in service.cli(*command, "--yes").stdout


@pytest.mark.parametrize("whole_import", [True, False])
async def test_a_page_that_later_work_keeps_loses_the_names_that_the_import_gave(desk, model, tmp_path, whole_import):
    names = {"page": "new1", "title": "Zanzibar debts", "shelf": "Zanzibar", "tags": ["zanzibar"]}
    model.script = [{"pages": [names], "add": [add("new1", "The zanzibar invoice 0 was paid in cash.")]}]
    imported = upload(desk, wrong_export(1))
    await desk.drain()
    filing, page_id = desk.rows(Change)[-1], (await desk.page("Zanzibar debts")).page_id
    model.script = [
        {
            "pages": [{"page": page_id, "title": "Zanzibar debts and gates"}],
            "add": [add(page_id, GATE, heading="Zanzibar gate")],
        }
    ]
    await desk.file(GATE)
    before, former = await desk.page("Zanzibar debts and gates"), aliases(desk)

    undone = await desk.undo(change_id=imported.import_id if whole_import else filing.id, whole_import=whole_import)
    page = await desk.page("Gates")
    assert "zanzibar" not in repr([page.content, page.shelf, page.tags, aliases(desk)]).lower()
    assert not whole_import or "zanzibar" not in await on_show(desk, tmp_path)
    assert_sound(desk)

    await desk.undo(change_id=undone.change_id)
    page = await desk.page(before.title)
    assert (page.content, page.shelf, page.tags, aliases(desk)) == (
        before.content,
        "Zanzibar",
        ["zanzibar"],
        former,
    )


async def test_a_statement_that_stays_because_it_was_edited_is_named(desk):
    imported = upload(desk, wrong_export(2))
    await desk.drain()
    await desk.edit(await desk.page(), "invoice 1 was paid in cash.", "invoice 1 was paid in cash!")
    undone = await desk.undo(change_id=imported.import_id, whole_import=True)
    assert undone.kept_by_hand == ["The zanzibar invoice 1 was paid in cash!"]
    assert read_change(desk.ctx, undone.change_id).kept_by_hand == undone.kept_by_hand
