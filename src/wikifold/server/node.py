"""The parts of one process: started together, kept running, and stopped in order."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from wikifold.core import Core
from wikifold.errors import SetupError
from wikifold.faults import log_fault
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.librarian import holds
from wikifold.librarian.date_repair import repair_unchecked_dates
from wikifold.server.http import Http
from wikifold.server.memory import collect_less_often
from wikifold.server.stopping import HURRIED_SECONDS, Stop
from wikifold.server.temporal_link import TemporalLink
from wikifold.server.temporal_server import LocalTemporal
from wikifold.server.waker import Waker
from wikifold.store.database import lock_name

logger = logging.getLogger(__name__)

_THREADS = 32
_RESTART_SECONDS = 5
_REFETCH_SECONDS = 60
_CLEANUP_SECONDS = 2
_EMBEDDER_SECONDS = 1  # enough to load a cached model; nothing waits for a download

Part = Callable[[], Awaitable[None]]


class Node:
    """`make_api` gives what answers callers. `monitor` only tells of the node's health, and does so while it drains."""

    def __init__(
        self,
        core: Core,
        *,
        worker: bool,
        make_api: Callable[[], Http] | None = None,
        monitor: Http | None = None,
        temporal: LocalTemporal | None = None,
    ) -> None:
        self._core = core
        self._has_worker = worker
        self._make_api, self._monitor, self._temporal = make_api, monitor, temporal
        # By name, the parts that start as the node comes up and have nothing to drain.
        self.chores: dict[str, Part] = {"The cleanup": self._keep_cleaning}

    async def run(self, announce: Callable[[], None]) -> None:
        """Until a signal.

        Python loads one thing at a time, so what callers wait for goes first: the API, then the embedding model, then
        the worker. Temporal's server is a process of its own, and starts meanwhile.
        """
        core = self._core
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS, "wikifold"))
        stop = Stop(core.settings.drain_seconds)
        link = TemporalLink(core, self._temporal.address if self._temporal else "")
        waker = Waker(core)
        core.wake = waker.wake

        async def wake() -> None:
            await waker.run(await link.client(), sweeping=self._has_worker)

        api: Http | None = None
        # Cancelled at the signal; waited for after it; and stopped last, since the worker needs Temporal to sign off.
        first: list[asyncio.Task[None]] = []
        draining: list[asyncio.Task[None]] = []
        last = [self._start("The waker", wake)]
        try:
            if self._temporal:
                last.append(self._start("Temporal", self._temporal.run))
            await asyncio.to_thread(repair_unchecked_dates, core.database)
            if self._has_worker:
                await asyncio.to_thread(self._lift_holds)
            if self._make_api:
                api = await asyncio.to_thread(self._make_api)
            first += [self._start(name, part) for name, part in self.chores.items()]
            for http in filter(None, (api, self._monitor)):
                await http.start()
            core.search.start()
            announce()
            await self._let_embedder_load()
            if self._has_worker:
                from wikifold.server.worker import run_worker  # an API node does without its libraries

                draining.append(self._start("The worker", partial(run_worker, core, link)))
            first += [*draining, self._start("The link to Temporal", link.run)]
            collect_less_often()
            await stop.asked.wait()
        finally:
            core.temporal.state = "draining"
            for task in first:
                task.cancel()
            await stop.drain([*draining, asyncio.create_task(api.drain())] if api else draining)
            await waker.flush()
            for task in last:
                task.cancel()
                await asyncio.wait([task], timeout=HURRIED_SECONDS + 1)
            if self._monitor:
                await self._monitor.drain()
            stop.exit_soon()

    def _lift_holds(self) -> None:
        """Only a worker's restart can have mended a key, a model or a budget."""
        with self._core.database.writing() as session:
            lock_name(session, "holds")  # two workers might otherwise lock the same wikis in different orders
            holds.lift_after_restart(session)

    async def _let_embedder_load(self) -> None:
        embedder, deadline = self._core.embedder, time.monotonic() + _EMBEDDER_SECONDS
        while not (embedder.is_ready() or embedder.problem) and time.monotonic() < deadline:  # noqa: ASYNC110 (a thread)
            await asyncio.sleep(0.05)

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
