"""Setting a long-running process up: its memory, logs and traces."""

import ctypes
import gc
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

from wikifold.base.settings import Settings
from wikifold.base.telemetry import configure_logs, sending_traces

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 8 * 2**20


# Memory settings for a long-running process.


def prepare_memory() -> None:
    """Pause garbage collection and tune malloc. Call before the libraries are imported and any thread starts."""
    # Until `collect_less_often`. Imports leave little garbage, and looking for it takes a fifth of the start.
    gc.disable()
    # glibc makes up to eight heaps per core, and each would keep the 16 MB of the last index writer that ran on it.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 2)
        mallopt(_MMAP_THRESHOLD, _LARGE_BYTES)
        mallopt(_TRIM_THRESHOLD, _LARGE_BYTES)


def collect_less_often() -> None:
    """Resume garbage collection once the libraries are loaded, leaving out their objects, which never die."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


# Setting up logs and traces for a process that keeps running.


@contextmanager
def configured_telemetry(settings: Settings, role: str) -> Iterator[None]:
    configure_logs(settings.log_format, settings.log_level, role)
    # Temporal's native core would write to the terminal itself, in a format of its own.
    logging_config = LoggingConfig(
        LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio.core"))
    )
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=logging_config)), error_if_already_set=False)
    with sending_traces(role):
        yield
