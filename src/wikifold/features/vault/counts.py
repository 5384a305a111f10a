"""What an import did, in words."""

from collections.abc import Mapping

_OF_PAGES = ("new", "restored", "updated", "unchanged", "deleted")
_ALSO = {"transcripts": ("transcript", "transcripts"), "entities": ("entity", "entities")}


def in_words(counts: Mapping[str, int]) -> str:
    pages = [f"{counts[name]:,} {name}" for name in _OF_PAGES if counts.get(name)]
    also = [f"{counts[name]:,} {nouns[counts[name] != 1]}" for name, nouns in _ALSO.items() if counts.get(name)]
    return "; ".join([f"Pages: {', '.join(pages)}"] * bool(pages) + also) or "Nothing"
