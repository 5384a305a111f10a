"""Searching, and asking a question."""

import asyncio

from fastapi import Request, Response

from wikifold.base.text import Name
from wikifold.operations.answers import Answer, ask
from wikifold.operations.operation import call_validated, validate
from wikifold.operations.rendering import to_html
from wikifold.operations.wikis import list_wikis
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, render_screen
from wikifold.web.views.frame import read_frame
from wikifold.web.views.search import SearchQuery, find_results, highlight_results

router = new_router()


@router.get("/search")
def search(ctx: Caller, request: Request) -> Response:
    question = validate(SearchQuery, dict(request.query_params))
    results, next_cursor = find_results(ctx, question)
    frame = read_frame(ctx, question.wiki) if question.wiki else None
    wikis = list_wikis(ctx).wikis
    return render_screen(
        "search.html", frame=frame, wikis=wikis, question=question, results=results, next_cursor=next_cursor
    )


@router.post("/wikis/{wiki}/ask")
async def ask_question(ctx: Caller, wiki: Name, form: Form) -> Response:
    """Answer a question. It is a POST because it may cost money."""
    question = form.get("q", "")  # the search screen's form, which has its filters too
    answer = await call_validated(ask, ctx, wiki=wiki, question=question)
    return await asyncio.to_thread(_render_answer, ctx, wiki, question, answer)


def _render_answer(ctx: RequestContext, wiki: str, question: str, answer: Answer) -> Response:
    html, results = to_html(ctx, wiki, answer.answer or "")[0], highlight_results(answer.passages, question)
    return render_screen(
        "answer.html", frame=read_frame(ctx, wiki), question=question, answer=answer, html=html, results=results
    )
