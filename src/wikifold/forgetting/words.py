"""Splits text into words, so that a phrase is known in any letter case, spacing, Unicode form or emphasis."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wikifold.search.terms import fold
from wikifold.text import ID_PATTERN

# Scripts that put no spaces between words: each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u2e80-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
# Accents and vowel signs, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1-\u05c7\u064b-\u0652\u0900-\u0963\u0966-\u0dff\u3099\u309a"
_LETTERS = rf"[^\W_{_UNSPACED}]++(?:[{_MARKS}]++[^\W_{_UNSPACED}]*+)*+"
_INVISIBLE = "\u00ad\u200b-\u200d\u2060\ufeff"
# What may stand inside one word: `**bo**ld`, `95,000`, `don't`. A single star between digits multiplies.
_JOINT = rf"(?!(?<=\d)\*\d)[*`~{_INVISIBLE}]{{1,6}}|(?<=\d),(?=\d{{3}}(?!\d))|(?<=[nN])['’](?=[tT]\b)"
_DECOMPOSED_HANGUL = "[\u1100-\u115f][\u1160-\u11ff]+"
WORD = re.compile(rf"{_LETTERS}(?:(?:{_JOINT}){_LETTERS})*+|{_DECOMPOSED_HANGUL}|[^\W_][{_MARKS}]*")

_JOINT_CHARACTERS = re.compile(f"[*`~,'{_INVISIBLE}]")
_REFERENCE = re.compile(rf"\b(?:Page|Transcript|Wiki):{ID_PATTERN}(?:#m\d+)?")
# Each may part two words, or hold some: `\n` in pasted JSON and in `C:\nancy`, a link's address.
_MAYBE_A_GAP = re.compile(r"\\[nrt]|%20|&nbsp;|(?<=\])\([^\s()]{1,2000}\)")


def squash(text: str) -> str:
    """The text without case, accents or what may stand inside a word. It contains each of its own `words_of`."""
    return _JOINT_CHARACTERS.sub("", fold(text))


word_key = lru_cache(maxsize=30_000)(squash)


def words_of(text: str) -> list[str]:
    """A text's words, without their case or what stands between them."""
    return list(map(word_key, WORD.findall(_masked(_REFERENCE, text))))


def readings(text: str) -> Iterator[list[re.Match[str]]]:
    """The text's words with their places: twice, if it can be read in two ways. Ids are not words."""
    text = _masked(_REFERENCE, text)
    yield list(WORD.finditer(text))
    if (other := _masked(_MAYBE_A_GAP, text)) != text:
        yield list(WORD.finditer(other))


def _masked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]), text)
