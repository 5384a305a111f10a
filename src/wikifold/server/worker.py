"""The Temporal worker."""

import asyncio
from datetime import timedelta
from importlib.metadata import version

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.worker import Worker, WorkerDeploymentConfig
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from wikifold.activities.failures import FailuresAsCodes
from wikifold.core import Core
from wikifold.librarian.librarian import Librarian
from wikifold.observing.steps import WatchedSteps
from wikifold.server.memory import collect_less_often
from wikifold.server.scheduler import keep_schedules
from wikifold.server.temporal_link import TemporalLink
from wikifold.server.workloads import WORKFLOWS, all_activities

_LONGEST_DRAIN_SECONDS = 24 * 3600
# Our workflows keep nothing in their modules, which would otherwise be imported afresh for every wiki.
_SANDBOX = SandboxedWorkflowRunner(restrictions=SandboxRestrictions.default.with_passthrough_modules("wikifold"))
# Unless it is given a name for the build, the SDK makes one by hashing every module that is loaded.
_BUILD = WorkerDeploymentConfig(WorkerDeploymentVersion("wikifold", version("wikifold")), use_worker_versioning=False)


def build_worker(client: Client, core: Core, librarian: Librarian, drain_seconds: float = 0) -> Worker:
    return Worker(
        client,
        task_queue=core.task_queue,
        workflows=WORKFLOWS,
        activities=all_activities(core, librarian),
        interceptors=[WatchedSteps(), FailuresAsCodes()],
        max_concurrent_activities=core.settings.concurrency,
        max_concurrent_local_activities=8,
        # Not many more than can take a step, so that a backlog waits in Temporal, where any worker can have it.
        max_concurrent_workflow_tasks=24,
        max_cached_workflows=500,
        workflow_runner=_SANDBOX,
        deployment_config=_BUILD,
        # After a crash, this is how long the server goes on offering tasks to the dead worker.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        # The SDK otherwise holds heartbeats back for 80% of their timeout, so one that is a second late ends a plan.
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        graceful_shutdown_timeout=timedelta(seconds=min(drain_seconds, _LONGEST_DRAIN_SECONDS)),
    )


async def run_worker(core: Core, link: TemporalLink) -> None:
    """Until cancelled. It then takes no more work, and gives the plans under way their time to finish."""
    librarian = Librarian(core)
    warming = asyncio.create_task(asyncio.to_thread(_warm_up, librarian))
    try:
        client = await link.client()
        async with build_worker(client, core, librarian, core.settings.drain_seconds), asyncio.TaskGroup() as tasks:
            tasks.create_task(keep_schedules(core, client))
            await asyncio.Event().wait()
    finally:
        warming.cancel()


def _warm_up(librarian: Librarian) -> None:
    librarian.warm_up()
    collect_less_often()
