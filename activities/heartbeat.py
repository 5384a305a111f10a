"""Tells Temporal that a long activity is alive, so that a dead worker's is soon taken up by another."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio import activity

_INTERVAL_SECONDS = 1


@contextmanager
def heartbeating() -> Iterator[None]:
    task = asyncio.create_task(_send_heartbeats())
    try:
        yield
    finally:
        task.cancel()


async def _send_heartbeats() -> None:
    while True:
        await asyncio.sleep(_INTERVAL_SECONDS)
        activity.heartbeat()
