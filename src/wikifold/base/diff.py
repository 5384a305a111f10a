"""Lining up two versions of a text."""

from collections.abc import Hashable, Sequence
from difflib import Match, SequenceMatcher

from rapidfuzz.distance import Indel, Levenshtein

_MOST_BITS = 10**8


class Matcher(SequenceMatcher[Hashable]):
    """difflib's interface on RapidFuzz's search. difflib's own takes minutes over a long page with many changes."""

    def __init__(self, old: Sequence[Hashable], new: Sequence[Hashable]) -> None:
        super().__init__(a=(), b=())
        # Indel finds the most in common, but needs a bit of memory for each pair of items.
        edits = (Indel if len(old) * len(new) <= _MOST_BITS else Levenshtein).editops(old, new)
        self._matches = [Match(*block) for block in edits.as_matching_blocks()]

    def get_matching_blocks(self) -> list[Match]:
        return self._matches
