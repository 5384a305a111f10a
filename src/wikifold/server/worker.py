"""The Temporal worker, and all that it runs."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from typing import cast

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.worker import Worker, WorkerDeploymentConfig
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from wikifold.activities.dream import DreamActivities
from wikifold.activities.filing import FilingActivities
from wikifold.activities.interceptors import StepInterceptor
from wikifold.activities.scheduled_jobs import ScheduledJob, ScheduledJobActivities
from wikifold.base.errors import SetupError, WikifoldError
from wikifold.base.telemetry import describe_exception
from wikifold.features.backups.restoring import BACKUP
from wikifold.features.dream.cycle import DreamCycle
from wikifold.features.mirrors.interface import BusyError
from wikifold.librarian.librarian import Librarian
from wikifold.operations.backups import make_scheduled_backup
from wikifold.operations.mirrors import run_scheduled_mirror
from wikifold.server.process import collect_less_often
from wikifold.server.scheduler import keep_schedules
from wikifold.server.temporal_client import TemporalLink, prepare_search_attributes
from wikifold.services.context import Services
from wikifold.store.schedules import get_schedule, record_schedule_run
from wikifold.store.tables.copies import MirrorKind
from wikifold.workflows.dream import DreamWorkflow
from wikifold.workflows.librarian import LibrarianWorkflow
from wikifold.workflows.scheduled_job import ScheduledJobWorkflow

WORKFLOWS: list[type] = [LibrarianWorkflow, DreamWorkflow, ScheduledJobWorkflow]

_MAX_DRAIN_SECONDS = 24 * 3600
# Our workflows keep nothing in their modules, which would otherwise be imported afresh for every wiki.
_SANDBOX = SandboxedWorkflowRunner(restrictions=SandboxRestrictions.default.with_passthrough_modules("wikifold"))
# Unless it is given a name for the build, the SDK makes one by hashing every module that is loaded.
_BUILD = WorkerDeploymentConfig(WorkerDeploymentVersion("wikifold", version("wikifold")), use_worker_versioning=False)


def run_scheduled_job(services: Services, job: ScheduledJob, must_stop: Callable[[], bool]) -> None:
    """Make a backup or run a mirror, and note on its schedule how that went. It blocks, and may be run again."""
    with services.database.reading() as session:
        schedule = get_schedule(session, job.kind, job.wiki_id)
    if schedule is None or not schedule.enabled:
        return  # Temporal has yet to be told

    def record(problem: str) -> None:
        with services.database.writing() as session:
            record_schedule_run(session, job.kind, job.wiki_id, problem)

    try:
        if job.kind == BACKUP:
            make_scheduled_backup(services, job.wiki_id)
        else:
            while not run_scheduled_mirror(services, job.wiki_id, cast(MirrorKind, job.kind), must_stop).done:
                if must_stop():  # returning would tell Temporal that the run is complete
                    raise SetupError("The service stopped in mid-run. The next attempt goes on from there.")
    except BusyError:
        raise  # it has not run yet
    except Exception as error:
        unexplained = f"It failed ({describe_exception(error)}). The service's log says more."
        record(str(error) if isinstance(error, WikifoldError) else unexplained)
        raise
    record("")


def build_worker(
    client: Client, services: Services, librarian: Librarian, *, searchable: bool, drain_seconds: float = 0
) -> Worker:
    return Worker(
        client,
        task_queue=services.task_queue,
        workflows=WORKFLOWS,
        activities=[
            *FilingActivities(librarian, searchable=searchable).all,
            *DreamActivities(DreamCycle(services)).all,
            ScheduledJobActivities(partial(run_scheduled_job, services)).run_job,
        ],
        interceptors=[StepInterceptor()],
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


async def run_worker(services: Services, link: TemporalLink, schedules_changed: asyncio.Event) -> None:
    """Run the worker until cancelled. It then takes no more work, and gives the plans under way time to finish."""
    librarian = Librarian(services)
    warm_up_task = asyncio.create_task(asyncio.to_thread(_warm_up, librarian))
    try:
        client = await link.client()
        searchable = await prepare_search_attributes(client, may_register=not services.settings.temporal_address)
        drain_seconds = services.settings.drain_seconds
        async with build_worker(client, services, librarian, searchable=searchable, drain_seconds=drain_seconds):
            await keep_schedules(services, client, schedules_changed, searchable=searchable)
    finally:
        warm_up_task.cancel()


def _warm_up(librarian: Librarian) -> None:
    librarian.warm_up()
    collect_less_often()
