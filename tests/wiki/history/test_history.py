import difflib
import json

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, supersede
from wikifold.base import diff as matching
from wikifold.base.clock import day, now
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.operations import history
from wikifold.store.tables import Revision

GATE, DOOR, ROOF = "The gate is green.", "The door is red.", "The roof is flat."


async def last_change(desk):
    return (await desk.get_history(wiki="Notes")).changes[0]


async def replace_gate(desk, model):
    model.script = [lambda r: {"supersede": [supersede(read_briefing(r.briefing).handle("gate"), "The gate is grey.")]}]
    return await desk.file("The gate is grey.", name="Tom", on="2026-06-01")


async def test_the_log_says_who_why_and_from_which_transcript_with_a_diff(desk):
    transcript = await desk.file(GATE)
    page = await desk.edit(await desk.page(), "green", "blue")
    edit, filing, arrival, _ = (await desk.get_history(wiki="Notes")).changes
    assert [change.author_kind for change in (edit, filing, arrival)] == ["person", "librarian", "person"]
    assert (filing.transcripts, filing.pages[0].title, edit.reason) == (
        [transcript.transcript_id],
        "Notes",
        f"Edited Page:{page.page_id}",
    )
    assert (await desk.get_history(page_id=page.page_id)).changes == [edit, filing]
    diff = (await desk.get_change(change_id=edit.change_id)).diff
    assert ("\n-- The gate is green." in diff, "\n+- The gate is blue." in diff) == (True, True)


@pytest.mark.parametrize("most_bits", [0, 10**8])
async def test_a_long_diff_is_a_unified_one_in_parts_by_either_way_of_matching(desk, monkeypatch, most_bits):
    monkeypatch.setattr(matching, "_MOST_BITS", most_bits)
    old = [f"- Line {number} of this page." for number in range(2_000)]
    new = [line.replace("0 of", "0 on") for line in old if "5 of" not in line]
    page = await desk.create_page(wiki="Notes", title="T", content="\n".join(old))
    await desk.update_page(page_id=page.page_id, base_revision=1, content="\n".join(new))
    change_id = (await last_change(desk)).change_id
    first = await desk.get_change(change_id=change_id)
    rest = await desk.get_change(change_id=change_id, cursor=first.next_cursor)
    name, fields = f"Page:{page.page_id}", ["status: active", "title: T", "type: concept", ""]
    expected = difflib.unified_diff(fields + old, fields + new, name, name, n=1, lineterm="")
    assert (first.diff + rest.diff, rest.next_cursor) == ("\n".join(expected), None)


async def test_the_log_reads_only_the_first_subjects_of_each_change(desk):
    await desk.create_page(wiki="Notes", title="T", content="Text")
    with desk.services.database.writing() as session:
        for number in range(history._SUBJECTS_PER_CHANGE + 1):
            session.add(Revision(wiki_id=desk.wiki, change=1, subject_id=f"0{number}", kind="transcript"))
    creation, crowded = (await desk.get_history(wiki="Notes")).changes
    assert ([page.title for page in creation.pages], len(crowded.transcripts)) == (["T"], history._SUBJECTS_PER_CHANGE)


async def test_a_page_can_be_read_as_of_a_revision_or_a_date(desk):
    page = await desk.create_page(wiki="Notes", title="Old", content="One")
    between = now()
    await desk.update_page(page_id=page.page_id, base_revision=1, title="New", content="Two")
    for when, expected in [({"revision": 1}, "One"), ({"as_of": between}, "One"), ({"as_of": day(now())}, "Two")]:
        assert (await desk.get_page(page_id=page.page_id, **when)).content == expected
    with pytest.raises(NotFoundError, match="revisions 1 to 2"):
        await desk.get_page(page_id=page.page_id, as_of="2020-01-01")


async def test_a_statement_shows_its_quotes_and_what_it_replaced(desk, model):
    await desk.file(GATE, on="2026-01-01")
    transcript = await replace_gate(desk, model)
    (statement,) = (await desk.explain_statement(page_id=(await desk.page()).page_id, words="GREY")).statements
    (quote,), (old,) = statement.quotes, statement.replaced
    assert (quote.speaker, quote.date, quote.source) == (
        "Tom",
        "2026-06-01",
        f"Transcript:{transcript.transcript_id}#m1",
    )
    assert (old.text, old.quotes[0].speaker, old.date) == (GATE, "Ana", "2026-01-01")


async def test_undoing_a_filing_keeps_later_work_and_does_not_queue_it_again(desk):
    await desk.file(GATE)
    transcript = await desk.file(DOOR)
    filing = await last_change(desk)
    await desk.file(ROOF)
    await desk.edit(await desk.page(), "green", "blue")
    await desk.undo(change_id=filing.change_id)

    assert await desk.drain() == []
    assert [line.partition(" [")[0] for line in (await desk.page()).content.splitlines()[2:]] == [
        "- The gate is blue.",
        f"- {ROOF}",
    ]
    assert (await desk.get_receipt(transcript_id=transcript.transcript_id)).receipt.outcome == "undone"
    with pytest.raises(ConflictError, match="already undone"):
        await desk.undo(change_id=filing.change_id)
    await desk.retry_transcripts(wiki="Notes", transcript_id=transcript.transcript_id)
    await desk.drain()
    assert DOOR in (await desk.page()).content
    assert_sound(desk)


async def test_an_undo_names_the_change_in_its_way_and_works_once_that_is_undone(desk, model):
    await desk.file(GATE, on="2026-01-01")
    first = await last_change(desk)
    await desk.file(DOOR)
    unrelated = await last_change(desk)
    await replace_gate(desk, model)
    superseding = await last_change(desk)
    with pytest.raises(ConflictError, match=superseding.change_id) as refusal:
        await desk.undo(change_id=first.change_id)
    assert unrelated.change_id not in str(refusal.value)

    await desk.undo(change_id=superseding.change_id)
    assert GATE in (await desk.page()).content
    await desk.undo(change_id=first.change_id)
    content = (await desk.page()).content
    assert (DOOR in content, "gate" in content) == (True, False)


async def test_undoing_a_hand_edit_keeps_later_edits_elsewhere_on_the_page(desk):
    page = await desk.create_page(wiki="Notes", title="T", content="## One\n\nAlpha\n\nBeta\n\nGamma\n")
    page = await desk.update_page(page_id=page.page_id, base_revision=1, title="U", content="## Uno\n\nAlef\n\nGamma\n")
    edit = await last_change(desk)
    await desk.edit(page, "Gamma\n", "Gamma!\n\nDelta\n")
    await desk.undo(change_id=edit.change_id)
    assert (await desk.page("T")).content == "## One\n\nAlpha\n\nBeta\n\nGamma!\n\nDelta\n"


async def test_undoing_a_pages_creation_a_wikis_edit_and_a_transcripts_arrival(desk):
    await desk.create_page(wiki="Notes", title="T", content="Text")
    await desk.describe_wiki(wiki="Notes", description="Changed")
    await desk.say(GATE)
    for change in (await desk.get_history(wiki="Notes")).changes[:3]:
        await desk.undo(change_id=change.change_id)
    wiki = await desk.get_wiki(wiki="Notes")
    assert (wiki.content, wiki.description, wiki.pending) == ("", "", 0)
    assert (await desk.search(query="gate")).results == []
    assert (await desk.file(GATE)).receipt.added == 1


async def test_a_filed_transcripts_arrival_is_not_undone_before_its_filing(desk):
    await desk.file(GATE)
    filing, arrival, creation = (await desk.get_history(wiki="Notes")).changes
    with pytest.raises(ConflictError, match=filing.change_id):
        await desk.undo(change_id=arrival.change_id)
    with pytest.raises(InvalidInputError, match="created the wiki"):
        await desk.undo(change_id=creation.change_id)


async def test_the_same_over_mcp_and_the_command_line(service):
    async with service.mcp() as tools:
        await tools.create_wiki(name="With history")
        page_id = (await tools.create_page(wiki="With history", title="T", content="## One\n\nAlpha\n"))["page_id"]
    assert "at revision 2" in service.cli("page", "edit", page_id, "--find", "Alpha", "--text", "Beta").stdout
    edit, creation = json.loads(service.cli("log", "--page", f"Page:{page_id}", "--json").stdout)["changes"]
    assert (edit["author_kind"], creation["author_kind"]) == ("person", "agent")
    assert "+Beta" in service.cli("diff", edit["change_id"]).stdout
    assert "-Beta" in service.cli("undo", edit["change_id"]).stdout
    for command, printed in [
        (["page", "show", page_id, "--revision", "2"], "Beta"),
        (["page", "why", page_id, "alpha"], "by hand"),
        (["page", "set", page_id, "--tags", "a,b", "--status", "draft"], "is draft"),
        (["page", "note", page_id, "Launched", "--source", "Ana"], "revision 5"),
        (["page", "delete", page_id], "is deleted"),
        (["page", "restore", page_id], "is draft"),
        (["wiki", "set", "With history", "--name", "Renamed"], "Renamed"),
        (["page", "list", "--wiki", "Renamed"], page_id),
        (["wiki", "delete", "Renamed", "--yes"], "Deleted Renamed"),
    ]:
        assert printed in service.cli(*command).stdout


async def test_undoing_every_filing_oldest_first_leaves_no_empty_heading_or_page(desk, model):
    def under(heading, text):
        def plan(request):
            page = read_briefing(request.briefing).pages.get("Notes", "new1")
            return {"pages": [{"page": page, "title": "Notes"}], "add": [add(page, text, heading=heading)]}

        return plan

    model.script = [under("Garden", GATE), under("House", DOOR)]
    for said in (GATE, DOOR):
        await desk.file(said)
    second, _, first, *_ = (await desk.get_history(wiki="Notes")).changes
    await desk.undo(change_id=first.change_id)
    (page,) = (await desk.pages()).values()
    assert (page.content.count("###"), "gate" in page.content) == (1, False)
    await desk.undo(change_id=second.change_id)
    assert await desk.pages() == {}
