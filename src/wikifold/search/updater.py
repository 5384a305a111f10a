"""The background thread: catches up with changes, embeds new passages, and saves indexes in quiet moments."""

import logging
import threading
import time
from heapq import nlargest
from operator import itemgetter

from wikifold.base.errors import NotFoundError
from wikifold.base.tracebacks import log_exception
from wikifold.search.embedder import Embedder
from wikifold.search.index_folder import OpenIndexes
from wikifold.search.wiki_index import InterruptedWorkError, WikiIndex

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
