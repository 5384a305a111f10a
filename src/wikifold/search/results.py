"""A search result, and the words of its passage that it shows."""

from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from wikifold.base.language.terms import pack
from wikifold.base.text import estimate_tokens, shorten
from wikifold.search.passages import PassagePart
from wikifold.search.query import Filters
from wikifold.search.scoring import Hit

_TOKENS = 130
_LEAST_TOKENS = 15  # less of a neighbour than this says nothing


class Snippet(NamedTuple):
    text: str
    match: PassagePart


def snippet_of(hit: Hit, filters: Filters) -> Snippet:
    """The block or message that matches best, then what follows it and what led to it, as far as there is room."""
    passage = hit.passage
    parts = [*passage.parts, passage.following] if passage.following else passage.parts
    packed = [(pack([term]), weight) for term, weight in hit.weights.items()]
    fits = [
        sum([weight for term, weight in packed if term in part.terms]) if filters.admits_day(part.day) else -1
        for part in passage.parts
    ]
    best = fits.index(max(fits))
    shown: dict[int, str] = {}
    room = _TOKENS
    for place in sorted(range(len(parts)), key=lambda place: abs(place - best - 0.25)):
        text = parts[place].text
        size = estimate_tokens(parts[place].speaker + text)
        if size > room and shown:
            if room >= _LEAST_TOKENS:
                shown[place] = _cut(text, len(text) * room // size, keep_end=place < best)
            break
        shown[place] = text
        room -= size
    lines = []
    for place in sorted(shown):
        part = parts[place]
        opens_turn = part.speaker and (place - 1 not in shown or parts[place - 1].message != part.message)
        lines.append(f"{shorten(part.speaker, 40)}: {shown[place]}" if opens_turn else shown[place])
    return Snippet("\n".join(lines), parts[best])


def _cut(text: str, length: int, *, keep_end: bool) -> str:
    return shorten(text[::-1], length)[::-1] if keep_end else shorten(text, length)


def _optional() -> Any:
    """A field that is left out of the reply when it has nothing to say."""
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
