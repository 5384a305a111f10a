"""Fuzzy matching of names. A match is only ever a suggestion: nothing is merged here."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from wikifold.base.language.terms import fold
from wikifold.wiki.entities.registry import Registered

_WORD = re.compile(r"\w+[+#]*")
_ROMAN = re.compile(r"[IVX]+")
_DIGITS = re.compile(r"\d+")
_IGNORED_WORDS = frozenset(("the", "dr", "mr", "mrs", "ms", "prof", "inc", "ltd", "llc", "gmbh", "corp", "co"))
_SHORTEST_WITH_TYPO = 6  # "Anna" and "Anne" are one typo apart, and two people
_LONGEST_WITH_TYPO = 40
_SERIES_SIZE = 6  # so many names with one key are a series, not a typo
_MIN_SCORE = 80


def numbers_in(name: str) -> list[str]:
    """The numbers and letters that tell the members of a series apart: "Gate 14", "Gate B", "Henry VIII"."""
    words = _WORD.findall(name)
    letters = [
        word.lower()
        for word in words[1:]
        if _ROMAN.fullmatch(word) or (len(word) == 1 and word.isascii() and word.isalpha())
    ]
    return [digits.lstrip("0") for digits in _DIGITS.findall(name)] + letters


def _split_name(name: str) -> list[str]:
    words = _WORD.findall(fold(name).replace("_", " "))
    return [word for word in words if word not in _IGNORED_WORDS] or words


class _NameForms(NamedTuple):
    words: frozenset[str]
    joined: str
    in_order: str


@lru_cache(maxsize=20_000)  # each look-up goes through all of a wiki's names
def _normalize(name: str) -> _NameForms:
    words = _split_name(name)
    return _NameForms(frozenset(words), "".join(words), " ".join(sorted(words)))


def likeness(query: str, name: str) -> float:
    """How well a name matches a query, from 0 to 1. Names with different numbers never match."""
    wanted, candidate = _normalize(query), _normalize(name)
    score = max(fuzz.ratio(wanted.joined, candidate.joined), fuzz.ratio(wanted.in_order, candidate.in_order))
    if wanted.words and wanted.words < candidate.words:
        score = max(score, _MIN_SCORE)  # a first name, or a surname
    if score < _MIN_SCORE or (
        (query_numbers := numbers_in(query)) and (name_numbers := numbers_in(name)) and query_numbers != name_numbers
    ):
        return 0
    return min(score, 99) / 100


def likely_pairs(names: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Given (id, name) pairs, the pairs of ids whose names differ only in form, word order or one typo."""
    owners_by_key: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for owner_id, name in names:
        words, series = _split_name(name), " ".join(numbers_in(name))
        joined = "".join(words)
        owners_by_key["".join(sorted(words)), series][owner_id] = ""
        if _SHORTEST_WITH_TYPO <= len(joined) <= _LONGEST_WITH_TYPO:
            # Two names that are a typo apart are the same with a letter dropped from each.
            for index in range(1, len(joined)):
                owners_by_key[joined[:index] + joined[index + 1 :], series][owner_id] = joined
        if joined:
            owners_by_key[joined, series][owner_id] = joined
    seen = set()
    for (key, _), owners in owners_by_key.items():
        for first_id, second_id in combinations(sorted(owners), 2) if key and len(owners) < _SERIES_SIZE else ():
            first, second = owners[first_id], owners[second_id]
            if (first_id, second_id) not in seen and (not first or not second or _is_typo(first, second)):
                seen.add((first_id, second_id))
                yield first_id, second_id


def _is_typo(first: str, second: str) -> bool:
    return first == second or (OSA.distance(first, second) == 1 and first.strip("+#") != second.strip("+#"))


def likely_duplicates(entities: Sequence[Registered]) -> Iterator[tuple[Registered, Registered]]:
    by_id = {entity.entity_id: entity for entity in entities}
    for pair in likely_pairs((entity.entity_id, name) for entity in entities for name in entity.names):
        first, second = by_id[pair[0]], by_id[pair[1]]
        types_agree = first.type == second.type or "entity" in (first.type, second.type)
        # A nickname that two share says little. One entity's main name must resemble a name of the other.
        names_agree = any(likeness(a.name, name) for a, b in ((first, second), (second, first)) for name in b.names)
        if (
            types_agree
            and names_agree
            and not (numbers_in(first.name) and numbers_in(second.name) and not likeness(first.name, second.name))
        ):
            yield first, second
