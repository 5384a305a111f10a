"""Memory settings for a long-running process."""

import ctypes
import gc
import platform

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 8 * 2**20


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
