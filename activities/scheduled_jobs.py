"""Runs a scheduled job of one step, and notes on its schedule how that went."""

import asyncio
from collections.abc import Callable, Mapping

from temporalio import activity

from wikifold.activities.heartbeat import heartbeating
from wikifold.base.errors import WikifoldError
from wikifold.base.faults import fault_code
from wikifold.services.context import Services
from wikifold.store.schedules import get_schedule, note_run
from wikifold.workflows.scheduled_job import ScheduledJob


class ScheduledJobActivities:
    def __init__(self, services: Services, chores: Mapping[str, Callable[[Services, str], None]]) -> None:
        self._services = services
        self._chores = chores

    @activity.defn
    async def chore(self, chore: ScheduledJob) -> None:
        with heartbeating():
            await asyncio.to_thread(self._run, chore)

    def _run(self, chore: ScheduledJob) -> None:
        with self._services.database.reading() as session:
            schedule = get_schedule(session, chore.kind, chore.wiki_id)
        if schedule is None or not schedule.enabled:
            return  # Temporal has yet to be told
        problem = ""
        try:
            self._chores[chore.kind](self._services, chore.wiki_id)
        except Exception as error:
            is_explained = isinstance(error, WikifoldError)
            problem = str(error) if is_explained else f"It failed ({fault_code(error)}). The service's log says more."
            raise
        finally:
            with self._services.database.writing() as session:
                note_run(session, chore.kind, chore.wiki_id, problem)
