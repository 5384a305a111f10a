"""A text reduced to the words that tell its subject."""

import math
from collections.abc import Iterable
from functools import cache, cached_property

from wikifold.base.language.english import ENGLISH
from wikifold.base.language.language import Language
from wikifold.base.language.words import Word, WordKind, stems_of, with_code_spelt_out
from wikifold.librarian.planners.local.subject_areas import SUBJECT_AREAS

_GIST_WORDS = 16  # embedding takes time by the word, and the rest add little


class BagOfWords:
    """A text's topical words, weighed by rarity and repetition."""

    def __init__(self, words: Iterable[Word], language: Language, ignore: frozenset[str] = frozenset()) -> None:
        self.language = language
        self.counts: dict[str, int] = {}
        self._words: dict[str, Word] = {}
        for word in with_code_spelt_out(words, language):
            if word.is_topical and word.lower not in ignore:
                self.counts[word.stem] = self.counts.get(word.stem, 0) + 1
                if word.stem not in self._words or word.kind is WordKind.NAME:
                    self._words[word.stem] = word
        self._weights = {stem: self._words[stem].weight * math.sqrt(count) for stem, count in self.counts.items()}
        self._norm = math.hypot(*self._weights.values()) or 1.0

    @cached_property
    def gist(self) -> str:
        """The words with the highest weights, in the order in which they came."""
        top_stems = set(sorted(self._weights, key=self._weights.__getitem__, reverse=True)[:_GIST_WORDS])
        return ", ".join(word.lower for stem, word in self._words.items() if stem in top_stems)

    @cached_property
    def area_shares(self) -> list[float]:
        """For each of SUBJECT_AREAS, from 0 to 1, how much of the bag is that area's key words."""
        shares = [0.0] * len(SUBJECT_AREAS)
        for stem, weight in self._weights.items():
            for index in _areas_by_stem().get(stem, ()):
                shares[index] += weight / self._norm
        return [min(share, 1.0) for share in shares]

    def overlap(self, other: "BagOfWords") -> float:
        """The cosine similarity of two bags, from 0 to 1."""
        shared = self._weights.keys() & other._weights
        return math.fsum(self._weights[stem] * other._weights[stem] for stem in shared) / (self._norm * other._norm)


@cache
def _areas_by_stem() -> dict[str, list[int]]:
    areas: dict[str, list[int]] = {}
    for index, area in enumerate(SUBJECT_AREAS):
        for stem in stems_of(area.key_words, ENGLISH):
            areas.setdefault(stem, []).append(index)
    return areas
