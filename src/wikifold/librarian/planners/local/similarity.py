"""How alike two texts are in subject: by the embedding of their key words, or else by the words alone."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np

from wikifold.base.language.english import ENGLISH
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.subject_areas import SUBJECT_AREAS, SubjectArea
from wikifold.search.embedder import Embedder, EmbedderUnavailableError, Vectors, unit

_CACHED_VECTORS = 4_000  # 6 MB
_SHARED_WORDS_BONUS = 0.6  # what having every word in common adds to a cosine
_KEY_WORDS_BONUS = 0.2  # what using an area's own key words adds to the nearness of that area
_CLEARLY_IN_AREA = 0.32
_AREA_PULL = 0.7
_AREA_TEMPERATURE = 0.05


class Similarity:
    """Scores run from about 0.1 for unrelated texts, through 0.5 for related ones, to 0.8 and up for one topic."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vector = lru_cache(_CACHED_VECTORS)(self._embed)

    def topic_scores(self, bag: BagOfWords, others: Sequence[BagOfWords]) -> list[float]:
        """How close each of the other bags is to this one in topic."""
        return [self._topic_score(bag, other) for other in others]

    def area_scores(self, bag: BagOfWords, others: Sequence[BagOfWords]) -> list[float]:
        """How close each of the other bags is in subject area, so that one broad page could hold both."""
        return [self._area_score(bag, other) for other in others]

    def centrality(self, bag: BagOfWords, phrases: Sequence[str]) -> list[float]:
        """How well each phrase stands for the whole. All do equally well if the model can't tell."""
        if (whole := self._subject_vector(bag)) is None:
            return [1.0] * len(phrases)
        return [float(whole @ self._vector(phrase)) for phrase in phrases]

    def nearest_areas(self, bag: BagOfWords, threshold: float = _CLEARLY_IN_AREA) -> list[tuple[SubjectArea, float]]:
        """Up to three subject areas that the bag may belong to, nearest first."""
        nearness = self._nearness(bag)
        return [
            (SUBJECT_AREAS[i], float(nearness[i]))
            for i in np.argsort(-nearness, stable=True)[:3]
            if nearness[i] >= threshold
        ]

    def area(self, bag: BagOfWords, threshold: float = _CLEARLY_IN_AREA) -> SubjectArea | None:
        return next((area for area, _ in self.nearest_areas(bag, threshold)), None)

    def _topic_score(self, bag: BagOfWords, other: BagOfWords) -> float:
        return _score(bag, other, self._topic_vector(bag), self._topic_vector(other))

    def _area_score(self, bag: BagOfWords, other: BagOfWords) -> float:
        vectors = self._subject_vector(bag), self._subject_vector(other)
        score = _score(bag, other, *vectors)
        likely, area = [area for area, _ in self.nearest_areas(bag)[:2]], self.area(other)
        if not likely or not area:
            return score
        if area.shelf != likely[0].shelf:
            return score - 0.15
        has_model = all(vector is not None for vector in vectors)
        return score + (area in likely) * (0.1 if has_model else 0.5)

    def _nearness(self, bag: BagOfWords) -> Vectors:
        """The bag's nearness to each of SUBJECT_AREAS."""
        shares = np.array(bag.area_shares, dtype=np.float32)
        vector = self._topic_vector(bag)
        return shares if vector is None else self._area_vectors @ vector + _KEY_WORDS_BONUS * shares

    def _topic_vector(self, bag: BagOfWords) -> Vectors | None:
        # The default model knows English alone: to it, any two German texts look alike.
        if bag.language is ENGLISH and bag.gist:
            with suppress(EmbedderUnavailableError):
                return self._vector(bag.gist)
        return None

    def _subject_vector(self, bag: BagOfWords) -> Vectors | None:
        """The bag's vector, drawn towards the areas that it most likely belongs to."""
        if (vector := self._topic_vector(bag)) is None:
            return None
        odds = np.exp(self._nearness(bag) / _AREA_TEMPERATURE)
        return unit(vector + _AREA_PULL * (odds / odds.sum()) @ self._area_vectors)

    @cached_property
    def _area_vectors(self) -> Vectors:
        return np.array([self._remove_common_direction(embedded) for embedded in _embed_areas(self._embedder)])

    @cached_property
    def _common_direction(self) -> Vectors:
        """The direction that all lists of key words share, whatever they are about."""
        return unit(np.mean(_embed_areas(self._embedder), axis=0))

    def _remove_common_direction(self, embedded: Vectors) -> Vectors:
        return unit(embedded - (embedded @ self._common_direction) * self._common_direction)

    def _embed(self, text: str) -> Vectors:
        # One at a time: a quantised model's result depends on its batch, so plans would depend on what is cached.
        return self._remove_common_direction(self._embedder.embed([text])[0])


@lru_cache(maxsize=1)
def _embed_areas(embedder: Embedder) -> list[Vectors]:
    return [embedder.embed([area.key_words])[0] for area in SUBJECT_AREAS]


def _score(bag: BagOfWords, other: BagOfWords, vector: Vectors | None, other_vector: Vectors | None) -> float:
    if vector is None or other_vector is None:
        return 1.8 * math.sqrt(bag.overlap(other))
    return float(vector @ other_vector) + _SHARED_WORDS_BONUS * bag.overlap(other)
