"""How alike two texts are in subject: by the embedding of their key words, or else by the words alone."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np

from wikifold.base.language.english import ENGLISH
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.fields import FIELDS, SubjectArea
from wikifold.search.embedder import Embedder, EmbedderUnavailableError, Vectors, unit

_CACHED_VECTORS = 4_000  # 6 MB
_SHARED_WORDS = 0.6  # what having every word in common adds to a cosine
_KEY_WORDS = 0.2  # what using a field's own key words adds to the nearness of that field
_CLEARLY_IN_FIELD = 0.32
_FIELD_PULL = 0.7
_FIELD_TEMPERATURE = 0.05


class Similarity:
    """Scores run from about 0.1 for strangers, through 0.5 for neighbours, to 0.8 and more for the same matter."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vector = lru_cache(_CACHED_VECTORS)(self._embed)

    def likeness(self, bag: BagOfWords, others: Sequence[BagOfWords]) -> list[float]:
        """How far each of the others is on the same topic."""
        return [self._likeness(bag, other) for other in others]

    def kinship(self, bag: BagOfWords, others: Sequence[BagOfWords]) -> list[float]:
        """How far each of the others is in the same field, so that one broad page could hold both."""
        return [self._kinship(bag, other) for other in others]

    def centrality(self, bag: BagOfWords, phrases: Sequence[str]) -> list[float]:
        """How well each phrase stands for the whole. All do equally well if the model can't tell."""
        if (whole := self._subject_vector(bag)) is None:
            return [1.0] * len(phrases)
        return [float(whole @ self._vector(phrase)) for phrase in phrases]

    def nearest_fields(self, bag: BagOfWords, at_least: float = _CLEARLY_IN_FIELD) -> list[tuple[SubjectArea, float]]:
        """Up to three, nearest first."""
        nearness = self._nearness(bag)
        return [
            (FIELDS[i], float(nearness[i])) for i in np.argsort(-nearness, stable=True)[:3] if nearness[i] >= at_least
        ]

    def field(self, bag: BagOfWords, at_least: float = _CLEARLY_IN_FIELD) -> SubjectArea | None:
        return next((field for field, _ in self.nearest_fields(bag, at_least)), None)

    def _likeness(self, one: BagOfWords, other: BagOfWords) -> float:
        return _score(one, other, self._topic_vector(one), self._topic_vector(other))

    def _kinship(self, one: BagOfWords, other: BagOfWords) -> float:
        vectors = self._subject_vector(one), self._subject_vector(other)
        score = _score(one, other, *vectors)
        likely, field = [field for field, _ in self.nearest_fields(one)[:2]], self.field(other)
        if not likely or not field:
            return score
        if field.shelf != likely[0].shelf:
            return score - 0.15
        has_model = all(vector is not None for vector in vectors)
        return score + (field in likely) * (0.1 if has_model else 0.5)

    def _nearness(self, bag: BagOfWords) -> Vectors:
        """To each of FIELDS."""
        shares = np.array(bag.field_shares, dtype=np.float32)
        vector = self._topic_vector(bag)
        return shares if vector is None else self._fields @ vector + _KEY_WORDS * shares

    def _topic_vector(self, bag: BagOfWords) -> Vectors | None:
        # The default model knows English alone: to it, any two German texts look alike.
        if bag.language is ENGLISH and bag.gist:
            with suppress(EmbedderUnavailableError):
                return self._vector(bag.gist)
        return None

    def _subject_vector(self, bag: BagOfWords) -> Vectors | None:
        """The bag's vector, drawn towards the fields that it most likely belongs to."""
        if (vector := self._topic_vector(bag)) is None:
            return None
        odds = np.exp(self._nearness(bag) / _FIELD_TEMPERATURE)
        return unit(vector + _FIELD_PULL * (odds / odds.sum()) @ self._fields)

    @cached_property
    def _fields(self) -> Vectors:
        return np.array([self._particular(embedded) for embedded in _embedded_fields(self._embedder)])

    @cached_property
    def _commonplace(self) -> Vectors:
        """The direction that all lists of key words share, whatever they are about."""
        return unit(np.mean(_embedded_fields(self._embedder), axis=0))

    def _particular(self, embedded: Vectors) -> Vectors:
        return unit(embedded - (embedded @ self._commonplace) * self._commonplace)

    def _embed(self, text: str) -> Vectors:
        # Singly: a quantised model's result depends on the rest of its batch, and so would a plan on the cache.
        return self._particular(self._embedder.embed([text])[0])


@lru_cache(maxsize=1)
def _embedded_fields(embedder: Embedder) -> list[Vectors]:
    return [embedder.embed([field.key_words])[0] for field in FIELDS]


def _score(one: BagOfWords, other: BagOfWords, first: Vectors | None, second: Vectors | None) -> float:
    if first is None or second is None:
        return 1.8 * math.sqrt(one.overlap(other))
    return float(first @ second) + _SHARED_WORDS * one.overlap(other)
