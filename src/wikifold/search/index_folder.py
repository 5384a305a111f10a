"""The folder of one process's indexes. Processes that share a home take `index`, `index-2` and so on."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from wikifold.search.disk_index import remove
from wikifold.search.sources import Position

_CLEARED = "cleared"


class IndexFolder:
    def __init__(self, first: Path) -> None:
        self._first = first
        for number in count(1):
            self.path = first.with_name(f"{first.name}-{number}") if number > 1 else first
            with suppress(Timeout):
                self._lock = _lock_of(self.path)
                self._lock.acquire()
                break
        self.cleared = _read_cleared(self.path)  # the last erasure that has left no trace here

    def release(self) -> None:
        self._lock.release()

    def wiki_ids(self) -> set[str]:
        return {folder.name for folder in self.path.glob("*/")}

    def note_cleared(self, erasure: Position) -> None:
        self.path.mkdir(exist_ok=True)
        (self.path / _CLEARED).write_text(f"{erasure.number} {erasure.id}", encoding="utf-8")
        self.cleared = erasure

    def remove_abandoned(self) -> None:
        """Delete the folders that have missed an erasure, and whose process is not there to see to it."""
        for folder in self._first.parent.glob(f"{self._first.name}*/"):
            is_index = folder == self._first or folder.name.removeprefix(f"{self._first.name}-").isdigit()
            if is_index and folder != self.path and _read_cleared(folder) != self.cleared:
                with suppress(Timeout), _lock_of(folder):
                    remove(folder)


def _lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder.with_name(f"{folder.name}.lock"), blocking=False, thread_local=False)


def _read_cleared(folder: Path) -> Position:
    try:
        number, erasure_id = (folder / _CLEARED).read_text(encoding="utf-8").split()
        return Position(int(number), erasure_id)
    except (OSError, ValueError):
        return Position()
