import asyncio
import contextlib
from dataclasses import replace

import pytest

from tests.support.desk import Desk
from tests.support.service import eventually
from wikifold.base.errors import SetupError
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.plans.jobs import librarian_id
from wikifold.server.temporal_client import connect
from wikifold.server.temporal_server import LocalTemporal
from wikifold.server.waker import Waker
from wikifold.server.worker import build_worker


@pytest.fixture
async def temporal(existing_temporal):
    """A client of a real Temporal server."""
    return await connect(Settings.from_environment(existing_temporal.environment))


@pytest.fixture
async def local_temporal(tmp_path):
    """A client of a server like the one that `serve` runs."""
    settings = Settings(home=tmp_path, cache=Settings.from_environment().cache)
    server = LocalTemporal(settings)

    async def connected():
        with contextlib.suppress(SetupError):
            return await connect(settings, server.address)

    running = asyncio.create_task(server.run())
    try:
        yield await eventually(connected, seconds=120)
    finally:
        running.cancel()
        await asyncio.wait([running])


@pytest.fixture
async def waker():
    return Waker(asyncio.get_running_loop())


@pytest.fixture
async def desk(open_services, model, waker):
    return await Desk(replace(open_services(model=DEFAULT_CLAUDE), wake=waker.wake)).open()


@pytest.fixture
async def workflow(desk, temporal, waker):
    """The desk's wiki's workflow, with a worker and a waker running in this process."""
    async with build_worker(temporal, desk.services, desk.librarian, searchable=False):
        waking = asyncio.create_task(waker.run(temporal, desk.services.task_queue))
        yield temporal.get_workflow_handle(librarian_id(desk.wiki))
        waking.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await waking
