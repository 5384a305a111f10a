"""One long-running workflow per wiki: claim what is pending, plan it in parallel, commit it in order, wait."""

import contextlib
from dataclasses import dataclass
from typing import Any

from temporalio import workflow
from temporalio.common import Priority, SearchAttributeKey, SearchAttributeUpdate
from temporalio.exceptions import ActivityError, ApplicationError

with workflow.unsafe.imports_passed_through():
    from wikifold.activities.filing import FilingActivities
    from wikifold.plans import jobs
    from wikifold.plans.jobs import ClaimedJobs, Job, Outcome
    from wikifold.workflows.steps import RETRY_UNLESS_BUG, failure_of, run_local_step, start_long_step

WIKI_ID = SearchAttributeKey.for_keyword("WikiId")  # every workflow of a wiki has this one
FILING_STATE = SearchAttributeKey.for_keyword("FilingState")
FAILED_TRANSCRIPTS = SearchAttributeKey.for_int("FailedTranscripts")  # in this run, whose history says why
SEARCH_ATTRIBUTES = (WIKI_ID, FILING_STATE, FAILED_TRANSCRIPTS)

_ALL_SLOTS = 64  # the claim lowers this to what the settings allow
# A restarted worker replays two dozen histories at once. If that takes longer than a task may, it starts over.
_EVENTS_PER_RUN = 200


@dataclass
class LibrarianState:
    """What the `status` query answers, and all that is carried into the next run."""

    wiki_id: str
    doing: str = "starting"
    filed: int = 0
    failed: int = 0
    slots: int = _ALL_SLOTS


@workflow.defn(name="Librarian")
class LibrarianWorkflow:
    @workflow.init
    def __init__(self, state: LibrarianState) -> None:
        self._state = state
        self._woken = False
        self._failed_earlier = state.failed
        self._searchable = False

    @workflow.run
    async def run(self, state: LibrarianState) -> None:
        while workflow.info().get_current_history_length() < _EVENTS_PER_RUN:
            # Cleared before the database is read, or a transcript stored in between would not be noticed.
            self._woken = False
            claim = await run_local_step(FilingActivities.claim, state.wiki_id, state.slots, summary="Look for work")
            if claim.wiki_gone:
                return
            self._show_status(claim)
            if claim.jobs:
                await self._file(claim.jobs)
            else:
                with contextlib.suppress(TimeoutError):
                    await workflow.wait_condition(
                        lambda: self._woken, timeout=claim.wait_seconds, timeout_summary=state.doing
                    )
        self._update_search_attributes()
        workflow.deprecate_patch("shorter-runs")  # 0.1.0 wrote this marker. The line can go after the next release.
        workflow.continue_as_new(state)

    @workflow.signal
    def wake(self) -> None:
        self._woken = True

    @workflow.query
    def status(self) -> LibrarianState:
        return self._state

    async def _file(self, claimed: list[Job]) -> None:
        state = self._state
        plans = [_start_plan(job) for job in claimed]
        results = []
        for job, plan in zip(claimed, plans, strict=True):
            outcome = await _commit_once_planned(job, plan)
            state.filed += outcome.finished
            state.failed += outcome.result == jobs.FAILED and not job.page_id
            if outcome.code != jobs.NO_PLAN:
                results.append(outcome.result)
        state.slots = _next_slots(state.slots, results)

    def _show_status(self, claim: ClaimedJobs) -> None:
        state = self._state
        filing_state = "filing" if claim.jobs else f"paused: {claim.hold}" if claim.hold else "idle"
        state.doing = f"{filing_state} {'; '.join(job.label for job in claim.jobs)}".rstrip()
        workflow.set_current_details(
            f"Wiki:{state.wiki_id} is {state.doing}. So far {state.filed} filed, {state.failed} failed."
        )
        self._searchable = claim.searchable
        self._update_search_attributes(WIKI_ID.value_set(state.wiki_id), FILING_STATE.value_set(filing_state))

    def _update_search_attributes(self, *updates: SearchAttributeUpdate[Any]) -> None:
        """Set the count of failures and these attributes, unless they are as they were: each write is an event."""
        current = workflow.info().typed_search_attributes
        updates += (FAILED_TRANSCRIPTS.value_set(self._state.failed - self._failed_earlier),)
        if self._searchable and (changed := [update for update in updates if current.get(update.key) != update.value]):
            workflow.upsert_search_attributes(changed)


def _next_slots(slots: int, results: list[str]) -> int:
    """How many jobs to plan at once next: fewer if the provider pushes back or plans collide, otherwise more."""
    if jobs.HELD in results:
        return 1
    if 3 * results.count(jobs.STALE) > len(results):
        return max(len(results) // 2, 1)
    return min(slots * 2, _ALL_SLOTS)


def _start_plan(job: Job) -> workflow.ActivityHandle[Outcome]:
    return start_long_step(
        FilingActivities.plan,
        job,
        summary=f"{'Tidy' if job.page_id else 'Plan'} {job.label}",
        priority=Priority(priority_key=1 if job.live else 4, fairness_key=job.wiki_id),
    )


async def _commit_once_planned(job: Job, plan: workflow.ActivityHandle[Outcome]) -> Outcome:
    try:
        if (outcome := await plan).result != jobs.PLANNED:
            return outcome
        return await run_local_step(FilingActivities.commit, job, summary=f"Commit {job.label}", retry=RETRY_UNLESS_BUG)
    except (ActivityError, ApplicationError) as error:
        kind, code = failure_of(error)
    if kind in (jobs.FAILED, jobs.HELD):
        return Outcome(kind, code)
    return await run_local_step(FilingActivities.give_up, job, code, summary=f"Give up on {job.label}")
