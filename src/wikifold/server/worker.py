"""The Temporal worker, and its connection. The service answers callers whether or not this is up."""

import asyncio
import logging
import time
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker

from wikifold.activities.failures import FailuresAsCodes
from wikifold.core import Core
from wikifold.librarian.librarian import Librarian
from wikifold.server.memory import collect_less_often
from wikifold.server.scheduler import keep_schedules
from wikifold.server.waker import Waker, task_queue
from wikifold.server.workloads import WORKFLOWS, all_activities

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 15


def build_worker(client: Client, core: Core, librarian: Librarian) -> Worker:
    return Worker(
        client,
        task_queue=task_queue(core),
        workflows=WORKFLOWS,
        activities=all_activities(core, librarian),
        interceptors=[FailuresAsCodes()],
        max_concurrent_activities=core.settings.concurrency,
        max_concurrent_local_activities=8,
        max_cached_workflows=200,
        # After a crash, this is how long the server goes on offering tasks to the dead worker.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
    )


async def run_worker(core: Core, address: str, waker: Waker) -> None:
    """Until cancelled."""
    librarian = Librarian(core)
    warming = asyncio.create_task(asyncio.to_thread(_warm_up, librarian))
    client = await _connect(core, address)
    try:
        async with build_worker(client, core, librarian), asyncio.TaskGroup() as tasks:
            tasks.create_task(keep_schedules(core, client))
            await waker.run(client)
    finally:
        warming.cancel()


def _warm_up(librarian: Librarian) -> None:
    librarian.warm_up()
    collect_less_often()


async def _connect(core: Core, address: str) -> Client:
    started = time.monotonic()
    while True:
        try:
            return await Client.connect(address)
        except RuntimeError:
            waited = time.monotonic() - started
            if waited > _PATIENCE_SECONDS and core.settings.temporal_address and core.temporal.state == "starting":
                core.temporal.state = "unreachable"
                logger.warning("Temporal does not answer at %s. Transcripts are accepted, and wait.", address)
            await asyncio.sleep(min(max(waited / 10, 0.05), 2))
