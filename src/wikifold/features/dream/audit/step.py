"""One step of the audit: sends a batch of pages to the model, and stores the findings."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from wikifold.base.errors import NotFoundError
from wikifold.features.dream import stored_findings
from wikifold.features.dream.audit import progress
from wikifold.features.dream.audit.context import AuditContext, build_context
from wikifold.features.dream.findings import NewFinding, new_finding
from wikifold.features.dream.runs import unfinished_run
from wikifold.features.dream.steps import OVER, Step
from wikifold.llm import holds
from wikifold.llm.budgets import Budget
from wikifold.llm.holds import HoldError, TooLongError, UnplannableError
from wikifold.services.context import Services
from wikifold.store.tables import Wiki
from wikifold.wiki.receipts import Usage

if TYPE_CHECKING:
    from wikifold.features.dream.audit.agent import Auditor

_SHARE_OF_BUDGET = 0.75  # the rest of the day's cap is kept for filing
_TRIES = 3
_MAX_WAIT_SECONDS = 60
_BUDGET_REACHED = "The audit stopped at its share of today's budget, which is three quarters."


@dataclass
class AuditResult:
    """The findings and usage of one call."""

    findings: dict[str, NewFinding] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)


class AuditStep:
    def __init__(self, services: Services) -> None:
        self._services = services

    @cached_property
    def _auditor(self) -> "Auditor":
        """The auditor agent. It takes seconds to import, so its first use is in a thread."""
        from wikifold.features.dream.audit.agent import Auditor

        return Auditor(self._services)

    async def step(self, run_id: str, *, may_retry: bool = False) -> Step:
        """Audit the next batch, halving it after a bad answer.

        A provider's error ends the run's audit, unless it may soon pass and the caller `may_retry`.
        """
        for halvings in range(_TRIES):
            budget, context = Budget.for_model(self._services.settings.context_tokens, halvings), None
            try:
                if (context := await asyncio.to_thread(self._prepare, run_id, budget, bool(halvings))) is None:
                    return Step()
                result = AuditResult(*await self._auditor.audit(context, budget.output))
            except HoldError as hold:
                result = AuditResult(usage=hold.usage)
                retry = may_retry and hold.transient and (hold.retry_after or 0) <= _MAX_WAIT_SECONDS
                await asyncio.to_thread(self._store, run_id, None, result, "" if retry else hold.reason)
                return Step(hold=hold.code, more=retry, retry_after=hold.retry_after)
            except (TooLongError, UnplannableError) as error:
                assert context
                result = AuditResult(usage=error.usage)
                if halvings + 1 < _TRIES:
                    await asyncio.to_thread(self._store, run_id, None, result)
                    continue
                result.findings = {finding.id: finding for finding in _unaudited_findings(context, str(error))}
            return await asyncio.to_thread(self._store, run_id, context, result)
        raise AssertionError("the last try returns")

    def _prepare(self, run_id: str, budget: Budget, alone: bool) -> AuditContext | None:
        settings = self._services.settings
        with self._services.database.reading() as session:
            run = unfinished_run(session, run_id)
            if (
                run is None
                or run.hindrance
                or not settings.has_model
                or not progress.next_unaudited(session, run.wiki_id, 1)
            ):
                return None
            wiki = session.get_one(Wiki, run.wiki_id)
            if holds.seconds_held(wiki) != 0:
                raise HoldError("held", f"The audit waits while the librarian does. {wiki.hold_reason}")
            if holds.spent_today(session) >= settings.daily_budget * _SHARE_OF_BUDGET:
                raise HoldError("budget_reached", _BUDGET_REACHED)
        _ = self._auditor
        try:
            return build_context(self._services, wiki.id, budget, alone=alone)
        except NotFoundError:
            return None

    def _store(self, run_id: str, context: AuditContext | None, result: AuditResult, error: str = "") -> Step:
        with self._services.database.writing() as session:
            if (run := unfinished_run(session, run_id, lock=True)) is None:
                return Step(OVER)
            holds.charge(session, run.wiki_id, result.usage)
            run.calls, run.cost = run.calls + result.usage.calls, run.cost + result.usage.cost
            run.hindrance = error
            if context is None or session.get_one(Wiki, run.wiki_id).forgot_since(context.briefing.change):
                return Step(more=True)  # no result, or one that may hold forgotten text
            stored_findings.store_audit_findings(session, run, list(context.subjects), list(result.findings.values()))
            failed = any(finding.kind == "unaudited_page" for finding in result.findings.values())
            for page_id, audited in context.subjects.items():
                progress.mark(session, page_id, audited.compared, audited.change if audited.is_finished else None)
                run.pages_audited += audited.is_finished and not failed
            run.pairs += len(context.pairs)
            return Step(done=len(context.subjects), more=True)


def _unaudited_findings(context: AuditContext, reason: str) -> list[NewFinding]:
    """Report the pages that could not be audited. They are not retried until they change."""
    return [
        new_finding(
            "unaudited_page",
            [page_id, str(audited.change)],
            f"Page:{page_id} could not be audited. {reason}",
            pages=[page_id],
        )
        for page_id, audited in context.subjects.items()
    ]
