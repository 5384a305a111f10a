"""A wiki's runs. They take turns, oldest first, so no two ever overlap."""

from collections import defaultdict

from sqlmodel import Session, col, delete, func, select

from wikifold.base.clock import now
from wikifold.features.dream.audit.progress import count_unaudited
from wikifold.store.changes import lock_wiki_if_there
from wikifold.store.tables.dream import DreamRun, Finding

UNFINISHED = col(DreamRun.status).in_(["waiting", "running"])

_RUNS_KEPT = 60
_LISTED = 10  # findings of each state, in a report


def unfinished_run(session: Session, run_id: str, *, lock: bool = False) -> DreamRun | None:
    """With `lock`, its wiki's lock is taken too."""
    run = session.get(DreamRun, run_id)
    if run and lock:
        lock_wiki_if_there(session, run.wiki_id)
        run = session.get(DreamRun, run_id, populate_existing=True)
    return run if run and run.finished_at is None else None


def unfinished_runs(session: Session, wiki_id: str) -> list[DreamRun]:
    query = select(DreamRun).where(DreamRun.wiki_id == wiki_id, UNFINISHED)
    return sorted(session.exec(query), key=lambda run: (run.status != "running", run.created_at, run.id))


def latest_runs(session: Session, wiki_id: str, limit: int, offset: int = 0) -> list[DreamRun]:
    query = select(DreamRun).where(DreamRun.wiki_id == wiki_id).order_by(col(DreamRun.created_at).desc())
    return list(session.exec(query.offset(offset).limit(limit)))


def conclude(session: Session, run: DreamRun) -> None:
    """Note what this run mended, and all that stands open after it."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    listed = {}
    for state in ("mended", "due", "review", "note"):
        chosen = [col(Finding.wiki_id) == run.wiki_id, col(Finding.state) == state]
        chosen += [col(Finding.run_id) == run.id] if state == "mended" else []
        kinds = select(Finding.kind, func.count()).where(*chosen).group_by(col(Finding.kind), col(Finding.rank))
        for kind, count in session.exec(kinds.order_by(col(Finding.rank))):
            counts[state][kind] = count
        # A note is read out once. After that it is only counted.
        chosen += [col(Finding.run_id) == run.id] if state == "note" else []
        first = select(Finding.id).where(*chosen).order_by(col(Finding.rank), col(Finding.id))
        listed[state] = list(session.exec(first.limit(_LISTED)))
    run.counts, run.listed, run.finished_at = dict(counts), listed, now()
    run.pages_unaudited = count_unaudited(session, run.wiki_id)
    old = [one.id for one in latest_runs(session, run.wiki_id, _RUNS_KEPT, offset=_RUNS_KEPT)]
    session.exec(delete(DreamRun).where(col(DreamRun.id).in_(old), ~UNFINISHED))
