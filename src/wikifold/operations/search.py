"""Operations that search, and that answer a question from what search finds."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, TypeAdapter

from wikifold.accounts.access import WikiName, open_wiki, readable_wikis, role_in
from wikifold.base import limits
from wikifold.base.clock import day, now
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import Description, Name, Text, estimate_tokens, new_id, shorten
from wikifold.base.vocabulary import PageStatus, PageType, StatementKind
from wikifold.features.answers import CitedSentence, answer_question, passages_for
from wikifold.llm import holds
from wikifold.llm.holds import HoldError, ModelError
from wikifold.markdown import compose
from wikifold.operations.marks import mark_results
from wikifold.search.passages import Kind
from wikifold.search.query import Filters, Query
from wikifold.search.ranking import Hit
from wikifold.search.service import Result, snippet_of
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki, open_change
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor
from wikifold.store.tables import Evidence, Wiki
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.statements import ShownState
from wikifold.wiki.receipts import Usage

Mode = Literal["hybrid", "keyword"]

DEFAULT_LIMIT = 6
_QUERY_CHARACTERS = 2_000  # a longer query is cut, not refused
_MAX_RESULTS = 500  # however many cursors are followed
_TOKENS_PER_RESULT = 220
_REPLY_TOKENS = 8_000
_CURSOR = TypeAdapter(Annotated[int, Field(ge=0, lt=_MAX_RESULTS)])

_STATES = get_args(ShownState)

_RESULTS_READ = 8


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
    kind: Literal[Kind, StatementKind] | None = None,
    mode: Mode = "hybrid",
    type: PageType | None = None,
    status: PageStatus | None = None,
    tag: Name | None = None,
    since: date | None = None,
    until: date | None = None,
    cursor: Cursor = None,
    state: ShownState | None = None,
) -> Results:
    """Search pages (current knowledge) and transcripts (what was said) with a question, words or a "quoted phrase"."""
    if since and until and since > until:
        raise InvalidInputError(f"since ({since}) is after until ({until}).")
    start = decode_cursor(_CURSOR, cursor) if cursor else 0
    with ctx.services.database.reading() as session:
        wikis = [open_wiki(session, ctx, wiki)] if wiki else readable_wikis(session, ctx)
    statement_kind, subject_kind = (None, kind) if kind in get_args(Kind) else (kind, None)
    filters = Filters.of(since, until, kind=subject_kind, type=type, status=status, tag=tag)
    filters = filters.of_statements(statement_kind, state)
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
    with ctx.services.database.reading() as session:
        mark_results(session, results, [hit.wiki_id for hit in hits])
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
        state=next((trait for trait in match.traits.split() if trait in _STATES), None) if hit.statement else None,
        wiki=wiki_name,
    )


# The `ask` operation.


class Answer(BaseModel):
    answer: str | None = Field(description="Markdown with citations. Unset if there is only `passages` to go by.")
    note: str = Field(default="", description="Why there is no answer.")
    passages: list[Result]
    page_id: str | None = Field(default=None, description="The query page, if the answer was saved.")
    cost: float = 0


async def ask(
    ctx: RequestContext,
    wiki: WikiName,
    question: Description,
    save: Annotated[bool, Field(description="Keep the answer as a query page")] = False,
) -> Answer:
    """Answer a question from a wiki, with citations. Without a model, it returns the best passages."""
    if not question.strip():
        raise InvalidInputError("question: must not be blank")
    wiki_id, change_count, results = await asyncio.to_thread(_look_up, ctx, wiki, question, save)
    if not results:
        return Answer(answer=None, note="The wiki has nothing on that.", passages=[])
    if not ctx.services.settings.has_model:
        note = "No model is set, so these are the best passages." + (" There is no answer to save." if save else "")
        return Answer(answer=None, note=note, passages=results)

    passages = await asyncio.to_thread(passages_for, ctx, wiki_id, question, results)
    # It is charged before its turn ends, so that the next question's budget counts it.
    async with ctx.services.rate_limits.answering:
        try:
            await asyncio.to_thread(_require_budget, ctx, wiki_id)
            sentences, usage = await answer_question(ctx.services.settings, question, passages)
            note = "" if sentences else "The wiki does not answer that; these passages come closest."
        except ModelError as error:
            sentences, usage = [], error.usage
            note = error.reason if isinstance(error, HoldError) else "The model gave no usable answer."
        if usage.calls:
            await asyncio.to_thread(_charge, ctx, wiki_id, usage)
    answer = Answer(answer="\n\n".join(map(str, sentences)) or None, note=note, passages=results, cost=usage.cost)
    if save and sentences:
        answer.page_id = await asyncio.to_thread(_save_answer, ctx, wiki_id, change_count, question, sentences)
    return answer


def _look_up(ctx: RequestContext, wiki: str, question: str, save: bool) -> tuple[str, int, list[Result]]:
    """Search the wiki. Returns its id, the number of its latest change, and the results that are not superseded."""
    # The right to save is checked before any money is spent.
    with (ctx.services.database.writing if save else ctx.services.database.reading)() as session:
        row = open_wiki(session, ctx, wiki, write=save)
        wiki_id, change_count = row.id, row.change_count
    results = search(ctx, question, wiki_id, _RESULTS_READ).results
    return wiki_id, change_count, [result for result in results if not result.superseded_by]


def _require_budget(ctx: RequestContext, wiki_id: str) -> None:
    budget = ctx.services.settings.daily_budget
    with ctx.services.database.reading() as session:
        holds.require_budget(session, budget)
        if role_in(session, ctx, wiki_id) == "reader" and holds.spent_today(session) >= budget / 2:
            reason = "Half of today's budget is spent, and the rest is kept for filing. Ask again after midnight UTC."
            raise HoldError("budget_reached", reason)


def _charge(ctx: RequestContext, wiki_id: str, usage: Usage) -> None:
    with ctx.services.database.writing() as session:
        lock_wiki(session, wiki_id)
        holds.charge(session, wiki_id, usage)


def _save_answer(
    ctx: RequestContext, wiki_id: str, change_count: int, question: str, sentences: list[CitedSentence]
) -> str:
    """Save an answer as a query page of statements with evidence. Nothing updates them, so the heading dates them."""
    page_id = new_id()
    with ctx.services.database.writing() as session:
        wiki = open_wiki(session, ctx, wiki_id, write=True)
        if wiki.forgot_since(change_count):
            raise ConflictError("Something was forgotten while this was answered, so nothing was saved. Ask again.")
        change_set = ChangeSet(session, open_change(session, wiki, ctx.author, f"Saved an answer as Page:{page_id}"))
        change_set.start_page(page_id, shorten(question, limits.NAME_CHARACTERS))
        editor = change_set.editor(page_id)
        editor.update(type="query", shelf="Questions")
        editor.document.append(compose.heading(2, topic := f"Answer as of {day(now().astimezone(wiki.zone))}"))
        for sentence in {sentence.text: sentence for sentence in sentences}.values():
            change_set.add(editor, topic, sentence.text, [Evidence(**item.model_dump()) for item in sentence.evidence])
        editor.save()
    return page_id
