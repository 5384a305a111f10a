"""Finds candidate passages by their words, on disk and among recent writes.

A tantivy commit takes several fsyncs. So changes wait in memory, where they are searched too, and go to disk in
batches. Nothing is lost in a crash: the change log still has them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import tantivy

from wikifold.base.language.terms import pack
from wikifold.search.disk_index import DiskIndex, indexed_terms, subject_number
from wikifold.search.passages import Key, Passage
from wikifold.search.query import Filters
from wikifold.search.sources import LogPosition

_MAX_PER_SUBJECT = 6  # or one long transcript would take every place
_MAX_NAME_MATCHES = 8


class KeywordIndex:
    """The index on disk, plus the recent changes in memory. Not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.disk = DiskIndex(folder)
        self._recent: dict[str, Sequence[Passage]] = {}
        self._outdated: set[int] = set()  # subjects whose passages on disk no longer count
        self._sequences: dict[Key, str] = {}  # the packed terms of each recent passage
        self._postings: dict[str, dict[Key, int]] = defaultdict(dict)  # how often each passage has the term

    @property
    def unsaved(self) -> int:
        """The number of passages and subjects that wait in memory."""
        return len(self._sequences) + len(self._recent)

    def replace(self, subject_id: str, passages: Sequence[Passage]) -> None:
        for old, new in zip_longest(self._recent.get(subject_id, ()), passages):
            if old == new:
                continue
            for term in set(self._sequences.pop(old.key).split()) if old else ():
                del self._postings[term][old.key]
            if new:
                key, terms = new.key, indexed_terms(new)
                self._sequences[key] = pack(terms)
                for term, count in Counter(terms).items():
                    self._postings[term][key] = count
        self._recent[subject_id] = passages
        self._outdated.add(subject_number(subject_id))

    def save(self, position: LogPosition) -> None:
        self.disk.write(self._recent, position)
        for buffer in (self._recent, self._outdated, self._sequences, self._postings):
            buffer.clear()

    def frequency(self, term: str) -> int:
        return self.disk.frequency(term) + len(self._postings.get(term, ()))

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency. A word that the wiki lacks counts as one that it has once."""
        size = self.disk.size + len(self._sequences) + 1
        frequency = min(max(self.frequency(term), 1), size)  # replaced passages count until their files are merged
        return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))

    def best(
        self,
        weights: Mapping[str, float],
        phrases: Sequence[Sequence[str]],
        filters: Filters,
        skipped: Collection[str],
        count: int,
    ) -> list[Passage]:
        """Return up to `count` matches from the disk and as many recent ones, leaving out the skipped subjects."""
        hits = self.disk.best(list(weights), phrases, filters, count + count // 2)
        recent = self._best_recent(weights, phrases)
        return self._take_saved(hits, filters, skipped, count) + _take(recent, filters, skipped, count)

    def named(self, name: str, filters: Filters, skipped: Collection[str]) -> list[Passage]:
        """Return the first passage of each subject with exactly this title or alias."""
        postings = self._postings.get(name.split()[0], {}) if name.strip() else {}
        first_passages = (self._recent[subject_id][0] for subject_id, position in sorted(postings) if position == 0)
        recent = (passage for passage in first_passages if name in passage.subject.names)
        saved = self._take_saved(self.disk.named(name, _MAX_NAME_MATCHES), filters, skipped, _MAX_NAME_MATCHES)
        return saved + _take(recent, filters, skipped, _MAX_NAME_MATCHES)

    def at(self, keys: Sequence[Key]) -> list[Passage]:
        saved = [key for key in keys if key[0] not in self._recent]
        recent = [self._recent[subject_id][position] for subject_id, position in keys if subject_id in self._recent]
        return recent + self.disk.at(saved) if saved else recent

    def of(self, subject_id: str) -> Sequence[Passage]:
        return self._recent[subject_id] if subject_id in self._recent else self.disk.of(subject_id)

    def _best_recent(self, weights: Mapping[str, float], phrases: Sequence[Sequence[str]]) -> Iterator[Passage]:
        scores: dict[Key, float] = defaultdict(float)
        for term, weight in ({phrase[0]: 0.0 for phrase in phrases} | dict(weights)).items():
            for key, count in self._postings.get(term, {}).items():
                scores[key] += weight * count / (count + 1)
        runs = [pack(phrase) for phrase in phrases]
        for key in sorted(scores, key=lambda key: (-scores[key], key)):
            if not runs or all(run in self._sequences[key] for run in runs):
                yield self._recent[key[0]][key[1]]

    def _take_saved(
        self, hits: Iterable[tuple[int, tantivy.DocAddress]], filters: Filters, skipped: Collection[str], count: int
    ) -> list[Passage]:
        selected: list[Passage] = []
        counts = dict.fromkeys(map(subject_number, skipped), _MAX_PER_SUBJECT)
        for subject, address in hits:
            if subject in self._outdated or (used := counts.get(subject, 0)) == _MAX_PER_SUBJECT:
                continue
            counts[subject] = used + 1
            if filters.matches(passage := self.disk.load(address)):
                selected.append(passage)
                if len(selected) == count:
                    break
        return selected


def _take(passages: Iterable[Passage], filters: Filters, skipped: Collection[str], count: int) -> list[Passage]:
    selected: list[Passage] = []
    counts: Counter[str] = Counter()
    for passage in passages:
        subject_id = passage.subject.id
        if subject_id not in skipped and counts[subject_id] < _MAX_PER_SUBJECT and filters.matches(passage):
            counts[subject_id] += 1
            selected.append(passage)
            if len(selected) == count:
                break
    return selected
