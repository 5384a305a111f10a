"""The Temporal worker, and all that it runs."""

import asyncio
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from typing import get_args

from temporalio import activity
from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.worker import Worker, WorkerDeploymentConfig
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from wikifold.activities.dream import DreamActivities
from wikifold.activities.filing import FilingActivities
from wikifold.activities.interceptors import ErrorCodeInterceptor, TelemetryInterceptor
from wikifold.activities.scheduled_jobs import ScheduledJobActivities
from wikifold.base.errors import SetupError
from wikifold.features.backups.schedules import BACKUP
from wikifold.features.dream.cycle import DreamCycle
from wikifold.features.mirrors.runner import BusyError
from wikifold.librarian.librarian import Librarian
from wikifold.operations.backups import make_scheduled_backup
from wikifold.operations.mirrors import run_scheduled_mirror
from wikifold.server.memory import collect_less_often
from wikifold.server.scheduler import keep_schedules
from wikifold.server.temporal_client import TemporalLink
from wikifold.services.context import Services
from wikifold.store.tables.mirrors import MirrorKind
from wikifold.workflows.dream import DreamWorkflow
from wikifold.workflows.librarian import LibrarianWorkflow
from wikifold.workflows.scheduled_job import ScheduledJobWorkflow

WORKFLOWS: list[type] = [LibrarianWorkflow, DreamWorkflow, ScheduledJobWorkflow]

_MIRROR_RETRY_SECONDS = 1
_MAX_DRAIN_SECONDS = 24 * 3600
# Our workflows keep nothing in their modules, which would otherwise be imported afresh for every wiki.
_SANDBOX = SandboxedWorkflowRunner(restrictions=SandboxRestrictions.default.with_passthrough_modules("wikifold"))
# Unless it is given a name for the build, the SDK makes one by hashing every module that is loaded.
_BUILD = WorkerDeploymentConfig(WorkerDeploymentVersion("wikifold", version("wikifold")), use_worker_versioning=False)


def _must_stop() -> bool:
    """Whether the activity should end early. A mirror's first run can take an hour, too long for a stopping service."""
    return activity.is_cancelled() or activity.is_worker_shutdown()


def _run_mirror(kind: MirrorKind, services: Services, wiki_id: str) -> None:
    while not _must_stop():
        try:
            if run_scheduled_mirror(services, wiki_id, kind, _must_stop).done:
                return
        except BusyError:  # that run may have begun before the latest changes, so this one is not skipped
            time.sleep(_MIRROR_RETRY_SECONDS)
    # Returning would tell Temporal that the run is complete.
    raise SetupError("The service stopped in mid-run. The next attempt goes on from there.")


# Each job is given its wiki's id, or "" if it serves the whole installation. It may block, and may be run again.
SCHEDULED_JOBS: dict[str, Callable[[Services, str], None]] = {
    BACKUP: make_scheduled_backup,
    **{kind: partial(_run_mirror, kind) for kind in get_args(MirrorKind)},
}


def all_activities(services: Services, librarian: Librarian) -> list[Callable[..., object]]:
    return [
        *FilingActivities(librarian).all,
        *DreamActivities(DreamCycle(services)).all,
        ScheduledJobActivities(services, SCHEDULED_JOBS).chore,
    ]


def build_worker(client: Client, services: Services, librarian: Librarian, drain_seconds: float = 0) -> Worker:
    return Worker(
        client,
        task_queue=services.task_queue,
        workflows=WORKFLOWS,
        activities=all_activities(services, librarian),
        interceptors=[TelemetryInterceptor(), ErrorCodeInterceptor()],
        max_concurrent_activities=services.settings.concurrency,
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
        graceful_shutdown_timeout=timedelta(seconds=min(drain_seconds, _MAX_DRAIN_SECONDS)),
    )


async def run_worker(services: Services, link: TemporalLink) -> None:
    """Run the worker until cancelled. It then takes no more work, and gives the plans under way time to finish."""
    librarian = Librarian(services)
    warm_up_task = asyncio.create_task(asyncio.to_thread(_warm_up, librarian))
    try:
        client = await link.client()
        async with (
            build_worker(client, services, librarian, services.settings.drain_seconds),
            asyncio.TaskGroup() as tasks,
        ):
            tasks.create_task(keep_schedules(services, client))
            await asyncio.Event().wait()
    finally:
        warm_up_task.cancel()


def _warm_up(librarian: Librarian) -> None:
    librarian.warm_up()
    collect_less_often()
