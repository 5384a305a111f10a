"""The model planner: a Pydantic AI agent that returns a typed plan, and is told what the checker finds."""

import asyncio
import pickle
from dataclasses import dataclass

from cachetools import LRUCache, cached
from pydantic_ai import Agent, ModelRetry, RunContext, exceptions
from pydantic_ai.usage import RunUsage

from wikifold.base.settings import Settings
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import briefing_text, instructions, page_list_text, page_text
from wikifold.librarian.planners.attempt import Attempt, review
from wikifold.llm.models import classify_error, load_model, run_agent, usage_of
from wikifold.plans.briefing import Briefing
from wikifold.plans.plan import Plan

_MAX_CORRECTIONS = 2


@dataclass
class PlannerDeps:
    """What one run of the agent works with."""

    briefer: Briefer
    briefing: Briefing
    attempt: Attempt
    answers: int = 0


class ModelPlanner:
    def __init__(self, settings: Settings, briefer: Briefer) -> None:
        self._settings, self._briefer = settings, briefer
        self._model = load_model(settings.model)
        # Pydantic AI adapts the same schemas to the provider six times a call, which is a third of its work.
        adapt = cached(LRUCache(maxsize=8), key=pickle.dumps)(self._model.customize_request_parameters)
        self._model.customize_request_parameters = adapt  # type: ignore[method-assign]
        self._agent = Agent(
            self._model,
            name="librarian",
            deps_type=PlannerDeps,
            output_type=Plan,
            instructions=instructions(),
            tools=[search, read_page],
            retries=_MAX_CORRECTIONS,
        )
        self._agent.output_validator(_check_answer)

    async def plan(self, attempt: Attempt) -> None:
        """Run the agent, and store the best of its answers in the attempt."""
        assert attempt.briefing
        usage = RunUsage()
        try:
            await run_agent(
                self._agent,
                briefing_text(attempt.briefing),
                PlannerDeps(self._briefer, attempt.briefing, attempt),
                settings=self._settings,
                answer_tokens=attempt.budget.output,
                used=usage,
            )
        except exceptions.AgentRunError as error:
            # If a correction goes wrong, an earlier answer that mostly passed still serves.
            if attempt.verdict is None or attempt.verdict.failure:
                raise classify_error(error) from None
        finally:
            attempt.usage = usage_of(self._model, usage)


async def search(context: RunContext[PlannerDeps], query: str) -> str:
    """Find pages that the briefing does not list, by subject. The best one is shown whole."""
    deps = context.deps
    pages = await asyncio.to_thread(deps.briefer.find_pages, deps.briefing, query)
    # The model would ask to read the best page next, at the price of another call.
    return f"{page_list_text(pages)}\n\n{await read_page(context, pages[0].id)}" if pages else "No pages found."


async def read_page(context: RunContext[PlannerDeps], page_id: str) -> str:
    """Read all of a page's statements, with their handles."""
    deps = context.deps
    page = await asyncio.to_thread(deps.briefer.open_page, deps.briefing, page_id.removeprefix("Page:"))
    return page_text(page) if page else "This wiki has no such page."


async def _check_answer(context: RunContext[PlannerDeps], plan: Plan) -> Plan:
    deps = context.deps
    verdict, feedback = await asyncio.to_thread(review, plan, deps.briefing, deps.briefer)
    best = deps.attempt.verdict
    # A correction may drop or join some statements. One that gives up on most of them is no improvement.
    if best is None or best.failure or (not verdict.failure and 2 * len(verdict.plan.writes) >= len(best.plan.writes)):
        deps.attempt.verdict = verdict
    deps.answers += 1
    if feedback and deps.answers <= _MAX_CORRECTIONS:
        raise ModelRetry(feedback)
    return plan
