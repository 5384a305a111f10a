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
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, validate
from wikifold.web.views.frame import read_frame
from wikifold.web.views.overviews import read_review

router = new_router()

_WAIT_SECONDS = 3  # a longer run's report fills in by itself


class _DecisionForm(BaseModel):
    decision: Literal["accept", "dismiss", "reopen"] = "accept"
    choice: int | None = Field(default=None, ge=1)
    state: FindingState = "review"  # the list to go back to


class _ScheduleForm(BaseModel):
    at: TimeOfDay
    zone: Zone
    enabled: bool = False


@router.get("/wikis/{wiki}/review")
def review(
    ctx: Caller, wiki: Name, state: FindingState = "review", kind: Kind | None = None, cursor: str | None = None
) -> Response:
    return _render_review(ctx, wiki, state, kind, cursor)


@router.post("/wikis/{wiki}/review/{finding_id}")
def decide(ctx: Caller, wiki: Name, finding_id: Name, form: Form) -> Response:
    fields = validate(_DecisionForm, form)
    try:
        decided = dream.review_finding(ctx, wiki, finding_id, fields.decision, fields.choice)
    except (ConflictError, InvalidInputError) as error:
        return _render_review(ctx, wiki, fields.state, error=error)
    return _render_review(ctx, wiki, fields.state, decided=decided)


@router.post("/wikis/{wiki}/dreams")
async def start_dream(ctx: Caller, wiki: Name, form: Form) -> Response:
    report = await dream.dream(ctx, wiki, "apply" in form, _WAIT_SECONDS)
    return redirect(f"{wiki_path(report.wiki_id)}/dreams/{report.run_id}")


@router.get("/wikis/{wiki}/dreams/{run_id}")
def dream_report(ctx: Caller, wiki: Name, run_id: Name) -> Response:
    frame = read_frame(ctx, wiki)  # first, so that a run that ends in between changes the pulse
    report = dream.read_report(ctx, wiki, run_id)
    return render_screen("dream.html", frame=frame, report=report, temporal=ctx.services.temporal.state)


@router.post("/wikis/{wiki}/dream-schedule")
def set_dream_schedule(ctx: Caller, wiki: Name, form: Form) -> Response:
    frame = read_frame(ctx, wiki)
    try:
        dream.schedule_dream(ctx, wiki, **dict(validate(_ScheduleForm, form)))
    except InvalidInputError as error:
        return _render_review(ctx, wiki, "review", error=error)
    return redirect(f"{wiki_path(frame.wiki_id)}/review")


def _render_review(
    ctx: RequestContext,
    wiki: str,
    state: FindingState,
    kind: Kind | None = None,
    cursor: str | None = None,
    error: WikifoldError | None = None,
    decided: FindingView | None = None,
) -> Response:
    context = vars(read_review(ctx, wiki, state, kind, cursor))
    return render_screen("review.html", **context, state=state, kind=kind, cursor=cursor, error=error, decided=decided)
