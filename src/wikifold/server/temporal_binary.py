"""Finds the `temporal` program, fetching it once per user if need be."""

import asyncio
import logging
import shutil
import tempfile
from pathlib import Path

import filelock

from wikifold.base.errors import SetupError

logger = logging.getLogger(__name__)


def installed_temporal(cache: Path) -> Path | None:
    program = shutil.which("temporal") or shutil.which("temporal", path=cache / "temporal")
    return Path(program) if program else None


async def find_temporal(cache: Path) -> Path:
    if program := installed_temporal(cache):
        return program
    folder = cache / "temporal"
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    async with filelock.AsyncFileLock(folder / "lock"):
        if program := installed_temporal(cache):  # another process has fetched it meanwhile
            return program
        logger.info("Fetching the Temporal server, once for this user…")
        for fetch in (_fetch_with_sdk, _fetch_from_conda_forge):
            # Fetched aside and then moved, so that a download cut short is never taken for the program.
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                try:
                    program = await fetch(Path(scratch))
                except Exception as error:
                    logger.debug("%s failed: %s", fetch.__name__, error)
                    continue
                return program.replace(folder / ("temporal.exe" if program.suffix == ".exe" else "temporal"))
    raise SetupError(
        "The Temporal server could not be downloaded. Put the `temporal` program on PATH, "
        "or set WIKIFOLD_TEMPORAL_ADDRESS."
    )


async def _fetch_with_sdk(folder: Path) -> Path:
    from temporalio.testing import WorkflowEnvironment

    # The SDK downloads only as a part of starting a server.
    environment = await WorkflowEnvironment.start_local(download_dest_dir=str(folder))
    await environment.shutdown()
    return _program_in(folder, "temporal-cli-*")


async def _fetch_from_conda_forge(folder: Path) -> Path:
    import rattler

    records = await rattler.solve(["conda-forge"], ["temporalio-cli"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder / "prefix", cache_dir=folder / "packages", show_progress=False)
    return _program_in(folder / "prefix", "**/bin/temporal*")


def _program_in(folder: Path, pattern: str) -> Path:
    return max(folder.glob(pattern), key=lambda path: path.stat().st_size)
