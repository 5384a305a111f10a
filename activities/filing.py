"""The librarian's steps, as activities."""

import asyncio
from collections.abc import Callable

from temporalio import activity

from wikifold.activities.heartbeat import heartbeating
from wikifold.librarian.librarian import Librarian
from wikifold.plans.jobs import ClaimedJobs, Job, Outcome


class FilingActivities:
    def __init__(self, librarian: Librarian) -> None:
        self._librarian = librarian

    @property
    def all(self) -> list[Callable[..., object]]:
        return [self.claim, self.plan, self.commit, self.give_up]

    @activity.defn
    async def claim(self, wiki_id: str, slots: int) -> ClaimedJobs:
        return await asyncio.to_thread(self._librarian.claim, wiki_id, slots)

    @activity.defn
    async def plan(self, job: Job) -> Outcome:
        """The whole agent run, which saves its plan in the database so that no text enters the history."""
        with heartbeating():
            return await self._librarian.plan(job)

    @activity.defn
    async def commit(self, job: Job) -> Outcome:
        return await asyncio.to_thread(self._librarian.commit, job)

    @activity.defn
    async def give_up(self, job: Job, code: str) -> Outcome:
        return await asyncio.to_thread(self._librarian.give_up, job, code)
