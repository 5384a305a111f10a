"""The auditor: a Pydantic AI agent that returns typed findings, and may correct those that fail validation."""

import asyncio
from dataclasses import dataclass
from importlib.resources import files

from pydantic_ai import Agent, ModelRetry, RunContext, exceptions
from pydantic_ai.usage import RunUsage

from wikifold.features.dream.audit.answer import Audit
from wikifold.features.dream.audit.context import AuditContext
from wikifold.features.dream.audit.finding_builder import FindingBuilder
from wikifold.features.dream.audit.step import AuditResult
from wikifold.features.dream.repairs import spans_of
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import page_text
from wikifold.llm.models import classify_error, load_model, run_agent, usage_of
from wikifold.services.context import Services

_MAX_CORRECTIONS = 1
_MAX_REQUESTS = 6
_ERRORS_SHOWN = 20


@dataclass
class AuditorDeps:
    services: Services
    briefer: Briefer
    context: AuditContext
    result: AuditResult
    answers: int = 0


class Auditor:
    def __init__(self, services: Services) -> None:
        self._services, self._briefer = services, Briefer(services)
        self._model = load_model(services.settings.model)
        self._agent = Agent(
            self._model,
            name="auditor",
            deps_type=AuditorDeps,
            output_type=Audit,
            instructions=files("wikifold.features.dream.audit").joinpath("prompt.md").read_text(encoding="utf-8"),
            tools=[read_page],
            retries=_MAX_CORRECTIONS + 1,
        )
        self._agent.output_validator(_check_answer)

    async def audit(self, context: AuditContext, result: AuditResult, max_tokens: int) -> None:
        """Put the valid findings in `result`, and the usage too, even if the call fails."""
        usage = RunUsage()
        deps = AuditorDeps(self._services, self._briefer, context, result)
        try:
            await run_agent(
                self._agent,
                context.text(),
                deps,
                settings=self._services.settings,
                answer_tokens=max_tokens,
                used=usage,
                max_requests=_MAX_REQUESTS,
            )
        except exceptions.AgentRunError as error:
            if not deps.answers:  # if only the correction fails, the first answer's valid findings are kept
                raise classify_error(error) from None
        finally:
            result.usage = usage_of(self._model, usage)


async def read_page(run: RunContext[AuditorDeps], page_id: str) -> str:
    """Read all of a page's statements, with their handles."""
    deps = run.deps
    page = await asyncio.to_thread(deps.briefer.open_page, deps.context.briefing, page_id.removeprefix("Page:"))
    if page is None:
        return "This wiki has no such page."
    deps.context.whole[page.page.id] = page
    return page_text(page, auditing=True)


async def _check_answer(run: RunContext[AuditorDeps], audit: Audit) -> Audit:
    deps = run.deps
    builder = await asyncio.to_thread(_build_findings, deps, audit)
    deps.result.findings |= builder.findings
    deps.answers += 1
    if builder.errors and deps.answers <= _MAX_CORRECTIONS:
        errors = "\n".join(f"- {error}" for error in builder.errors[:_ERRORS_SHOWN])
        raise ModelRetry(f"The other findings are kept. Mend these, or leave them out:\n{errors}")
    return audit


def _build_findings(deps: AuditorDeps, audit: Audit) -> FindingBuilder:
    with deps.services.database.reading() as session:
        builder = FindingBuilder(deps.context, spans_of(session, deps.context.whole.values()))
    builder.add_audit(audit)
    return builder
