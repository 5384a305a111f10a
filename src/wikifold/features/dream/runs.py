"""A wiki's Dream Cycle runs, and their reports."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime

from pydantic import BaseModel
from sqlmodel import Session, col, delete, func, select

from wikifold.base.clock import now
from wikifold.base.text import ID_PATTERN, plural
from wikifold.features.dream.audit.progress import count_unaudited
from wikifold.features.dream.disputes import DISPUTE, as_findings, open_disputes
from wikifold.features.dream.findings import FindingBody
from wikifold.store.changes import lock_wiki_if_exists
from wikifold.store.tables import Change, Evidence, Page
from wikifold.store.tables.dream import DreamRun, Finding, FindingState, RunStatus
from wikifold.wiki.pages.lookup import PAGES_WITHOUT_CONTENT

UNFINISHED = col(DreamRun.status).in_(["waiting", "running"])

_RUNS_KEPT = 60
_FINDINGS_LISTED = 10  # findings of each state, in a report

PAGE_REF = re.compile(rf"\bPage:({ID_PATTERN})\b")

SECTIONS = {"mended": "Repaired", "due": "To be repaired", "review": "Waiting for your review", "note": "Worth a look"}


# A wiki's Dream Cycle runs. They take turns, oldest first, so no two ever overlap.


def unfinished_run(session: Session, run_id: str, *, lock: bool = False) -> DreamRun | None:
    """Return the run unless it has finished. With `lock`, its wiki is locked first."""
    run = session.get(DreamRun, run_id)
    if run and lock:
        lock_wiki_if_exists(session, run.wiki_id)
        run = session.get(DreamRun, run_id, populate_existing=True)
    return run if run and run.finished_at is None else None


def unfinished_runs(session: Session, wiki_id: str) -> list[DreamRun]:
    query = select(DreamRun).where(DreamRun.wiki_id == wiki_id, UNFINISHED)
    return sorted(session.exec(query), key=lambda run: (run.status != "running", run.created_at, run.id))


def latest_runs(session: Session, wiki_id: str, limit: int, offset: int = 0) -> list[DreamRun]:
    query = select(DreamRun).where(DreamRun.wiki_id == wiki_id).order_by(col(DreamRun.created_at).desc())
    return list(session.exec(query.offset(offset).limit(limit)))


def conclude(session: Session, run: DreamRun) -> None:
    """Finish a run: record what it repaired and what is still open, and delete the oldest runs."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    listed = {}
    for state in ("mended", "due", "review", "note"):
        conditions = [col(Finding.wiki_id) == run.wiki_id, col(Finding.state) == state]
        conditions += [col(Finding.run_id) == run.id] if state == "mended" else []
        kinds = select(Finding.kind, func.count()).where(*conditions).group_by(col(Finding.kind), col(Finding.rank))
        for kind, count in session.exec(kinds.order_by(col(Finding.rank))):
            counts[state][kind] = count
        # A note is listed only by the run that found it. Later runs only count it.
        conditions += [col(Finding.run_id) == run.id] if state == "note" else []
        first = select(Finding.id).where(*conditions).order_by(col(Finding.rank), col(Finding.id))
        listed[state] = list(session.exec(first.limit(_FINDINGS_LISTED)))
    if disputes := open_disputes(session, run.wiki_id):
        counts["review"] = {DISPUTE: len(disputes)} | counts["review"]
        listed["review"] = list(dict.fromkeys([*disputes, *listed["review"]]))[:_FINDINGS_LISTED]
    run.counts, run.listed, run.finished_at = dict(counts), listed, now()
    run.pages_unaudited = count_unaudited(session, run.wiki_id)
    old_ids = [old_run.id for old_run in latest_runs(session, run.wiki_id, _RUNS_KEPT, offset=_RUNS_KEPT)]
    session.exec(delete(DreamRun).where(col(DreamRun.id).in_(old_ids), ~UNFINISHED))


# Findings and reports as people and agents read them, with current titles and each statement's source.


class EvidenceView(BaseModel):
    page_id: str
    text: str
    said_on: date | None
    by_hand: bool
    source: str | None = None  # of its latest quote
    speaker: str | None = None
    quote: str | None = None


class FindingView(BaseModel):
    finding_id: str
    kind: str
    state: FindingState
    found_by: str
    says: str
    titles: dict[str, str]  # of the pages that it names, by id
    evidence: list[EvidenceView]
    repairs: list[str]
    change_id: str | None  # the change that repaired it
    undone: bool

    def titled(self, text: str) -> str:
        return PAGE_REF.sub(lambda ref: f"“{self.titles[ref[1]]}”" if ref[1] in self.titles else ref[0], text)


class Report(BaseModel):
    run_id: str
    wiki_id: str
    status: RunStatus
    applied: bool
    asked_by: str | None  # unset for the schedule
    started_at: datetime
    finished_at: datetime | None
    counts: dict[str, dict[str, int]]  # by state, then kind
    listed: dict[str, list[str]]  # by state, the ids of those in `findings`
    pages_linted: int
    pages_audited: int
    pages_unaudited: int
    pairs: int
    calls: int
    cost: float
    hindrance: str
    headline: str
    findings: list[FindingView]  # the first few of each state
    report: str


def finding_views(session: Session, wiki_id: str, rows: Sequence[Finding]) -> list[FindingView]:
    bodies = [FindingBody.model_validate(row.body) for row in rows]
    named = [
        {*body.page_ids, *PAGE_REF.findall(" ".join([body.says, *(evidence.text for evidence in body.evidence)]))}
        for body in bodies
    ]
    # Merges are not followed: a merged page keeps its own title in the finding that merged it.
    pages = session.exec(PAGES_WITHOUT_CONTENT.where(col(Page.id).in_({page_id for ids in named for page_id in ids})))
    titles = {page.id: page.title for page in pages if page.wiki_id == wiki_id}
    statement_ids = [evidence.statement_id for body in bodies for evidence in body.evidence if evidence.statement_id]
    quoted = select(Evidence).where(col(Evidence.statement_id).in_(statement_ids)).order_by(col(Evidence.said_at))
    sources = {
        item.statement_id: {
            "source": f"Transcript:{item.transcript_id}#m{item.message}",
            "speaker": item.speaker,
            "quote": item.quote,
        }
        for item in session.exec(quoted)
    }
    repair_changes = select(Change).where(
        Change.wiki_id == wiki_id, col(Change.number).in_([row.change or 0 for row in rows])
    )
    changes = {change.number: change for change in session.exec(repair_changes)}
    row_changes = [
        changes.get(row.change or 0) if row.state == "mended" or row.kind == DISPUTE else None for row in rows
    ]
    return [
        FindingView(
            finding_id=row.id,
            kind=row.kind,
            state=row.state,
            found_by="filing" if row.kind == DISPUTE else "audit" if row.by_model else "lint",
            says=body.says,
            titles={page_id: titles[page_id] for page_id in sorted(ids) if page_id in titles},
            evidence=[
                EvidenceView(**dict(evidence), **sources.get(evidence.statement_id or "", {}))
                for evidence in body.evidence
            ],
            repairs=[repair.does for repair in body.repairs] if row.state != "note" else [],
            change_id=change.id if change else None,
            undone=bool(change and change.undone_by),
        )
        for row, body, ids, change in zip(rows, bodies, named, row_changes, strict=True)
    ]


def report_of(session: Session, run: DreamRun) -> Report:
    ids = [finding_id for listed in run.listed.values() for finding_id in listed]
    disputes = {key: dispute for key, dispute in open_disputes(session, run.wiki_id).items() if key in ids}
    stored = select(Finding).where(Finding.wiki_id == run.wiki_id, col(Finding.id).in_(set(ids) - disputes.keys()))
    rows = [*as_findings(session, disputes.values()), *session.exec(stored)]
    views = finding_views(session, run.wiki_id, sorted(rows, key=lambda row: ids.index(row.id)))
    return Report(
        **run.model_dump(exclude={"asked_by"}),
        run_id=run.id,
        applied=run.apply,
        asked_by=run.asked_by or None,
        started_at=run.created_at,
        headline=headline(run),
        findings=views,
        report=_format_report(run, views),
    )


def headline(run: DreamRun) -> str:
    if run.finished_at is None:
        return "Still running." if run.status == "running" else "Waiting for its turn."
    mended, due, review = (sum(run.counts.get(state, {}).values()) for state in ("mended", "due", "review"))
    parts = [f"repaired {plural(mended, 'fault')}"] if mended else []
    parts += [f"{plural(due, 'fault')} to repair"] if due else []
    parts += [f"{review:,} for your review"] if review else []
    # Pages that the audit didn't reach, and those that the model gave no usable answer for.
    unchecked = run.pages_unaudited + run.counts.get("note", {}).get("unaudited_page", 0)
    if run.status == "failed":
        parts.append("stopped early")
    outcome = ", ".join(parts) or ("no repairs found" if unchecked else "nothing to repair")
    outcome += f"; {plural(unchecked, 'page')} not checked for contradictions" if unchecked else ""
    return f"{outcome.capitalize()}." if run.apply else f"Dry run: {outcome}."


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind.replace('_', ' ')} {count:,}" for kind, count in counts.items())


def finding_line(view: FindingView) -> str:
    repair = f" → {view.repairs[0]}." if len(view.repairs) == 1 and view.state in ("mended", "due") else ""
    handle = f"change {view.change_id}" if view.change_id else f"finding {view.finding_id}"
    return f"- {view.titled(view.says + repair)} ({handle})"


def _format_report(run: DreamRun, views: list[FindingView]) -> str:
    lines = [headline(run)]
    for state, title in SECTIONS.items():
        if counts := run.counts.get(state):
            lines += ["", f"{title}: {tally(counts)}"]
            lines += [finding_line(view) for view in views if view.finding_id in run.listed[state]]
    linted = f"Checked {plural(run.pages_linted, 'page')} for broken links, duplicates and other faults of form."
    work = [linted] if run.finished_at else []
    if run.calls:
        audited = f"{plural(run.pages_audited, 'page')} and {plural(run.pairs, 'pair')} of statements"
        work.append(f"Audited {audited} in {plural(run.calls, 'call')}, for ${run.cost:.2f}.")
    work += [f"Left for the next audit: {plural(run.pages_unaudited, 'page')}."] if run.pages_unaudited else []
    return "\n".join([*lines, "", " ".join([*work, run.hindrance]).strip()]).strip()
