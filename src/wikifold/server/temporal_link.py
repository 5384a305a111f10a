"""A node's one connection to Temporal, and how it is doing. The node answers callers whether or not it is up."""

import asyncio
import logging
import time

from temporalio.client import Client

from wikifold.core import Core
from wikifold.errors import SetupError
from wikifold.server import temporal_client

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 15
_CHECK_SECONDS = 5


class TemporalLink:
    def __init__(self, core: Core, local_address: str) -> None:
        self._core = core
        self._local_address = local_address
        self._client: Client | None = None
        self._connected = asyncio.Event()

    async def client(self) -> Client:
        """Waits for the first connection. From then on the client reconnects by itself."""
        await self._connected.wait()
        assert self._client
        return self._client

    async def run(self) -> None:
        """Until cancelled."""
        started = time.monotonic()
        while self._client is None:
            try:
                self._client = await temporal_client.connect(self._core.settings, self._local_address)
            except SetupError as error:
                waited = time.monotonic() - started
                # The local server may be long in downloading, and says for itself what goes wrong.
                is_late = waited > _PATIENCE_SECONDS or not isinstance(error, temporal_client.UnreachableError)
                if is_late and not self._local_address:
                    self._report(error)
                await asyncio.sleep(min(max(waited / 10, 0.05), 2))
        self._core.temporal.client = self._client
        self._connected.set()
        while True:
            try:
                await temporal_client.check(self._core.settings, self._client)
                self._core.temporal.state = "running"
            except SetupError as error:
                self._report(error)
            await asyncio.sleep(_CHECK_SECONDS)

    def _report(self, error: SetupError) -> None:
        state = "unreachable" if isinstance(error, temporal_client.UnreachableError) else str(error)
        if state != self._core.temporal.state:
            self._core.temporal.state = state
            logger.warning("%s Transcripts are accepted, and wait.", error)
