"""Adding a later copy of a file withdraws a message only where the file shows that it was edited."""

import io
import re

import pytest

from tests.features.importers.samples import (
    CODEX_HEADER,
    GEMINI_HEADER,
    as_json,
    as_lines,
    chatgpt,
    event,
    log_line,
    node,
    zipped,
)
from tests.support import plans
from tests.support.plans import read_briefing
from tests.support.undoing import all_facts
from wikifold.features.importers.files import read_path
from wikifold.operations.imports import add_transcripts, import_files
from wikifold.store.tables import Message, Transcript

ASK, OLD, NEW = "Which port does the shop's server use?", "The server uses port 8080.", "The server uses port 9090."
NOTE = "# Garden\n\nThe shed's budget is ${} in total.\n\nThe roses are pruned in March every year.\n"


def add(desk, path):
    return [one.arrival for one in add_transcripts(desk.ctx, desk.wiki, list(read_path(path))).transcripts]


def upload(desk, content, name=""):
    imported = import_files(desk.ctx, desk.wiki, [(name, io.BytesIO(content.encode()))])
    return [one.arrival for one in imported.transcripts]


def standing(desk):
    messages = sorted(desk.rows(Message), key=lambda message: message.position)
    return [message.content for message in messages if not message.retired]


def branched(current):
    entry = chatgpt(words=[ASK, OLD])
    entry["mapping"]["other"] = node("n0", "assistant", NEW, at=1_780_000_050)
    return as_json([entry | {"current_node": current}])


def claude_ai(*replies):
    messages = [{"uuid": "q", "sender": "human", "text": ASK}]
    messages += [{"uuid": text, "parent_message_uuid": "q", "sender": "assistant", "text": text} for text in replies]
    return as_json([{"uuid": "a1", "chat_messages": messages}])


def slack(*texts, first=0):
    posts = [{"user": "U1", "ts": f"17883396{first + n:02}.000100", "text": text} for n, text in enumerate(texts)]
    return as_json([{**post, "channel": "shop"} for post in posts])


_CODE = [log_line("user", ASK, "1"), log_line("user", OLD, "2", "1")]
_CODEX = [CODEX_HEADER, event("user_message", message=ASK), event("task_complete"), event("user_message", message=OLD)]
_GEMINI = [GEMINI_HEADER, {"id": "1", "type": "user", "content": ASK}, {"id": "2", "type": "gemini", "content": OLD}]
EDITS = {
    "ChatGPT branch": (as_json([chatgpt(words=[ASK, OLD])]), branched("other")),
    "ChatGPT id": (as_json([chatgpt(words=[ASK, OLD])]), as_json([chatgpt(words=[ASK, NEW])])),
    "Claude.ai branch": (claude_ai(OLD), claude_ai(OLD, NEW)),
    "Claude Code rewind": (as_lines(*_CODE), as_lines(*_CODE, log_line("user", NEW, "3", "1"))),
    "Codex rollback": (
        as_lines(*_CODEX),
        as_lines(*_CODEX, event("thread_rolled_back", num_turns=1), event("user_message", message=NEW)),
    ),
    "Gemini rewind": (
        as_lines(*_GEMINI),
        as_lines(*_GEMINI, {"$rewindTo": "2"}, {"id": "3", "type": "gemini", "content": NEW}),
    ),
    "Slack id": (slack(ASK, OLD), slack(ASK, NEW)),
}


@pytest.mark.parametrize("name", EDITS)
async def test_an_id_or_a_branch_shows_an_edit_and_the_older_copy_does_not_take_it_back(desk, name):
    before, after = EDITS[name]
    arrivals = [upload(desk, content)[0] for content in (before, after, after, before)]
    assert arrivals == ["new", "edited", "unchanged", "unchanged"]
    assert standing(desk) == [ASK, NEW]


async def test_a_message_stored_without_its_id_is_known_by_its_time(desk):
    upload(desk, slack(ASK, OLD))
    with desk.services.database.writing() as session:
        for message in desk.rows(Message):
            session.merge(message).source_id = None
    assert upload(desk, slack(ASK, NEW)) == ["edited"]


async def test_going_back_to_an_earlier_branch_brings_it_back(desk):
    for current in ("n1", "other", "n1"):
        upload(desk, branched(current))
    assert standing(desk) == [ASK, OLD]


async def test_a_rewind_with_nothing_after_it_withdraws(desk):
    upload(desk, as_lines(*_GEMINI))
    assert upload(desk, as_lines(*_GEMINI, {"$rewindTo": "2"})) == ["edited"]
    assert standing(desk) == [ASK]


async def test_another_stretch_of_a_channel_is_no_edit(desk):
    upload(desk, slack(OLD))
    assert upload(desk, slack(NEW, first=30)) == ["extended"]


async def test_a_note_that_is_added_again_is_a_new_version(local_desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    note = tmp_path / "garden.md"
    for value, gone, path in ((500, 750, note), (750, 500, note.relative_to(tmp_path)), (500, 750, note)):
        note.write_text(NOTE.format(value))
        add(local_desk, path)
        await local_desk.drain()
        pages = "".join(page.content for page in (await local_desk.pages()).values())
        stated = " ".join(await all_facts(local_desk))
        assert (stated.count(f"${value}"), pages.count(f"${gone}"), stated.count("roses are pruned")) == (1, 0, 1)
    assert len(local_desk.rows(Transcript)) == 1


async def test_that_holds_when_it_is_rewritten_cut_short_moved_or_zipped(desk, tmp_path):
    note, moved, archive = tmp_path / "a.txt", tmp_path / "b.txt", tmp_path / "notes.zip"
    steps = [(note, OLD), (note, "We listen on 9090."), (moved, "We listen on 9090."), (moved, NEW)]
    for path, text in steps:
        path.write_text(text)
        add(desk, path)
        assert standing(desk) == [text]
    for lines in (
        ["Ana: The gate is green.", "Bo: The door is red.", "Ana: Fine."],
        ["Ana: The gate is green.", "Bo: The door is red."],
    ):
        archive.write_bytes(zipped({"talk.txt": "\n".join(lines)}))
        add(desk, archive)
    assert "Fine." not in standing(desk)


async def test_like_notes_in_other_places_are_other_sources(desk, tmp_path):
    for folder, day, number in (("a", "01", 1041), ("b", "01", 1042)):
        (tmp_path / folder).mkdir(exist_ok=True)
        note = tmp_path / folder / "paid.md"
        note.write_text(f"Date: 2026-03-{day}\n\nInvoice {number} was paid in full by bank transfer.")
        assert add(desk, note) == ["new"]


async def test_a_file_of_several_chats_knows_each_by_its_title(desk, tmp_path):
    def write(*chats):
        path.write_text(as_json([{"title": title, "messages": [{"role": "user", "content": t}]} for title, t in chats]))

    path = tmp_path / "chats.json"
    write(("Shop", OLD), (None, "Invoice 1041 was paid in full."))
    add(desk, path)
    write((None, "Invoice 1042 was paid in full."), ("Blog", "The server uses port 7070."), ("Shop", NEW))
    assert add(desk, path) == ["new", "new", "edited"]


async def test_an_upload_is_a_new_version_if_it_has_the_name_and_most_of_the_words(desk):
    arrivals = [upload(desk, text, "garden.md")[0] for text in (NOTE.format(500), NOTE.format(750), OLD)]
    assert arrivals == ["new", "edited", "new"]
    assert upload(desk, NEW) == upload(desk, NEW.replace("9090", "7070")) == ["new"]


@pytest.mark.parametrize("form", ["{}", "User: Please record today's payment in the ledger.\nAssistant: {}"])
async def test_like_uploads_of_one_name_are_other_sources(desk, form):
    for invoice in ("Invoice 1041 was paid in full on 3 March.", "Invoice 1077 was paid in full on 9 April."):
        assert upload(desk, form.format(invoice), "transcript.txt") == ["new"]


async def test_an_edit_that_was_undone_can_be_added_again(local_desk, tmp_path):
    note = tmp_path / "garden.md"
    for value in (500, 750):
        note.write_text(NOTE.format(value))
        add(local_desk, note)
    await local_desk.undo(change_id=(await local_desk.get_history(wiki=local_desk.wiki)).changes[0].change_id)
    assert add(local_desk, note) == ["edited"]
    assert standing(local_desk) == [NOTE.format(750).strip()]


def one_rent(request):
    """A planner for which each rent conflicts with any other."""
    briefed = read_briefing("\n".join(request.texts))
    for label, said in briefed.messages.items():
        if rent := re.search(r"The rent is \d+ euros a month\.", said):
            if briefed.statements:
                return {"supersede": [plans.supersede(briefed.handle("rent"), rent[0], label)]}
            return {"pages": [{"page": "new1", "title": "Flat"}], "add": [plans.add("new1", rent[0], label)]}
    return {"left_out": "No rent."}


@pytest.fixture
def rent_after(desk, model, tmp_path):
    model.respond = one_rent

    async def write(name, rent, front_matter="", more=""):
        path = tmp_path / name
        path.write_text(f"---\ntitle: Flat\n{front_matter}\n---\nThe rent is {rent} euros a month.\n\n{more}")
        add(desk, path)
        await desk.drain()
        shown = sorted(map(int, re.findall(r"(?m)^- The rent is (\d+)", (await desk.page("Flat")).content)))
        return shown[0] if len(shown) == 1 else shown

    return write


@pytest.mark.parametrize("wrong", ["", "date: 2062-06-01"])
async def test_a_note_takes_a_date_that_it_is_given_later(rent_after, desk, wrong):
    await rent_after("old.md", 1300, "date: 2026-03-01")
    assert await rent_after("new.md", 1400, wrong) == 1300
    assert await rent_after("new.md", 1400, "date: 2026-06-01") == 1400
    assert not any(transcript.receipt.get("warning") for transcript in desk.rows(Transcript))


@pytest.mark.parametrize("dates", ["created: 2026-01-01\nupdated: 2026-09-01", "date: 2026-09-01"])
async def test_an_edited_note_speaks_as_of_its_new_date(rent_after, desk, dates):
    await rent_after("flat.md", 1200, "created: 2026-01-01")
    await rent_after("other.md", 1300, "date: 2026-05-01")
    assert await rent_after("flat.md", 1400, dates) == 1400
    assert len(desk.rows(Transcript)) == 2


async def test_editing_one_line_does_not_say_the_others_anew(rent_after, desk):
    await rent_after("flat.md", 1200, more="The door is red.")
    assert await rent_after("other.md", 1300) == [1200, 1300]  # neither has a date
    (dispute,) = (await desk.list_findings(wiki=desk.wiki)).findings
    await desk.review_finding(wiki=desk.wiki, finding_id=dispute.finding_id, decision="accept", choice=1)
    assert [await rent_after("flat.md", 1200, more=f"The door is {paint}.") for paint in ("blue", "grey")] == [1300] * 2
    assert await rent_after("flat.md", 1400) == [1300, 1400]
