"""The librarian's steps, as activities."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from temporalio import activity

from wikifold.activities.errors import StepError
from wikifold.plans import jobs
from wikifold.plans.jobs import ClaimedJobs, Job, Outcome

if TYPE_CHECKING:
    from wikifold.librarian.librarian import Librarian


class FilingActivities:
    def __init__(self, librarian: "Librarian", *, searchable: bool) -> None:
        self._librarian = librarian
        self._searchable = searchable

    @property
    def all(self) -> list[Callable[..., object]]:
        return [self.claim, self.plan, self.commit, self.give_up]

    @activity.defn
    async def claim(self, wiki_id: str, slots: int) -> ClaimedJobs:
        return replace(await asyncio.to_thread(self._librarian.claim, wiki_id, slots), searchable=self._searchable)

    @activity.defn
    async def plan(self, job: Job) -> Outcome:
        """The whole agent run, which saves its plan in the database so that no text enters the history.

        Temporal doesn't retry a provider's error: the wiki's hold backs all of its jobs off together.
        """
        outcome = await self._librarian.plan(job)
        if outcome.result == jobs.FAILED:
            raise StepError(jobs.FAILED, outcome.code)
        if outcome.result == jobs.HELD:
            raise StepError(jobs.HELD, outcome.code)
        return outcome

    @activity.defn
    async def commit(self, job: Job) -> Outcome:
        return await asyncio.to_thread(self._librarian.commit, job)

    @activity.defn
    async def give_up(self, job: Job, code: str) -> Outcome:
        return await asyncio.to_thread(self._librarian.give_up, job, code)
