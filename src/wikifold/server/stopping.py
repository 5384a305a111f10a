"""How a node stops: SIGTERM drains it, and Ctrl-C or any second signal hurries it."""

import asyncio
import os
import signal
import threading
from collections.abc import Collection
from typing import Any

HURRIED_SECONDS = 3
_EXIT_SECONDS = 5


class Stop:
    """Make it on the running loop, in the main thread."""

    def __init__(self, drain_seconds: float) -> None:
        self.asked = asyncio.Event()
        self._hurried = asyncio.Event()
        self._drain_seconds = drain_seconds
        loop = asyncio.get_running_loop()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
                signal.signal(
                    getattr(signal, name),
                    lambda number, _: loop.is_closed() or loop.call_soon_threadsafe(self._note, number),
                )

    async def drain(self, tasks: Collection[asyncio.Task[None]]) -> None:
        """Wait for these to end. They keep to the time allowed by themselves, and get a little more to wind up."""
        ended = asyncio.gather(*tasks, return_exceptions=True)
        hurried = asyncio.create_task(self._hurried.wait())
        either: list[asyncio.Future[Any]] = [ended, hurried]
        await asyncio.wait(either, timeout=self._drain_seconds, return_when=asyncio.FIRST_COMPLETED)
        hurried.cancel()
        await asyncio.wait([ended], timeout=HURRIED_SECONDS)

    def exit_soon(self) -> None:
        """Python would wait for every thread, and one may be in a stalled download or a long import of files."""
        timer = threading.Timer(_EXIT_SECONDS, os._exit, [0 if self.asked.is_set() else 1])
        timer.daemon = True
        timer.start()

    def _note(self, number: int) -> None:
        if self.asked.is_set() or number != signal.SIGTERM:
            self._hurried.set()
        self.asked.set()
