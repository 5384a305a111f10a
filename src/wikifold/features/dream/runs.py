"""A wiki's Dream Cycle runs. They take turns, oldest first, so no two ever overlap."""

from collections import defaultdict

from sqlmodel import Session, col, delete, func, select

from wikifold.base.clock import now
from wikifold.features.dream.audit.progress import count_unaudited
from wikifold.store.changes import lock_wiki_if_exists
from wikifold.store.tables.dream import DreamRun, Finding

UNFINISHED = col(DreamRun.status).in_(["waiting", "running"])

_RUNS_KEPT = 60
_FINDINGS_LISTED = 10  # findings of each state, in a report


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
    run.counts, run.listed, run.finished_at = dict(counts), listed, now()
    run.pages_unaudited = count_unaudited(session, run.wiki_id)
    old_ids = [old_run.id for old_run in latest_runs(session, run.wiki_id, _RUNS_KEPT, offset=_RUNS_KEPT)]
    session.exec(delete(DreamRun).where(col(DreamRun.id).in_(old_ids), ~UNFINISHED))
