"""The folder of one process's indexes, and the bounded number of them that it keeps open."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from heapq import nlargest
from itertools import count
from operator import itemgetter
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from wikifold.base.errors import NotFoundError
from wikifold.base.telemetry import log_exception
from wikifold.search.embedder import Embedder
from wikifold.search.keyword_index import remove
from wikifold.search.passages import LogPosition
from wikifold.search.wiki_index import InterruptedWorkError, WikiIndex

_CLEARED = "cleared"

MOST_OPEN = 32

logger = logging.getLogger(__name__)

_GATHER_SECONDS = 0.1  # lets a burst of changes be read together, and leaves the CPU to whoever is making them
_BUSY_SECONDS = 0.3
_REST_WHILE_BUSY = 9  # times as long as it worked: filing comes first, and a search embeds a small backlog itself
_QUIET_SECONDS = 2.0
_STOP_SECONDS = 10  # enough for a commit of the index, which would abort the process if it outlived the interpreter
_WIKIS_AT_ONCE = 16  # well below the number that stay open
_PASSAGES_PER_TURN = 16
_MAX_UNSAVED_PASSAGES = 500
_MAX_UNSAVED_VECTORS = 128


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


# The background thread: catches up with changes, embeds new passages, and saves indexes in quiet moments.


class IndexUpdater:
    def __init__(self, indexes: OpenIndexes, embedder: Embedder, stopping: threading.Event) -> None:
        self._indexes = indexes
        self._embedder = embedder
        self._stopping = stopping
        self._woken = threading.Event()
        self._noticed_at: dict[str, float] = {}  # the wikis that have work left
        self._lock = threading.Lock()
        self._busy_at = 0.0
        self._thread = threading.Thread(target=self._run, name="search-upkeep", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(timeout=_STOP_SECONDS)

    def notice(self, wiki_id: str) -> None:
        with self._lock:
            self._busy_at = self._noticed_at[wiki_id] = time.monotonic()
        self._woken.set()

    def resume(self, wiki_id: str) -> None:
        """Queue work that a search came across. Unlike `notice`, this is no sign that the wiki is changing."""
        if wiki_id not in self._noticed_at:
            with self._lock:
                self._noticed_at.setdefault(wiki_id, time.monotonic())
            self._woken.set()

    def _run(self) -> None:
        self._embedder.is_ready()
        while not self._stopping.is_set():
            self._woken.wait(_QUIET_SECONDS if self._noticed_at else None)
            self._stopping.wait(_GATHER_SECONDS)
            self._woken.clear()
            while self._update_indexes() and not self._stopping.is_set():
                pass

    def _update_indexes(self) -> bool:
        """Give each wiki one turn, so that no backlog holds up the others. True if any has more to do at once."""
        more = False
        for wiki_id, noticed_at in nlargest(_WIKIS_AT_ONCE, self._noticed_at.copy().items(), key=itemgetter(1)):
            if self._stopping.is_set():
                break
            started = time.monotonic()
            try:
                with self._indexes.use(wiki_id) as index:
                    more |= self._update_index(index, noticed_at)
            except InterruptedWorkError:
                break
            except NotFoundError:
                self._finish(wiki_id, noticed_at)
            except Exception as error:  # the next change or search tries again
                log_exception(logger, f"Search upkeep failed for Wiki:{wiki_id}", error)
                self._finish(wiki_id, noticed_at)
            if self._busy_at > started - _BUSY_SECONDS:
                self._stopping.wait(min((time.monotonic() - started) * _REST_WHILE_BUSY, 1))
        return more

    def _update_index(self, index: WikiIndex, noticed_at: float) -> bool:
        with index.current():
            unsaved = index.keywords.unsaved
        can_embed = self._embedder.is_ready()
        if can_embed:
            index.embed_waiting(("page", "transcript"), _PASSAGES_PER_TURN, newest=False)
        if index.store.unsaved >= _MAX_UNSAVED_VECTORS:
            index.store.save()
        if unsaved >= _MAX_UNSAVED_PASSAGES:
            index.save()
        if can_embed and index.vectors.count_waiting():
            return True
        if time.monotonic() - noticed_at >= _QUIET_SECONDS:
            index.tidy()
            if can_embed or self._embedder.problem:
                self._finish(index.wiki_id, noticed_at)
        return False

    def _finish(self, wiki_id: str, noticed_at: float) -> None:
        with self._lock:
            if self._noticed_at[wiki_id] == noticed_at:
                del self._noticed_at[wiki_id]
