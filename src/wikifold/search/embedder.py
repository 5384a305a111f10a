"""Turns text into unit vectors, with a model that is downloaded on first use and cached per user."""

import atexit
import logging
import math
import threading
import time
from bisect import bisect
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikifold.base.language.lexicon import frequencies
from wikifold.base.language.terms import STOP_WORDS, fold, stem

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vectors = NDArray[np.float32]

logger = logging.getLogger(__name__)

_QUANTISED_MINILM = "Xenova/all-MiniLM-L6-v2"
_RETRY_SECONDS = 300
_BATCH_TOKENS = 1024  # the runtime keeps the memory of its largest batch, and one thread gains nothing from more
_FIRST_LOAD_SECONDS = 10  # enough to read a cached model; a download may take longer, and searches don't wait for it
_EXIT_SECONDS = 5
_WORD_STARTS = ("▁", "Ġ")  # how tokenizers other than WordPiece mark a space

NO_RUNTIME = "ONNX Runtime, which runs the embedding model, is not installed: it has no build for some systems."
GET_RUNTIME = "Install Wikifold with Python 3.13, on a system other than Alpine: `uv tool install --python 3.13 .`"

Signs = NDArray[np.uint64]

_HEADER = 2  # bytes, holding the number of dimensions
_SIGNS_COSINE = 0.8  # between a vector and its own signs
_LETTERS_PER_PIECE = 4  # a tokenizer spells most real words in long pieces, and gibberish in short ones


class EmbedderUnavailableError(Exception):
    """The model could not be downloaded or loaded."""


class EmbeddedWord(NamedTuple):
    text: str
    pieces: int  # how many tokens the model needed to spell it
    line: int


class EmbeddedText(NamedTuple):
    """A text as the model saw it: one vector for the whole, and one for each word in its context."""

    whole: Vectors
    words: list[EmbeddedWord]
    vectors: Vectors


def has_runtime() -> bool:
    return find_spec("fastembed") is not None and find_spec("onnxruntime") is not None


def unit(rows: Vectors) -> Vectors:
    scaled: Vectors = rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)
    return scaled


class Embedder:
    def __init__(self, model: str, cache: Path) -> None:
        self.model = model
        self.problem = ""
        self._cache = cache
        self._loaded: TextEmbedding | None = None
        self._lock = threading.Lock()
        self._loader: threading.Thread | None = None
        self._retry_at = 0.0
        self._wait_until = 0.0

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit-length row for each text. Blocks while the model loads."""
        rows = np.array(list(self._model().embed(list(texts), batch_size=16)), dtype=np.float32)
        return unit(rows) if len(rows) else rows

    def read(self, *lines: str) -> EmbeddedText:
        """Embed the lines as a whole and word by word, if the model gives token vectors. Blocks while it loads."""
        network: Any = self._model().model
        output = network.onnx_embed(["\n".join(lines)])
        tokens = np.asarray(output.model_output[0], dtype=np.float32)
        if tokens.ndim == 1:
            return EmbeddedText(unit(tokens), [], tokens[np.newaxis][:0])
        tokenizer = network.tokenizer
        # The text opens with one special token.
        ends = accumulate((len(tokenizer.encode(line, add_special_tokens=False)) for line in lines[:-1]), initial=1)
        words = _join_tokens([tokenizer.id_to_token(token) for token in output.input_ids[0].tolist()], list(ends)[1:])
        sums = np.add.reduceat(tokens, np.cumsum([0, *(word.pieces for word in words[:-1])]))
        return EmbeddedText(unit(tokens.mean(axis=0)), words, unit(sums))

    def is_ready(self, *, wait: bool = False) -> bool:
        """Whether the model is loaded; if not, loading starts. `wait` waits only for its first few seconds."""
        if self._loaded is None:
            self._begin_loading().join(max(0, self._wait_until - time.monotonic()) if wait else 0)
        return self._loaded is not None

    def _model(self) -> "TextEmbedding":
        if self._loaded is None:
            self._begin_loading().join()
        if self._loaded is None:
            raise EmbedderUnavailableError(self.problem)
        return self._loaded

    def _begin_loading(self) -> threading.Thread:
        with self._lock:
            if self._loader is None:
                self._wait_until = time.monotonic() + _FIRST_LOAD_SECONDS
            elif self._loader.is_alive() or self._loaded or time.monotonic() < self._retry_at:
                return self._loader
            # A daemon, so that a stalled download can't hold up the service's exit for long.
            self._loader = threading.Thread(target=self._try_loading, name="embedder-load", daemon=True)
            self._loader.start()
            atexit.register(self._loader.join, _EXIT_SECONDS)  # the runtime aborts if the interpreter ends under it
            return self._loader

    def _try_loading(self) -> None:
        if not has_runtime():
            self._retry_at, self.problem = math.inf, NO_RUNTIME
            logger.warning("Search goes by keyword only. %s %s", NO_RUNTIME, GET_RUNTIME)
            return
        try:
            self._loaded, self.problem = self._load(), ""
        except Exception as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.problem = f"The embedding model {self.model} could not be loaded: {error}"
            logger.warning(self.problem)

    def _load(self) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        if all(supported["model"] != _QUANTISED_MINILM for supported in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                model=_QUANTISED_MINILM,
                pooling=PoolingType.MEAN,
                normalization=True,
                sources=ModelSource(hf=_QUANTISED_MINILM),
                dim=384,
                model_file="onnx/model_quantized.onnx",
            )
        return TextEmbedding(self.model, cache_dir=str(self._cache), threads=1, max_batch_tokens=_BATCH_TOKENS)


def _join_tokens(tokens: list[str], line_ends: list[int]) -> list[EmbeddedWord]:
    """Join tokens into the words that they spell. Punctuation and special tokens each stand alone."""
    marks_starts = any(token.startswith(_WORD_STARTS) for token in tokens)
    words: list[EmbeddedWord] = []
    for position, token in enumerate(tokens):
        text = token.lstrip("".join(_WORD_STARTS)) if marks_starts else token.removeprefix("##")
        continues = (text == token) if marks_starts else (text != token)
        if continues and text.isalnum() and words and words[-1].text.isalnum():
            words[-1] = EmbeddedWord(words[-1].text + text, words[-1].pieces + 1, words[-1].line)
        else:
            words.append(EmbeddedWord(text, 1, bisect(line_ends, position)))
    return words


# Encodes a passage's embedding as bytes, and scores a query against it.
#
# One vector for a whole passage blurs its details. So each of its words keeps a vector too, cut down to signs (48
# bytes), and each word of a query looks for its nearest counterpart: late interaction, as in ColBERT, with no second
# model.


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
