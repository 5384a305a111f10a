"""What a query asks for, and which passages it may return. Its text is only ever words, never syntax."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from wikifold.base.language.terms import STOP_WORDS, analyse, pack, split, stem, stem_uncached
from wikifold.search.dates import Period, find_period
from wikifold.search.passages import NO_DAY, Kind, Passage, label

ARCHIVED = label("status", "archived")
FIRST_DAY, LAST_DAY = date.min.toordinal(), date.max.toordinal()

_QUOTED = re.compile('["“„«「]([^"“”„«»「」]+)["”“»」]')
_MAX_WORDS = 48
_MAX_CORRECTIONS = 4
_CORRECTABLE_LENGTHS = range(4, 25)
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщъыьэюя", "αβγδεζηθικλμνξοπρστυφχψω")


@dataclass(frozen=True)
class Filters:
    labels: frozenset[str] = frozenset()  # all of them are required
    since: int = FIRST_DAY
    until: int = LAST_DAY

    @classmethod
    def of(cls, since: date | None = None, until: date | None = None, **labels: str | None) -> "Filters":
        required = frozenset(label(field, value) for field, value in labels.items() if value)
        if not (since or until):
            return cls(required)
        # What has no date lies in no range of dates.
        return cls(required, max((since or date.min).toordinal(), NO_DAY + 1), (until or date.max).toordinal())

    @property
    def is_dated(self) -> bool:
        return (self.since, self.until) != (FIRST_DAY, LAST_DAY)

    def within(self, since: int, until: int) -> "Filters":
        return replace(self, since=max(self.since, since), until=min(self.until, until))

    def matches_labels(self, labels: Collection[str]) -> bool:
        """Whether a subject with these labels passes. Archived pages are left out unless they are asked for."""
        return self.labels.issubset(labels) and (ARCHIVED in self.labels or ARCHIVED not in labels)

    def matches_kind(self, kind: Kind) -> bool:
        """Whether a subject of this kind can pass. Only pages have a type, a status and tags."""
        kind_label = label("kind", kind)
        return all(
            required == kind_label or (kind == "page" and not required.startswith("kind:")) for required in self.labels
        )

    def matches_day(self, day: int) -> bool:
        return self.since <= day <= self.until

    def matches(self, passage: Passage) -> bool:
        if not self.matches_labels(passage.subject.labels):
            return False
        return not self.is_dated or any(self.matches_day(part.day) for part in passage.parts)


@dataclass(frozen=True)
class Query:
    text: str  # what is embedded
    words: tuple[str, ...]  # folded and in order, stop words too
    joined: tuple[str, ...] = ()
    phrases: tuple[tuple[str, ...], ...] = ()  # runs of terms that a passage must hold
    period: Period | None = None
    corrections: frozenset[str] = frozenset()  # terms that stand in for a word that the wiki lacks

    @classmethod
    def parse(cls, text: str, today: date) -> "Query":
        words, joined = split(text)
        phrases = [analyse(quoted).every for quoted in _QUOTED.findall(text)]
        query = cls(text, tuple(words[:_MAX_WORDS]), tuple(joined[:_MAX_WORDS]), period=find_period(text, today))
        if not (query.telling or query.period):
            phrases.append(tuple(map(stem, query.words)))  # "to be or not to be"
        return replace(query, phrases=tuple(filter(None, phrases)))

    @property
    def telling(self) -> list[str]:
        """The terms of the words that aren't stop words, in order."""
        return [stem(word) for word in self.words if word not in STOP_WORDS]

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys([*self.telling, *self.joined]))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(pairwise(self.telling)))

    @property
    def name(self) -> str:
        """The query's packed terms, for an exact match with a title or alias."""
        return pack([stem(word) for word in self.words])

    def corrected(self, frequency: Callable[[str], int]) -> "Query":
        """Return the query with each word that the wiki lacks replaced by the commonest one that is one typo away."""
        unknown = [
            word
            for word in dict.fromkeys(self.words)
            if len(word) in _CORRECTABLE_LENGTHS
            and word.isalpha()
            and word not in STOP_WORDS
            and not frequency(stem(word))
        ]
        fixes = {word: fix for word in unknown[:_MAX_CORRECTIONS] if (fix := _correct(word, frequency))}
        # Among mostly unknown words, one that happens to lie near a known word is no typo.
        if not fixes or 2 * (len(unknown) - len(fixes)) >= len(self.telling):
            return self
        words = tuple(fixes.get(word, word) for word in self.words)
        return replace(self, words=words, corrections=frozenset(map(stem, fixes.values())))


def _correct(word: str, frequency: Callable[[str], int]) -> str | None:
    alphabet = next((letters for letters in _ALPHABETS if word[0] in letters), "")
    splits = [(word[:position], word[position:]) for position in range(len(word) + 1)]
    candidates = {head + letter + tail for head, tail in splits for letter in alphabet}
    candidates |= {head + tail[1::-1] + tail[2:] for head, tail in splits}
    if len(word) > _CORRECTABLE_LENGTHS.start:  # a shorter one is a changed letter away from too many others
        candidates |= {head + letter + tail[1:] for head, tail in splits for letter in ["", *alphabet]}
    spellings = {stem_uncached(spelling): spelling for spelling in sorted(candidates - STOP_WORDS)}
    best = max(spellings, key=frequency)
    return spellings[best] if frequency(best) else None
