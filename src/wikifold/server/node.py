"""The parts of one process: started together, kept running, and stopped by SIGTERM, which drains them, or Ctrl-C."""

import asyncio
import contextlib
import logging
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.base.telemetry import log_exception
from wikifold.llm import holds
from wikifold.server.process import collect_less_often
from wikifold.server.temporal_client import TemporalLink
from wikifold.server.temporal_server import LocalTemporal
from wikifold.server.waker import Waker, sweep
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import Services
from wikifold.store.database import lock_name
from wikifold.wiki.date_repair import repair_unchecked_dates

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 3
_EXIT_SECONDS = 5
_THREADS = 32
_RESTART_SECONDS = 5
_REFETCH_SECONDS = 60
_CLEANUP_SECONDS = 2
_EMBEDDER_SECONDS = 1  # enough to load a cached model; nothing waits for a download

Part = Callable[[], Awaitable[None]]


# A node's HTTP server.


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise SetupError(
            f"Can't listen on {host}:{port} ({error.strerror}). Choose another with --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    """The URL at which this machine reaches the listener."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, listener: socket.socket, drain_seconds: float) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # addresses hold queries and sign-in codes
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=None if math.isinf(drain_seconds) else math.ceil(drain_seconds),
        )
        super().__init__(config)
        self._listener = listener
        self._serving: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Start serving, and return once requests are answered."""
        self._serving = serving = asyncio.create_task(self.serve([self._listener]))
        while not (self.started or serving.done()):  # noqa: ASYNC110 (uvicorn has no event for this)
            await asyncio.sleep(0.005)
        if serving.done():
            await serving
            raise SetupError("The HTTP server could not start; the log says why.")

    async def drain(self) -> None:
        """Take no more connections, and finish the requests in flight."""
        self.should_exit = True
        if self._serving:
            await asyncio.wait([self._serving])

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the node. Uvicorn's handlers raise the signal again on exit, and cut draining short."""
        yield


# The parts of one process.


class Shutdown:
    """Turns signals into an orderly stop. Create it on the running loop, in the main thread."""

    def __init__(self, drain_seconds: float) -> None:
        self.requested = asyncio.Event()
        self._forced = asyncio.Event()
        self._drain_seconds = drain_seconds
        loop = asyncio.get_running_loop()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
                signal.signal(
                    getattr(signal, name),
                    lambda number, _: loop.is_closed() or loop.call_soon_threadsafe(self._on_signal, number),
                )

    async def drain(self, tasks: Collection[asyncio.Task[None]]) -> None:
        """Wait for the tasks to end. They keep to the drain time themselves, and get a little more to wind up."""
        ended = asyncio.gather(*tasks, return_exceptions=True)
        forced = asyncio.create_task(self._forced.wait())
        awaited: list[asyncio.Future[Any]] = [ended, forced]
        await asyncio.wait(awaited, timeout=self._drain_seconds, return_when=asyncio.FIRST_COMPLETED)
        forced.cancel()
        await asyncio.wait([ended], timeout=_GRACE_SECONDS)

    def exit_soon(self) -> None:
        """Force an exit shortly. Python would wait for every thread, even one in a stalled download or long import."""
        timer = threading.Timer(_EXIT_SECONDS, os._exit, [0 if self.requested.is_set() else 1])
        timer.daemon = True
        timer.start()

    def _on_signal(self, number: int) -> None:
        if self.requested.is_set() or number != signal.SIGTERM:
            self._forced.set()
        self.requested.set()


class ServiceNode:
    """One process of the service: an API node, a worker or both. Lock the home first, and close the node afterwards."""

    def __init__(self, settings: Settings, url: str, local_temporal: LocalTemporal | None = None) -> None:
        self._runner = asyncio.Runner()
        self._loop = self._runner.get_loop()
        self._local_temporal = local_temporal
        self._link = TemporalLink(settings, local_temporal)
        self._waker = Waker(self._loop)
        self._schedules_changed = asyncio.Event()
        self.services = Services.open(
            settings, url=url, temporal=self._link, wake=self._waker.wake, reschedule=self._reschedule
        )
        finish_cleanups(self.services)

    def close(self) -> None:
        self._runner.close()
        self.services.close()

    def run(
        self,
        announce: Callable[[], None],
        *,
        worker: bool,
        make_api: Callable[[], HttpServer] | None = None,
        monitor: HttpServer | None = None,
        extra_parts: Mapping[str, Part] | None = None,
    ) -> None:
        """Start every part, and keep them running until a signal.

        `monitor` serves only the node's health, and keeps doing so while it drains. `extra_parts`, by name, start as
        the node comes up and have nothing to drain.
        """
        parts = {"The cleanup": self._keep_cleaning, **(extra_parts or {})}
        self._runner.run(self._run(announce, worker, make_api, monitor, parts))

    async def _run(
        self,
        announce: Callable[[], None],
        worker: bool,
        make_api: Callable[[], HttpServer] | None,
        monitor: HttpServer | None,
        parts: Mapping[str, Part],
    ) -> None:
        # Python loads one thing at a time, so what callers wait for goes first: the API, then the embedding model,
        # then the worker. Temporal's server is a process of its own, and starts meanwhile.
        services, link = self.services, self._link
        self._loop.set_default_executor(ThreadPoolExecutor(_THREADS, "wikifold"))
        shutdown = Shutdown(services.settings.drain_seconds)
        api: HttpServer | None = None
        # Cancelled at the signal; waited for after it; and stopped last, since the worker needs Temporal to sign off.
        cancel_first: list[asyncio.Task[None]] = []
        draining: list[asyncio.Task[None]] = []
        cancel_last = [self._start("The waker", self._keep_waking)]
        try:
            if self._local_temporal:
                cancel_last.append(self._start("Temporal", self._local_temporal.run))
            await asyncio.to_thread(repair_unchecked_dates, services.database)
            if worker:
                await asyncio.to_thread(self._lift_holds)
            if make_api:
                api = await asyncio.to_thread(make_api)
            cancel_first += [self._start(name, part) for name, part in parts.items()]
            for http in filter(None, (api, monitor)):
                await http.start()
            services.search.start()
            announce()
            await self._wait_for_embedder()
            if worker:
                from wikifold.server.worker import run_worker  # an API node does without its libraries

                draining.append(self._start("The worker", partial(run_worker, services, link, self._schedules_changed)))
                cancel_first += [*draining, self._start("The sweep", partial(sweep, services))]
            cancel_first.append(self._start("The link to Temporal", link.run))
            collect_less_often()
            await shutdown.requested.wait()
        finally:
            link.state = "draining"
            for task in cancel_first:
                task.cancel()
            await shutdown.drain([*draining, asyncio.create_task(api.drain())] if api else draining)
            await self._waker.flush()
            for task in cancel_last:
                task.cancel()
                await asyncio.wait([task], timeout=_GRACE_SECONDS + 1)
            if monitor:
                await monitor.drain()
            shutdown.exit_soon()

    def _reschedule(self) -> None:
        with suppress(RuntimeError):  # the node has stopped, and leaves it to the next scheduler
            self._loop.call_soon_threadsafe(self._schedules_changed.set)

    async def _keep_waking(self) -> None:
        await self._waker.run(await self._link.client(), self.services.task_queue)

    def _lift_holds(self) -> None:
        """Resume the wikis held for a key, a model or a budget, which only a worker's restart can have fixed."""
        with self.services.database.writing() as session:
            lock_name(session, "holds")  # two workers might otherwise lock the same wikis in different orders
            holds.lift_after_restart(session)

    async def _wait_for_embedder(self) -> None:
        embedder, deadline = self.services.embedder, time.monotonic() + _EMBEDDER_SECONDS
        while not (embedder.is_ready() or embedder.problem) and time.monotonic() < deadline:  # noqa: ASYNC110 (a thread)
            await asyncio.sleep(0.05)

    async def _keep_cleaning(self) -> None:
        while True:
            await asyncio.sleep(_CLEANUP_SECONDS)
            await asyncio.to_thread(finish_cleanups, self.services, wait_for_readers=False)

    def _start(self, name: str, part: Part) -> asyncio.Task[None]:
        return asyncio.create_task(self._keep_running(name, part))

    async def _keep_running(self, name: str, part: Part) -> None:
        """Run a part, restarting it when it fails. Meanwhile transcripts are accepted, and wait."""
        while self._link.state != "draining":
            try:
                await part()
            except SetupError as error:
                self._link.state = str(error)
                logger.error("%s", error)
                await asyncio.sleep(_REFETCH_SECONDS)
            except Exception as error:
                log_exception(logger, f"{name} failed and will be started again", error)
                await asyncio.sleep(_RESTART_SECONDS)
