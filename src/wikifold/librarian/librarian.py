"""The librarian's three steps: claim, plan, commit. Each can be repeated, or cut off at any point, without harm."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from sqlmodel import Session

from wikifold.base.settings import LOCAL
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.planners.attempt import Attempt
from wikifold.librarian.planners.local.planner import LocalPlanner
from wikifold.librarian.queue import Queue
from wikifold.llm import holds, spending
from wikifold.llm.budgets import MAX_HALVINGS, Budget
from wikifold.llm.holds import HoldError, TooLongError, UnplannableError
from wikifold.plans import jobs, saved_plans
from wikifold.plans.checker import check
from wikifold.plans.commit import LIBRARIAN, commit_plan
from wikifold.plans.jobs import ClaimedJobs, Job, Outcome
from wikifold.plans.plan import Plan
from wikifold.plans.staleness import StaleError, similar_content_appeared, transcripts_at
from wikifold.search.embedder import EmbedderUnavailableError
from wikifold.services.context import Services
from wikifold.store.changes import Author, lock_wiki_if_exists
from wikifold.store.tables import Page, Transcript
from wikifold.wiki.receipts import Receipt, store_receipt, stored_receipt

if TYPE_CHECKING:
    from wikifold.librarian.planners.model import ModelPlanner

logger = logging.getLogger(__name__)


class Librarian:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._database = services.database
        self._queue = Queue(services)
        self._briefer = Briefer(services)
        self._local_planner = LocalPlanner(services.embedder)

    @cached_property
    def _model(self) -> "ModelPlanner":
        """The model planner. It takes seconds to import, so it is first accessed in a thread."""
        from wikifold.librarian.planners.model import ModelPlanner

        return ModelPlanner(self._services.settings, self._briefer)

    def warm_up(self) -> None:
        """Load what the first filing would otherwise wait for. Errors are left for that filing to report."""
        with suppress(HoldError, EmbedderUnavailableError):
            if self._services.settings.model != LOCAL:
                _ = self._model
            self._services.embedder.embed(["warm"])

    def claim(self, wiki_id: str, slots: int) -> ClaimedJobs:
        return self._queue.claim(wiki_id, slots)

    async def plan(self, job: Job) -> Outcome:
        """Build the job's briefing, get a plan, check it, and save it for the commit."""
        started = time.monotonic()
        attempt = Attempt()
        error: Exception | None = None
        try:
            if not await asyncio.to_thread(self._prepare, job, attempt):
                return Outcome(jobs.PLANNED)
            if attempt.verdict is None:
                await self._model.plan(attempt)
        except (StaleError, HoldError, TooLongError, UnplannableError) as caught:
            error = caught
        attempt.usage.seconds = time.monotonic() - started
        return await asyncio.to_thread(self._record_outcome, job, attempt, error)

    def commit(self, job: Job) -> Outcome:
        with self._database.reading() as session:
            plan = saved_plans.load_plan(session, job)
            if plan is None:
                # Temporal repeats a step if it lost the result, as when a signal crosses a continue-as-new.
                finished = sum(transcript.status == "ingested" for transcript in _existing_transcripts(session, job))
                return Outcome(jobs.STALE, jobs.NO_PLAN, finished=finished)
            # Embedding is too slow to do under the lock.
            has_conflict = similar_content_appeared(session, self._services.embedder, job.wiki_id, plan)
        with self._database.writing() as session:
            wiki = lock_wiki_if_exists(session, job.wiki_id)
            if wiki is None or not saved_plans.discard(session, job):
                return Outcome(jobs.STALE)
            if not has_conflict:
                with suppress(StaleError):
                    return commit_plan(session, wiki, job, plan, Author(LIBRARIAN))
            _set_pending(session, job)
            return Outcome(jobs.STALE)

    def give_up(self, job: Job, code: str) -> Outcome:
        """Fail the job after a bug in our own code, so that one transcript cannot stop those behind it."""
        reason = f"Wikifold met an internal error ({code}). The service's log says where; please report it."
        return self._record_outcome(job, Attempt(), UnplannableError(reason))

    def _prepare(self, job: Job, attempt: Attempt) -> bool:
        """Brief the attempt, and finish it if it needs no model. False if a plan has already been saved."""
        settings = self._services.settings
        with self._database.reading() as session:
            if saved_plans.load_plan(session, job):
                return False
            halvings = max(
                (transcript.window_halvings for transcript in transcripts_at(session, job.places)), default=0
            )
            if settings.model != LOCAL:
                spending.require_budget(session, settings.daily_budget)
        attempt.budget = Budget.of(settings, halvings)
        attempt.briefing = briefing = self._briefer.brief(job, attempt.budget)
        if job.places and not briefing.messages:
            attempt.verdict = check(Plan(left_out="Nobody said anything in these messages."), briefing)
        elif settings.model == LOCAL:
            attempt.verdict = check(self._local_planner.plan(briefing), briefing)
        else:
            _ = self._model
            with self._database.writing() as session:
                lock_wiki_if_exists(session, job.wiki_id)  # if it is gone, so are its transcripts
                for transcript in transcripts_at(session, job.places):
                    transcript.status = "ingesting"
        return True

    def _record_outcome(self, job: Job, attempt: Attempt, error: Exception | None) -> Outcome:
        """Record an attempt's outcome. Its cost is recorded even if it failed."""
        if error is None and attempt.verdict and attempt.verdict.failure:
            error = UnplannableError(attempt.verdict.failure)
        with self._database.writing() as session:
            if (wiki := lock_wiki_if_exists(session, job.wiki_id)) is None:
                return Outcome(jobs.STALE)
            _charge(session, job, attempt, self._services.settings.model)
            try:
                transcripts = transcripts_at(session, job.places)
            except StaleError as stale:
                transcripts, error = [], error if isinstance(error, HoldError) else stale
            if attempt.briefing and wiki.forgot_since(attempt.briefing.change):
                error = StaleError()  # it may hold forgotten text, so none of it is stored
            if error is None:
                assert attempt.verdict
                if holds.seconds_held(wiki) == 0:
                    holds.release(wiki)
                saved_plans.save_plan(
                    session, job, attempt.verdict.plan.model_copy(update={"model": self._services.settings.model})
                )
                return Outcome(jobs.PLANNED, statements=len(attempt.verdict.plan.writes))

            _set_pending(session, job)
            if isinstance(error, StaleError):
                return Outcome(jobs.STALE)
            if isinstance(error, HoldError):
                holds.hold(wiki, error)
                logger.warning("Wiki:%s is not filing: %s", wiki.id, error.code)
                return Outcome(jobs.HELD, error.code)
            if attempt.briefing and saved_plans.load_plan(session, job):
                return Outcome(jobs.PLANNED)  # an earlier attempt, thought to be dead, has got there first
            saved_plans.discard(session, job)
            return _shrink_or_fail(session, job, transcripts, attempt, error)


def _existing_transcripts(session: Session, job: Job) -> list[Transcript]:
    return [transcript for cursor in job.places if (transcript := session.get(Transcript, cursor.transcript_id))]


def _set_pending(session: Session, job: Job) -> None:
    for transcript in _existing_transcripts(session, job):
        if transcript.status == "ingesting":
            transcript.status = "pending"


def _charge(session: Session, job: Job, attempt: Attempt, model: str) -> None:
    spending.charge(session, job.wiki_id, attempt.usage)
    sizes = attempt.window_tokens
    for transcript in _existing_transcripts(session, job):
        receipt = stored_receipt(transcript)
        receipt.model = model
        receipt.usage = receipt.usage.plus(attempt.usage, sizes.get(transcript.id, 0) / (sum(sizes.values()) or 1))
        store_receipt(transcript, receipt)


def _shrink_or_fail(
    session: Session, job: Job, transcripts: list[Transcript], attempt: Attempt, error: Exception
) -> Outcome:
    if job.page_id:
        # The page is sound as it is. It is tried again once it has grown.
        if page := session.get(Page, job.page_id):
            page.untidy, page.tidied_words = False, page.words
        return Outcome(jobs.FAILED, "not_tidied")

    first = transcripts[0]
    halvings = first.window_halvings + 1
    if isinstance(error, TooLongError) and error.in_answer:
        # Halve until the window really is smaller. A short one that still overflows is not helped by that.
        tokens = attempt.window_tokens.get(first.id, 0)
        while tokens and attempt.budget.window >> (halvings - first.window_halvings) >= tokens:
            halvings += 1
    # Any of the transcripts that shared a call might be the cause, so each gets a call of its own.
    if len(transcripts) > 1 or (isinstance(error, TooLongError) and halvings <= MAX_HALVINGS):
        for transcript in transcripts:
            transcript.window_halvings = halvings if len(transcripts) == 1 else 1
        return Outcome(jobs.SHRUNK)

    receipt = stored_receipt(first)
    receipt.outcome, receipt.error = "failed", str(error)
    if attempt.verdict:
        receipt.include(Receipt(left_out=attempt.verdict.plan.left_out.get(first.id, [])))
    store_receipt(first, receipt)
    first.status = "failed"
    logger.warning("Transcript:%s could not be filed; its receipt says why", first.id)
    return Outcome(jobs.FAILED, "unplannable")
