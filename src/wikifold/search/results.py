"""A search result, and the snippet of its passage that it shows."""

from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from wikifold.base.language.terms import pack
from wikifold.base.text import estimate_tokens, shorten
from wikifold.search.passages import PassagePart
from wikifold.search.query import Filters
from wikifold.search.scoring import Hit

_SNIPPET_TOKENS = 130
_MIN_NEIGHBOUR_TOKENS = 15  # less of a neighbour than this says nothing


class Snippet(NamedTuple):
    text: str
    match: PassagePart


def snippet_of(hit: Hit, filters: Filters) -> Snippet:
    """Build a snippet: the best matching block or message, then what follows and precedes it, as far as it fits."""
    passage = hit.passage
    parts = [*passage.parts, passage.following] if passage.following else passage.parts
    packed = [(pack([term]), weight) for term, weight in hit.weights.items()]
    scores = [
        sum([weight for term, weight in packed if term in part.terms]) if filters.matches_day(part.day) else -1
        for part in passage.parts
    ]
    best = scores.index(max(scores))
    shown: dict[int, str] = {}
    tokens_left = _SNIPPET_TOKENS
    for position in sorted(range(len(parts)), key=lambda position: abs(position - best - 0.25)):
        text = parts[position].text
        size = estimate_tokens(parts[position].speaker + text)
        if size > tokens_left and shown:
            if tokens_left >= _MIN_NEIGHBOUR_TOKENS:
                shown[position] = _truncate(text, len(text) * tokens_left // size, keep_end=position < best)
            break
        shown[position] = text
        tokens_left -= size
    lines = []
    for position in sorted(shown):
        part = parts[position]
        opens_turn = part.speaker and (position - 1 not in shown or parts[position - 1].message != part.message)
        lines.append(f"{shorten(part.speaker, 40)}: {shown[position]}" if opens_turn else shown[position])
    return Snippet("\n".join(lines), parts[best])


def _truncate(text: str, length: int, *, keep_end: bool) -> str:
    return shorten(text[::-1], length)[::-1] if keep_end else shorten(text, length)


def _optional() -> Any:
    """Declare a field that is left out of the reply when it is None."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Result(BaseModel):
    ref: str
    title: str
    snippet: str
    date: str
    url: str
    undated: bool | None = _optional()  # so `date` is only when it came into the wiki
    heading: str | None = _optional()
    speaker: str | None = _optional()
    message: int | None = _optional()
    superseded_by: str | None = _optional()  # the page that has since replaced these words
    wiki: str | None = _optional()  # when all wikis were searched
