"""The caller as librarian: a chat agent is briefed as a model would be, and its plan meets the same checker."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import Field, ValidationError

from wikifold.accounts.access import WikiName, open_transcript, open_wiki
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.schemas import compact_schema
from wikifold.base.text import Name
from wikifold.base.vocabulary import WAITING
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import briefing_text, instructions
from wikifold.librarian.planners.protocol import review
from wikifold.llm.budgets import Budget
from wikifold.operations.transcripts import Progress, get_receipt
from wikifold.plans import saved_plans
from wikifold.plans.briefing import Briefing
from wikifold.plans.commit import commit_plan
from wikifold.plans.jobs import Job
from wikifold.plans.plan import Plan
from wikifold.plans.staleness import StaleError, cursor_of, similar_content_appeared, transcripts_at
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki
from wikifold.wiki.transcripts.conversation import Conversation, ExternalId, Messages, Moment, Title
from wikifold.wiki.transcripts.intake import store_conversation

CALLER = "caller"
RESERVATION = timedelta(minutes=3)

_CALLER_INSTRUCTIONS = """
# Sending your plan

Call `apply_plan` with this transcript's id and your plan, leaving out empty arrays and fields. You have no `read_page`
here: if you file on a listed page that isn't shown, the reply shows it and asks you to look again.
"""


class Assignment(Progress):
    briefing: str | None = Field(default=None, description="The window to plan. Unset when nothing is left to file.")
    reserved_until: datetime | None = Field(default=None, description="After this, the wiki's librarian files it.")


class FirstAssignment(Assignment):
    instructions: str | None = None
    plan_schema: dict[str, Any] | None = None


def extract_session(
    ctx: RequestContext,
    wiki: WikiName,
    messages: Messages,
    title: Title | None = None,
    occurred_at: Moment = None,
    external_id: ExternalId = None,
) -> FirstAssignment:
    """Like add_transcript, but you are the librarian: it returns instructions and a briefing, and you answer with
    apply_plan. Worth it when the wiki's librarian is `local`, which can only quote."""
    conversation = Conversation.model_construct(
        messages=messages, title=title, occurred_at=occurred_at, external_id=external_id
    )
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        transcript, _ = store_conversation(session, row, ctx.author, conversation, backlog=False)
        if transcript.status in WAITING:
            transcript.reserved_until = now() + RESERVATION
    assignment = FirstAssignment(**dict(_assign(ctx, transcript.id)))
    if assignment.briefing:
        assignment.instructions, assignment.plan_schema = instructions() + _CALLER_INSTRUCTIONS, compact_schema(Plan)
    return assignment


def apply_plan(
    ctx: RequestContext,
    transcript_id: Name,
    plan: Annotated[dict[str, Any], Field(description="As plan_schema describes")],
) -> Assignment:
    """Check and commit your plan for extract_session's briefing. If the reply has another briefing, plan that too."""
    try:
        parsed_plan = Plan.model_validate(plan)
    except ValidationError as error:
        raise InvalidInputError(f"The plan does not fit plan_schema. {InvalidInputError.of(error.errors())}") from None
    services = ctx.services
    with services.database.writing() as session:
        transcript = open_transcript(session, ctx, transcript_id, write=True)
        if transcript.status not in WAITING:
            raise ConflictError(f"This transcript is already {transcript.status}, so the plan was not applied.")
        job = Job(transcript.wiki_id, [cursor_of(transcript)])
        briefing = saved_plans.load_briefing(session, job)

    try:
        if briefing is None:
            raise StaleError
        verdict, feedback = review(Briefer(services), briefing, parsed_plan)
        if feedback:
            _reserve(ctx, job, briefing)
            raise InvalidInputError(feedback)
        checked_plan = verdict.plan.model_copy(update={"model": CALLER})
        with services.database.reading() as session:
            if similar_content_appeared(session, services.embedder, job.wiki_id, checked_plan):
                raise StaleError
        with services.database.writing() as session:
            commit_plan(session, lock_wiki(session, job.wiki_id), job, checked_plan, ctx.author)
            saved_plans.discard(session, job)
            transcript = open_transcript(session, ctx, transcript_id)
            if transcript.status in WAITING:
                transcript.reserved_until = now() + RESERVATION
    except StaleError:
        new_briefing = _assign(ctx, transcript.id).briefing
        advice = (
            f"Plan again from this briefing.\n\n{new_briefing}"
            if new_briefing
            else "The librarian has filed it meanwhile."
        )
        raise ConflictError(f"The wiki or the transcript has changed, so the plan was not applied. {advice}") from None
    return _assign(ctx, transcript.id)


def _assign(ctx: RequestContext, transcript_id: str) -> Assignment:
    """Brief the caller on the transcript's next window, if it has one."""
    with ctx.services.database.reading() as session:
        transcript = open_transcript(session, ctx, transcript_id)
    job = Job(transcript.wiki_id, [cursor_of(transcript)])
    text = until = None
    with suppress(StaleError):
        briefing = Briefer(ctx.services).brief(job, Budget.for_model())
        until, text = _reserve(ctx, job, briefing), briefing_text(briefing)
    ctx.services.wake(job.wiki_id)  # to take over when the reservation ends, or to tidy a page
    return Assignment(**dict(get_receipt(ctx, transcript_id)), briefing=text, reserved_until=until)


def _reserve(ctx: RequestContext, job: Job, briefing: Briefing) -> datetime:
    """Keep the librarian off a transcript while the caller plans, and save the briefing. Returns the deadline."""
    until = now() + RESERVATION
    with ctx.services.database.writing() as session:
        if lock_wiki(session, job.wiki_id).forgot_since(briefing.change):
            raise StaleError
        transcripts_at(session, job.places)[0].reserved_until = until
        saved_plans.save_briefing(session, job, briefing)
    return until
