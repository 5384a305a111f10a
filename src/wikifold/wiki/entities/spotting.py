"""Telling names from other words in running text."""

import re
from collections import defaultdict
from collections.abc import Iterable

from wikifold.base.language.frequency import frequencies

# Scripts without spaces are read a character at a time.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+[+#]*")
_SHORTEST_UNSPACED = 3
_COMMON_ZIPF = 3.5
_CALENDAR = re.compile(
    r"((mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july|august|september|october"
    r"|november|december)( \d+)?"
)


class NameFinder:
    """Finds known names in texts, in time that follows the text and not the number of names."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        self._owners: dict[tuple[str, ...], tuple[str, str]] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name, owner_id in names:
            words = tuple(_WORD.findall(name.casefold()))
            if len("".join(words)) >= _SHORTEST_UNSPACED and not is_a_date(name):
                self._owners[words] = (name, owner_id)
                self._lengths[words[0]].add(len(words))

    def find(self, text: str) -> list[str]:
        """The ids for the longest names in a text. "Gate 1" is not in "Gate 14", nor "Gate" in "Gate 14"."""
        matches = list(_WORD.finditer(text))
        words = [match[0].casefold() for match in matches]
        owner_ids, next_free = [], 0
        for start, word in enumerate(words):
            for length in sorted(self._lengths.get(word, ()), reverse=True) if start >= next_free else ():
                name, owner_id = self._owners.get(tuple(words[start : start + length]), ("", ""))
                if owner_id and not _adjacent_word(matches, start + length - 1, 1).isdigit():
                    adjacent_initials = _adjacent_word(matches, start, -1)[:1] + _adjacent_word(matches, start, 1)[:1]
                    if length > 1 or (
                        _is_a_name(matches[start], name) and adjacent_initials == adjacent_initials.lower()
                    ):
                        owner_ids.append(owner_id)
                        next_free = start + length
                        break
        return owner_ids


def _adjacent_word(matches: list[re.Match[str]], index: int, side: int) -> str:
    """The word before or after, if only a space is between. "Michael Jordan" is not the Jordan whom we know."""
    first, second = sorted((index, index + side))
    are_close = first >= 0 and second < len(matches) and matches[second].start() - matches[first].end() == 1
    return matches[index + side][0] if are_close and matches[first].string[matches[first].end()] == " " else ""


def _is_a_name(word: re.Match[str], name: str) -> bool:
    """Whether a lone word is this name, which only its capital can show."""
    return word[0] == name and not name.islower() and not (opens_a_sentence(word) and is_common(name))


def opens_a_sentence(word: re.Match[str]) -> bool:
    before = word.string[max(word.start() - 8, 0) : word.start()].rstrip(" (*_[")[-1:]
    return not (before.isalnum() or before == ",")


def is_a_date(name: str) -> bool:
    return _CALENDAR.fullmatch(name.lower()) is not None


def is_common(word: str) -> bool:
    """Whether a word is everyday English, so that its capital at the start of a sentence means nothing."""
    return word[1:].islower() and frequencies("en").get(word.casefold(), 0) >= _COMMON_ZIPF
