"""One long-running workflow per wiki: claim what is pending, plan it in parallel, commit it in order, wait."""

import contextlib
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority
from temporalio.exceptions import ActivityError, ApplicationError

with workflow.unsafe.imports_passed_through():
    from wikifold.plans import jobs
    from wikifold.plans.jobs import ClaimedJobs, Job, Outcome
    from wikifold.workflows.retries import RETRY_FOREVER, RETRY_UNLESS_BUG, failure_code, run_local_activity

_ALL_SLOTS = 64  # the claim lowers this to what the settings allow
# A restarted worker replays two dozen histories at once. If that takes longer than a task may, it starts over.
_EVENTS_PER_RUN = 200


def librarian_id(wiki_id: str) -> str:
    return f"librarian-of-wiki-{wiki_id}"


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

    @workflow.run
    async def run(self, state: LibrarianState) -> None:
        while workflow.info().get_current_history_length() < _EVENTS_PER_RUN:
            # Cleared before the database is read, or a transcript stored in between would not be noticed.
            self._woken = False
            claim: ClaimedJobs = await run_local_activity(
                "claim", [state.wiki_id, state.slots], ClaimedJobs, "Look for work", RETRY_FOREVER
            )
            if claim.wiki_gone:
                return
            if claim.jobs:
                await self._file(claim.jobs)
            else:
                await self._wait_for_work(claim)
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
        self._set_status("filing " + "; ".join(job.label for job in claimed))
        plans = [_start_plan(job) for job in claimed]
        results = []
        for job, plan in zip(claimed, plans, strict=True):
            try:
                outcome = await plan
                if outcome.result == jobs.PLANNED:
                    outcome = await run_local_activity(
                        "commit", [job], Outcome, f"Commit {job.label}", RETRY_UNLESS_BUG
                    )
            except (ActivityError, ApplicationError) as error:
                code = failure_code(error)
                outcome = await run_local_activity(
                    "give_up", [job, code], Outcome, f"Give up on {job.label}", RETRY_FOREVER
                )
            state.filed += outcome.finished
            state.failed += outcome.result == jobs.FAILED and not job.page_id
            if outcome.code != jobs.NO_PLAN:
                results.append(outcome.result)
        state.slots = _next_slots(state.slots, results)

    async def _wait_for_work(self, claim: ClaimedJobs) -> None:
        self._set_status(f"paused: {claim.hold}" if claim.hold else "idle")
        with contextlib.suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self._woken, timeout=claim.wait_seconds, timeout_summary=self._state.doing
            )

    def _set_status(self, doing: str) -> None:
        state = self._state
        state.doing = doing
        workflow.set_current_details(
            f"Wiki:{state.wiki_id} is {doing}. So far {state.filed} filed, {state.failed} failed."
        )


def _next_slots(slots: int, results: list[str]) -> int:
    """How many jobs to plan at once next: fewer if the provider pushes back or plans collide, otherwise more."""
    if jobs.HELD in results:
        return 1
    if 3 * results.count(jobs.STALE) > len(results):
        return max(len(results) // 2, 1)
    return min(slots * 2, _ALL_SLOTS)


def _start_plan(job: Job) -> workflow.ActivityHandle[Outcome]:
    return workflow.start_activity(
        "plan",
        job,
        result_type=Outcome,
        summary=f"{'Tidy' if job.page_id else 'Plan'} {job.label}",
        start_to_close_timeout=timedelta(hours=2),  # each model request has a much shorter deadline of its own
        heartbeat_timeout=timedelta(seconds=5),
        retry_policy=RETRY_UNLESS_BUG,
        priority=Priority(priority_key=1 if job.live else 4, fairness_key=job.wiki_id),
    )
