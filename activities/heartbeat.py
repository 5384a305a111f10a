"""Tells Temporal that a long activity is alive, so that a dead worker's is soon taken up by another."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio import activity

_SECONDS = 1


@contextmanager
def heartbeating() -> Iterator[None]:
    beating = asyncio.create_task(_beat())
    try:
        yield
    finally:
        beating.cancel()


async def _beat() -> None:
    while True:
        await asyncio.sleep(_SECONDS)
        activity.heartbeat()
