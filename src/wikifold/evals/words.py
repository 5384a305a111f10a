"""Finding whole words and phrases in a text, however they are cased, marked up or punctuated."""

import re
import unicodedata
from collections.abc import Iterable

_GROUPED_NUMBER = re.compile(r"(?<![\d.,:])[1-9]\d{0,2}([,.'’ ])\d{3}(?:\1\d{3})*(?!\d)")
# A date, a time and a decimal are one word each, so that 28 is not found in 2026-03-28. A unit is a word of its own.
_WORD = re.compile(r"\d{4}-\d\d-\d\d|\d+(?:[.:]\d+)*|[^\W_]+|[$£€¥%]")


def words_in(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(_GROUPED_NUMBER.sub(lambda number: number[0].replace(number[1], ""), folded))


def count_words(text: str) -> int:
    """Bullets, dashes and heading marks are not words."""
    return sum(any(map(str.isalnum, token)) for token in text.split())


class Wording:
    """A text in which to look for phrases."""

    def __init__(self, text: str) -> None:
        self._spaced = _spaced(text)

    def has_all(self, phrases: Iterable[str]) -> bool:
        return all(_spaced(phrase) in self._spaced for phrase in phrases)

    def has_any(self, phrases: Iterable[str]) -> bool:
        return any(_spaced(phrase) in self._spaced for phrase in phrases)


def _spaced(text: str) -> str:
    return f" {' '.join(words_in(text))} "
