"""Finds candidate passages by meaning, and knows which still lack a vector.

Only the signs of each vector are in memory: a thirty-second of its size, and compared by counting bits.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice

import numpy as np

from wikifold.search.late_interaction import Signs
from wikifold.search.passages import Key, Kind, Passage
from wikifold.search.query import Filters

_ROW = np.dtype([("filled", np.bool_), ("labels", np.int32), ("first_day", np.int32), ("last_day", np.int32)])
_MAX_DISTANCE = np.iinfo(np.uint16).max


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
        labels = self._label_sets.setdefault(frozenset(passage.subject.labels), len(self._label_sets))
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
