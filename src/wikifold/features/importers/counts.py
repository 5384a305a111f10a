"""The counts shown at the end of an import."""

from collections import Counter

_OUTCOMES = ("new", "extended", "edited", "unchanged", "skipped")


def closing_counts(arrivals: Counter[str], left_out: int) -> dict[str, int]:
    """The count of each outcome: the service's for the conversations sent, with those never sent as skipped."""
    total = arrivals + Counter(skipped=left_out)
    return {outcome: total[outcome] for outcome in _OUTCOMES}


def in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count) or "Nothing added"
