"""The Dream Cycle and scheduled jobs leave waiting and retrying to Temporal, and fail where it can be seen."""

from datetime import timedelta

import pytest
from temporalio.client import WorkflowFailureError

from tests.features.mirrors.openviking_servers import OpenVikingStandIn
from tests.support.anthropic_stand_in import Refuse
from tests.support.desk import Desk
from tests.support.histories import record_if_asked
from tests.support.planting import auditor
from tests.support.service import eventually
from wikifold.activities.scheduled_jobs import ScheduledJob
from wikifold.base.clock import now
from wikifold.features.dream.cycle import DreamCycle
from wikifold.features.mirrors import runner
from wikifold.server.worker import build_worker
from wikifold.store.tables.copies import Mirror
from wikifold.workflows.dream import DreamState, DreamWorkflow
from wikifold.workflows.scheduled_job import ScheduledJobWorkflow


async def failed_steps(handle):
    """The type, the message and the last attempt's number of each activity that failed for good."""
    events = (await handle.fetch_history()).events
    failed = [
        event.activity_task_failed_event_attributes
        for event in events
        if event.HasField("activity_task_failed_event_attributes")
    ]
    return [
        (
            step.failure.application_failure_info.type,
            step.failure.message,
            events[step.started_event_id - 1].activity_task_started_event_attributes.attempt,
        )
        for step in failed
    ]


@pytest.fixture
async def start_dream(desk, model, temporal):
    """Starts a run over two pages, one of which lint's repairs merge away."""
    model.respond = auditor(lambda shown: {})
    for _ in range(2):
        await desk.create_page(wiki=desk.wiki, title="Soup", content="It needs more salt.")

    async def start():
        run_id = (await desk.dream(wiki=desk.wiki, apply=True, wait=0)).run_id
        workflow_id, queue = f"dream-of-wiki-{desk.wiki}-{run_id}", desk.services.task_queue
        return await temporal.start_workflow(
            DreamWorkflow.run, DreamState(desk.wiki, run_id), id=workflow_id, task_queue=queue
        )

    async with build_worker(temporal, desk.services, desk.librarian, searchable=False):
        yield start


async def test_an_audit_is_tried_again_when_the_provider_says(desk, model, start_dream):
    model.script = [Refuse(429, headers={"retry-after": "3"})]
    await (handle := await start_dream()).result()
    report = await desk.get_dream_report(wiki=desk.wiki)
    assert (report.pages_unaudited, report.hindrance, await failed_steps(handle)) == (0, "", [])
    assert model.requests[1].at - model.requests[0].at >= 3
    assert b"rate_limited" in b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)


@pytest.mark.parametrize(
    ("refusal", "code", "attempts"),
    [
        (Refuse(529), "provider_down", 3),
        (Refuse(401), "key_refused", 1),
        (Refuse(429, headers={"retry-after": "3600"}), "rate_limited", 1),
    ],
)
async def test_an_audit_that_gives_up_fails_and_the_run_goes_on(desk, model, start_dream, refusal, code, attempts):
    model.respond = lambda request: refusal
    await (handle := await start_dream()).result()
    report = await desk.get_dream_report(wiki=desk.wiki)
    assert await failed_steps(handle) == [("held", code, attempts)]
    assert (report.status, report.counts["mended"], report.pages_unaudited) == ("done", {"duplicate_pages": 1}, 1)
    assert "The provider" in report.hindrance and len(model.requests) == attempts


async def test_a_run_that_meets_a_bug_is_a_failed_workflow(desk, start_dream, monkeypatch):
    monkeypatch.setattr(DreamCycle, "lint", lambda *_: {}["zebracorn"])
    with pytest.raises(WorkflowFailureError) as raised:
        await (await start_dream()).result()
    assert raised.value.cause.message.startswith("KeyError at test_retries.py")
    assert (await desk.get_dream_report(wiki=desk.wiki)).status == "failed"


async def test_a_mirror_waits_on_a_timer_for_another_run_and_then_takes_all_its_turns(
    open_services, temporal, monkeypatch
):
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)

    def lease_until(moment):
        with desk.services.database.writing() as session:
            session.get_one(Mirror, desk.rows(Mirror)[0].id).runner_until = moment

    async def mirror():
        return (await desk.list_mirrors()).mirrors[0]

    with OpenVikingStandIn() as server:
        desk = await Desk(open_services(openviking_url=server.url, openviking_key=server.KEY)).open()
        await desk.set_mirror(wiki=desk.wiki, kind="openviking")
        for title in ("Soup", "Bread", "Stew"):
            await desk.create_page(wiki=desk.wiki, title=title, content="It needs more salt.")
        lease_until(now() + timedelta(hours=1))
        async with build_worker(temporal, desk.services, desk.librarian, searchable=False):
            job = ScheduledJob("openviking", desk.wiki)
            handle = await temporal.start_workflow(
                ScheduledJobWorkflow.run, job, id=desk.wiki, task_queue=desk.services.task_queue
            )
            failures = await eventually(lambda: failed_steps(handle), lambda found: len(found) > 1)
            assert set(failures) == {("busy", "already_running", 1)}
            assert (await mirror()).schedule.last_run_at is None
            lease_until(None)
            await handle.result()
    done = await mirror()
    assert (done.pages, done.schedule.last_error) == (3, "") and done.schedule.last_run_at
    record_if_asked(await handle.fetch_history(), "mirror")


async def test_a_mirror_whose_service_is_down_shows_a_code_and_is_tried_again(open_services, temporal):
    with OpenVikingStandIn() as server:
        desk = await Desk(open_services(openviking_url=server.url, openviking_key=server.KEY)).open()
        await desk.set_mirror(wiki=desk.wiki, kind="openviking")
    async with build_worker(temporal, desk.services, desk.librarian, searchable=False):
        job = ScheduledJob("openviking", desk.wiki)
        handle = await temporal.start_workflow(
            ScheduledJobWorkflow.run, job, id=desk.wiki, task_queue=desk.services.task_queue
        )

        async def retrying():
            return [step for step in (await handle.describe()).raw_description.pending_activities if step.attempt > 1]

        failure = (await eventually(retrying))[0].last_failure
    assert (failure.application_failure_info.type, failure.message) == ("failed", "setup")
    assert "can't be reached" in (await desk.list_mirrors()).mirrors[0].schedule.last_error
