"""The roles that a process can play: `wikifold serve`, with or without a worker, and `wikifold worker`."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Iterator
from functools import partial

from filelock import FileLock

from wikifold.accounts.enrolment import ensure_owner
from wikifold.accounts.operations import create_sign_in_link
from wikifold.api.monitoring import monitoring_app
from wikifold.api.paths import MCP_PATH
from wikifold.connecting.draining import keep_draining
from wikifold.core import Core
from wikifold.errors import SetupError
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.server import temporal_client
from wikifold.server.address import publish_address
from wikifold.server.http import Http, address_of, listen
from wikifold.server.node import Node
from wikifold.server.temporal_server import LocalTemporal
from wikifold.settings import Settings
from wikifold.store.stopped import hold_home, turns_among_processes

# Told, once the node is up, where everything is.
Announce = Callable[[dict[str, str]], None]


def serve(settings: Settings, host: str, port: int, announce: Announce, *, worker: bool = True) -> None:
    """The API and the web view; a worker, unless it runs elsewhere; and a Temporal server, unless one is named."""
    if not worker:
        _require_existing_temporal(settings)
    with _opened(settings) as core, listen(host, port) as listener:
        address = address_of(host, listener)
        core.url = settings.public_url.rstrip("/") or address
        with FileLock(settings.home / "token.lock"):  # nodes that share a home share its token
            owner = ensure_owner(core)
        temporal = None if settings.temporal_address else LocalTemporal(settings)
        core.temporal.ui_url = temporal.ui_url if temporal else settings.temporal_ui_url
        places = {
            "url": core.url,
            "sign_in": create_sign_in_link(owner).url,
            "mcp": core.url + MCP_PATH,
            "temporal_ui": core.temporal.ui_url,
            "temporal_address": temporal.address if temporal else settings.temporal_address,
            "librarian": settings.model,
            "token_file": str(settings.token_file),
        }
        node = Node(core, worker=worker, make_api=partial(_make_api, core, host, listener), temporal=temporal)
        node.chores["The address file"] = partial(publish_address, settings, address)
        node.chores["The spool"] = partial(keep_draining, settings)
        asyncio.run(node.run(lambda: announce(places)))


def work(settings: Settings, host: str, port: int | None, announce: Announce) -> None:
    """A worker alone. With a port, it answers there about its health."""
    _require_existing_temporal(settings)
    # It waits for a server that is away, but has no purpose at one that refuses it.
    with contextlib.suppress(temporal_client.UnreachableError):
        asyncio.run(temporal_client.connect(settings))
    with _opened(settings) as core, contextlib.nullcontext() if port is None else listen(host, port) as listener:
        core.url = settings.public_url.rstrip("/")
        places = {
            "url": address_of(host, listener) if listener else "",
            "temporal_address": settings.temporal_address,
            "librarian": settings.model,
        }
        monitor = Http(monitoring_app(core), listener, drain_seconds=1) if listener else None
        asyncio.run(Node(core, worker=True, monitor=monitor).run(lambda: announce(places)))


def _make_api(core: Core, host: str, listener: socket.socket) -> Http:
    # Half of all that a start imports, and of no use to a worker.
    from wikifold.api.app import create_app
    from wikifold.web.routes import router

    return Http(create_app(core, host, router), listener, core.settings.drain_seconds)


def _require_existing_temporal(settings: Settings) -> None:
    if not settings.temporal_address:
        raise SetupError(
            "API nodes and workers that run apart meet at an existing Temporal server. "
            "Set WIKIFOLD_TEMPORAL_ADDRESS, or run plain `wikifold serve`."
        )


@contextlib.contextmanager
def _opened(settings: Settings) -> Iterator[Core]:
    temporal_client.read_tls(settings)  # a wrong path is said at once
    # A local Temporal server keeps its state in the home, and so must have it to itself.
    with hold_home(settings, shared=bool(settings.temporal_address)):
        with (turns := turns_among_processes(settings)):
            core = Core.open(settings)
        core.database.among_processes = turns
        with contextlib.closing(core):
            finish_cleanups(core)
            yield core
