"""The librarian's three steps: claim, plan, commit. Each can be repeated, or cut off at any point, without harm."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from sqlmodel import Session

from wikifold.base.text import estimate_tokens
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.planners.local.model import EMBEDDING_MODEL
from wikifold.librarian.planners.local.planner import LocalPlanner
from wikifold.librarian.planners.model import ModelPlanner
from wikifold.librarian.planners.protocol import Planner
from wikifold.librarian.queue import Queue
from wikifold.llm import holds
from wikifold.llm.budgets import MAX_HALVINGS
from wikifold.llm.holds import HoldError, ModelError, TooLongError, UnplannableError
from wikifold.plans import jobs, saved_plans
from wikifold.plans.briefing import Briefing
from wikifold.plans.checker import Verdict, check
from wikifold.plans.commit import LIBRARIAN, commit_plan
from wikifold.plans.jobs import ClaimedJobs, Job, Outcome
from wikifold.plans.plan import Plan
from wikifold.plans.staleness import StaleError, similar_content_appeared, transcripts_at
from wikifold.search.embedder import Embedder, EmbedderUnavailableError
from wikifold.services.context import Services
from wikifold.store.changes import Author, lock_wiki_if_exists
from wikifold.store.tables import Page, Transcript
from wikifold.wiki.pages.editor import mark_tidied
from wikifold.wiki.receipts import Receipt, Usage, store_receipt, stored_receipt

logger = logging.getLogger(__name__)


def choose_planner(services: Services, briefer: Briefer) -> Planner:
    if services.settings.has_model:
        return ModelPlanner(services.settings, briefer)
    # Its classifier was trained on one model's vectors, whichever model search uses.
    is_same = services.embedder.model == EMBEDDING_MODEL
    embedder = services.embedder if is_same else Embedder(EMBEDDING_MODEL, services.settings.cache / "models")
    return LocalPlanner(embedder, briefer)


class Librarian:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._database = services.database
        self._briefer = Briefer(services)
        self.planner = choose_planner(services, self._briefer)
        self._queue = Queue(services, self.planner)

    def warm_up(self) -> None:
        """Load what the first filing would otherwise wait for. Errors are left for that filing to report."""
        with suppress(HoldError, EmbedderUnavailableError):
            self.planner.load()
            self._services.embedder.embed(["warm"])

    def claim(self, wiki_id: str, slots: int) -> ClaimedJobs:
        return self._queue.claim(wiki_id, slots)

    async def plan(self, job: Job) -> Outcome:
        """Build the job's briefing, get a plan, check it, and save it for the commit."""
        started = time.monotonic()
        briefing, usage = None, Usage()
        result: Verdict | ModelError | StaleError
        try:
            if (briefing := await asyncio.to_thread(self._prepare, job)) is None:
                return Outcome(jobs.PLANNED)
            if _is_silent(briefing):
                result = check(Plan(left_out="Nobody said anything in these messages."), briefing)
            else:
                result, usage = await self.planner.plan(briefing)
        except ModelError as error:
            result, usage = error, error.usage
        except StaleError as error:
            result = error
        usage.seconds = time.monotonic() - started
        return await asyncio.to_thread(self._record_outcome, job, briefing, result, usage)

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
        return self._record_outcome(job, None, UnplannableError(reason), Usage())

    async def run_round(self, claimed: list[Job]) -> list[Outcome]:
        """One round of the workflow, in this process: plan every job, then commit them in order."""
        planned = [await self.plan(job) for job in claimed]
        return [
            await asyncio.to_thread(self.commit, job) if outcome.result == jobs.PLANNED else outcome
            for job, outcome in zip(claimed, planned, strict=True)
        ]

    async def drain(self, wiki_id: str, slots: int = 1, *, max_wait: float = 0) -> AsyncIterator[Outcome]:
        """File and tidy without Temporal, for `wikifold score` and tests, until the wiki is done or on hold.

        Holds that pass by themselves are waited out, for `max_wait` seconds in all.
        """
        while True:
            claim = await asyncio.to_thread(self.claim, wiki_id, slots)
            if claim.jobs:
                for outcome in await self.run_round(claim.jobs):
                    yield outcome
            elif claim.hold in holds.TRANSIENT and claim.wait_seconds and claim.wait_seconds <= max_wait:
                max_wait -= claim.wait_seconds
                await asyncio.sleep(claim.wait_seconds)
            else:
                return

    def _prepare(self, job: Job) -> Briefing | None:
        """Brief the job and get the planner ready for it. None if a plan has already been saved."""
        with self._database.reading() as session:
            if saved_plans.load_plan(session, job):
                return None
            halvings = max(
                (transcript.window_halvings for transcript in transcripts_at(session, job.places)), default=0
            )
            if self.planner.calls_model:
                holds.require_budget(session, self._services.settings.daily_budget)
        briefing = self._briefer.brief(job, self.planner.budget(halvings))
        if _is_silent(briefing):
            return briefing
        self.planner.load()
        if self.planner.calls_model:
            with self._database.writing() as session:
                lock_wiki_if_exists(session, job.wiki_id)  # if it is gone, so are its transcripts
                for transcript in transcripts_at(session, job.places):
                    transcript.status = "ingesting"
        return briefing

    def _record_outcome(
        self, job: Job, briefing: Briefing | None, result: Verdict | ModelError | StaleError, usage: Usage
    ) -> Outcome:
        """Save the plan, or act on why there is none. The cost is recorded either way."""
        model, window_tokens = self._services.settings.model, _window_tokens(briefing)
        with self._database.writing() as session:
            if (wiki := lock_wiki_if_exists(session, job.wiki_id)) is None:
                return Outcome(jobs.STALE)
            _charge(session, job, usage, window_tokens, model)
            try:
                transcripts = transcripts_at(session, job.places)
            except StaleError as stale:
                transcripts, result = [], result if isinstance(result, HoldError) else stale
            if briefing and wiki.forgot_since(briefing.change):
                result = StaleError()  # it may hold forgotten text, so none of it is stored
            if isinstance(result, Verdict) and not result.failure:
                if holds.seconds_held(wiki) == 0:
                    holds.release(wiki)
                saved_plans.save_plan(session, job, result.plan.model_copy(update={"model": model}))
                return Outcome(jobs.PLANNED, statements=len(result.plan.writes))

            _set_pending(session, job)
            if isinstance(result, StaleError):
                return Outcome(jobs.STALE)
            if isinstance(result, HoldError):
                holds.hold(wiki, result)
                logger.warning("Wiki:%s is not filing: %s", wiki.id, result.code)
                return Outcome(jobs.HELD, result.code)
            if briefing and saved_plans.load_plan(session, job):
                return Outcome(jobs.PLANNED)  # an earlier attempt, thought to be dead, has got there first
            saved_plans.discard(session, job)
            if job.page_id:
                return _leave_untidied(session, job.page_id)
            if self._shrink(transcripts, window_tokens, result):
                return Outcome(jobs.SHRUNK)
            return _fail(transcripts[0], result)

    def _shrink(self, transcripts: list[Transcript], window_tokens: dict[str, int], why: Verdict | ModelError) -> bool:
        """Have the next claim take less at once. False if that would not help."""
        if len(transcripts) > 1:  # any of them might be the cause, so each gets a call of its own
            for transcript in transcripts:
                transcript.window_halvings = 1
            return True
        if not isinstance(why, TooLongError):
            return False
        (transcript,) = transcripts
        # A shorter answer needs a window that really is smaller, and a short transcript may have none.
        tokens = window_tokens.get(transcript.id, 0) if why.in_answer else 0
        for halvings in range(transcript.window_halvings + 1, MAX_HALVINGS + 1):
            if not tokens or self.planner.budget(halvings).window < tokens:
                transcript.window_halvings = halvings
                return True
        return False


def _is_silent(briefing: Briefing) -> bool:
    return bool(briefing.windows) and not briefing.messages


def _window_tokens(briefing: Briefing | None) -> dict[str, int]:
    """The size of each window, by transcript id."""
    return {
        window.transcript_id: sum(estimate_tokens(message.content) for message in window.messages)
        for window in (briefing.windows if briefing else [])
    }


def _existing_transcripts(session: Session, job: Job) -> list[Transcript]:
    return [transcript for cursor in job.places if (transcript := session.get(Transcript, cursor.transcript_id))]


def _set_pending(session: Session, job: Job) -> None:
    for transcript in _existing_transcripts(session, job):
        if transcript.status == "ingesting":
            transcript.status = "pending"


def _charge(session: Session, job: Job, usage: Usage, window_tokens: dict[str, int], model: str) -> None:
    """Add the usage to the wiki's spending, and to each receipt by its window's share."""
    holds.charge(session, job.wiki_id, usage)
    total = sum(window_tokens.values()) or 1
    for transcript in _existing_transcripts(session, job):
        receipt = stored_receipt(transcript)
        receipt.model = model
        receipt.usage = receipt.usage.plus(usage, window_tokens.get(transcript.id, 0) / total)
        store_receipt(transcript, receipt)


def _leave_untidied(session: Session, page_id: str) -> Outcome:
    """The page is sound as it is. It is tried again once it has grown."""
    if page := session.get(Page, page_id):
        mark_tidied(page)
    return Outcome(jobs.FAILED, "not_tidied")


def _fail(transcript: Transcript, why: Verdict | ModelError) -> Outcome:
    receipt = stored_receipt(transcript)
    receipt.outcome, receipt.error = "failed", why.failure if isinstance(why, Verdict) else str(why)
    if isinstance(why, Verdict):
        receipt.include(Receipt(left_out=why.plan.left_out.get(transcript.id, [])))
    store_receipt(transcript, receipt)
    transcript.status = "failed"
    logger.warning("Transcript:%s could not be filed; its receipt says why", transcript.id)
    return Outcome(jobs.FAILED, "unplannable")
