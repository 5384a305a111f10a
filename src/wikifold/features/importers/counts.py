"""The count that closes an import."""

from collections import Counter

_OUTCOMES = ("new", "extended", "edited", "unchanged", "skipped")


def closing_counts(arrivals: Counter[str], left_out: int) -> dict[str, int]:
    """What the service said of those it was sent, and how many were never sent."""
    total = arrivals + Counter(skipped=left_out)
    return {outcome: total[outcome] for outcome in _OUTCOMES}


def in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count) or "Nothing added"
