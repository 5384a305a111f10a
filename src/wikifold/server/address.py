"""The file in the home by which commands find the service."""

import asyncio
from contextlib import suppress

from filelock import FileLock, Timeout

from wikifold.settings import Settings

_RETRY_SECONDS = 0.5


async def publish_address(settings: Settings, address: str) -> None:
    """Until cancelled. Of API nodes that share a home, it names one, and another takes over when that stops or dies."""
    while True:
        with suppress(Timeout), FileLock(settings.home / "address.lock", blocking=False):
            try:
                settings.address_file.write_text(address, encoding="utf-8")
                await asyncio.Event().wait()
            finally:
                settings.address_file.unlink(missing_ok=True)
        await asyncio.sleep(_RETRY_SECONDS)
