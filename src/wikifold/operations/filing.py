"""Operations that steer a wiki's librarian, or stand in for it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError
from sqlmodel import Session, col, func, select

from wikifold.accounts.access import WikiName, open_transcript, open_wiki, readable_wikis
from wikifold.base.clock import now, zone_name, zone_named
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import Name
from wikifold.base.vocabulary import WAITING
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import briefing_text, instructions
from wikifold.librarian.planners.protocol import MAX_CORRECTIONS, review
from wikifold.llm import holds
from wikifold.llm.budgets import Budget
from wikifold.llm.holds import LibrarianStatus, librarian_status
from wikifold.operations.operation import compact_schema
from wikifold.operations.transcripts import Progress, get_receipt
from wikifold.plans import saved_plans
from wikifold.plans.briefing import Briefing
from wikifold.plans.commit import commit_plan
from wikifold.plans.jobs import Job
from wikifold.plans.plan import Plan
from wikifold.plans.staleness import StaleError, cursor_of, similar_content_appeared, transcripts_at
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Evidence, Page, Statement, Transcript, Wiki
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.receipts import Receipt, store_receipt, stored_receipt
from wikifold.wiki.transcripts.conversation import Conversation, ExternalId, Messages, Moment, Title
from wikifold.wiki.transcripts.intake import requeue, store_conversation

CALLER = "caller"
RESERVATION = timedelta(minutes=3)

_CALLER_INSTRUCTIONS = """
# Sending your plan

Call `apply_plan` with this transcript's id and your plan, leaving out empty arrays and fields. If you file on a
listed page that isn't shown, the reply shows it and asks you to look again.
"""


class Requeued(BaseModel):
    requeued: int = Field(description="Transcripts that are pending again.")


class WikiStatus(LibrarianStatus):
    wiki_id: str
    name: str
    pages: int


class ServiceStatus(BaseModel):
    url: str
    time_zone: str
    librarian: str
    temporal: str
    temporal_ui: str
    search: dict[str, str | int]
    spent_today: float
    daily_budget: float
    wikis: list[WikiStatus]


def retry_transcripts(ctx: RequestContext, wiki: WikiName, transcript_id: Name | None = None) -> Requeued:
    """File again every failed transcript of a wiki, or one that failed, was undone or had statements left out."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        if transcript_id:
            transcripts: Sequence[Transcript] = [open_transcript(session, ctx, transcript_id, write=True)]
        else:
            failed = select(Transcript).where(Transcript.wiki_id == row.id, Transcript.status == "failed")
            transcripts = session.exec(failed).all()
        requeued = sum(_retry(transcript) for transcript in transcripts)
    for wiki_id in {transcript.wiki_id for transcript in transcripts}:
        ctx.services.wake(wiki_id)
    return Requeued(requeued=requeued)


def refile(ctx: RequestContext, wiki: WikiName) -> Requeued:
    """File again what the local librarian quoted: by the model if there is one, and otherwise by today's local
    librarian. What people wrote, reworded or deleted stays so."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        transcripts = quoted_transcripts(session, row)
        for transcript in transcripts:
            transcript.refiling = transcript.backlog = True
            transcript.queued_at = transcript.said_at
            _rewind(transcript, 1, Receipt(**stored_receipt(transcript).model_dump(include={"redacted", "warning"})))
    ctx.services.wake(row.id)
    return Requeued(requeued=len(transcripts))


def pause_filing(ctx: RequestContext, wiki: WikiName, paused: bool = True) -> LibrarianStatus:
    """Pause a wiki's librarian, or resume it with paused=false. Transcripts are still accepted meanwhile."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        if paused:
            holds.pause(row, ctx.user_name)
        else:
            holds.release(row)
        status = librarian_status(session, ctx.services.settings, row)
    ctx.services.wake(row.id)
    return status


def quoted_transcripts(session: Session, wiki: Wiki) -> Sequence[Transcript]:
    """The transcripts that still have a quote on a listed page: not those undone, or on archived or deleted pages."""
    shown = select(Evidence.transcript_id).join(Statement).join(Page).where(Statement.wiki_id == wiki.id, LISTED)
    shown = shown.where(col(Statement.quoted), ~col(Statement.by_hand), Statement.state == "current")
    return session.exec(select(Transcript).where(col(Transcript.id).in_(shown), Transcript.status != "pending")).all()


def get_status(ctx: RequestContext) -> ServiceStatus:
    """What the librarian is doing in each of your wikis, and what it has spent today."""
    settings = ctx.services.settings
    with ctx.services.database.reading() as session:
        wikis = [
            WikiStatus(
                **dict(librarian_status(session, settings, wiki)),
                wiki_id=wiki.id,
                name=wiki.name,
                pages=session.exec(select(func.count()).where(Page.wiki_id == wiki.id, LISTED)).one(),
            )
            for wiki in readable_wikis(session, ctx)
        ]
        spent = round(holds.spending_seen_by(session, ctx), 4)
    return ServiceStatus(
        time_zone=zone_name(zone_named()),
        url=ctx.services.url,
        librarian=settings.model,
        temporal=ctx.services.temporal.state,
        temporal_ui=ctx.services.temporal.ui_url if ctx.administrator else "",
        search=ctx.services.search.health(),
        spent_today=spent,
        daily_budget=settings.daily_budget,
        wikis=wikis,
    )


def _retry(transcript: Transcript) -> bool:
    """Queue a transcript again if it failed or had statements left out. Returns whether it was queued."""
    receipt = stored_receipt(transcript)
    starts = [entry.retry_from for entry in receipt.left_out if entry.retry_from]
    if transcript.status != "failed" and not (transcript.status == "ingested" and starts):
        return False
    receipt.left_out = [entry for entry in receipt.left_out if not entry.retry_from]
    earliest = min(starts, default=transcript.next_number)
    _rewind(transcript, earliest if earliest < transcript.next_number else None, receipt)
    return True


def _rewind(transcript: Transcript, number: int | None, receipt: Receipt) -> None:
    """Queue a transcript again, from an earlier message if one is given. What is filed twice becomes a confirmation."""
    if number is not None:
        transcript.next_number, transcript.next_offset = number, 0
    transcript.version += 1  # no plan made before now may be committed
    store_receipt(transcript, receipt)
    requeue(transcript)


# The caller as librarian: a chat agent is briefed as a model would be, and its plan meets the same checker.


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
        # A caller gets as many corrections as a model. Then what passed is filed, or the librarian takes over.
        may_correct = briefing.refusals < MAX_CORRECTIONS
        if feedback and (may_correct or verdict.failure):
            briefing.refusals += 1
            _reserve(ctx, job, briefing, renew=may_correct)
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


def _reserve(ctx: RequestContext, job: Job, briefing: Briefing, *, renew: bool = True) -> datetime:
    """Keep the librarian off a transcript while the caller plans, and save the briefing. Returns the deadline."""
    until = now() + RESERVATION
    with ctx.services.database.writing() as session:
        if lock_wiki(session, job.wiki_id).forgot_since(briefing.change):
            raise StaleError
        transcript = transcripts_at(session, job.places)[0]
        if renew:
            transcript.reserved_until = until
        saved_plans.save_briefing(session, job, briefing)
    return until
