"""Stretches of a text that are to be erased, and what becomes of the text and of places in it."""

from collections.abc import Sequence
from typing import NamedTuple

from wikifold.base.redaction.spans import replace_spans
from wikifold.wiki.forgetting.fingerprints import MARKER


class ErasedSpan(NamedTuple):
    start: int
    end: int
    marker: str = MARKER  # what takes its place


def shifted(position: int, spans: Sequence[ErasedSpan], *, is_end: bool = False) -> int:
    """Where a position lies once the spans are replaced. One inside a span moves to its marker's start, or end."""
    shift = 0
    for start, end, marker in spans:
        if position <= start:
            break
        if position < end:
            return start + shift + (len(marker) if is_end else 0)
        shift += len(marker) - (end - start)
    return position + shift


def erased_part(part: str, text: str, spans: Sequence[ErasedSpan]) -> str | None:
    """What becomes of a part of the text, though it may hold only half of a span. None if it is no part of it."""
    if (start := text.find(part)) < 0:
        return None
    return replace_spans(text, spans)[shifted(start, spans) : shifted(start + len(part), spans, is_end=True)]
