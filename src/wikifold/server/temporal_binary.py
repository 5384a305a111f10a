"""Finds the `temporal` program, fetching it once per user if need be."""

import asyncio
import logging
import shutil
import sys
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
        # Fetched aside and then moved, so that a download cut short is never taken for the program.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            try:
                program = await _fetch_from_conda_forge(Path(scratch))
            except Exception as error:
                logger.debug("Fetching Temporal failed: %s", error)
                raise SetupError(
                    "The Temporal server could not be downloaded. Put the `temporal` program on PATH, "
                    "or set WIKIFOLD_TEMPORAL_ADDRESS."
                ) from None
            return program.replace(folder / program.name)


async def _fetch_from_conda_forge(folder: Path) -> Path:
    import rattler

    # The package asks for glibc, which Alpine lacks, but the program is statically linked.
    system = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides(libc=rattler.Override.string("2.99")))
    records = await rattler.solve(["conda-forge"], ["temporalio-cli"], virtual_packages=system)
    await rattler.install(records, folder / "prefix", cache_dir=folder / "packages", show_progress=False)
    return folder / "prefix" / ("Library/bin/temporal.exe" if sys.platform == "win32" else "bin/temporal")
