"""Keeps Temporal's schedules in step with the database, and starts the Dream Cycles that people ask for."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, false
from sqlmodel import col, delete, select, update
from temporalio import client as temporal
from temporalio.client import Client
from temporalio.common import SearchAttributePair, TypedSearchAttributes
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from wikifold.activities.scheduled_jobs import ScheduledJob
from wikifold.base.telemetry import log_exception
from wikifold.features.dream.runs import UNFINISHED
from wikifold.server.temporal_client import TASK_TIMEOUT
from wikifold.services.context import Services
from wikifold.store.schedules import DREAM, in_words, zone_of
from wikifold.store.tables.dream import DreamRun, Schedule
from wikifold.workflows.dream import DreamState, DreamWorkflow
from wikifold.workflows.librarian import WIKI_ID
from wikifold.workflows.scheduled_job import ScheduledJobWorkflow

logger = logging.getLogger(__name__)

_TICK_SECONDS = 2  # two indexed reads, however many wikis there are
_CHECK_SECONDS = 10  # between looks at whether Temporal has lost its state
_BATCH_SIZE = 20
_RPC_TIMEOUT = timedelta(seconds=10)


async def keep_schedules(services: Services, client: Client, changed: asyncio.Event, *, searchable: bool) -> None:
    """Keep Temporal's schedules in step with the database until cancelled. Any number of nodes may run this."""
    scheduler = _Scheduler(services, client, searchable)
    while True:
        changed.clear()
        try:
            if await scheduler.tick():
                continue
        except RPCError as error:
            logger.debug("Schedules wait for Temporal (%s)", error.status.name)
        except Exception as error:
            log_exception(logger, "Schedules could not be brought up to date", error)
        with suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), _TICK_SECONDS)


def schedule_id(services: Services, kind: str, wiki_id: str) -> str:
    return f"{kind}-of-wiki-{wiki_id}" if wiki_id else f"{kind}-of-{services.installation_id}"


class _Scheduler:
    def __init__(self, services: Services, client: Client, searchable: bool) -> None:
        self._services, self._client, self._searchable = services, client, searchable
        self._compared = False
        self._checked_at = 0.0
        self._started: set[str] = set()

    async def tick(self) -> bool:
        """Start waiting runs and send changed schedules. Returns True if there is more to do at once."""
        if time.monotonic() - self._checked_at > _CHECK_SECONDS:
            self._started.clear()  # starting a workflow again is harmless, and brings back one that was lost
            if not self._compared or await self._has_lost_state():
                await self._compare_all()
            self._compared, self._checked_at = True, time.monotonic()
        runs, schedules = await asyncio.to_thread(self._read_work)
        for run in runs:
            await self._start(run)
        for schedule in schedules:
            try:
                await self._send(schedule)
            except RPCError as error:
                if error.status != RPCStatusCode.INVALID_ARGUMENT:
                    raise
                # Such as a time zone that is newer than the server. It must not hold up the other schedules.
                await asyncio.to_thread(self._record_rejection, schedule, error.message)
        if schedules:
            await asyncio.to_thread(self._mark_sent, schedules)
        return len(schedules) == _BATCH_SIZE

    def _read_work(self) -> tuple[list[DreamRun], list[Schedule]]:
        with self._services.database.reading() as session:
            runs = session.exec(select(DreamRun).where(UNFINISHED)).all()
            unsent = select(Schedule).where(col(Schedule.synced) == false()).limit(_BATCH_SIZE)
            return [run for run in runs if run.id not in self._started], list(session.exec(unsent))

    async def _start(self, run: DreamRun) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                DreamWorkflow.run,
                DreamState(run.wiki_id, run.id),
                id=run.workflow_id,
                task_queue=self._services.task_queue,
                task_timeout=TASK_TIMEOUT,
                search_attributes=self._search_attributes(run.wiki_id),
                static_summary=f"{'Repairs' if run.apply else 'Checks'} Wiki:{run.wiki_id}",
                rpc_timeout=_RPC_TIMEOUT,
            )
        self._started.add(run.id)

    async def _send(self, row: Schedule) -> None:
        name = self._id(row)
        if row.removed:
            return await self._delete(name)
        schedule, memo = self._temporal_schedule(row), {"installation": self._services.installation_id}
        attributes = self._search_attributes(row.wiki_id)
        try:
            await self._client.create_schedule(
                name, schedule, memo=memo, search_attributes=attributes, rpc_timeout=_RPC_TIMEOUT
            )
        except temporal.ScheduleAlreadyRunningError:
            handle = self._client.get_schedule_handle(name)
            await handle.update(lambda _: temporal.ScheduleUpdate(schedule, attributes), rpc_timeout=_RPC_TIMEOUT)

    def _record_rejection(self, row: Schedule, reason: str) -> None:
        with self._services.database.writing() as session:
            session.exec(update(Schedule).where(_is(row)).values(last_error=f"Temporal refuses the schedule: {reason}"))

    def _mark_sent(self, rows: list[Schedule]) -> None:
        """Mark rows as synced, unless they have changed meanwhile.

        A changed row is sent again even if another node has sent it, since ours may have arrived later.
        """
        with self._services.database.writing() as session:
            for row in rows:
                unchanged = col(Schedule.version) == row.version
                session.exec(update(Schedule).where(_is(row)).values(synced=unchanged))
                if row.removed:
                    session.exec(delete(Schedule).where(_is(row), unchanged))

    async def _has_lost_state(self) -> bool:
        """Whether Temporal has lost its schedules, judged by looking up any one of them."""
        if row := await asyncio.to_thread(self._read_any_synced):
            try:
                await self._client.get_schedule_handle(self._id(row)).describe(rpc_timeout=_RPC_TIMEOUT)
            except RPCError as error:
                _raise_unless_missing(error)
                return True
        return False

    async def _compare_all(self) -> None:
        """Compare every schedule with Temporal's, since either side may have been restored or deleted."""
        listed_by_id: dict[str, temporal.ScheduleListDescription] = {}
        async for listed in await self._client.list_schedules(rpc_timeout=_RPC_TIMEOUT):
            if await listed.memo_value("installation", "") == self._services.installation_id:
                listed_by_id[listed.id] = listed
        for name in await asyncio.to_thread(self._mark_outdated, listed_by_id):
            await self._delete(name)

    def _mark_outdated(self, listed_by_id: dict[str, temporal.ScheduleListDescription]) -> set[str]:
        """Mark the rows that differ from Temporal's as unsynced. Returns the schedules that only Temporal has."""
        with self._services.database.writing() as session:
            rows = {self._id(row): row for row in session.exec(select(Schedule))}
            for name, row in rows.items():
                if not self._matches(row, listed_by_id.get(name)):
                    row.synced = False
        return listed_by_id.keys() - rows.keys()

    def _matches(self, row: Schedule, listed: temporal.ScheduleListDescription | None) -> bool:
        """Whether Temporal has the schedule as the row does. Its note says how it is set."""
        if not (listed and listed.schedule and listed.schedule.state.note == in_words(row)):
            return False
        return listed.typed_search_attributes.get(WIKI_ID) == self._search_attributes(row.wiki_id).get(WIKI_ID)

    def _read_any_synced(self) -> Schedule | None:
        with self._services.database.reading() as session:
            return session.exec(select(Schedule).where(Schedule.synced).limit(1)).first()

    async def _delete(self, name: str) -> None:
        try:
            await self._client.get_schedule_handle(name).delete(rpc_timeout=_RPC_TIMEOUT)
        except RPCError as error:
            _raise_unless_missing(error)

    def _id(self, row: Schedule) -> str:
        return schedule_id(self._services, row.kind, row.wiki_id)

    def _search_attributes(self, wiki_id: str) -> TypedSearchAttributes:
        return TypedSearchAttributes([SearchAttributePair(WIKI_ID, wiki_id)] if wiki_id and self._searchable else [])

    def _temporal_schedule(self, row: Schedule) -> temporal.Schedule:
        options: dict[str, Any] = {
            "id": self._id(row),
            "task_queue": self._services.task_queue,
            "task_timeout": TASK_TIMEOUT,
            "typed_search_attributes": self._search_attributes(row.wiki_id),
        }
        start = temporal.ScheduleActionStartWorkflow
        if row.kind == DREAM:
            action = start(DreamWorkflow.run, DreamState(row.wiki_id), **options)
        else:
            action = start(ScheduledJobWorkflow.run, ScheduledJob(row.kind, row.wiki_id), **options)
        if row.every_minutes:
            catchup_window = interval = timedelta(minutes=row.every_minutes)
            spec = temporal.ScheduleSpec(intervals=[temporal.ScheduleIntervalSpec(interval)])
        else:
            catchup_window = timedelta(days=2)  # Temporal leaves out a day on which the clocks jump over the time
            hour, minute = map(int, row.at.split(":"))
            spec = temporal.ScheduleSpec(cron_expressions=[f"{minute} {hour} * * *"], time_zone_name=zone_of(row))
        # However long the server was off, the last time that it missed is in the window. Any other there is skipped.
        policy = temporal.SchedulePolicy(overlap=temporal.ScheduleOverlapPolicy.SKIP, catchup_window=catchup_window)
        state = temporal.ScheduleState(note=in_words(row), paused=not row.enabled)
        return temporal.Schedule(action=action, spec=spec, policy=policy, state=state)


def _is(row: Schedule) -> ColumnElement[bool]:
    return and_(col(Schedule.kind) == row.kind, col(Schedule.wiki_id) == row.wiki_id)


def _raise_unless_missing(error: RPCError) -> None:
    if error.status != RPCStatusCode.NOT_FOUND:
        raise error
