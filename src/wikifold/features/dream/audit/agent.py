"""The auditor: a Pydantic AI agent that returns typed findings, and is told what the checker makes of them."""

import asyncio
from dataclasses import dataclass
from importlib.resources import files

from pydantic_ai import Agent, ModelRetry, RunContext, exceptions
from pydantic_ai.usage import RunUsage

from wikifold.features.dream.audit.answer import Audit
from wikifold.features.dream.audit.context import AuditContext
from wikifold.features.dream.audit.judging import FindingBuilder
from wikifold.features.dream.audit.step import AuditResult
from wikifold.features.dream.repairs.checker import spans_of
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import page_text
from wikifold.llm.models import connect, explain, run_agent, usage_of
from wikifold.services.context import Services

_CORRECTIONS = 1
_MOST_REQUESTS = 6
_FAULTS_SHOWN = 20


@dataclass
class AuditorDeps:
    services: Services
    briefer: Briefer
    dossier: AuditContext
    hearing: AuditResult
    answers: int = 0


class Auditor:
    def __init__(self, services: Services) -> None:
        self._services, self._briefer = services, Briefer(services)
        self._model = connect(services.settings.model)
        self._agent = Agent(
            self._model,
            name="auditor",
            deps_type=AuditorDeps,
            output_type=Audit,
            instructions=files("wikifold.features.dream.audit").joinpath("prompt.md").read_text(encoding="utf-8"),
            tools=[read_page],
            retries=_CORRECTIONS + 1,
        )
        self._agent.output_validator(_check_answer)

    async def audit(self, dossier: AuditContext, hearing: AuditResult, max_tokens: int) -> None:
        """Leaves in the hearing what passed the checker, and what the calls cost whatever came of them."""
        used = RunUsage()
        desk = AuditorDeps(self._services, self._briefer, dossier, hearing)
        try:
            await run_agent(
                self._agent,
                dossier.text(),
                desk,
                settings=self._services.settings,
                answer_tokens=max_tokens,
                used=used,
                most_requests=_MOST_REQUESTS,
            )
        except exceptions.AgentRunError as error:
            if not desk.answers:  # if only a correction goes wrong, what passed before still serves
                raise explain(error) from None
        finally:
            hearing.usage = usage_of(self._model, used)


async def read_page(context: RunContext[AuditorDeps], page_id: str) -> str:
    """Read all of a page's statements, with their handles."""
    desk = context.deps
    page = await asyncio.to_thread(desk.briefer.open_page, desk.dossier.briefing, page_id.removeprefix("Page:"))
    if page is None:
        return "This wiki has no such page."
    desk.dossier.whole[page.page.id] = page
    return page_text(page, auditing=True)


async def _check_answer(context: RunContext[AuditorDeps], audit: Audit) -> Audit:
    desk = context.deps
    judge = await asyncio.to_thread(_judge, desk, audit)
    desk.hearing.findings |= judge.findings
    desk.answers += 1
    if judge.faults and desk.answers <= _CORRECTIONS:
        faults = "\n".join(f"- {fault}" for fault in judge.faults[:_FAULTS_SHOWN])
        raise ModelRetry(f"The other findings are kept. Mend these, or leave them out:\n{faults}")
    return audit


def _judge(desk: AuditorDeps, audit: Audit) -> FindingBuilder:
    with desk.services.database.reading() as session:
        judge = FindingBuilder(desk.dossier, spans_of(session, desk.dossier.whole.values()))
    judge.weigh(audit)
    return judge
