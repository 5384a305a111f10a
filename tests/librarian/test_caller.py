from datetime import timedelta

import jsonschema
import pytest

from tests.support.plans import add, read_briefing
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.operations import filing
from wikifold.store.tables import Change, SavedPlan

FACT = "We deploy the billing service on Tuesdays."
TALK = [{"role": "user", "content": FACT}]
PLAN = {"pages": [{"page": "new1", "title": "Deploying"}], "add": [add("new1", "Deploys are on Tuesdays.", quote=FACT)]}


async def test_an_agent_files_a_transcript_with_no_model_set(local_desk):
    task = await local_desk.extract_session(wiki="Notes", messages=TALK)
    assert read_briefing(task.briefing).messages == {1: FACT}
    assert "apply_plan" in task.instructions
    jsonschema.validate(PLAN, task.plan_schema)
    assert await local_desk.round() == []  # held for the agent

    done = await local_desk.apply_plan(transcript_id=task.transcript_id, plan=PLAN)
    assert (done.status, done.briefing, done.receipt.model, done.receipt.added) == ("ingested", None, "caller", 1)
    assert (await local_desk.page("Deploying")).content.startswith("## Key Facts\n\n- Deploys are on Tuesdays. [User")
    assert local_desk.rows(Change)[-1].user_id == local_desk.ctx.user_id
    assert local_desk.rows(SavedPlan) == []
    with pytest.raises(ConflictError, match="already ingested"):
        await local_desk.apply_plan(transcript_id=task.transcript_id, plan=PLAN)
    assert (await local_desk.extract_session(wiki="Notes", messages=TALK)).briefing is None


@pytest.mark.parametrize(
    ("plan", "advice"),
    [
        ({"adds": []}, "adds: unknown argument"),
        (PLAN | {"add": [{"page": "new1", "text": "x"}]}, r"add\[0\].sources: is required"),
        (PLAN | {"add": [add("new1", "x", quote="on Fridays")]}, "'on Fridays' is not in message 1"),
        ({}, "left_out does not say why"),
    ],
)
async def test_a_faulty_plan_changes_nothing_and_can_be_mended(local_desk, plan, advice):
    task = await local_desk.extract_session(wiki="Notes", messages=TALK)
    with pytest.raises(InvalidInputError, match=advice):
        await local_desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
    assert await local_desk.pages() == {}
    assert (await local_desk.apply_plan(transcript_id=task.transcript_id, plan=PLAN)).status == "ingested"


async def test_if_no_plan_comes_the_wikis_librarian_files_it(local_desk, monkeypatch):
    await local_desk.extract_session(wiki="Notes", messages=TALK)
    assert 170 < local_desk.librarian.claim(local_desk.wiki, 1).wait_seconds <= 180
    monkeypatch.setattr(filing, "RESERVATION", timedelta())
    task = await local_desk.extract_session(wiki="Notes", messages=TALK)
    await local_desk.drain()
    assert (await local_desk.get_receipt(transcript_id=task.transcript_id)).receipt.model == "local"
    assert local_desk.rows(SavedPlan) == []


async def test_a_plan_overtaken_by_events_gets_a_fresh_briefing(local_desk):
    task = await local_desk.extract_session(wiki="Notes", messages=TALK)
    page = await local_desk.create_page(wiki="Notes", title="Deploying", content="We deploy billing weekly.")
    with pytest.raises(ConflictError, match=f"(?s)Plan again.*{page.page_id}"):
        await local_desk.apply_plan(transcript_id=task.transcript_id, plan=PLAN)
    await local_desk.apply_plan(transcript_id=task.transcript_id, plan=PLAN)
    assert [one.page_id for one in (await local_desk.pages()).values()] == [page.page_id]


async def test_a_long_transcript_comes_a_window_at_a_time(local_desk):
    messages = [{"role": "user", "content": f"Point {n} is made{' at length' * 500}."} for n in range(10)]
    task = await local_desk.extract_session(wiki="Notes", messages=messages)
    windows = 0
    while task.briefing:
        labels = read_briefing(task.briefing).messages
        adds = [add("new1", f"Point {label - 1} was made.", label, f"Point {label - 1} is made") for label in labels]
        task = await local_desk.apply_plan(transcript_id=task.transcript_id, plan={"pages": PLAN["pages"], "add": adds})
        windows += 1
    assert (windows, task.status, task.receipt.added) == (3, "ingested", 10)
