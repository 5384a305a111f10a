"""The model planner: a Pydantic AI agent that returns a typed plan, and is told what the checker finds."""

import asyncio
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING

from wikifold.base.settings import Settings
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import briefing_text, instructions, page_list_text, page_text
from wikifold.librarian.planners.protocol import MAX_CORRECTIONS, Planner, review
from wikifold.llm.budgets import Budget
from wikifold.llm.holds import UnplannableError
from wikifold.plans.briefing import Briefing
from wikifold.plans.checker import Verdict
from wikifold.plans.plan import Plan
from wikifold.wiki.receipts import Usage

if TYPE_CHECKING:
    from wikifold.llm.models import AgentRunner


class ModelPlanner(Planner):
    calls_model = True
    transcripts_per_job = 5

    def __init__(self, settings: Settings, briefer: Briefer) -> None:
        self._settings, self._briefer = settings, briefer
        self.max_jobs = max(settings.concurrency - 1, 1)  # one is left to other wikis

    def budget(self, halvings: int = 0) -> Budget:
        return Budget.for_model(self._settings.context_tokens, halvings)

    def load(self) -> None:
        _ = self._runner

    async def plan(self, briefing: Briefing) -> tuple[Verdict, Usage]:
        run = await self._runner.run(
            briefing_text(briefing),
            partial(review, self._briefer, briefing),
            answer_tokens=self.budget().output,
            deps=briefing,
        )
        best = reduce(_better_verdict, run.results)
        # If a correction goes wrong, an earlier answer that mostly passed still serves.
        if run.error and best.failure:
            if not isinstance(run.error, UnplannableError):
                raise run.error
            best = replace(best, failure=str(run.error))  # the receipt still names what was refused
        return best, run.usage

    @cached_property
    def _runner(self) -> "AgentRunner[Plan]":
        # These take seconds to import, which neither a start nor a claim should wait for.
        from pydantic_ai import RunContext

        from wikifold.llm.models import AgentRunner

        async def search(run: RunContext[Briefing], query: str) -> str:
            """Find pages by subject, if the briefing lists only `some` and none fits. The best one is shown whole."""
            pages = await asyncio.to_thread(self._briefer.find_pages, run.deps, query)
            # The model would ask to read the best page next, at the price of another call.
            return f"{page_list_text(pages)}\n\n{await read_page(run, pages[0].id)}" if pages else "No pages found."

        async def read_page(run: RunContext[Briefing], page_id: str) -> str:
            """Read a listed page before you file on it, unless the briefing shows it. Most plans need no tool."""
            page = await asyncio.to_thread(self._briefer.open_page, run.deps, page_id.removeprefix("Page:"))
            return page_text(page) if page else "This wiki has no such page."

        return AgentRunner(
            self._settings, "librarian", instructions(), Plan, tools=[search, read_page], corrections=MAX_CORRECTIONS
        )


def _better_verdict(best: Verdict, correction: Verdict) -> Verdict:
    """The one with fewer faults, or else the later. One that gives up on most of the sound statements is no better."""
    keeps_enough = not correction.failure and 2 * _sound_writes(correction) >= _sound_writes(best)
    return correction if best.failure or (keeps_enough and _faults(correction) <= _faults(best)) else best


def _sound_writes(verdict: Verdict) -> int:
    return sum(not write.is_fallback for write in verdict.plan.writes)


def _faults(verdict: Verdict) -> int:
    return len(verdict.errors) + verdict.unread_writes
