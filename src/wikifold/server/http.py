"""A node's HTTP server."""

import asyncio
import contextlib
import math
import socket
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from wikifold.base.errors import SetupError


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
