"""The roles that a process can play: `wikifold serve`, with or without a worker, and `wikifold worker`."""

import asyncio
import socket
from asyncio.subprocess import DEVNULL
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial

from filelock import FileLock, Timeout

from wikifold.accounts.users import ensure_owner
from wikifold.api.monitoring import monitoring_app
from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.base.urls import MCP_PATH
from wikifold.client.hooks.events import Spool, sender_command
from wikifold.operations.users import create_sign_in_link
from wikifold.server import temporal_client
from wikifold.server.node import HttpServer, ServiceNode, address_of, listen
from wikifold.server.temporal_server import LocalTemporal
from wikifold.services.context import Services
from wikifold.store.opening import lock_home

_ADDRESS_RETRY_SECONDS = 0.5
_SPOOL_SECONDS = 300

# Called with the node's addresses once it is up.
Announce = Callable[[dict[str, str]], None]


async def publish_address(settings: Settings, address: str) -> None:
    """Keep this node's address in the home's address file until cancelled.

    Of API nodes that share a home, one is named, and another takes over when that stops or dies.
    """
    while True:
        with suppress(Timeout), FileLock(settings.home / "address.lock", blocking=False):
            try:
                settings.address_file.write_text(address, encoding="utf-8")
                await asyncio.Event().wait()
            finally:
                settings.address_file.unlink(missing_ok=True)
        await asyncio.sleep(_ADDRESS_RETRY_SECONDS)


async def keep_sending_spool(settings: Settings) -> None:
    spool = Spool(settings.home)
    while True:
        if any(not entry.error for entry in await asyncio.to_thread(spool.entries)):
            sender = await asyncio.create_subprocess_exec(
                *sender_command(settings), stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
            )
            try:
                await sender.wait()
            finally:
                with suppress(ProcessLookupError):
                    sender.terminate()
        await asyncio.sleep(_SPOOL_SECONDS)


def serve(settings: Settings, host: str, port: int, announce: Announce, *, worker: bool = True) -> None:
    """Run the API and the web view; a worker, unless it runs elsewhere; and a Temporal server, unless one is named."""
    if not worker:
        _require_existing_temporal(settings)
    with _lock_home(settings), listen(host, port) as listener:
        address = address_of(host, listener)
        temporal = None if settings.temporal_address else LocalTemporal(settings)
        with closing(ServiceNode(settings, settings.public_url.rstrip("/") or address, temporal)) as node:
            services = node.services
            with FileLock(settings.home / "token.lock"):  # nodes that share a home share its token
                owner = ensure_owner(services)
            addresses = {
                "url": services.url,
                "sign_in": create_sign_in_link(owner).url,
                "mcp": services.url + MCP_PATH,
                "temporal_ui": services.temporal.ui_url,
                "temporal_address": temporal.address if temporal else settings.temporal_address,
                "librarian": settings.model,
                "token_file": str(settings.token_file),
            }
            node.run(
                partial(announce, addresses),
                worker=worker,
                make_api=partial(_make_api, services, host, listener),
                extra_parts={
                    "The address file": partial(publish_address, settings, address),
                    "The spool": partial(keep_sending_spool, settings),
                },
            )


def serve_worker(settings: Settings, host: str, port: int | None, announce: Announce) -> None:
    """Run a worker alone. Given a port, it serves its health and metrics there."""
    _require_existing_temporal(settings)
    # A worker waits for a Temporal server that is unreachable, but fails at once if the server refuses it.
    with suppress(temporal_client.UnreachableError):
        asyncio.run(temporal_client.connect(settings))
    with (
        _lock_home(settings),
        nullcontext() if port is None else listen(host, port) as listener,
        closing(ServiceNode(settings, settings.public_url.rstrip("/"))) as node,
    ):
        addresses = {
            "url": address_of(host, listener) if listener else "",
            "temporal_address": settings.temporal_address,
            "librarian": settings.model,
        }
        monitor = HttpServer(monitoring_app(node.services), listener, drain_seconds=1) if listener else None
        node.run(partial(announce, addresses), worker=True, monitor=monitor)


def _make_api(services: Services, host: str, listener: socket.socket) -> HttpServer:
    # Imported late: these are half of all that a start imports, and a worker doesn't need them.
    from wikifold.api.app import create_app
    from wikifold.web.routes import router

    return HttpServer(create_app(services, host, router), listener, services.settings.drain_seconds)


def _require_existing_temporal(settings: Settings) -> None:
    if not settings.temporal_address:
        raise SetupError(
            "API nodes and workers that run apart meet at an existing Temporal server. "
            "Set WIKIFOLD_TEMPORAL_ADDRESS, or run plain `wikifold serve`."
        )


def _lock_home(settings: Settings) -> AbstractContextManager[object]:
    temporal_client.read_tls(settings)  # to report a wrong path at once
    # A local Temporal server keeps its state in the home, and so must have it to itself.
    return lock_home(settings, shared=bool(settings.temporal_address))
