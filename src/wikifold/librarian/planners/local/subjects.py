"""What some text is about: how alike two texts are, and which entry of the catalogue of subjects is nearest."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from wikifold.base.language.english import ENGLISH, Language
from wikifold.base.language.words import Word, read_words, with_code_spelt_out
from wikifold.librarian.planners.local.model import lines_of, product, weights
from wikifold.search.embedder import Vectors, unit

_SHARED_WORDS = 0.5  # what having every word in common adds to a cosine
_UNUSUAL_SHELF = 0.08
_RUNNER_UP = 0.25  # how much a subject's second nearest topic counts


class Topic(NamedTuple):
    """An entry of the catalogue. Its names are fit for a section of the contents, a title and a heading."""

    shelf: str
    subject: str
    name: str
    key_words: str


class Gist:
    """A text reduced to its vector, if it has one, and its topical words, weighed by rarity and repetition."""

    def __init__(
        self, words: Iterable[Word], language: Language, vector: Vectors | None = None, usual: Collection[str] = ()
    ) -> None:
        """`usual` are the shelves that the wiki has. Among notes on a website, "images" are not photography."""
        self._usual = usual
        topical = [word for word in with_code_spelt_out(words, language) if word.is_topical]
        counts = Counter(word.stem for word in topical)
        self.weights = {word.stem: word.weight * math.sqrt(counts[word.stem]) for word in topical}
        self.language = language
        # All sentences share a direction, whatever they are about.
        self.vector = None if vector is None else unit(vector - weights()["common_direction"])
        self._norm = math.hypot(*self.weights.values()) or 1.0

    def overlap(self, other: "Gist") -> float:
        shared = self.weights.keys() & other.weights
        return math.fsum(self.weights[stem] * other.weights[stem] for stem in shared) / (self._norm * other._norm)

    def likeness(self, other: "Gist") -> float:
        """About 0 for unrelated texts, 0.4 for related ones, and 0.7 and up for one topic."""
        if self.vector is None or other.vector is None:
            return 1.2 * math.sqrt(self.overlap(other))
        return float(self.vector @ other.vector) + _SHARED_WORDS * self.overlap(other)

    @cached_property
    def topics(self) -> dict[Topic, float]:
        """Its likeness to each topic of the catalogue, which is in English."""
        if self.language is not ENGLISH:
            return {}
        overlaps = np.zeros(len(catalogue()), np.float32)
        for stem, weight in self.weights.items():
            for index, share in _topics_by_stem().get(stem, ()):
                overlaps[index] += share * weight / self._norm
        if self.vector is None:
            return dict(zip(catalogue(), (1.2 * np.sqrt(overlaps)).tolist(), strict=True))
        cosines = product(self.vector[np.newaxis], weights()["topic_vectors"])[0]
        return dict(zip(catalogue(), (cosines + _SHARED_WORDS * overlaps).tolist(), strict=True))

    @cached_property
    def subjects(self) -> dict[str, float]:
        """Its likeness to each subject of the catalogue, nearest first."""
        scores: dict[str, list[float]] = {}
        for topic, score in sorted(self.topics.items(), key=lambda item: -item[1]):
            is_unusual = bool(self._usual) and topic.shelf not in self._usual
            scores.setdefault(topic.subject, []).append(score - _UNUSUAL_SHELF * is_unusual)
        means = {subject: (1 - _RUNNER_UP) * best[0] + _RUNNER_UP * best[1] for subject, best in scores.items()}
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    def subject(self, threshold: float) -> str:
        """The nearest subject, if it is near enough."""
        name, score = next(iter(self.subjects.items()), ("", 0.0))
        return name if score >= threshold else ""


@cache
def catalogue() -> list[Topic]:
    return [Topic(*line.split("\t")) for line in lines_of("topics")]


@cache
def shelves() -> dict[str, str]:
    """Each subject's shelf."""
    return {topic.subject: topic.shelf for topic in catalogue()}


@cache
def _topics_by_stem() -> dict[str, list[tuple[int, float]]]:
    index: dict[str, list[tuple[int, float]]] = {}
    for number, topic in enumerate(catalogue()):
        gist = Gist(read_words(f"{topic.subject}. {topic.name}. {topic.key_words}", ENGLISH), ENGLISH)
        norm = math.hypot(*gist.weights.values())
        for stem, weight in gist.weights.items():
            index.setdefault(stem, []).append((number, weight / norm))
    return index
