"""Operations on the search index."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from wikifold.accounts.access import WikiName, open_wiki, readable_wikis
from wikifold.base.clock import now
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Name, Text, estimate_tokens, shorten
from wikifold.base.vocabulary import PageStatus, PageType
from wikifold.search.passages import Kind
from wikifold.search.query import Filters, Query
from wikifold.search.results import Result, snippet_of
from wikifold.search.scoring import Hit
from wikifold.services.context import RequestContext
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor
from wikifold.store.tables import Wiki

Mode = Literal["hybrid", "keyword"]

DEFAULT_LIMIT = 6
_QUERY_CHARACTERS = 2_000  # a longer query is cut, not refused
_MAX_RESULTS = 500  # however many cursors are followed
_TOKENS_PER_RESULT = 220
_REPLY_TOKENS = 8_000
_CURSOR = TypeAdapter(Annotated[int, Field(ge=0, lt=_MAX_RESULTS)])


class Results(BaseModel):
    results: list[Result]
    mode: Mode = Field(description="As it ran: keyword when the embedding model isn't available.")
    next_cursor: str | None


class Reindexed(BaseModel):
    wiki_id: str
    passages: int


def search(
    ctx: RequestContext,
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
    start = decode_cursor(_CURSOR, cursor) if cursor else 0
    with ctx.services.database.reading() as session:
        wikis = [open_wiki(session, ctx, wiki)] if wiki else readable_wikis(session, ctx)
    filters = Filters.of(since, until, kind=kind, type=type, status=status, tag=tag)
    hybrid = mode == "hybrid" and ctx.services.search.can_use_embeddings()
    hits = _find(ctx, wikis, query, filters, min(start + limit + 1, _MAX_RESULTS), hybrid=hybrid)[start:]

    names = {} if wiki else {row.id: row.name for row in wikis}
    results: list[Result] = []
    room = min(limit * _TOKENS_PER_RESULT, _REPLY_TOKENS)
    for hit in hits[:limit]:
        result = _result(ctx, hit, filters, names.get(hit.wiki_id))
        room -= estimate_tokens(result.model_dump_json())
        if results and room < 0:
            break
        results.append(result)
    next_cursor = encode_cursor(_CURSOR, start + len(results)) if len(hits) > len(results) else None
    return Results(results=results, mode="hybrid" if hybrid else "keyword", next_cursor=next_cursor)


def reindex(ctx: RequestContext, wiki: WikiName) -> Reindexed:
    """Build a wiki's search index afresh. It heals itself, so this is rarely needed."""
    with ctx.services.database.reading() as session:
        wiki_id = open_wiki(session, ctx, wiki, owner=True).id
    return Reindexed(wiki_id=wiki_id, passages=ctx.services.search.rebuild(wiki_id))


def _find(
    ctx: RequestContext, wikis: Sequence[Wiki], query: str, filters: Filters, count: int, *, hybrid: bool
) -> list[Hit]:
    """The best hits across these wikis. Words such as "yesterday" count from each wiki's own today."""
    change_counts_by_day: dict[date, dict[str, int]] = defaultdict(dict)
    for wiki in wikis:
        change_counts_by_day[now().astimezone(wiki.zone).date()][wiki.id] = wiki.change_count
    hit_lists = [
        ctx.services.search.find(change_counts, parsed_query, filters, count, hybrid=hybrid)
        for today, change_counts in change_counts_by_day.items()
        if (parsed_query := Query.parse(query[:_QUERY_CHARACTERS], today)).words
    ]
    return list(heapq.merge(*hit_lists, key=lambda hit: -hit.score))[:count]


def _result(ctx: RequestContext, hit: Hit, filters: Filters, wiki_name: str | None) -> Result:
    subject = hit.passage.subject
    text, match = snippet_of(hit, filters)
    is_page = subject.kind == "page"
    return Result(
        ref=f"{subject.kind.capitalize()}:{subject.id}",
        title=subject.title or subject.opening,
        snippet=text,
        date=date.fromordinal(match.arrived or match.day).isoformat(),
        undated=bool(match.arrived) or None,
        url=ctx.services.page_url(subject.id) if is_page else ctx.services.transcript_url(subject.id, match.message),
        heading=shorten(hit.passage.heading, 80) or None,
        speaker=match.speaker or None,
        message=match.message or None,
        superseded_by=hit.superseded_on and f"Page:{hit.superseded_on}",
        wiki=wiki_name,
    )
