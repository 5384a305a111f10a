"""Plans between their planning and their commit, kept in the database so that Temporal never sees them."""

from typing import Any

from pydantic import TypeAdapter
from sqlmodel import Session, col, delete

from wikifold.base.text import digest
from wikifold.plans.briefing import Briefing
from wikifold.plans.jobs import Job
from wikifold.plans.plan import CheckedPlan
from wikifold.store.tables import SavedPlan

_BRIEFING = TypeAdapter(Briefing)
# Version 0.1 saved a list for each kind of edit, and a plan that has been paid for outlives an upgrade.
_EDIT_LISTS_OF_0_1 = {
    "pages": "PageEdit",
    "writes": "Write",
    "moves": "Move",
    "consolidations": "Consolidate",
    "merges": "Merge",
    "names": "Name",
}


def load_plan(session: Session, job: Job) -> CheckedPlan | None:
    data = _load(session, job, job.subject_id)
    if data and "edits" not in data:
        edits = [(kind, edit) for name, kind in _EDIT_LISTS_OF_0_1.items() for edit in data[name]]
        data = data | {"blocks": data["spots"], "edits": edits}
    return CheckedPlan.model_validate(data) if data else None


def save_plan(session: Session, job: Job, plan: CheckedPlan) -> None:
    """Save a job's plan. The first one saved wins, because an attempt that timed out may still be running."""
    if _load(session, job, job.subject_id) is None:
        _store(session, job, job.subject_id, plan.model_dump(mode="json"))


def load_briefing(session: Session, job: Job) -> Briefing | None:
    data = _load(session, job, _briefing_id(job.subject_id))
    return _BRIEFING.validate_python(data) if data else None


def save_briefing(session: Session, job: Job, briefing: Briefing) -> None:
    """Save the briefing that a caller was given: its plan comes in a later request, and uses these handles."""
    _store(session, job, _briefing_id(job.subject_id), _BRIEFING.dump_python(briefing, mode="json"))


def discard(session: Session, job: Job) -> bool:
    """Delete the job's saved plan and briefing. Returns False if there was neither."""
    subjects = [job.subject_id, *(cursor.transcript_id for cursor in job.places)]
    saved = col(SavedPlan.subject_id).in_([*subjects, *map(_briefing_id, subjects)])
    return bool(session.exec(delete(SavedPlan).where(saved)).rowcount)


def _briefing_id(transcript_id: str) -> str:
    return f"{transcript_id}:briefing"


def _job_key(job: Job) -> str:
    """The spelling is a stored format: a plan that was saved, and paid for, before an upgrade must still be found."""
    cursors = (
        f"Place(transcript_id={cursor.transcript_id!r}, version={cursor.version}, "
        f"number={cursor.number}, offset={cursor.offset})"
        for cursor in job.places
    )
    return digest(f"[{', '.join(cursors)}]", job.page_id)


def _load(session: Session, job: Job, subject_id: str) -> dict[str, Any] | None:
    saved = session.get(SavedPlan, subject_id)
    return saved.plan if saved and saved.job_key == _job_key(job) else None


def _store(session: Session, job: Job, subject_id: str, data: dict[str, Any]) -> None:
    session.merge(SavedPlan(subject_id=subject_id, wiki_id=job.wiki_id, job_key=_job_key(job), plan=data))
