"""The parts of one process: started together, kept running, and stopped in order."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from wikifold.core import Core
from wikifold.errors import SetupError
from wikifold.faults import log_fault
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.server.http import Http
from wikifold.server.memory import collect_less_often
from wikifold.server.stopping import HURRIED_SECONDS, Stop
from wikifold.server.temporal_link import TemporalLink
from wikifold.server.temporal_server import LocalTemporal
from wikifold.server.waker import Waker

logger = logging.getLogger(__name__)

_THREADS = 32
_RESTART_SECONDS = 5
_REFETCH_SECONDS = 60
_CLEANUP_SECONDS = 2

Part = Callable[[], Awaitable[None]]


class Node:
    """`api` answers callers. `monitor` only tells of the node's health, and goes on doing so while it drains."""

    def __init__(
        self,
        core: Core,
        *,
        worker: bool,
        api: Http | None = None,
        monitor: Http | None = None,
        temporal: LocalTemporal | None = None,
    ) -> None:
        self._core = core
        self._has_worker = worker
        self._api, self._monitor, self._temporal = api, monitor, temporal
        # By name, the parts that start once the node is up and have nothing to drain.
        self.chores: dict[str, Part] = {"The cleanup": self._keep_cleaning}

    async def run(self, announce: Callable[[], None]) -> None:
        """Until a signal."""
        core = self._core
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS, "wikifold"))
        stop = Stop(core.settings.drain_seconds)
        link = TemporalLink(core, self._temporal.address if self._temporal else "")
        waker = Waker(core)
        core.wake = waker.wake
        core.search.start()

        async def wake() -> None:
            await waker.run(await link.client(), sweeping=self._has_worker)

        # Cancelled at the signal; waited for after it; and stopped last, since the worker needs Temporal to sign off.
        first = [self._start("The link to Temporal", link.run)]
        draining: list[asyncio.Task[None]] = []
        last = [self._start("The waker", wake)]
        try:
            if self._temporal:
                last.append(self._start("Temporal", self._temporal.run))
            if self._has_worker:
                from wikifold.server.worker import lift_holds, run_worker  # an API node does without their libraries

                await asyncio.to_thread(lift_holds, core)
                draining.append(self._start("The worker", partial(run_worker, core, link)))
                first += draining
            for http in filter(None, (self._api, self._monitor)):
                await http.start()
            collect_less_often()
            announce()
            first += [self._start(name, part) for name, part in self.chores.items()]
            await stop.asked.wait()
        finally:
            core.temporal.state = "draining"
            for task in first:
                task.cancel()
            await stop.drain([*draining, asyncio.create_task(self._api.drain())] if self._api else draining)
            await waker.flush()
            for task in last:
                task.cancel()
                await asyncio.wait([task], timeout=HURRIED_SECONDS + 1)
            if self._monitor:
                await self._monitor.drain()

    async def _keep_cleaning(self) -> None:
        while True:
            await asyncio.sleep(_CLEANUP_SECONDS)
            await asyncio.to_thread(finish_cleanups, self._core, patiently=False)

    def _start(self, name: str, part: Part) -> asyncio.Task[None]:
        return asyncio.create_task(self._keep_running(name, part))

    async def _keep_running(self, name: str, part: Part) -> None:
        """Transcripts are accepted, and wait, for as long as a part is down."""
        while self._core.temporal.state != "draining":
            try:
                await part()
            except SetupError as error:
                self._core.temporal.state = str(error)
                logger.error("%s", error)
                await asyncio.sleep(_REFETCH_SECONDS)
            except Exception as error:
                log_fault(logger, f"{name} failed and will be started again", error)
                await asyncio.sleep(_RESTART_SECONDS)
