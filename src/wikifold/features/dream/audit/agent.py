"""The auditor: a Pydantic AI agent that returns typed findings, and may correct those that fail validation."""

import asyncio
from functools import partial
from importlib.resources import files

from pydantic_ai import RunContext

from wikifold.features.dream.audit.context import AuditContext
from wikifold.features.dream.audit.finding_builder import Audit, FindingBuilder
from wikifold.features.dream.findings import NewFinding
from wikifold.features.dream.repairs import spans_of
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import page_text
from wikifold.llm.models import AgentRunner
from wikifold.services.context import Services
from wikifold.wiki.receipts import Usage

_MAX_CORRECTIONS = 1
_MAX_REQUESTS = 6
_ERRORS_SHOWN = 20


class Auditor:
    def __init__(self, services: Services) -> None:
        self._database, self._briefer = services.database, Briefer(services)
        self._runner = AgentRunner(
            services.settings,
            "auditor",
            files("wikifold.features.dream.audit").joinpath("prompt.md").read_text(encoding="utf-8"),
            Audit,
            tools=[self.read_page],
            corrections=_MAX_CORRECTIONS,
            max_requests=_MAX_REQUESTS,
        )

    async def audit(self, context: AuditContext, max_tokens: int) -> tuple[dict[str, NewFinding], Usage]:
        """The valid findings of every answer by id, even if a correction failed, and their cost. Raises ModelError."""
        review = partial(self._review, context)
        run = await self._runner.run(context.text(), review, answer_tokens=max_tokens, deps=context)
        return {finding.id: finding for findings in run.results for finding in findings}, run.usage

    async def read_page(self, run: RunContext[AuditContext], page_id: str) -> str:
        """Read all of a page's statements, with their handles."""
        page = await asyncio.to_thread(self._briefer.open_page, run.deps.briefing, page_id.removeprefix("Page:"))
        if page is None:
            return "This wiki has no such page."
        run.deps.whole[page.page.id] = page
        return page_text(page, auditing=True)

    def _review(self, context: AuditContext, audit: Audit) -> tuple[list[NewFinding], str]:
        with self._database.reading() as session:
            builder = FindingBuilder(context, spans_of(session, context.whole.values()))
        builder.add_audit(audit)
        errors = "\n".join(f"- {error}" for error in builder.errors[:_ERRORS_SHOWN])
        feedback = f"The other findings are kept. Fix these, or leave them out:\n{errors}" if errors else ""
        return list(builder.findings.values()), feedback
