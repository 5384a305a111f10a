"""The screens for reading: the list of wikis, contents, pages, transcripts, search and the graph."""

import asyncio
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.text import Name
from wikifold.base.urls import page_path, wiki_path
from wikifold.base.vocabulary import TranscriptStatus
from wikifold.operations import wikis
from wikifold.operations.graph import Depth, get_graph, get_neighbours
from wikifold.operations.operation import call_validated, validate
from wikifold.operations.rendering import to_html
from wikifold.operations.search import Answer, ask
from wikifold.operations.transcripts import list_transcripts
from wikifold.operations.wikis import list_wikis
from wikifold.plans.jobs import librarian_id
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.templating import ASSETS
from wikifold.web.views.article import ArticleQuery, TranscriptQuery, read_article, read_transcript_screen
from wikifold.web.views.changes import read_log
from wikifold.web.views.frame import read_frame, read_pulse
from wikifold.web.views.graph import MAX_NEIGHBOURS, read_frame_around, read_graph_around, read_listed_graph
from wikifold.web.views.overviews import read_home
from wikifold.web.views.search import SearchQuery, find_results, highlight_results
from wikifold.web.views.shelves import ShelfFilter, find_page_id, read_shelves
from wikifold.wiki.graph import Graph

router = new_router()

_RECENT_CHANGES = 6


# A wiki's contents, its pages and its transcripts.


@router.get("/wikis/{wiki}")
def contents(ctx: Caller, wiki: Name, selection: Annotated[ShelfFilter, Query()]) -> Response:
    wiki_contents = read_shelves(ctx, wiki, selection)
    recent = read_log(ctx, wiki, limit=_RECENT_CHANGES).entries
    return render_screen("wiki.html", **vars(wiki_contents), recent=recent)


@router.get("/wikis/{wiki}/pulse")
def pulse(ctx: Caller, wiki: Name) -> Response:
    """The wiki's pulse, which live screens poll. Unlike a stream, that holds nothing open and works on any node."""
    return PlainTextResponse(read_pulse(ctx, wiki), headers={"Cache-Control": "no-store"})


@router.get("/wikis/{wiki}/pages/{title:path}")
def page_by_title(ctx: Caller, wiki: Name, title: Name) -> Response:
    return RedirectResponse(page_path(find_page_id(ctx, wiki, title)), 302)


@router.get("/pages/{page_id}")
def page(ctx: Caller, page_id: Name, place: Annotated[ArticleQuery, Query()]) -> Response:
    article = read_article(ctx, page_id, place, may_tick=True)
    if article.page.id != page_id:  # never permanently, since a merge can be undone
        return RedirectResponse(page_path(article.page.id), 302)
    gone = article.page.status == "deleted" and not place.revision
    return render_screen("page.html", 410 if gone else 200, **vars(article), place=place)


@router.get("/wikis/{wiki}/transcripts")
def transcripts(ctx: Caller, wiki: Name, status: TranscriptStatus | None = None, cursor: str | None = None) -> Response:
    listing = list_transcripts(ctx, wiki, status, cursor)
    return render_screen("transcripts.html", frame=read_frame(ctx, wiki), listing=listing, status=status, cursor=cursor)


@router.get("/transcripts/{transcript_id}")
def transcript(ctx: Caller, transcript_id: Name, place: Annotated[TranscriptQuery, Query()]) -> Response:
    conversation = read_transcript_screen(ctx, transcript_id, place)
    ui_url = ctx.services.temporal.ui_url
    run_url = ui_url and f"{ui_url}/namespaces/default/workflows/{librarian_id(conversation.frame.wiki_id)}"
    return render_screen("transcript.html", **vars(conversation), place=place, run_url=run_url)


# The assets, and the list of wikis.


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in ASSETS:
        raise NotFoundError("There is no such file.")
    text, media_type = ASSETS[name]
    return Response(text, media_type=media_type, headers={"Cache-Control": "max-age=31536000, immutable"})


@router.get("/")
def home(ctx: Caller, cursor: str | None = None) -> Response:
    return render_screen("home.html", **vars(read_home(ctx, cursor)), cursor=cursor, form={})


@router.post("/wikis")
def create_wiki(ctx: Caller, form: Form) -> Response:
    try:
        return redirect(wiki_path(submit(ctx, wikis.create_wiki, form).wiki_id))
    except (ConflictError, InvalidInputError) as error:
        return render_screen("home.html", **vars(read_home(ctx, None)), cursor=None, form=form, error=error)


# Searching, and asking a question.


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


# The graph of links: of a whole wiki, and around one page.


@router.get("/wikis/{wiki}/graph")
def wiki_graph(ctx: Caller, wiki: Name, part: Annotated[int, Query(ge=1, lt=2**31)] = 1) -> Response:
    return render_screen("graph.html", **vars(read_listed_graph(ctx, wiki, part)), part=part)


@router.get("/wikis/{wiki}/graph.json")
def wiki_graph_data(ctx: Caller, wiki: Name) -> Response:
    return _json_response(get_graph(ctx, wiki))


@router.get("/pages/{page_id}/graph")
def page_graph(ctx: Caller, page_id: Name, depth: Depth = 1, cursor: str | None = None) -> Response:
    around = get_neighbours(ctx, page_id, depth, cursor=cursor)
    frame = read_frame_around(ctx, page_id)
    return render_screen(
        "graph_around.html", frame=frame, around=around, depth=depth, cursor=cursor, most=MAX_NEIGHBOURS
    )


@router.get("/pages/{page_id}/graph.json")
def page_graph_data(ctx: Caller, page_id: Name, depth: Depth = 1) -> Response:
    return _json_response(read_graph_around(ctx, page_id, depth))


def _json_response(graph: Graph) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(graph.model_dump_json(), media_type="application/json", headers=headers)
