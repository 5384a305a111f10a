"""The Dream Cycle's steps, as activities."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from temporalio import activity

from wikifold.activities.errors import StepError
from wikifold.features.dream.steps import Step
from wikifold.plans.jobs import HELD

if TYPE_CHECKING:
    from wikifold.features.dream.cycle import DreamCycle

_AUDIT_ATTEMPTS = 3


class DreamActivities:
    def __init__(self, cycle: "DreamCycle") -> None:
        self._cycle = cycle

    @property
    def all(self) -> list[Callable[..., object]]:
        return [self.begin_dream, self.lint, self.audit, self.mend, self.finish_dream]

    @activity.defn
    async def begin_dream(self, wiki_id: str, run_id: str, workflow_id: str) -> Step:
        return await asyncio.to_thread(self._cycle.begin, wiki_id, run_id, workflow_id)

    @activity.defn
    async def lint(self, run_id: str, round: int) -> Step:
        return await asyncio.to_thread(self._cycle.lint, run_id)

    @activity.defn
    async def audit(self, run_id: str, round: int) -> Step:
        """One model call, whose findings are saved in the database so that no text enters the history."""
        step = await self._cycle.audit(run_id, may_retry=activity.info().attempt < _AUDIT_ATTEMPTS)
        if step.hold:
            raise StepError(HELD, step.hold, retry=step.more, retry_after=step.retry_after)
        return step

    @activity.defn
    async def mend(self, run_id: str, round: int) -> Step:
        return await asyncio.to_thread(self._cycle.mend, run_id, round)

    @activity.defn
    async def finish_dream(self, run_id: str, code: str) -> Step:
        return await asyncio.to_thread(self._cycle.finish, run_id, code)
