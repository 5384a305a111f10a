"""The Dream Cycle's reports, and the review queue."""

from typing import Literal

from fastapi import Response
from pydantic import BaseModel, Field

from wikifold.addresses import wiki_path
from wikifold.core import Call
from wikifold.dream import operations
from wikifold.dream.findings import Kind
from wikifold.dream.views import FindingView
from wikifold.errors import ConflictError, InvalidInputError, WikifoldError
from wikifold.reading.frame import read_frame
from wikifold.reading.review import read_review
from wikifold.schedules.timetable import TimeOfDay, Zone
from wikifold.store.tables.dream import FindingState
from wikifold.text import Name
from wikifold.web.handling import Form, Reader, checked, new_router, see, view

router = new_router()

_WAIT_SECONDS = 3  # a longer run's report fills in by itself


class _Decision(BaseModel):
    decision: Literal["accept", "dismiss", "reopen"] = "accept"
    choice: int | None = Field(default=None, ge=1)
    state: FindingState = "review"  # the list to go back to


class _Timing(BaseModel):
    at: TimeOfDay
    zone: Zone
    enabled: bool = False


@router.get("/wikis/{wiki}/review")
def review(
    call: Reader, wiki: Name, state: FindingState = "review", kind: Kind | None = None, cursor: str | None = None
) -> Response:
    return _review(call, wiki, state, kind, cursor)


@router.post("/wikis/{wiki}/review/{finding_id}")
def decide(call: Reader, wiki: Name, finding_id: Name, form: Form) -> Response:
    chosen = checked(_Decision, form)
    try:
        decided = operations.review_finding(call, wiki, finding_id, chosen.decision, chosen.choice)
    except (ConflictError, InvalidInputError) as error:
        return _review(call, wiki, chosen.state, error=error)
    return _review(call, wiki, chosen.state, decided=decided)


@router.post("/wikis/{wiki}/dreams")
async def start_dream(call: Reader, wiki: Name, form: Form) -> Response:
    report = await operations.dream(call, wiki, "apply" in form, _WAIT_SECONDS)
    return see(f"{wiki_path(report.wiki_id)}/dreams/{report.run_id}")


@router.get("/wikis/{wiki}/dreams/{run_id}")
def dream_report(call: Reader, wiki: Name, run_id: Name) -> Response:
    frame = read_frame(call, wiki)  # first, so that a run that ends in between changes the pulse
    report = operations.read_report(call, wiki, run_id)
    return view("dream.html", frame=frame, report=report, temporal=call.core.temporal.state)


@router.post("/wikis/{wiki}/dream-schedule")
def set_dream_schedule(call: Reader, wiki: Name, form: Form) -> Response:
    frame = read_frame(call, wiki)
    try:
        operations.schedule_dream(call, wiki, **dict(checked(_Timing, form)))
    except InvalidInputError as error:
        return _review(call, wiki, "review", error=error)
    return see(f"{wiki_path(frame.wiki_id)}/review")


def _review(
    call: Call,
    wiki: str,
    state: FindingState,
    kind: Kind | None = None,
    cursor: str | None = None,
    error: WikifoldError | None = None,
    decided: FindingView | None = None,
) -> Response:
    shown = vars(read_review(call, wiki, state, kind, cursor))
    return view("review.html", **shown, state=state, kind=kind, cursor=cursor, error=error, decided=decided)
