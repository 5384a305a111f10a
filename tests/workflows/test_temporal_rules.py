"""Where Temporal and its SDK do something other than one would suppose."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from temporalio.api.workflowservice.v1 import ListScheduleMatchingTimesRequest

from tests.support.service import eventually
from wikifold.base.clock import now
from wikifold.server.scheduler import keep_schedules, schedule_id
from wikifold.store.schedules import DREAM, set_schedule
from wikifold.store.tables.dream import Schedule


@contextlib.asynccontextmanager
async def schedules_sent(desk, temporal):
    async def unsent():
        return [row for row in desk.rows(Schedule) if not row.synced]

    keeping = asyncio.create_task(keep_schedules(desk.services, temporal, asyncio.Event(), searchable=False))
    try:
        await eventually(unsent, lambda rows: not rows, seconds=20)
        yield
    finally:
        keeping.cancel()


async def test_the_next_run_and_the_catch_up_allow_for_a_jump_of_the_clocks(local_desk, temporal, monkeypatch):
    await local_desk.schedule_dream(wiki="Notes", at="03:00", zone="Europe/Helsinki")
    year = now().year + 1
    async with schedules_sent(local_desk, temporal):
        asking = ListScheduleMatchingTimesRequest(
            namespace=temporal.namespace,
            schedule_id=schedule_id(local_desk.services, DREAM, local_desk.wiki),
            start_time=datetime(year, 2, 28, 12, tzinfo=UTC),
            end_time=datetime(year, 11, 30, 12, tzinfo=UTC),
        )
        matching = await temporal.workflow_service.list_schedule_matching_times(asking)
        policy = (await temporal.get_schedule_handle(asking.schedule_id).describe()).schedule.policy
    times = [start.ToDatetime(UTC) for start in matching.start_time]
    before, after = max(pairwise(times), key=lambda pair: pair[1] - pair[0])
    assert timedelta(hours=25) < after - before <= policy.catchup_window
    monkeypatch.setattr("wikifold.store.schedules.now", lambda: before)
    assert (await local_desk.get_dream_schedule(wiki="Notes")).next_run_at == after


async def test_a_schedule_that_the_server_refuses_says_so_and_holds_up_no_other(local_desk, temporal):
    other = (await local_desk.create_wiki(name="Other")).wiki_id
    with local_desk.services.database.writing() as session:
        set_schedule(session, DREAM, local_desk.wiki, zone="Mars/Olympus")
    async with schedules_sent(local_desk, temporal):
        assert await temporal.get_schedule_handle(schedule_id(local_desk.services, DREAM, other)).describe()
    problems = {row.wiki_id: row.last_error for row in local_desk.rows(Schedule)}
    assert "unknown time zone" in problems[local_desk.wiki]
    assert not problems[other]
