"""Runs a scheduled job of one step, and notes on its schedule how that went."""

import asyncio
from collections.abc import Callable, Mapping

from temporalio import activity

from wikifold.activities.heartbeat import heartbeating
from wikifold.base.errors import WikifoldError
from wikifold.base.tracebacks import describe_exception
from wikifold.services.context import Services
from wikifold.store.schedules import get_schedule, record_schedule_run
from wikifold.workflows.scheduled_job import ScheduledJob


class ScheduledJobActivities:
    def __init__(self, services: Services, handlers: Mapping[str, Callable[[Services, str], None]]) -> None:
        self._services = services
        self._handlers = handlers

    @activity.defn
    async def chore(self, job: ScheduledJob) -> None:
        with heartbeating():
            await asyncio.to_thread(self._run, job)

    def _run(self, job: ScheduledJob) -> None:
        with self._services.database.reading() as session:
            schedule = get_schedule(session, job.kind, job.wiki_id)
        if schedule is None or not schedule.enabled:
            return  # Temporal has yet to be told
        error_message = ""
        try:
            self._handlers[job.kind](self._services, job.wiki_id)
        except Exception as error:
            is_explained = isinstance(error, WikifoldError)
            error_message = (
                str(error) if is_explained else f"It failed ({describe_exception(error)}). The service's log says more."
            )
            raise
        finally:
            with self._services.database.writing() as session:
                record_schedule_run(session, job.kind, job.wiki_id, error_message)
