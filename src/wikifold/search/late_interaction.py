"""Encodes a passage's embedding as bytes, and scores a query against it.

One vector for a whole passage blurs its details. So each of its words keeps a vector too, cut down to signs (48 bytes),
and each word of a query looks for its nearest counterpart: late interaction, as in ColBERT, with no second model.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikifold.base.language.frequency import frequencies
from wikifold.base.language.terms import STOP_WORDS, fold, stem
from wikifold.search.embedder import EmbeddedText, EmbeddedWord, Vectors, unit

Signs = NDArray[np.uint64]

_HEADER = 2  # bytes, holding the number of dimensions
_SIGNS_COSINE = 0.8  # between a vector and its own signs
_LETTERS_PER_PIECE = 4  # a tokenizer spells most real words in long pieces, and gibberish in short ones


def encode(embedding: EmbeddedText) -> bytes:
    """Pack the whole vector at one byte a dimension, then each word's line number and signs."""
    by_term = _rows_by_term(embedding).items()
    rows = list({(term, embedding.words[row].line): row for term, term_rows in by_term for row in term_rows}.values())
    lines = np.array([[embedding.words[row].line] for row in rows] or [[0]], np.uint8)
    signs = np.packbits((embedding.vectors[rows] if rows else embedding.whole[np.newaxis]) > 0, axis=1)
    whole = np.rint(embedding.whole * (127 / np.abs(embedding.whole).max().clip(min=1e-9))).astype(np.int8)
    return b"".join([len(whole).to_bytes(_HEADER), whole.tobytes(), np.hstack([lines, signs]).tobytes()])


def stored_signs(data: bytes) -> Signs:
    """Return the signs of an encoded passage's whole vector."""
    return signs_of(np.frombuffer(data, np.int8, int.from_bytes(data[:_HEADER]), _HEADER))


def signs_of(vector: Vectors | NDArray[np.int8]) -> Signs:
    packed = np.packbits(vector > 0).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), np.uint64)


class QueryMeaning(NamedTuple):
    whole: Vectors
    terms: list[str]
    weights: Vectors  # of the terms; they add up to 1
    vectors: Vectors
    is_intelligible: bool  # gibberish has a vector too, and lands near something

    @classmethod
    def of(cls, embedding: EmbeddedText, rarity: Callable[[str], float]) -> "QueryMeaning":
        """Weight a query's words by their rarity in the wiki, so a name in every passage doesn't drown the rest."""
        rows = _rows_by_term(embedding)
        if not rows:
            whole = embedding.whole
            return cls(whole, [""], np.ones(1, np.float32), whole[np.newaxis], is_intelligible=not embedding.words)
        first_rows = [term_rows[0] for term_rows in rows.values()]
        weights = np.array([rarity(term) for term in rows], np.float32)
        weights /= weights.sum()
        real_words = sum(_is_real_word(embedding.words[row]) for row in first_rows)
        unreadable = sum(word.text in ("[UNK]", "<unk>") for word in embedding.words)
        vectors = embedding.vectors[first_rows]
        return cls(
            unit(weights @ vectors), list(rows), weights, vectors, 2 * real_words >= len(rows) and not unreadable
        )

    def compare(self, passages: Sequence[bytes], line_weights: Sequence[Sequence[float]]) -> tuple[Vectors, Vectors]:
        """Return each passage's cosine as a whole, and for each passage and term the cosine of the nearest word."""
        size = len(self.whole)
        width, start = 1 + math.ceil(size / 8), _HEADER + size
        wholes = np.frombuffer(b"".join(data[_HEADER:start] for data in passages), np.int8).reshape(-1, size)
        words = np.frombuffer(b"".join(data[start:] for data in passages), np.uint8).reshape(-1, width)
        bits = np.unpackbits(words[:, 1:], axis=1, count=size).astype(np.float32)
        # einsum, because BLAS would wake a thread on every core for this small product.
        cosines = 2 * np.einsum("wd,td->wt", bits, self.vectors) - self.vectors.sum(axis=1)
        cosines /= size**0.5 * _SIGNS_COSINE
        lines = [data[start::width] for data in passages]
        weights = [
            weights[line] for weights, word_lines in zip(line_weights, lines, strict=True) for line in word_lines
        ]
        cosines *= np.array(weights, np.float32)[:, np.newaxis]
        nearest = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, lines[:-1])]))
        return unit(wholes.astype(np.float32)) @ self.whole, nearest


def _is_real_word(word: EmbeddedWord) -> bool:
    is_spelt_whole = word.pieces == 1 or len(word.text) >= _LETTERS_PER_PIECE * word.pieces
    return is_spelt_whole or word.text.lower() in frequencies("en")  # slow to load, and most queries never need it


def _rows_by_term(embedding: EmbeddedText) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    after_apostrophe = False
    for row, (text, _, _) in enumerate(embedding.words):
        word = fold(text)
        if word.isalnum() and word not in STOP_WORDS and not (after_apostrophe and len(word) <= 2):
            rows.setdefault(stem(word), []).append(row)
        after_apostrophe = word == "'"
    return rows
