"""Ending a request that is still open when its token is revoked, whichever node revoked it."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wikifold.errors import UnauthenticatedError

_WAITING_SECONDS = 1.0
_STREAMING_SECONDS = 0.05  # so that a fast download does not ask the database for every piece


async def run_while_valid(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, is_valid: Callable[[], Awaitable[bool]]
) -> None:
    """Raises if no reply had begun. One that had is cut off unfinished, so that it can't pass for whole."""
    checked_at, started = time.monotonic(), False
    watchers: list[asyncio.Task[None]] = []

    async def check() -> None:
        nonlocal checked_at
        if not await is_valid():
            request.cancel()
        checked_at = time.monotonic()

    async def watch() -> None:
        while True:
            await check()
            await asyncio.sleep(_WAITING_SECONDS)

    async def checked_send(message: Message) -> None:
        nonlocal started
        if message.get("more_body") and time.monotonic() - checked_at > _STREAMING_SECONDS:
            await check()
        if not request.cancel_called:
            started = True
            await send(message)

    # Most requests are over long before this, and so pay for a timer and no task.
    loop = asyncio.get_running_loop()
    timer = loop.call_later(_WAITING_SECONDS, lambda: watchers.append(loop.create_task(watch())))
    with anyio.CancelScope() as request:
        try:
            await app(scope, receive, checked_send)
        finally:
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()
    if request.cancel_called and not started:
        raise UnauthenticatedError("The token was revoked, or ran out, while this request was under way.")
