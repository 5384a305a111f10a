"""Everything that search keeps about one wiki, brought up to date from its change log."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sqlmodel import Session

from wikifold.base.errors import NotFoundError
from wikifold.search import keyword_index
from wikifold.search.embedder import Embedder, encode, stored_signs
from wikifold.search.keyword_index import DamagedIndexError, KeywordIndex
from wikifold.search.passages import Kind, LogPosition, PendingUpdates, changed_since, everything, read_passages
from wikifold.search.vector_index import VectorIndex, VectorStore
from wikifold.store.database import Database
from wikifold.store.tables import Wiki
from wikifold.wiki.graph import wiki_links

_DAMPING = 0.85
_PAGERANK_ROUNDS = 20

logger = logging.getLogger(__name__)

_MOST_UNSAVED = 4_000  # bounds the memory of a rebuild, and with that the size of its segments
_MAX_UNSAVED_AT_CLOSE = 16
_FEW_LINKS = 200  # ranking these takes about a millisecond, so a search does it itself
_MAX_RETIRED = 200
# This many vectors take about two seconds, so a search makes them rather than answer without. Behind a larger backlog,
# it makes only those of the latest write.
_SMALL_BACKLOG, _LATEST_WRITE = 512, 8
_OPENING_PASSAGES = 2


def rank_pages(links: Sequence[tuple[str, str]]) -> dict[str, float]:
    """Compute PageRank from (source id, target id) links: from 0, for a page that nothing links to, towards 1."""
    if not links:
        return {}
    pages, ends = np.unique(np.array(links), return_inverse=True)
    sources, targets = ends.reshape(-1, 2).T
    shares = _DAMPING / np.bincount(sources)[sources]
    ranks = np.ones(len(pages))
    for _ in range(_PAGERANK_ROUNDS):
        ranks[:] = 1 + np.bincount(targets, ranks[sources] * shares, len(pages))
    return dict(zip(pages.tolist(), (1 - 1 / ranks).tolist(), strict=True))


class InterruptedWorkError(Exception):
    """The service is stopping."""


class WikiIndex:
    """One wiki's index. Thread-safe, but `keywords`, `vectors` and `link_ranks` may be read only inside `current`."""

    keywords: KeywordIndex

    def __init__(
        self, wiki_id: str, database: Database, folder: Path, embedder: Embedder, stopping: threading.Event
    ) -> None:
        self.wiki_id = wiki_id
        self.vectors = VectorIndex()
        self.store = VectorStore(database, wiki_id, embedder.model)
        self.link_ranks: dict[str, float] = {}
        self._database = database
        self._folder = folder
        self._embedder = embedder
        self._stopping = stopping
        self._lock = threading.RLock()
        self._position: LogPosition | None = None  # None until the index is open and sound
        self._urgent_embedded_at: LogPosition | None = None
        self._link_count = 0
        self._links_changed = self._may_have_unused_vectors = False
        self._saved_in_part = False  # the files hold more than their position says, which would all be read again

    @property
    def needs_upkeep(self) -> bool:
        can_embed = self.vectors.count_waiting() and not self._embedder.problem
        return bool(can_embed or self.store.unsaved or self._position != self.keywords.disk.position)

    @contextmanager
    def current(self, change_count: int | None = None) -> Iterator[None]:
        """Hold the index, with every committed change in it. A wiki's counter, if just read, saves a query."""
        with self._lock:
            if self._position and not self.keywords.disk.is_unmodified():
                self._discard("its files were changed")
            if not self._position or self._position.number != change_count:
                try:
                    self._catch_up()
                except DamagedIndexError as error:
                    self._discard(str(error))
                    self._catch_up()
            yield

    def rebuild(self) -> int:
        """Start again from the database, and return the number of passages."""
        with self._lock:
            self._discard("on request")
            self._catch_up()
            self.save()
            self._drop_unused_vectors()
            return self.keywords.disk.size

    def purge(self) -> None:
        """Leave no trace of text that the database no longer holds, rewriting only the segments that had some."""
        with self.current():
            self.save()
            try:
                with self.current():  # builds it again if saving found damage
                    self.keywords.disk.scrub()
            except DamagedIndexError:
                self.rebuild()
            self._drop_unused_vectors()

    def drop(self) -> None:
        with self._lock:
            self._position, self.vectors = None, VectorIndex()
            keyword_index.remove(self._folder)

    def embed_waiting(self, kinds: Sequence[Kind], count: int, *, newest: bool, openings_only: bool = False) -> None:
        """Embed some waiting passages; with `openings_only`, just the first few of each subject that has no vector.

        The model runs outside the lock, so at worst two threads embed one passage twice.
        """
        with self._lock:
            waiting = self.vectors.waiting(kinds, count, newest=newest)
            if openings_only:
                openings = ((text_hash, key) for text_hash, key in waiting.items() if key[1] < _OPENING_PASSAGES)
                waiting = {text_hash: key for text_hash, key in openings if not self.vectors.is_covered(key[0])}
        stored = self.store.get(waiting)
        for text_hash, key in waiting.items():
            data = stored.get(text_hash)
            if data is None:
                with self._lock:
                    if not (self._position and self.keywords.disk.is_unmodified()):
                        return
                    if not self.vectors.is_waiting(text_hash, key):
                        continue
                    (passage,) = self.keywords.at([key])
                data = encode(self._embedder.read(*passage.wording))
            with self._lock:
                if self.vectors.fill(text_hash, stored_signs(data)) and text_hash not in stored:
                    self.store.add(text_hash, data)

    def count_urgent(self, kinds: Sequence[Kind]) -> int:
        """How many of the newest passages a search should embed before it answers. Call it inside `current`."""
        backlog = self.vectors.count_waiting(kinds)
        if backlog <= _SMALL_BACKLOG:
            return backlog
        changed, self._urgent_embedded_at = self._urgent_embedded_at != self._position, self._position
        return _LATEST_WRITE if changed else 0

    def save(self) -> None:
        """Put on disk what is only in memory."""
        with self._lock:
            if self._position and self._position != self.keywords.disk.position:
                try:
                    if not self.keywords.disk.is_unmodified():
                        raise DamagedIndexError("its files were changed")
                    self.keywords.save(self._position)
                    self._saved_in_part = False
                except DamagedIndexError as error:
                    self._discard(str(error))
        self.store.save()

    def close(self) -> None:
        """Save, unless so few passages are unsaved that rereading the change log is quicker than a tantivy commit."""
        with self._lock:
            if self._position and (self._saved_in_part or self.keywords.unsaved > _MAX_UNSAVED_AT_CLOSE):
                self.save()
        self.store.save()

    def tidy(self) -> None:
        """Do the work that can wait for a quiet moment: save, rank links, and drop unused vectors."""
        self.save()
        if self._links_changed:
            with self._database.reading() as session:
                self._rank_links(session)
        # Another model's vectors stay until ours are complete, so that going back to it costs nothing.
        if (self._may_have_unused_vectors or self.vectors.retired >= _MAX_RETIRED) and not self.vectors.count_waiting():
            self._drop_unused_vectors()

    def _drop_unused_vectors(self) -> None:
        with self._lock:
            # Listed before catching up, or another node's vectors of newer text would be taken for unused.
            stored = self.store.list_stored()
            with self.current():
                self._may_have_unused_vectors, self.vectors.retired = False, 0
                self.store.keep_only(stored, self.vectors.hashes())

    def _discard(self, reason: str) -> None:
        logger.info("Rebuilding the search index of Wiki:%s: %s", self.wiki_id, reason)
        self.drop()

    def _catch_up(self) -> None:
        was_open = self._position is not None
        position = self._position or self._open()
        with self._database.reading() as session:
            pending = changed_since(session, self.wiki_id, position) if position.number else None
            if pending is None:
                if session.get(Wiki, self.wiki_id) is None:
                    self.drop()
                    raise NotFoundError("That wiki has just been deleted.")
                if position.number or self.keywords.disk.size:
                    self._discard("it doesn't match the change log")
                    was_open, position = False, self._open()
                pending = everything(session, self.wiki_id)
            self._position = None  # until all of it is applied
            self._apply(session, pending, position)
            self._links_changed |= bool(pending.page_ids) or not was_open
            if self._links_changed and self._link_count <= _FEW_LINKS:
                self._rank_links(session)
        if not was_open:
            self._may_have_unused_vectors = True
            for text_hash, data in self.store.everything():
                self.vectors.fill(text_hash, stored_signs(data))
        self._position = pending.position

    def _open(self) -> LogPosition:
        self.keywords, self.vectors = KeywordIndex(self._folder), VectorIndex()
        for passage in self.keywords.disk.everything():
            self.vectors.add(passage)
        return self.keywords.disk.position

    def _apply(self, session: Session, pending: PendingUpdates, start: LogPosition) -> None:
        for subject_id, passages in read_passages(session, pending):
            if self._stopping.is_set():
                raise InterruptedWorkError
            self.keywords.replace(subject_id, passages)
            self.vectors.replace(subject_id, passages)
            if self.keywords.unsaved > _MOST_UNSAVED:
                self.keywords.save(start)
                self._saved_in_part = True

    def _rank_links(self, session: Session) -> None:
        self._links_changed = False
        links = sorted((source, target) for source, target, _ in wiki_links(session, self.wiki_id).edges)
        self._link_count, self.link_ranks = len(links), rank_pages(links)
