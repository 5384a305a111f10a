"""Which files of a watched folder have changed and then gone quiet."""

import time
from contextlib import suppress
from pathlib import Path

from wikifold.base.files.folders import from_disk

FileState = tuple[int, int]  # a file's modification time and size


class QuietFiles:
    """Finds the files that have changed and then stayed unchanged for a while.

    It polls, because change notices are lost on network and synced folders, and a wait for quiet needs no haste.
    Nothing is remembered between runs: the service knows what it has, and takes a conversation only once.
    """

    def __init__(self, paths: tuple[Path, ...], quiet_seconds: float) -> None:
        self._paths = paths
        self._quiet_seconds = quiet_seconds
        self._handled: dict[str, FileState] = {}
        self._changed: dict[str, tuple[FileState, float]] = {}

    def due(self) -> dict[str, FileState]:
        now, versions = time.time(), self._versions()
        changed = {}
        for path, version in versions.items():
            if self._handled.get(path) != version:
                # A modification time can lie in the future, or be set back by a copy that is still running.
                first_seen = min(version[0] / 1e9, now) if path not in self._changed else now
                changed[path] = (
                    previous
                    if (previous := self._changed.get(path)) and previous[0] == version
                    else (version, first_seen)
                )
        self._changed = changed
        return {path: version for path, (version, since) in changed.items() if now - since >= self._quiet_seconds}

    def mark_handled(self, files: dict[str, FileState]) -> None:
        self._handled |= files

    def _versions(self) -> dict[str, FileState]:
        versions = {}
        for root in self._paths:
            for path in (file.where for file in from_disk(root)[0].walk()) if root.is_dir() else [str(root)]:
                with suppress(OSError):  # removed since it was listed
                    status = Path(path).stat()
                    versions[path] = (status.st_mtime_ns, status.st_size)
        return versions
