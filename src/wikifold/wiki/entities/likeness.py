"""When two names may be one. Likeness only ever suggests: it never merges anything."""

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
_TITLES = frozenset(("the", "dr", "mr", "mrs", "ms", "prof", "inc", "ltd", "llc", "gmbh", "corp", "co"))
_SHORTEST_WITH_SLIP = 6  # "Anna" and "Anne" are one slip apart, and two people
_LONGEST_WITH_SLIP = 40
_CROWD = 6  # so many names with one key are a series, not a slip
_NEAR = 80


def numbers_in(name: str) -> list[str]:
    """What sets the members of a series apart: "Gate 14", "Gate B", "Henry VIII"."""
    words = _WORD.findall(name)
    letters = [
        word.lower()
        for word in words[1:]
        if _ROMAN.fullmatch(word) or (len(word) == 1 and word.isascii() and word.isalpha())
    ]
    return [digits.lstrip("0") for digits in _DIGITS.findall(name)] + letters


def _words(name: str) -> list[str]:
    words = _WORD.findall(fold(name).replace("_", " "))
    return [word for word in words if word not in _TITLES] or words


class _Form(NamedTuple):
    words: frozenset[str]
    joined: str
    in_order: str


@lru_cache(maxsize=20_000)  # each look-up goes through all of a wiki's names
def _form(name: str) -> _Form:
    words = _words(name)
    return _Form(frozenset(words), "".join(words), " ".join(sorted(words)))


def likeness(query: str, name: str) -> float:
    """From 0 to 1, for looking a name up. Another number is another thing."""
    one, other = _form(query), _form(name)
    score = max(fuzz.ratio(one.joined, other.joined), fuzz.ratio(one.in_order, other.in_order))
    if one.words and one.words < other.words:
        score = max(score, _NEAR)  # a first name, or a surname
    if score < _NEAR or ((asked := numbers_in(query)) and (known := numbers_in(name)) and asked != known):
        return 0
    return min(score, 99) / 100


def likely_pairs(names: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Of names with their bearers' ids, the ids of those that differ only in form, word order or one slip."""
    sharing: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for bearer, name in names:
        words, series = _words(name), " ".join(numbers_in(name))
        joined = "".join(words)
        sharing["".join(sorted(words)), series][bearer] = ""
        if _SHORTEST_WITH_SLIP <= len(joined) <= _LONGEST_WITH_SLIP:
            # Two names that are a slip apart are the same with a letter dropped from each.
            for place in range(1, len(joined)):
                sharing[joined[:place] + joined[place + 1 :], series][bearer] = joined
        if joined:
            sharing[joined, series][bearer] = joined
    seen = set()
    for (key, _), bearers in sharing.items():
        for one, other in combinations(sorted(bearers), 2) if key and len(bearers) < _CROWD else ():
            first, second = bearers[one], bearers[other]
            if (one, other) not in seen and (not first or not second or _is_a_slip(first, second)):
                seen.add((one, other))
                yield one, other


def _is_a_slip(one: str, other: str) -> bool:
    return one == other or (OSA.distance(one, other) == 1 and one.strip("+#") != other.strip("+#"))


def likely_duplicates(entities: Sequence[Registered]) -> Iterator[tuple[Registered, Registered]]:
    by_id = {entity.entity_id: entity for entity in entities}
    for pair in likely_pairs((entity.entity_id, name) for entity in entities for name in entity.names):
        one, other = by_id[pair[0]], by_id[pair[1]]
        fit = one.type == other.type or "entity" in (one.type, other.type)
        # A nickname that two share says little. One's own name must be like a name of the other.
        own = any(likeness(a.name, name) for a, b in ((one, other), (other, one)) for name in b.names)
        if fit and own and not (numbers_in(one.name) and numbers_in(other.name) and not likeness(one.name, other.name)):
            yield one, other
