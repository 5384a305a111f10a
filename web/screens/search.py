"""Searching, and asking a question."""

import asyncio

from fastapi import Request, Response
from pydantic import BaseModel

from wikifold.base.text import Description, Name
from wikifold.operations.answers import Answer, ask
from wikifold.operations.rendering import to_html
from wikifold.operations.wikis import list_wikis
from wikifold.services.context import RequestContext
from wikifold.web.handling import Form, Reader, checked, new_router, view
from wikifold.web.views.frame import read_frame
from wikifold.web.views.search import Question, find, marked

router = new_router()


class _QuestionForm(BaseModel):
    q: Description


@router.get("/search")
def search(ctx: Reader, request: Request) -> Response:
    question = checked(Question, dict(request.query_params))
    found, next_cursor = find(ctx, question)
    frame = read_frame(ctx, question.wiki) if question.wiki else None
    wikis = list_wikis(ctx).wikis
    return view("search.html", frame=frame, wikis=wikis, question=question, found=found, next_cursor=next_cursor)


@router.post("/wikis/{wiki}/ask")
async def ask_question(ctx: Reader, wiki: Name, form: Form) -> Response:
    """A POST, because it may cost money."""
    question = checked(_QuestionForm, form).q
    return await asyncio.to_thread(_answer, ctx, wiki, question, await ask(ctx, wiki, question))


def _answer(ctx: RequestContext, wiki: str, question: str, answer: Answer) -> Response:
    html, found = to_html(ctx, wiki, answer.answer or "")[0], marked(answer.passages, question)
    return view("answer.html", frame=read_frame(ctx, wiki), question=question, answer=answer, html=html, found=found)
