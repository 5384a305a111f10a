"""Groups statements with nearly the same words. It goes by hashes, so that nothing is compared with everything."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz.distance import OSA

from wikifold.librarian.briefing.parts import BriefedStatement
from wikifold.text import count_words, one_line

# Code, options and signs count just as they are: `-d` is not `-D`, ".5" not "5", and "x > 5" not "x < 5".
_WORD = re.compile(r"(`[^`]*`|(?<!\w)[-.]+\w+|!=|[^\w\s.,;:!\"'“”‘’*_。，])|(\w+(?:[.,:'’-]\w+)*)")
# Dropping or swapping one of these leaves a statement's sense much as it was.
_FILLERS = {"a", "an", "the", "that", "is", "are", "get", "gets"}
_FILLERS |= {"also", "now", "still", "currently", "just", "really", "actually"}
_SHORTEST = 4  # words; anything less recurs by chance
_SHORTEST_NEAR = 6
_SHORTEST_WITH_SLIP = 5  # letters
_CROWD = 8  # so many that differ in one word are a list, not a slip


def words_of(text: str) -> list[str]:
    return [exact or word.casefold() for exact, word in _WORD.findall(text)]


def is_verbatim(one: str, other: str) -> bool:
    return one_line(one).rstrip(".。") == one_line(other).rstrip(".。")


def alike_statements(facts: Iterable[BriefedStatement]) -> list[list[BriefedStatement]]:
    """The same words in the same order, but for fillers and one misspelling. Each group is in the order given."""
    groups: dict[tuple[str, ...], list[tuple[int, BriefedStatement]]] = defaultdict(list)
    for place, fact in enumerate(facts):
        # Code and lead-ins belong with their neighbours, so they recur without being said twice.
        is_code = fact.text[:1] in "`~|" and fact.text[-1:] in "`~|"
        if not (is_code or fact.text.endswith(":")) and count_words(fact.text) >= _SHORTEST:
            words = words_of(fact.text)
            telling = (word for word in words if word not in _FILLERS) if len(words) >= _SHORTEST_NEAR else words
            groups[tuple(telling)].append((place, fact))
    _join_misspelt(groups)
    return [[fact for _, fact in sorted(group)] for group in groups.values() if len(group) > 1]


def _join_misspelt(groups: dict[tuple[str, ...], list[tuple[int, BriefedStatement]]]) -> None:
    but_one: dict[int, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)  # by the hash of all the other words
    for words in [words for words in groups if len(words) >= _SHORTEST_NEAR]:
        hashes = [hash(placed) for placed in enumerate(words)]
        whole, text = sum(hashes), groups[words][0][1].text
        for own, word in zip(hashes, words, strict=True):
            # In lower case as written, since two names a letter apart are two things.
            if len(word) >= _SHORTEST_WITH_SLIP and word.isalpha() and word in text:
                others = but_one[whole - own]
                if twin := next(
                    (key for other, key in others if OSA.distance(word, other) == 1 and key in groups), None
                ):
                    groups[twin] += groups.pop(words)
                    break
                others += [(word, words)] * (len(others) < _CROWD)
