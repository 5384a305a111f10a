"""Describes the counts of a folder import in words."""

from collections.abc import Mapping

_PAGE_OUTCOMES = ("new", "restored", "updated", "unchanged", "deleted")
_OTHER_NOUNS = {"transcripts": ("transcript", "transcripts"), "entities": ("entity", "entities")}


def describe_folder_counts(counts: Mapping[str, int]) -> str:
    pages = [f"{counts[name]:,} {name}" for name in _PAGE_OUTCOMES if counts.get(name)]
    others = [
        f"{counts[name]:,} {nouns[counts[name] != 1]}" for name, nouns in _OTHER_NOUNS.items() if counts.get(name)
    ]
    return "; ".join([f"Pages: {', '.join(pages)}"] * bool(pages) + others) or "Nothing"
