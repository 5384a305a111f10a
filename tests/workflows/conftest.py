import asyncio
import contextlib

import pytest

from wikifold.base.settings import Settings
from wikifold.plans.jobs import librarian_id
from wikifold.server.temporal_client import connect
from wikifold.server.waker import Waker
from wikifold.server.worker import build_worker


@pytest.fixture
async def temporal(existing_temporal):
    """A client of a real Temporal server."""
    return await connect(Settings.from_environment(existing_temporal.environment))


@pytest.fixture
async def workflow(desk, temporal):
    """The desk's wiki's workflow, with a worker and a waker running in this process."""
    waker = Waker(desk.services)
    desk.services.wake = waker.wake
    async with build_worker(temporal, desk.services, desk.librarian, searchable=False):
        waking = asyncio.create_task(waker.run(temporal))
        yield temporal.get_workflow_handle(librarian_id(desk.wiki))
        waking.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await waking
