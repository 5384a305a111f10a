"""Keeps a bounded number of wikis' indexes open."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wikifold.search.wiki_index import WikiIndex

MOST_OPEN = 32


class OpenIndexes:
    """Safe for threads. One that is in use is never closed, so a folder never has two owners."""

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
