"""The workflow that a schedule starts for a job of one step, such as a backup."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError

with workflow.unsafe.imports_passed_through():
    from wikifold.activities.scheduled_jobs import BUSY, ScheduledJob, ScheduledJobActivities
    from wikifold.workflows.steps import failure_of

_MAX_PAUSE_SECONDS = 30


@workflow.defn(name="Chore")
class ScheduledJobWorkflow:
    @workflow.run
    async def run(self, job: ScheduledJob) -> None:
        # A run that is under way may have begun before the latest changes, so this one waits and is not skipped.
        pause = 1
        while not await _try_job(job):
            await workflow.sleep(pause, summary="Wait for another run to end")
            pause = min(pause * 2, _MAX_PAUSE_SECONDS)


async def _try_job(job: ScheduledJob) -> bool:
    """Run the job. False if another run of it is under way."""
    try:
        await workflow.execute_activity_method(
            ScheduledJobActivities.run_job,
            job,
            summary=job.kind,
            start_to_close_timeout=timedelta(hours=12),
            heartbeat_timeout=timedelta(seconds=30),
            # Enough to outlast a restart. After that, the next run makes up for this one.
            retry_policy=RetryPolicy(initial_interval=timedelta(seconds=5), maximum_attempts=4),
            priority=Priority(priority_key=5),
        )
    except ActivityError as error:
        kind, _ = failure_of(error)
        if kind != BUSY:
            raise
        return False
    return True
