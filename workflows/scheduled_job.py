"""The workflow that a schedule starts for a job of one step, such as a backup."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy


@dataclass(frozen=True)
class ScheduledJob:
    kind: str
    wiki_id: str = ""


@workflow.defn(name="Chore")
class ScheduledJobWorkflow:
    @workflow.run
    async def run(self, job: ScheduledJob) -> None:
        await workflow.execute_activity(
            "chore",
            job,
            summary=job.kind,
            start_to_close_timeout=timedelta(hours=12),
            heartbeat_timeout=timedelta(seconds=30),
            # Enough to outlast a restart. After that, the next run makes up for this one.
            retry_policy=RetryPolicy(initial_interval=timedelta(seconds=5), maximum_attempts=4),
            priority=Priority(priority_key=5),
        )
