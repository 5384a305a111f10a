"""Text to terms: the one analysis that passages and queries share."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from wikifold.search.english import BASE_FORMS, STOP_WORDS
from wikifold.search.stemming import stemmer_for

# Scripts that put no spaces between words, or that glue particles to them. They are matched two characters at a time.
_UNSPACED = "\u0e00-\u0e7f\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
# `\w` leaves out the vowel signs of Indic scripts.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_EMOJI = "[\u2600-\u27bf\U0001f300-\U0001faff]"
_SIGN = r"(?:(?:\+\+|#)(?![a-z+#]))?"  # C++ and C# are not C
_JOINER = "[-_./:@']"
_TOKEN = re.compile(rf"(([{_UNSPACED}]+)|{_LETTERS}(?:{_JOINER}{_LETTERS})*{_SIGN}|{_EMOJI})")
_ASCII_TOKEN = re.compile(rf"([a-z0-9]+(?:{_JOINER}[a-z0-9]+)*{_SIGN})()")
_WORD_CHARACTER = re.compile("[\u3400-\u9fff\uac00-\ud7af]")  # one of these can be a word by itself
_JOINERS = re.compile(f"({_JOINER})")
_CONTRACTION = re.compile(r"(?<=\w)'(?:s|d|ll|m|re|ve)\b|\b[a-z]{1,7}n't\b")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_LONGEST_WORD = 64

_stem_english = stemmer_for("english")


def fold(text: str) -> str:
    """Without case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_PLAIN_LETTERS)


def split(text: str) -> tuple[list[str], list[str]]:
    """The folded words in order, and the joined pairs among them: `foo-bar` is `foo`, `bar` and that pair."""
    text = _THOUSANDS.sub("", fold(text))
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    words: list[str] = []
    joined: list[str] = []
    for token, unspaced in (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text):
        if unspaced:
            words += [token[start : start + 2] for start in range(max(1, len(token) - 1))]
        elif token.isalnum():
            words.append(token[:_LONGEST_WORD])
        else:
            parts = [part[:_LONGEST_WORD] for part in _JOINERS.split(token)]
            words += parts[::2]
            joined += ["".join(parts[start : start + 3]) for start in range(0, len(parts) - 2, 2)]
    return words, joined


def stem_uncached(word: str) -> str:
    return _stem_english(BASE_FORMS.get(word, word))


stem = lru_cache(maxsize=30_000)(stem_uncached)


class Terms(NamedTuple):
    every: tuple[str, ...]  # of each word in order, stop words too: what a phrase or a name is compared with
    telling: tuple[str, ...]  # of those that aren't stop words, then of joined pairs and lone characters


@lru_cache(maxsize=2048)  # a page comes again after each edit, with most of its blocks as they were
def analyse(text: str) -> Terms:
    words, further = split(text)
    if not text.isascii():
        further += _WORD_CHARACTER.findall(text)
    every = tuple(map(stem, words))
    return Terms(every, (*[term for word, term in zip(words, every, strict=True) if word not in STOP_WORDS], *further))


def pack(terms: Iterable[str]) -> str:
    """Terms as one string, in which `str.count` finds any packed term or run of terms at the speed of C."""
    return f" {'  '.join(terms)} "
