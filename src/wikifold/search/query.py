"""What a query asks for. Its text is only ever words, so none is a syntax error."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from wikifold.search.dates import Period, find_period
from wikifold.search.english import STOP_WORDS
from wikifold.search.terms import analyse, pack, split, stem, stem_uncached

_QUOTED = re.compile('["“„«「]([^"“”„«»「」]+)["”“»」]')
_MOST_WORDS = 48
_MOST_CORRECTIONS = 4
_CORRECTED_LETTERS = range(4, 25)
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщъыьэюя", "αβγδεζηθικλμνξοπρστυφχψω")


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
        query = cls(text, tuple(words[:_MOST_WORDS]), tuple(joined[:_MOST_WORDS]), period=find_period(text, today))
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
        """What a title or alias must be for the query to be that very name."""
        return pack([stem(word) for word in self.words])

    def corrected(self, frequency: Callable[[str], int]) -> "Query":
        """With each word that the wiki lacks replaced by the commonest one that is a single slip away."""
        unknown = [
            word
            for word in dict.fromkeys(self.words)
            if len(word) in _CORRECTED_LETTERS
            and word.isalpha()
            and word not in STOP_WORDS
            and not frequency(stem(word))
        ]
        fixes = {word: fix for word in unknown[:_MOST_CORRECTIONS] if (fix := _correct(word, frequency))}
        # Among mostly unknown words, one that happens to lie near a known word is no typo.
        if not fixes or 2 * (len(unknown) - len(fixes)) >= len(self.telling):
            return self
        words = tuple(fixes.get(word, word) for word in self.words)
        return replace(self, words=words, corrections=frozenset(map(stem, fixes.values())))


def _correct(word: str, frequency: Callable[[str], int]) -> str | None:
    alphabet = next((letters for letters in _ALPHABETS if word[0] in letters), "")
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    near = {head + letter + tail for head, tail in cuts for letter in alphabet}
    near |= {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    if len(word) > _CORRECTED_LETTERS.start:  # a shorter one is a changed letter away from too many others
        near |= {head + letter + tail[1:] for head, tail in cuts for letter in ["", *alphabet]}
    spellings = {stem_uncached(spelling): spelling for spelling in sorted(near - STOP_WORDS)}
    best = max(spellings, key=frequency)
    return spellings[best] if frequency(best) else None
