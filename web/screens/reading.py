"""A wiki's contents, its pages and its transcripts."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from wikifold.base.text import Name
from wikifold.base.urls import page_path
from wikifold.base.vocabulary import TranscriptStatus
from wikifold.operations.transcripts import list_transcripts
from wikifold.plans.jobs import librarian_id
from wikifold.web.handling import Caller, new_router, render_screen
from wikifold.web.views.article import ArticleQuery, read_article
from wikifold.web.views.changes import read_log
from wikifold.web.views.frame import read_frame, read_pulse
from wikifold.web.views.shelves import ShelfFilter, find_page_id, read_shelves
from wikifold.web.views.transcript import TranscriptQuery, read_transcript_screen

router = new_router()

_RECENT_CHANGES = 6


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
    article = read_article(ctx, page_id, place)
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
