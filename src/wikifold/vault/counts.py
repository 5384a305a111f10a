"""What an import did, in words."""

from collections.abc import Mapping

_ALSO = {"transcripts": ("transcript", "transcripts"), "entities": ("entity", "entities")}


def in_words(counts: Mapping[str, int]) -> str:
    pages = [f"{counts[name]:,} {name}" for name in ("new", "updated", "unchanged", "deleted") if counts.get(name)]
    also = [f"{counts[name]:,} {nouns[counts[name] != 1]}" for name, nouns in _ALSO.items() if counts.get(name)]
    return "; ".join([f"Pages: {', '.join(pages)}"] * bool(pages) + also) or "Nothing"
