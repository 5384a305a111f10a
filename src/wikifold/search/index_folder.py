"""The folder of one process's indexes, and the bounded number of them that it keeps open."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from wikifold.search.disk_index import remove
from wikifold.search.sources import LogPosition
from wikifold.search.wiki_index import WikiIndex

_CLEARED = "cleared"

MOST_OPEN = 32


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

    def note_cleared(self, erasure: LogPosition) -> None:
        self.path.mkdir(exist_ok=True)
        (self.path / _CLEARED).write_text(f"{erasure.number} {erasure.id}", encoding="utf-8")
        self.cleared = erasure

    def remove_abandoned(self) -> None:
        """Delete the index folders that have missed an erasure and that no running process holds."""
        for folder in self._first.parent.glob(f"{self._first.name}*/"):
            is_index = folder == self._first or folder.name.removeprefix(f"{self._first.name}-").isdigit()
            if is_index and folder != self.path and _read_cleared(folder) != self.cleared:
                with suppress(Timeout), _lock_of(folder):
                    remove(folder)


def _lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder.with_name(f"{folder.name}.lock"), blocking=False, thread_local=False)


def _read_cleared(folder: Path) -> LogPosition:
    try:
        number, erasure_id = (folder / _CLEARED).read_text(encoding="utf-8").split()
        return LogPosition(int(number), erasure_id)
    except (OSError, ValueError):
        return LogPosition()


class OpenIndexes:
    """An LRU cache of open indexes. Thread-safe. One in use is never closed, so a folder never has two owners."""

    def __init__(self, create: Callable[[str], WikiIndex]) -> None:
        self._create = create
        self._lock = threading.Lock()
        self._open: dict[str, WikiIndex] = {}  # least recently used first
        self._users: Counter[str] = Counter()

    def all(self) -> list[WikiIndex]:
        with self._lock:
            return list(self._open.values())

    @contextmanager
    def use(self, wiki_id: str) -> Iterator[WikiIndex]:
        with self._lock:
            index = self._open[wiki_id] = self._open.pop(wiki_id) if wiki_id in self._open else self._create(wiki_id)
            self._users[wiki_id] += 1
        try:
            yield index
        finally:
            with self._lock:
                self._users[wiki_id] -= 1
            if len(self._open) > MOST_OPEN:
                self._close_one()

    def _close_one(self) -> None:
        with self._lock:
            index = next((index for wiki_id, index in self._open.items() if not self._users[wiki_id]), None)
            if index is None:
                return
            self._users[index.wiki_id] += 1
        try:
            index.close()
        finally:
            with self._lock:
                self._users[index.wiki_id] -= 1
                if not self._users[index.wiki_id]:
                    del self._open[index.wiki_id], self._users[index.wiki_id]
