"""Finds candidate passages by meaning, and knows which still lack a vector.

Only the signs of each vector are in memory: a thirty-second of its size, and compared by counting bits.
"""

import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from sqlalchemy import bindparam
from sqlmodel import col, delete, insert, select

from wikifold.search.embedder import Signs
from wikifold.search.passages import Key, Kind, Passage
from wikifold.search.query import Filters
from wikifold.store.changes import lock_wiki_if_exists
from wikifold.store.database import Database
from wikifold.store.paging import batches
from wikifold.store.tables import Vector

_ROW = np.dtype([("filled", np.bool_), ("labels", np.int32), ("first_day", np.int32), ("last_day", np.int32)])
_MAX_DISTANCE = np.iinfo(np.uint16).max

_BATCH = 500

_OF_WIKI_AND_MODEL = (col(Vector.wiki_id) == bindparam("wiki")) & (col(Vector.model) == bindparam("name"))
_HASH_IN = col(Vector.text_hash).in_(bindparam("hashes", expanding=True))
_SELECT_ALL = select(Vector.text_hash, Vector.data).where(_OF_WIKI_AND_MODEL)
_SELECT_BY_HASH = _SELECT_ALL.where(_HASH_IN)


class VectorIndex:
    """The signs of passages' vectors, with one row for each passage. Not thread-safe."""

    def __init__(self) -> None:
        self.retired = 0  # vectors that passages have stopped using; whoever deletes them resets this
        self._keys: list[Key] = []
        self._hashes: list[str] = []
        self._rows = np.zeros(0, _ROW)
        self._signs: Signs = np.zeros((0, 0), np.uint64)  # a column for each row, which makes the scan contiguous
        self._rows_of: dict[str, list[int]] = {}
        self._free: list[int] = []
        self._label_sets: dict[frozenset[str], int] = {}
        self._waiting: dict[Kind, dict[str, list[int]]] = {"page": {}, "transcript": {}}  # rows by hash, oldest first

    def count_waiting(self, kinds: Iterable[Kind] = ("page", "transcript")) -> int:
        return sum(len(self._waiting[kind]) for kind in kinds)

    def waiting(self, kinds: Iterable[Kind], count: int, *, newest: bool) -> dict[str, Key]:
        """Map the hashes of texts that lack a vector to the key of a passage with that text."""
        queues = (self._waiting[kind].items() for kind in kinds)
        entries = chain.from_iterable(reversed(queue) if newest else queue for queue in queues)
        return {text_hash: self._keys[rows[0]] for text_hash, rows in islice(entries, count)}

    def is_waiting(self, text_hash: str, key: Key) -> bool:
        return any(self._keys[row] == key for queue in self._waiting.values() for row in queue.get(text_hash, ()))

    def is_covered(self, subject_id: str) -> bool:
        """Whether any of a subject's passages has a vector."""
        return bool(self._rows["filled"][self._rows_of.get(subject_id, [])].any())

    def hashes(self) -> set[str]:
        return set(self._hashes)

    def replace(self, subject_id: str, passages: Sequence[Passage]) -> None:
        kept = {}
        for row in self._rows_of.pop(subject_id, ()):
            if self._rows["filled"][row]:
                kept[self._hashes[row]] = self._signs[:, row].copy()
            self._release(row)
        for passage in passages:
            self.add(passage)
        self.retired += sum(not self.fill(text_hash, signs) for text_hash, signs in kept.items())

    def add(self, passage: Passage) -> None:
        row = self._free.pop() if self._free else self._new_row()
        self._keys[row], self._hashes[row] = passage.key, passage.vector_hash
        labels = self._label_sets.setdefault(frozenset(passage.labels), len(self._label_sets))
        self._rows[row] = (False, labels, *passage.days)
        self._rows_of.setdefault(passage.subject.id, []).append(row)
        self._waiting[passage.subject.kind].setdefault(passage.vector_hash, []).append(row)

    def fill(self, text_hash: str, signs: Signs) -> bool:
        """Store the signs of a text's vector. Returns False if no passage was waiting for them."""
        if not len(self._signs):
            self._signs = np.zeros((len(signs), len(self._rows)), np.uint64)
        rows = [row for queue in self._waiting.values() for row in queue.pop(text_hash, ())]
        for row in rows:
            self._signs[:, row] = signs
            self._rows["filled"][row] = True
        return bool(rows)

    def nearest(self, signs: Signs, filters: Filters, skipped: Collection[str], count: int) -> list[Key]:
        if not len(self._signs):
            return []
        rows = self._rows[: len(self._keys)]
        label_matches = np.array([filters.matches_labels(labels) for labels in self._label_sets])
        usable = rows["filled"] if label_matches.all() else rows["filled"] & label_matches[rows["labels"]]
        if filters.is_dated:
            usable = usable & (rows["last_day"] >= filters.since) & (rows["first_day"] <= filters.until)
        distances = np.zeros(len(rows), np.uint16)
        for column, word in zip(self._signs, signs, strict=True):
            distances += np.bitwise_count(column[: len(rows)] ^ word)
        distances[~usable] = _MAX_DISTANCE
        distances[[row for subject_id in skipped for row in self._rows_of.get(subject_id, ())]] = _MAX_DISTANCE
        best = np.argpartition(distances, count)[:count] if len(rows) > count else np.arange(len(rows))
        return [self._keys[row] for row in best[distances[best] < _MAX_DISTANCE].tolist()]

    def _new_row(self) -> int:
        if len(self._keys) == len(self._rows):
            more = max(64, len(self._rows) // 2)
            self._rows = np.concatenate([self._rows, np.zeros(more, _ROW)])
            self._signs = np.pad(self._signs, ((0, 0), (0, more)))
        self._keys.append(("", 0))
        self._hashes.append("")
        return len(self._keys) - 1

    def _release(self, row: int) -> None:
        text_hash = self._hashes[row]
        for queue in self._waiting.values():
            if row in queue.get(text_hash, ()):
                queue[text_hash].remove(row)
                if not queue[text_hash]:
                    del queue[text_hash]
        self._rows["filled"][row], self._hashes[row] = False, ""
        self._free.append(row)


# One wiki's vectors for one model, in the database by the hash of their text.


class VectorStore:
    """Thread-safe vector storage. New vectors wait in memory until `save`, so no search waits for the write lock."""

    def __init__(self, database: Database, wiki_id: str, model: str) -> None:
        self._database = database
        self._wiki_id = wiki_id
        self._model = model
        self._params = {"wiki": wiki_id, "name": model}
        self._unsaved: dict[str, bytes] = {}
        self._saving = threading.Lock()

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def add(self, text_hash: str, data: bytes) -> None:
        self._unsaved[text_hash] = data

    def get(self, hashes: Collection[str]) -> dict[str, bytes]:
        vectors = {text_hash: data for text_hash in hashes if (data := self._unsaved.get(text_hash))}
        if missing := [text_hash for text_hash in hashes if text_hash not in vectors]:
            with self._database.engine.connect() as connection:
                vectors.update(connection.execute(_SELECT_BY_HASH, {**self._params, "hashes": missing}).all())
        return vectors

    def everything(self) -> Iterator[tuple[str, bytes]]:
        yield from self._unsaved.copy().items()
        with self._database.engine.connect() as connection:
            yield from connection.execution_options(yield_per=_BATCH).execute(_SELECT_ALL, self._params)

    def save(self) -> None:
        with self._saving:
            for batch in batches(list(self._unsaved)):
                with self._database.writing() as session:
                    # The wiki's lock keeps out another node that has the same vectors to store.
                    if lock_wiki_if_exists(session, self._wiki_id):
                        stored = dict(session.exec(_SELECT_BY_HASH, params={**self._params, "hashes": batch}).all())
                        row = {"wiki_id": self._wiki_id, "model": self._model}
                        new = [
                            {**row, "text_hash": key, "data": self._unsaved[key]} for key in batch if key not in stored
                        ]
                        if new:
                            session.exec(insert(Vector), params=new)
                for text_hash in batch:
                    del self._unsaved[text_hash]

    def list_stored(self) -> Sequence[tuple[str, str]]:
        """Save the vectors in memory, then list the model and hash of each of the wiki's vectors."""
        self.save()
        with self._database.reading() as session:
            return session.exec(select(Vector.model, Vector.text_hash).where(Vector.wiki_id == self._wiki_id)).all()

    def keep_only(self, rows: Sequence[tuple[str, str]], hashes: Collection[str]) -> None:
        """Delete those of `rows` that belong to another model, or whose hash is not in `hashes`."""
        for model in {model for model, _ in rows}:
            unused = [key for name, key in rows if name == model and (model != self._model or key not in hashes)]
            for batch in batches(unused):
                with self._database.writing() as session:
                    lock_wiki_if_exists(session, self._wiki_id)  # or two nodes' deletions could deadlock
                    parameters = {"wiki": self._wiki_id, "name": model, "hashes": batch}
                    session.connection().execute(delete(Vector).where(_OF_WIKI_AND_MODEL, _HASH_IN), parameters)
