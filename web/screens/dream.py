"""The Dream Cycle's reports, and the review queue."""

from fastapi import Response

from wikifold.base.errors import ConflictError, InvalidInputError, WikifoldError
from wikifold.base.text import Name
from wikifold.base.urls import wiki_path
from wikifold.features.dream.findings import Kind
from wikifold.features.dream.views import FindingView
from wikifold.operations import dream
from wikifold.services.context import RequestContext
from wikifold.store.tables.dream import FindingState
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views.frame import read_frame
from wikifold.web.views.overviews import read_review

router = new_router()

_WAIT_SECONDS = 3  # a longer run's report fills in by itself


@router.get("/wikis/{wiki}/review")
def review(
    ctx: Caller, wiki: Name, state: FindingState = "review", kind: Kind | None = None, cursor: str | None = None
) -> Response:
    return _render_review(ctx, wiki, state, kind, cursor)


@router.post("/wikis/{wiki}/review/{finding_id}")
def decide(ctx: Caller, wiki: Name, finding_id: Name, form: Form, state: FindingState = "review") -> Response:
    """Decide a finding, and go back to the list of those in `state`."""
    try:
        decided = submit(ctx, dream.review_finding, {"decision": "accept"} | form, wiki=wiki, finding_id=finding_id)
    except (ConflictError, InvalidInputError) as error:
        return _render_review(ctx, wiki, state, error=error)
    return _render_review(ctx, wiki, state, decided=decided)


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
        submit(ctx, dream.schedule_dream, form, wiki=wiki, enabled=form.get("enabled", False))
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
