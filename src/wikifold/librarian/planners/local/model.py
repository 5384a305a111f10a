"""The weights that `scripts/train_librarian.py` learns, and the embeddings that they were learnt on."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import as_file, files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikifold.base.language.english import ENGLISH, Language
from wikifold.search.embedder import Embedder, EmbedderUnavailableError, Vectors, unit

WEIGHTS = files(__package__) / "weights.npz"
EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"

_CACHED_VECTORS = 16_000  # 25 MB
_CHARACTERS_EMBEDDED = 400


@cache
def weights() -> dict[str, NDArray[Any]]:
    with as_file(WEIGHTS) as path, np.load(path) as stored:
        return {name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in stored.items()}


def lines_of(name: str) -> list[str]:
    return weights()[name].tobytes().decode().split("\n")


def score_terms(name: str, rows: Iterable[set[str]]) -> Vectors:
    """A linear model's scores for each set of terms."""
    vocabulary, matrix = _vocabulary(name), weights()[name]
    sums = [
        matrix[sorted(vocabulary[term] for term in terms if term in vocabulary)].sum(axis=0) / math.sqrt(len(terms))
        for terms in rows
    ]
    scores: Vectors = np.array(sums) + weights()[f"{name}_bias"]
    return scores


def score_rows(name: str, rows: Vectors) -> Vectors:
    """A linear model's scores for each row of features."""
    scores: Vectors = product(rows, weights()[name]) + weights()[f"{name}_bias"]
    return scores


@cache
def _vocabulary(name: str) -> dict[str, int]:
    return {term: index for index, term in enumerate(lines_of(f"{name}_terms"))}


class Network(NamedTuple):
    """A perceptron with one hidden layer."""

    hidden: Vectors
    hidden_bias: Vectors
    output: Vectors
    output_bias: Vectors

    @classmethod
    def named(cls, name: str) -> "Network":
        return cls(*(weights()[f"{name}_{part}"] for part in cls._fields))

    def __call__(self, rows: Vectors) -> Vectors:
        return product(product(rows, self.hidden) + self.hidden_bias, self.output, rectify=True) + self.output_bias


def product(rows: Vectors, matrix: Vectors, *, rectify: bool = False) -> Vectors:
    # einsum, because BLAS would wake a thread on every core for so small a product.
    result: Vectors = np.einsum("ri,io->ro", rows.clip(min=0) if rectify else rows, matrix)
    return result


def softmax(scores: Vectors) -> Vectors:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    result: Vectors = raised / raised.sum(axis=-1, keepdims=True)
    return result


class Meanings:
    """Sentence vectors. There are none while the model can't be loaded, nor for a language that it doesn't know."""

    def __init__(self, embedder: Embedder) -> None:
        # One at a time: a quantised model's result depends on its batch, so plans would depend on what is cached.
        self._embed = lru_cache(_CACHED_VECTORS)(lambda text: embedder.embed([text])[0])

    def of(self, text: str, language: Language = ENGLISH) -> Vectors | None:
        try:
            return self._embed(text[:_CHARACTERS_EMBEDDED]) if language is ENGLISH and text else None
        except EmbedderUnavailableError:
            return None

    def mean(self, texts: Iterable[str], language: Language = ENGLISH) -> Vectors | None:
        vectors = [vector for text in texts if (vector := self.of(text, language)) is not None]
        return unit(np.mean(vectors, axis=0)) if vectors else None
