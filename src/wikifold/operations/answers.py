"""The `ask` operation."""

import asyncio
from typing import Annotated

from pydantic import BaseModel, Field

from wikifold.accounts.access import WikiName, open_wiki, role_in
from wikifold.base import limits
from wikifold.base.clock import day, now
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import Description, new_id, shorten
from wikifold.features.answers.agent import CitedSentence, answer_question
from wikifold.features.answers.passages import passages_for
from wikifold.llm import spending
from wikifold.llm.holds import HoldError, ModelError
from wikifold.markdown import compose
from wikifold.operations.search import search
from wikifold.search.results import Result
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki, open_change
from wikifold.store.tables import Evidence
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.receipts import Usage

_MAX_RESULTS = 8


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
    results = search(ctx, question, wiki_id, _MAX_RESULTS).results
    return wiki_id, change_count, [result for result in results if not result.superseded_by]


def _require_budget(ctx: RequestContext, wiki_id: str) -> None:
    budget = ctx.services.settings.daily_budget
    with ctx.services.database.reading() as session:
        spending.require_budget(session, budget)
        if role_in(session, ctx, wiki_id) == "reader" and spending.spent_today(session) >= budget / 2:
            reason = "Half of today's budget is spent, and the rest is kept for filing. Ask again after midnight UTC."
            raise HoldError("budget_reached", reason)


def _charge(ctx: RequestContext, wiki_id: str, usage: Usage) -> None:
    with ctx.services.database.writing() as session:
        lock_wiki(session, wiki_id)
        spending.charge(session, wiki_id, usage)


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
