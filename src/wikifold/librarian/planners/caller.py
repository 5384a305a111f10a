"""The caller as librarian: a chat agent is briefed as a model would be, and its plan meets the same checker."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import Field, ValidationError

from wikifold.accounts.access import WikiName, open_transcript, open_wiki
from wikifold.clock import now
from wikifold.core import Call
from wikifold.errors import ConflictError, InvalidInputError
from wikifold.librarian.briefing.briefer import Briefer, StaleError, transcripts_at
from wikifold.librarian.briefing.budgets import Budget
from wikifold.librarian.briefing.parts import Briefing
from wikifold.librarian.briefing.text import briefing_text, instructions
from wikifold.librarian.briefing.windows import place_of
from wikifold.librarian.checking.feedback import review
from wikifold.librarian.committing import saved_plans
from wikifold.librarian.committing.commit import commit_plan
from wikifold.librarian.committing.overlap import alike_has_appeared
from wikifold.librarian.jobs import Job
from wikifold.librarian.plan import Plan
from wikifold.schemas import compact_schema
from wikifold.store.changes import lock_wiki
from wikifold.text import Name
from wikifold.transcripts.conversation import Conversation, ExternalId, Messages, Moment, Title
from wikifold.transcripts.intake import take_in
from wikifold.transcripts.operations import Progress, get_receipt
from wikifold.vocabulary import WAITING

CALLER = "caller"
RESERVATION = timedelta(minutes=3)

_FOR_CALLERS = """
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
    call: Call,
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
    with call.core.database.writing() as session:
        row = open_wiki(session, call, wiki, write=True)
        transcript, _ = take_in(session, row, call.author, conversation, backlog=False)
        if transcript.status in WAITING:
            transcript.reserved_until = now() + RESERVATION
    assignment = FirstAssignment(**dict(_assign(call, transcript.id)))
    if assignment.briefing:
        assignment.instructions, assignment.plan_schema = instructions() + _FOR_CALLERS, compact_schema(Plan)
    return assignment


def apply_plan(
    call: Call, transcript_id: Name, plan: Annotated[dict[str, Any], Field(description="As plan_schema describes")]
) -> Assignment:
    """Check and commit your plan for extract_session's briefing. If the reply has another briefing, plan that too."""
    try:
        parsed = Plan.model_validate(plan)
    except ValidationError as error:
        raise InvalidInputError(f"The plan does not fit plan_schema. {InvalidInputError.of(error.errors())}") from None
    core = call.core
    with core.database.writing() as session:
        transcript = open_transcript(session, call, transcript_id, write=True)
        if transcript.status not in WAITING:
            raise ConflictError(f"This transcript is already {transcript.status}, so the plan was not applied.")
        job = Job(transcript.wiki_id, [place_of(transcript)])
        briefing = saved_plans.load_briefing(session, job)

    try:
        if briefing is None:
            raise StaleError
        verdict, feedback = review(parsed, briefing, Briefer(core))
        if feedback:
            _reserve(call, job, briefing)
            raise InvalidInputError(feedback)
        checked = verdict.plan.model_copy(update={"model": CALLER})
        with core.database.reading() as session:
            if alike_has_appeared(session, core.embedder, job.wiki_id, checked):
                raise StaleError
        with core.database.writing() as session:
            commit_plan(session, lock_wiki(session, job.wiki_id), job, checked, call.author)
            saved_plans.discard(session, job)
            transcript = open_transcript(session, call, transcript_id)
            if transcript.status in WAITING:
                transcript.reserved_until = now() + RESERVATION
    except StaleError:
        fresh = _assign(call, transcript.id).briefing
        advice = f"Plan again from this briefing.\n\n{fresh}" if fresh else "The librarian has filed it meanwhile."
        raise ConflictError(f"The wiki or the transcript has changed, so the plan was not applied. {advice}") from None
    return _assign(call, transcript.id)


def _assign(call: Call, transcript_id: str) -> Assignment:
    """Brief the caller on the transcript's next window, if it has one."""
    with call.core.database.reading() as session:
        transcript = open_transcript(session, call, transcript_id)
    job = Job(transcript.wiki_id, [place_of(transcript)])
    text = until = None
    with suppress(StaleError):
        briefing = Briefer(call.core).brief(job, Budget.for_model())
        until, text = _reserve(call, job, briefing), briefing_text(briefing)
    call.core.wake(job.wiki_id)  # to take over when the reservation ends, or to tidy a page
    return Assignment(**dict(get_receipt(call, transcript_id)), briefing=text, reserved_until=until)


def _reserve(call: Call, job: Job, briefing: Briefing) -> datetime:
    until = now() + RESERVATION
    with call.core.database.writing() as session:
        if briefing.change < lock_wiki(session, job.wiki_id).last_forgetting:
            raise StaleError
        transcripts_at(session, job.places)[0].reserved_until = until
        saved_plans.save_briefing(session, job, briefing)
    return until
