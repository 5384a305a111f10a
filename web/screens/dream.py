"""The Dream Cycle's reports, and the review queue."""

from typing import Literal

from fastapi import Response
from pydantic import BaseModel, Field

from wikifold.base.errors import ConflictError, InvalidInputError, WikifoldError
from wikifold.base.text import Name
from wikifold.base.urls import wiki_path
from wikifold.features.dream.findings import Kind
from wikifold.features.dream.views import FindingView
from wikifold.operations import dream
from wikifold.services.context import RequestContext
from wikifold.store.schedules import TimeOfDay, Zone
from wikifold.store.tables.dream import FindingState
from wikifold.web.handling import Form, Reader, checked, new_router, see, view
from wikifold.web.views.frame import read_frame
from wikifold.web.views.overviews import read_review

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
    ctx: Reader, wiki: Name, state: FindingState = "review", kind: Kind | None = None, cursor: str | None = None
) -> Response:
    return _review(ctx, wiki, state, kind, cursor)


@router.post("/wikis/{wiki}/review/{finding_id}")
def decide(ctx: Reader, wiki: Name, finding_id: Name, form: Form) -> Response:
    chosen = checked(_Decision, form)
    try:
        decided = dream.review_finding(ctx, wiki, finding_id, chosen.decision, chosen.choice)
    except (ConflictError, InvalidInputError) as error:
        return _review(ctx, wiki, chosen.state, error=error)
    return _review(ctx, wiki, chosen.state, decided=decided)


@router.post("/wikis/{wiki}/dreams")
async def start_dream(ctx: Reader, wiki: Name, form: Form) -> Response:
    report = await dream.dream(ctx, wiki, "apply" in form, _WAIT_SECONDS)
    return see(f"{wiki_path(report.wiki_id)}/dreams/{report.run_id}")


@router.get("/wikis/{wiki}/dreams/{run_id}")
def dream_report(ctx: Reader, wiki: Name, run_id: Name) -> Response:
    frame = read_frame(ctx, wiki)  # first, so that a run that ends in between changes the pulse
    report = dream.read_report(ctx, wiki, run_id)
    return view("dream.html", frame=frame, report=report, temporal=ctx.services.temporal.state)


@router.post("/wikis/{wiki}/dream-schedule")
def set_dream_schedule(ctx: Reader, wiki: Name, form: Form) -> Response:
    frame = read_frame(ctx, wiki)
    try:
        dream.schedule_dream(ctx, wiki, **dict(checked(_Timing, form)))
    except InvalidInputError as error:
        return _review(ctx, wiki, "review", error=error)
    return see(f"{wiki_path(frame.wiki_id)}/review")


def _review(
    ctx: RequestContext,
    wiki: str,
    state: FindingState,
    kind: Kind | None = None,
    cursor: str | None = None,
    error: WikifoldError | None = None,
    decided: FindingView | None = None,
) -> Response:
    shown = vars(read_review(ctx, wiki, state, kind, cursor))
    return view("review.html", **shown, state=state, kind=kind, cursor=cursor, error=error, decided=decided)
