"""Runs a scheduled job of one step, and notes on its schedule how that went."""

import asyncio
from collections.abc import Callable, Mapping

from temporalio import activity

from wikifold.activities.heartbeat import heartbeating
from wikifold.core import Core
from wikifold.errors import WikifoldError
from wikifold.faults import fault_code
from wikifold.schedules.timetable import get_schedule, note_run
from wikifold.workflows.chore import Chore


class ChoreActivities:
    def __init__(self, core: Core, chores: Mapping[str, Callable[[Core, str], None]]) -> None:
        self._core = core
        self._chores = chores

    @activity.defn
    async def chore(self, chore: Chore) -> None:
        with heartbeating():
            await asyncio.to_thread(self._run, chore)

    def _run(self, chore: Chore) -> None:
        with self._core.database.reading() as session:
            schedule = get_schedule(session, chore.kind, chore.wiki_id)
        if schedule is None or not schedule.enabled:
            return  # Temporal has yet to be told
        problem = ""
        try:
            self._chores[chore.kind](self._core, chore.wiki_id)
        except Exception as error:
            is_explained = isinstance(error, WikifoldError)
            problem = str(error) if is_explained else f"It failed ({fault_code(error)}). The service's log says more."
            raise
        finally:
            with self._core.database.writing() as session:
                note_run(session, chore.kind, chore.wiki_id, problem)
