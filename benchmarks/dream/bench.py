"""The core in this process, on a scratch home, with the stand-in for a model."""

import asyncio
import contextlib
import os
import tempfile
from pathlib import Path

from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.desk import Desk
from tests.support.environment import is_cleared
from wikifold.base.settings import DEFAULT_CLAUDE, LOCAL, Settings
from wikifold.services.context import Services


class BenchDesk(Desk):
    async def embedded(self):
        """Wait until every passage has its vector, as it has by night."""
        self.services.search.start()
        await self.search(wiki=self.wiki, query="opens the index")
        while self.services.search.health()["passages_waiting"]:
            await asyncio.sleep(0.2)


@contextlib.asynccontextmanager
async def open_desk(respond=None):
    """With nothing to respond, there is no model."""
    for name in filter(is_cleared, list(os.environ)):
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, AnthropicStandIn(respond) as model:
        os.environ.update(model.environment)
        settings = Settings(home=Path(folder), model=DEFAULT_CLAUDE if respond else LOCAL, daily_budget=1000)
        with contextlib.closing(Services.open(settings)) as services:
            yield await BenchDesk(services).open(), model
