"""Operations on the search index."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from wikifold.accounts.access import WikiName, open_wiki, readable_wikis
from wikifold.clock import now
from wikifold.core import Call
from wikifold.errors import InvalidInputError
from wikifold.search.filters import Filters
from wikifold.search.passages import Kind
from wikifold.search.query import Query
from wikifold.search.scoring import Hit
from wikifold.search.snippets import snippet_of
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor
from wikifold.store.tables import Wiki
from wikifold.text import Name, Text, estimate_tokens, shorten
from wikifold.vocabulary import PageStatus, PageType

Mode = Literal["hybrid", "keyword"]

DEFAULT_LIMIT = 6
_QUERY_CHARACTERS = 2_000  # a longer query is cut, not refused
_DEEPEST = 500  # results, however many cursors are followed
_TOKENS_PER_RESULT = 220
_REPLY_TOKENS = 8_000
_PLACE = TypeAdapter(Annotated[int, Field(ge=0, lt=_DEEPEST)])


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


class Results(BaseModel):
    results: list[Result]
    mode: Mode = Field(description="As it ran: keyword when the embedding model isn't available.")
    next_cursor: str | None


class Reindexed(BaseModel):
    wiki_id: str
    passages: int


def search(
    call: Call,
    query: Text,
    wiki: Annotated[Name | None, Field(description="Name or id; omit for all")] = None,
    limit: Annotated[int, Field(ge=1, le=100)] = DEFAULT_LIMIT,
    kind: Kind | None = None,
    mode: Mode = "hybrid",
    type: PageType | None = None,
    status: PageStatus | None = None,
    tag: Name | None = None,
    since: date | None = None,
    until: date | None = None,
    cursor: Cursor = None,
) -> Results:
    """Search pages (current knowledge) and transcripts (what was said) with a question, words or a "quoted phrase"."""
    if since and until and since > until:
        raise InvalidInputError(f"since ({since}) is after until ({until}).")
    start = decode_cursor(_PLACE, cursor) if cursor else 0
    with call.core.database.reading() as session:
        wikis = [open_wiki(session, call, wiki)] if wiki else readable_wikis(session, call)
    filters = Filters.of(since, until, kind=kind, type=type, status=status, tag=tag)
    hybrid = mode == "hybrid" and call.core.search.can_use_meaning()
    hits = _find(call, wikis, query, filters, min(start + limit + 1, _DEEPEST), hybrid=hybrid)[start:]

    names = {} if wiki else {row.id: row.name for row in wikis}
    results: list[Result] = []
    room = min(limit * _TOKENS_PER_RESULT, _REPLY_TOKENS)
    for hit in hits[:limit]:
        result = _result(call, hit, filters, names.get(hit.wiki_id))
        room -= estimate_tokens(result.model_dump_json())
        if results and room < 0:
            break
        results.append(result)
    next_cursor = encode_cursor(_PLACE, start + len(results)) if len(hits) > len(results) else None
    return Results(results=results, mode="hybrid" if hybrid else "keyword", next_cursor=next_cursor)


def reindex(call: Call, wiki: WikiName) -> Reindexed:
    """Build a wiki's search index afresh. It heals itself, so this is rarely needed."""
    with call.core.database.reading() as session:
        wiki_id = open_wiki(session, call, wiki, owner=True).id
    return Reindexed(wiki_id=wiki_id, passages=call.core.search.rebuild(wiki_id))


def _find(call: Call, wikis: Sequence[Wiki], query: str, filters: Filters, count: int, *, hybrid: bool) -> list[Hit]:
    """Words such as "yesterday" count from each wiki's own today."""
    counters: dict[date, dict[str, int]] = defaultdict(dict)
    for wiki in wikis:
        counters[now().astimezone(wiki.zone).date()][wiki.id] = wiki.change_count
    found = [
        call.core.search.find(same_day, asked, filters, count, hybrid=hybrid)
        for today, same_day in counters.items()
        if (asked := Query.parse(query[:_QUERY_CHARACTERS], today)).words
    ]
    return list(heapq.merge(*found, key=lambda hit: -hit.score))[:count]


def _result(call: Call, hit: Hit, filters: Filters, wiki_name: str | None) -> Result:
    subject = hit.passage.subject
    text, match = snippet_of(hit, filters)
    is_page = subject.kind == "page"
    return Result(
        ref=f"{subject.kind.capitalize()}:{subject.id}",
        title=subject.title or subject.opening,
        snippet=text,
        date=date.fromordinal(match.arrived or match.day).isoformat(),
        undated=bool(match.arrived) or None,
        url=call.core.page_url(subject.id) if is_page else call.core.transcript_url(subject.id, match.message),
        heading=shorten(hit.passage.heading, 80) or None,
        speaker=match.speaker or None,
        message=match.message or None,
        superseded_by=hit.superseded_on and f"Page:{hit.superseded_on}",
        wiki=wiki_name,
    )
