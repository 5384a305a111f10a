"""Operations of the Dream Cycle. A docstring here is the tool's description."""

import asyncio
import time
from collections import Counter
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import tuple_
from sqlmodel import Session, col, func, select

from wikifold.accounts.access import WikiName, open_wiki
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.text import Name, new_id
from wikifold.features.dream import disputes, runs, stored_findings
from wikifold.features.dream.findings import RANKS, FindingBody, Kind, NewFinding
from wikifold.features.dream.lint import lint
from wikifold.features.dream.runs import FindingView, Report, finding_views, report_of
from wikifold.features.dream.snapshot import WikiSnapshot
from wikifold.markdown.compose import SpliceError
from wikifold.plans.staleness import StaleError
from wikifold.services.context import RequestContext
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor, within_budget
from wikifold.store.schedules import DREAM, ScheduleView, TimeOfDay, Zone, get_schedule, schedule_view, set_schedule
from wikifold.store.tables import Wiki
from wikifold.store.tables.dream import DreamRun, Finding, FindingState
from wikifold.wiki.pages.marks import Dispute

Wait = Annotated[float, Field(ge=0, le=300, description="Seconds to wait for the report")]

_PER_REPLY = 50
_CURSOR = TypeAdapter(tuple[Annotated[int, Field(ge=0, le=len(RANKS))], Name])


class Findings(BaseModel):
    counts: dict[str, int]  # by kind, over all findings and not only this reply's
    findings: list[FindingView]
    next_cursor: str | None


async def dream(
    ctx: RequestContext,
    wiki: WikiName,
    apply: Annotated[bool, Field(description="Make the repairs; otherwise a dry run")] = False,
    wait: Wait = 45,
) -> Report:
    """Run a Dream Cycle: find and repair duplicates, broken links and, if a model is set, contradictions."""
    run_id = await asyncio.to_thread(_request_run, ctx, wiki, apply)
    ctx.services.reschedule()
    return await get_dream_report(ctx, wiki, run_id, wait)


async def get_dream_report(ctx: RequestContext, wiki: WikiName, run_id: Name | None = None, wait: Wait = 0) -> Report:
    """Read a Dream Cycle's report, by default the latest."""
    started = time.monotonic()
    while (report := await asyncio.to_thread(read_report, ctx, wiki, run_id)).finished_at is None:
        if (waited := time.monotonic() - started) >= wait:
            break
        await asyncio.sleep(min(0.02 + waited / 20, 0.5))
    return report


def schedule_dream(
    ctx: RequestContext,
    wiki: WikiName,
    at: TimeOfDay | None = None,
    zone: Zone | None = None,
    enabled: bool | None = None,
) -> ScheduleView:
    """Set when a wiki's nightly Dream Cycle runs, or turn it off."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, owner=True)
        view = schedule_view(set_schedule(session, DREAM, row.id, at=at, zone=zone, enabled=enabled))
    ctx.services.reschedule()
    return view


def get_dream_schedule(ctx: RequestContext, wiki: WikiName) -> ScheduleView:
    """When a wiki's Dream Cycle runs next, and when it last did."""
    with ctx.services.database.reading() as session:
        return schedule_of(session, open_wiki(session, ctx, wiki).id)


def lint_wiki(ctx: RequestContext, wiki: WikiName, kind: Kind | None = None, cursor: Cursor = None) -> Findings:
    """Check a wiki for broken links, orphans, duplicates, stale pages and more. No model, and no change."""
    after = decode_cursor(_CURSOR, cursor) if cursor else (-1, "")
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        closed = stored_findings.closed_ids(session, row.id)
        findings = [
            finding
            for finding in lint(WikiSnapshot(session, row))
            if finding.id not in closed and kind in (None, finding.kind)
        ]
        later = [finding for finding in findings if (RANKS[finding.kind], finding.id) > after][: _PER_REPLY + 1]
        rows = [stored_findings.to_row(row.id, finding) for finding in later]
        return _findings_reply(session, row.id, rows, Counter(finding.kind for finding in findings))


def list_findings(
    ctx: RequestContext, wiki: WikiName, state: FindingState = "review", kind: Kind | None = None, cursor: Cursor = None
) -> Findings:
    """List disputes and the Dream Cycle's findings, with evidence and repairs. By default, what awaits a decision."""
    with ctx.services.database.reading() as session:
        wiki_id = open_wiki(session, ctx, wiki).id
        disputed = disputes.open_disputes(session, wiki_id)
        # A stored row with a dispute's id is a decision that was undone.
        conditions = [col(Finding.wiki_id) == wiki_id, col(Finding.state) == state, col(Finding.id).not_in(disputed)]
        conditions += [col(Finding.kind) == kind] if kind else []
        counts = session.exec(select(Finding.kind, func.count()).where(*conditions).group_by(col(Finding.kind))).all()
        order = (col(Finding.rank), col(Finding.id))
        after = decode_cursor(_CURSOR, cursor) if cursor else (-1, "")
        conditions += [tuple_(*order) > after] if cursor else []
        rows = list(session.exec(select(Finding).where(*conditions).order_by(*order).limit(_PER_REPLY + 1)))
        if disputed and state == "review" and kind in (None, disputes.DISPUTE):
            later = [dispute for key, dispute in disputed.items() if (RANKS[disputes.DISPUTE], key) > after]
            rows += disputes.as_findings(session, later[: _PER_REPLY + 1])
            rows = sorted(rows, key=lambda row: (row.rank, row.id))[: _PER_REPLY + 1]
            counts = [(disputes.DISPUTE, len(disputed)), *counts]
        return _findings_reply(session, wiki_id, rows, dict(sorted(counts, key=lambda pair: RANKS[pair[0]])))


def review_finding(
    ctx: RequestContext,
    wiki: WikiName,
    finding_id: Name,
    decision: Literal["accept", "dismiss", "reopen"],
    choice: Annotated[int | None, Field(ge=1, description="Which of its repairs, if it offers several")] = None,
) -> FindingView:
    """Accept a finding's repair, or dismiss the finding for good. Ask the user first: it is theirs to decide."""
    unstored = _find_by_linting(ctx, wiki, finding_id)
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        if dispute := disputes.open_disputes(session, row.id).get(finding_id):
            return finding_views(session, row.id, [_decide_dispute(session, ctx, row, dispute, decision, choice)])[0]
        finding = session.get(Finding, (row.id, finding_id))
        if unstored and not row.forgot_since(unstored[1]) and (finding is None or (finding.change or 0) <= unstored[1]):
            finding = session.merge(stored_findings.to_row(row.id, unstored[0]))
        if finding is None:
            raise NotFoundError(f"This wiki has no finding {finding_id!r}. What it was about may have changed since.")
        if finding.state == "mended":
            raise ConflictError("That finding has been repaired. To take the repair back, undo its change.")
        if finding.kind == disputes.DISPUTE:
            if decision == "accept":
                raise ConflictError("Both statements were kept. Reopen the dispute to choose between them.")
            finding = disputes.reopen(session, row, ctx.author, finding) if decision == "reopen" else finding
        elif decision != "accept":
            finding.state = (
                "dismissed" if decision == "dismiss" else "review" if finding.body.get("repairs") else "note"
            )
        elif not _accept(session, ctx, row, finding, choice):
            stored_findings.drop_stale(session, finding)
            finding = None
        session.flush()
        views = finding_views(session, row.id, [finding] if finding else [])
    if not views:
        raise ConflictError("Nothing was changed, because what that finding was about has changed since. It is gone.")
    return views[0]


def read_report(ctx: RequestContext, wiki: str, run_id: str | None) -> Report:
    with ctx.services.database.reading() as session:
        wiki_id = open_wiki(session, ctx, wiki).id
        run = session.get(DreamRun, run_id) if run_id else next(iter(runs.latest_runs(session, wiki_id, 1)), None)
        if run is None or run.wiki_id != wiki_id:
            raise NotFoundError("This wiki has no such run." if run_id else "This wiki has had no Dream Cycle yet.")
        return report_of(session, run)


def schedule_of(session: Session, wiki_id: str) -> ScheduleView:
    schedule = get_schedule(session, DREAM, wiki_id)
    assert schedule, "every wiki is made with one"
    return schedule_view(schedule)


def _request_run(ctx: RequestContext, wiki: str, apply: bool) -> str:
    """Queue a run and return its id. Asking again before the run has begun gives the same run."""
    with ctx.services.database.writing() as session:
        wiki_id = open_wiki(session, ctx, wiki, write=True).id
        waiting = (run for run in runs.unfinished_runs(session, wiki_id) if run.status == "waiting" and run.asked_by)
        if same_run := next((run for run in waiting if run.apply == apply), None):
            return same_run.id
        run_id = new_id()
        workflow_id = f"dream-of-wiki-{wiki_id}-{run_id}"
        session.add(DreamRun(id=run_id, wiki_id=wiki_id, workflow_id=workflow_id, apply=apply, asked_by=ctx.user_name))
        return run_id


def _find_by_linting(ctx: RequestContext, wiki: str, finding_id: str) -> tuple[NewFinding, int] | None:
    """Lint again for a finding that is not stored, since `lint_wiki` stores nothing.

    Returns the finding with the number of the wiki's latest change at that moment.
    """
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        stored = session.get(Finding, (row.id, finding_id))
        if (stored and stored.state != "mended") or stored_findings.closed_ids(session, row.id, [finding_id]):
            return None
        if finding_id in disputes.open_disputes(session, row.id):
            return None
        return next(
            ((finding, row.change_count) for finding in lint(WikiSnapshot(session, row)) if finding.id == finding_id),
            None,
        )


def _decide_dispute(
    session: Session, ctx: RequestContext, wiki: Wiki, dispute: Dispute, decision: str, choice: int | None
) -> Finding:
    if decision == "dismiss":
        return disputes.keep_both(session, wiki, ctx.author, dispute)
    (finding,) = disputes.as_findings(session, [dispute])
    if decision == "reopen":
        return finding
    try:
        return disputes.keep_one(session, wiki, ctx.author, dispute, _chosen_repair(finding, choice))
    except (StaleError, SpliceError):
        raise ConflictError("The other statement can't be taken off its page for you. Edit the page by hand.") from None


def _chosen_repair(finding: Finding, choice: int | None) -> int:
    """The index of the repair that was chosen."""
    repairs = FindingBody.model_validate(finding.body).repairs
    if not repairs:
        raise InvalidInputError("That finding has no repair to accept. Edit the page, or dismiss the finding.")
    if (choice is None and len(repairs) > 1) or (choice or 1) > len(repairs):
        offered = "; ".join(f"{number}: {repair.does}" for number, repair in enumerate(repairs, start=1))
        raise InvalidInputError(f"Say which repair you choose. {offered}.")
    return (choice or 1) - 1


def _accept(session: Session, ctx: RequestContext, wiki: Wiki, finding: Finding, choice: int | None) -> bool:
    """Apply a finding's chosen repair. Returns False if the repair has become stale."""
    try:
        stored_findings.apply_repair(session, wiki, finding, _chosen_repair(finding, choice), ctx.author)
    except StaleError:
        return False
    except SpliceError as error:
        raise ConflictError(f"That repair can't be made, because {error}. Edit the page by hand.") from None
    finding.run_id = ""
    return True


def _findings_reply(session: Session, wiki_id: str, rows: list[Finding], counts: dict[str, int]) -> Findings:
    views = finding_views(session, wiki_id, rows)
    shown, has_more = within_budget(views, lambda view: len(view.model_dump_json()), _PER_REPLY)
    last = rows[len(shown) - 1] if has_more else None
    return Findings(counts=counts, findings=shown, next_cursor=last and encode_cursor(_CURSOR, (last.rank, last.id)))
