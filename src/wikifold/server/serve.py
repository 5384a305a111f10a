"""The roles that a process can play: `wikifold serve`, with or without a worker, and `wikifold worker`."""

import asyncio
import contextlib
import socket
from asyncio.subprocess import DEVNULL
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from filelock import FileLock, Timeout

from wikifold.accounts.users import ensure_owner
from wikifold.api.monitoring import monitoring_app
from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.base.urls import MCP_PATH
from wikifold.client.hooks.events import sender_command
from wikifold.client.hooks.spool import Spool
from wikifold.operations.tokens import create_sign_in_link
from wikifold.server import temporal_client
from wikifold.server.http import Http, address_of, listen
from wikifold.server.node import ServiceNode
from wikifold.server.temporal_server import LocalTemporal
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import Services
from wikifold.store.home_lock import hold_home, turns_among_processes

_RETRY_SECONDS = 0.5

_EVERY_SECONDS = 300

# Told, once the node is up, where everything is.
Announce = Callable[[dict[str, str]], None]


async def publish_address(settings: Settings, address: str) -> None:
    """Until cancelled. Of API nodes that share a home, it names one, and another takes over when that stops or dies."""
    while True:
        with suppress(Timeout), FileLock(settings.home / "address.lock", blocking=False):
            try:
                settings.address_file.write_text(address, encoding="utf-8")
                await asyncio.Event().wait()
            finally:
                settings.address_file.unlink(missing_ok=True)
        await asyncio.sleep(_RETRY_SECONDS)


async def keep_draining(settings: Settings) -> None:
    spool = Spool(settings.home)
    while True:
        if any(not entry.error for entry in await asyncio.to_thread(spool.entries)):
            sender = await asyncio.create_subprocess_exec(
                *sender_command(settings), stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
            )
            try:
                await sender.wait()
            finally:
                with contextlib.suppress(ProcessLookupError):
                    sender.terminate()
        await asyncio.sleep(_EVERY_SECONDS)


def serve(settings: Settings, host: str, port: int, announce: Announce, *, worker: bool = True) -> None:
    """The API and the web view; a worker, unless it runs elsewhere; and a Temporal server, unless one is named."""
    if not worker:
        _require_existing_temporal(settings)
    with _opened(settings) as services, listen(host, port) as listener:
        address = address_of(host, listener)
        services.url = settings.public_url.rstrip("/") or address
        with FileLock(settings.home / "token.lock"):  # nodes that share a home share its token
            owner = ensure_owner(services)
        temporal = None if settings.temporal_address else LocalTemporal(settings)
        services.temporal.ui_url = temporal.ui_url if temporal else settings.temporal_ui_url
        places = {
            "url": services.url,
            "sign_in": create_sign_in_link(owner).url,
            "mcp": services.url + MCP_PATH,
            "temporal_ui": services.temporal.ui_url,
            "temporal_address": temporal.address if temporal else settings.temporal_address,
            "librarian": settings.model,
            "token_file": str(settings.token_file),
        }
        node = ServiceNode(
            services, worker=worker, make_api=partial(_make_api, services, host, listener), temporal=temporal
        )
        node.chores["The address file"] = partial(publish_address, settings, address)
        node.chores["The spool"] = partial(keep_draining, settings)
        asyncio.run(node.run(lambda: announce(places)))


def work(settings: Settings, host: str, port: int | None, announce: Announce) -> None:
    """A worker alone. With a port, it answers there about its health."""
    _require_existing_temporal(settings)
    # It waits for a server that is away, but has no purpose at one that refuses it.
    with contextlib.suppress(temporal_client.UnreachableError):
        asyncio.run(temporal_client.connect(settings))
    with _opened(settings) as services, contextlib.nullcontext() if port is None else listen(host, port) as listener:
        services.url = settings.public_url.rstrip("/")
        places = {
            "url": address_of(host, listener) if listener else "",
            "temporal_address": settings.temporal_address,
            "librarian": settings.model,
        }
        monitor = Http(monitoring_app(services), listener, drain_seconds=1) if listener else None
        asyncio.run(ServiceNode(services, worker=True, monitor=monitor).run(lambda: announce(places)))


def _make_api(services: Services, host: str, listener: socket.socket) -> Http:
    # Half of all that a start imports, and of no use to a worker.
    from wikifold.api.app import create_app
    from wikifold.web.routes import router

    return Http(create_app(services, host, router), listener, services.settings.drain_seconds)


def _require_existing_temporal(settings: Settings) -> None:
    if not settings.temporal_address:
        raise SetupError(
            "API nodes and workers that run apart meet at an existing Temporal server. "
            "Set WIKIFOLD_TEMPORAL_ADDRESS, or run plain `wikifold serve`."
        )


@contextlib.contextmanager
def _opened(settings: Settings) -> Iterator[Services]:
    temporal_client.read_tls(settings)  # a wrong path is said at once
    # A local Temporal server keeps its state in the home, and so must have it to itself.
    with hold_home(settings, shared=bool(settings.temporal_address)):
        with (turns := turns_among_processes(settings)):
            services = Services.open(settings)
        services.database.among_processes = turns
        with contextlib.closing(services):
            finish_cleanups(services)
            yield services
