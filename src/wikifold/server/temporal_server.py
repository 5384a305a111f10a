"""The local Temporal server: a child process, kept running for as long as the service is."""

import asyncio
import contextlib
import logging
import os
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

import filelock
import psutil

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.workflows.librarian import SEARCH_ATTRIBUTES

logger = logging.getLogger(__name__)

_HOST = "127.0.0.1"  # whatever the service binds to: this server and its UI have no login
_DEFAULT_UI_PORT = 8233
_EARLY_EXIT_SECONDS = 10
_MAX_PAUSE_SECONDS = 4  # short, so that filing resumes soon after a full disk has room again


class LocalTemporal:
    def __init__(self, settings: Settings) -> None:
        self._cache = settings.cache
        self._folder = settings.home / "temporal"
        self._pid_file = settings.home / "temporal.pid"
        self._stop_leftover()
        self._port = _free_port()
        # The default home gets the address that people know; others must not race it for that port.
        self._ui_port = _free_port(_DEFAULT_UI_PORT if settings.home == Settings().home else 0)

    @property
    def address(self) -> str:
        return f"{_HOST}:{self._port}"

    @property
    def ui_url(self) -> str:
        return f"http://{_HOST}:{self._ui_port}"

    async def run(self) -> None:
        """Keep the server running until cancelled. Raises SetupError if the program can't be found or fetched."""
        program = await find_temporal(self._cache)
        early_exits = 0
        while True:
            started = time.monotonic()
            code = await self._run_once(program)
            early_exits = early_exits + 1 if time.monotonic() - started < _EARLY_EXIT_SECONDS else 0
            await asyncio.sleep(min(0.5 * (1 + early_exits), _MAX_PAUSE_SECONDS))
            logger.warning("Temporal stopped (exit code %s) and is being started again; see temporal/log", code)
            if early_exits == 3:
                logger.warning("Temporal's state may be damaged, so it starts afresh. No wiki loses anything by that.")
                await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)

    async def _run_once(self, program: Path) -> int:
        self._folder.mkdir(exist_ok=True)
        with (self._folder / "log").open("wb") as log:
            process = await asyncio.create_subprocess_exec(
                program,
                *("server", "start-dev", "--ip", _HOST, "--port", str(self._port), "--ui-port", str(self._ui_port)),
                *("--db-filename", str(self._folder / "state.db"), "--sqlite-pragma", "journal_mode=WAL"),
                # Without this, one workflow is held to about eleven activities a second.
                *("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"),
                # Priorities hold only within a partition of the queue, and wikis take turns only with fairness on.
                *("--dynamic-config-value", "matching.numTaskqueueWritePartitions=1"),
                *("--dynamic-config-value", "matching.enableFairness=true"),
                # Only a new state file gets these, as after damage. The worker adds them to one from an older version.
                *(f"--search-attribute={key.name}={key.indexed_value_type.name.title()}" for key in SEARCH_ATTRIBUTES),
                *("--log-level", "error"),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")},
            )
        try:
            self._pid_file.write_text(str(process.pid), encoding="utf-8")
            return await process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()  # all that it has acknowledged is in its database, and an orderly stop takes a second
                await process.wait()
            self._pid_file.unlink(missing_ok=True)

    def _stop_leftover(self) -> None:
        """Stop the server that a killed service left running. The command line is checked, since pids are reused."""
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(self._pid_file.read_text(encoding="utf-8")))
            if str(self._folder / "state.db") in process.cmdline():
                process.kill()
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)


def _free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((_HOST, preferred)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return _free_port()


# Finds the `temporal` program, fetching it once per user if need be.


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
