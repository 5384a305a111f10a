"""One step of the audit: a dossier goes to the model, and what comes of it is stored."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from wikifold.base.errors import NotFoundError
from wikifold.base.settings import LOCAL
from wikifold.features.dream import stored_findings
from wikifold.features.dream.audit import progress
from wikifold.features.dream.audit.context import AuditContext, gather
from wikifold.features.dream.findings import NewFinding, found
from wikifold.features.dream.runs import unfinished_run
from wikifold.features.dream.steps import OVER, Step
from wikifold.llm import holds, spending
from wikifold.llm.budgets import Budget
from wikifold.llm.holds import HoldError, TooLongError, UnplannableError
from wikifold.services.context import Services
from wikifold.store.tables import Wiki
from wikifold.wiki.receipts import Usage

if TYPE_CHECKING:
    from wikifold.features.dream.audit.agent import Auditor

_SHARE_OF_BUDGET = 0.75  # the rest of the day's cap is kept for filing
_TRIES = 3
_LONGEST_WAIT = 60
_SPENT = "The audit stopped at its share of today's budget, which is three quarters."


@dataclass
class AuditResult:
    """Filled in as the call goes on, so that its cost outlives a failure."""

    findings: dict[str, NewFinding] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)


class AuditStep:
    def __init__(self, services: Services) -> None:
        self._services = services

    @cached_property
    def _auditor(self) -> "Auditor":
        """First asked for in a thread, because it takes seconds to import."""
        from wikifold.features.dream.audit.agent import Auditor

        return Auditor(self._services)

    async def step(self, run_id: str) -> Step:
        """After a fault of the provider it waits and asks again; after a bad answer it asks about less."""
        halvings = 0
        for tries_left in reversed(range(_TRIES)):
            budget, hearing, dossier = Budget.of(self._services.settings, halvings), AuditResult(), None
            try:
                if (dossier := await asyncio.to_thread(self._prepare, run_id, budget, bool(halvings))) is None:
                    return Step()
                await self._auditor.audit(dossier, hearing, budget.output)
            except HoldError as hold:
                pause = hold.retry_after or 2 ** (_TRIES - 1 - tries_left)
                gives_up = not (hold.passing and tries_left and pause <= _LONGEST_WAIT)
                await asyncio.to_thread(self._store, run_id, None, hearing, hold.reason if gives_up else "")
                if gives_up:
                    return Step(hold.code)
                await asyncio.sleep(pause)
                continue
            except (TooLongError, UnplannableError) as error:
                assert dossier
                if tries_left:
                    await asyncio.to_thread(self._store, run_id, None, hearing)
                    halvings += 1
                    continue
                hearing.findings = {one.id: one for one in _unaudited(dossier, str(error))}
            return await asyncio.to_thread(self._store, run_id, dossier, hearing)
        raise AssertionError("the last try returns")

    def _prepare(self, run_id: str, budget: Budget, alone: bool) -> AuditContext | None:
        settings = self._services.settings
        with self._services.database.reading() as session:
            run = unfinished_run(session, run_id)
            if (
                run is None
                or run.hindrance
                or settings.model == LOCAL
                or not progress.next_unaudited(session, run.wiki_id, 1)
            ):
                return None
            wiki = session.get_one(Wiki, run.wiki_id)
            if holds.seconds_held(wiki) != 0:
                raise HoldError("held", f"The audit waits while the librarian does. {wiki.hold_reason}")
            if spending.spent_today(session) >= settings.daily_budget * _SHARE_OF_BUDGET:
                raise HoldError("budget_reached", _SPENT)
        _ = self._auditor
        try:
            return gather(self._services, wiki.id, budget, alone=alone)
        except NotFoundError:
            return None

    def _store(self, run_id: str, dossier: AuditContext | None, hearing: AuditResult, hindrance: str = "") -> Step:
        with self._services.database.writing() as session:
            if (run := unfinished_run(session, run_id, lock=True)) is None:
                return Step(OVER)
            spending.charge(session, run.wiki_id, hearing.usage)
            run.calls, run.cost = run.calls + hearing.usage.calls, run.cost + hearing.usage.cost
            run.hindrance = hindrance
            if dossier is None or dossier.briefing.change < session.get_one(Wiki, run.wiki_id).last_forgetting:
                return Step(more=True)  # nothing that it came to may be stored
            stored_findings.enter_audited(session, run, list(dossier.subjects), list(hearing.findings.values()))
            failed = any(finding.kind == "unaudited_page" for finding in hearing.findings.values())
            for page_id, subject in dossier.subjects.items():
                progress.mark(session, page_id, subject.compared, subject.change if subject.is_finished else None)
                run.pages_audited += subject.is_finished and not failed
            run.pairs += len(dossier.pairs)
            return Step(done=len(dossier.subjects), more=True)


def _unaudited(dossier: AuditContext, reason: str) -> list[NewFinding]:
    """Said aloud, and not tried again until the page changes."""
    return [
        found(
            "unaudited_page",
            [page_id, str(subject.change)],
            f"Page:{page_id} could not be audited. {reason}",
            pages=[page_id],
        )
        for page_id, subject in dossier.subjects.items()
    ]
