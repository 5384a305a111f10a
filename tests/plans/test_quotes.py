"""Statements that the local librarian cut short or marked as earlier can be undone, forgotten and refiled."""

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add, source, supersede
from tests.support.traces import rows_with
from tests.support.undoing import all_facts, facts, undo_filing
from wikifold.librarian.planners.local.planner import LocalPlanner
from wikifold.plans.plan import QuotingPlan

KEPT = "The standup is in the Zanzibar room."
OLD, NEW = f"The standup is on Tuesdays. {KEPT}", "The standup is on Fridays."
EARLIER = f"*Earlier (2026-01-05):* {OLD}"


def first_plan(_):
    page = {"page": "new1", "title": "Notes", "summary": OLD, "rests_on": ["n1"]}
    return {"pages": [page], "add": [add("new1", OLD) | {"id": "n1"}]}


def keeping_part(briefing):
    old = briefing.open_pages[0].statements[0].handle
    return {"supersede": [supersede(old, NEW)], "keep_part": [{"statement": old, "text": KEPT}]}


def marking_earlier(briefing):
    page = briefing.open_pages[0]
    return {
        "add": [{"id": "n1", "page": page.page.id, "text": NEW, "sources": source(1, NEW)}],
        "mark_earlier": [{"statement": page.statements[0].handle, "text": EARLIER, "below": "n1"}],
    }


@pytest.fixture(params=[(keeping_part, KEPT), (marking_earlier, EARLIER)], ids=["part kept", "marked earlier"])
async def talks(request, local_desk, monkeypatch):
    """The ids of a conversation and of the one that corrects it. The plans are given, whatever the classifier says."""
    (second_plan, left), ids = request.param, []
    with monkeypatch.context() as patch:
        for said, on, plan in ((OLD, "2026-01-05", first_plan), (NEW, "2026-02-02", second_plan)):
            patch.setattr(LocalPlanner, "write_plan", lambda _, briefing, plan=plan: QuotingPlan(**plan(briefing)))
            ids.append((await local_desk.file(said, on=on, title="Notes")).transcript_id)
    assert await facts(local_desk) == [NEW, left]
    assert_sound(local_desk)
    return ids


async def test_undoing_the_correction_brings_back_the_whole_statement(local_desk, talks):
    before = await facts(local_desk)
    change = await undo_filing(local_desk, talks[1])
    assert await facts(local_desk) == [OLD]
    assert_sound(local_desk)
    await local_desk.undo(change_id=change.change_id)
    assert await facts(local_desk) == before
    assert_sound(local_desk)


async def test_forgetting_the_correction_brings_back_the_whole_statement(local_desk, talks):
    await local_desk.forget_transcript(transcript_id=talks[1])
    assert await facts(local_desk) == [OLD]
    assert rows_with(local_desk.services, "Fridays") == []
    assert_sound(local_desk)


async def test_editing_the_correction_away_brings_back_the_whole_statement(local_desk, talks):
    await local_desk.update_transcript(transcript_id=talks[1], messages=[{"role": "user", "content": "Hello!"}])
    await local_desk.drain()
    assert await facts(local_desk) == [OLD]
    assert_sound(local_desk)


async def test_so_does_undoing_it_once_a_person_has_written_beside_it(local_desk, talks):
    await local_desk.edit(await local_desk.page(), f"- {NEW}", f"- Bring coffee.\n- {NEW}")
    await undo_filing(local_desk, talks[1])
    assert sorted(await facts(local_desk)) == ["Bring coffee.", OLD]
    assert_sound(local_desk)


async def test_forgetting_the_first_conversation_takes_the_copy_too(local_desk, talks):
    await local_desk.forget_transcript(transcript_id=talks[0])
    assert await all_facts(local_desk) == [NEW]
    assert rows_with(local_desk.services, "Zanzibar") == []
    assert_sound(local_desk)


async def test_forgetting_words_takes_them_from_the_copy_too(local_desk, talks):
    await local_desk.forget_text(wiki="Notes", text="Zanzibar")
    assert NEW in await facts(local_desk)
    assert rows_with(local_desk.services, "Zanzibar") == []
    assert_sound(local_desk)


async def test_editing_the_first_conversation_withdraws_the_copy(local_desk, talks):
    await local_desk.update_transcript(transcript_id=talks[0], messages=[{"role": "user", "content": "Hello!"}])
    await local_desk.drain()
    assert await facts(local_desk) == [NEW]
    assert_sound(local_desk)


async def test_refiling_loses_nothing_that_still_holds_and_doubles_nothing(local_desk, talks):
    await local_desk.refile(wiki="Notes")
    await local_desk.drain()
    text = " ".join(await all_facts(local_desk))
    assert (text.count("Fridays"), text.count("Zanzibar")) == (1, 1)
    assert_sound(local_desk)
