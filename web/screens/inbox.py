"""Adding conversations, steering the librarian, and forgetting."""

import asyncio
from io import BytesIO
from typing import IO

from fastapi import Request, Response

from wikifold.base.errors import InvalidInputError, WikifoldError
from wikifold.base.text import Name
from wikifold.base.urls import transcript_path, wiki_path
from wikifold.operations.filing import pause_filing, retry_transcripts
from wikifold.operations.forgetting import forget_transcript
from wikifold.operations.imports import Imported, writable_wiki_id
from wikifold.operations.transcripts import get_transcript
from wikifold.services.context import RequestContext
from wikifold.web.handling import Form, Reader, new_router, see, view
from wikifold.web.transfers import uploaded_files
from wikifold.web.views.conversation import page_titles
from wikifold.web.views.frame import read_frame
from wikifold.web.views.inbox import drop_in, read_inbox

router = new_router()


@router.get("/wikis/{wiki}/inbox")
def inbox(ctx: Reader, wiki: Name) -> Response:
    return _inbox(ctx, wiki)


@router.post("/wikis/{wiki}/inbox")
def paste(ctx: Reader, wiki: Name, form: Form) -> Response:
    text = form.get("content", "")
    return _add(ctx, wiki, [("", BytesIO(text.replace("\r\n", "\n").encode()))], text)


@router.post("/wikis/{wiki}/uploads")
async def upload(ctx: Reader, wiki: Name, request: Request) -> Response:
    wiki_id = await asyncio.to_thread(writable_wiki_id, ctx, wiki)
    async with uploaded_files(request, "") as files:
        return await asyncio.to_thread(_add, ctx, wiki_id, files)


@router.post("/uploads")
async def upload_to_first_wiki(ctx: Reader, request: Request) -> Response:
    async with uploaded_files(request, "") as files:
        imported = await asyncio.to_thread(drop_in, ctx, None, files)
    return await asyncio.to_thread(_inbox, ctx, imported.wiki_id, imported)


@router.post("/wikis/{wiki}/pause")
def pause(ctx: Reader, wiki: Name, form: Form) -> Response:
    pause_filing(ctx, wiki, paused="resume" not in form)
    return _to_inbox(ctx, wiki)


@router.post("/wikis/{wiki}/retry")
def retry_all(ctx: Reader, wiki: Name) -> Response:
    retry_transcripts(ctx, wiki)
    return _to_inbox(ctx, wiki)


@router.post("/transcripts/{transcript_id}/retry")
def retry(ctx: Reader, transcript_id: Name) -> Response:
    found = get_transcript(ctx, transcript_id)
    retry_transcripts(ctx, found.wiki_id, found.transcript_id)
    return see(transcript_path(found.transcript_id))


@router.get("/transcripts/{transcript_id}/forget")
def preview_forgetting(ctx: Reader, transcript_id: Name) -> Response:
    return _forget(ctx, transcript_id, preview=True)


@router.post("/transcripts/{transcript_id}/forget")
def forget(ctx: Reader, transcript_id: Name) -> Response:
    return _forget(ctx, transcript_id, preview=False)


def _forget(ctx: RequestContext, transcript_id: str, *, preview: bool) -> Response:
    found = get_transcript(ctx, transcript_id)
    report = forget_transcript(ctx, found.transcript_id, preview)
    words = (*report.removed, *report.restored, *report.requoted, *report.withdrawn, *report.kept_by_hand)
    page_ids = [*report.pages_changed, *report.pages_deleted, *(one.page_id for one in words)]
    titles = page_titles(ctx, found.wiki_id, page_ids)
    return view("forget.html", frame=read_frame(ctx, found.wiki_id), transcript=found, report=report, titles=titles)


def _add(ctx: RequestContext, wiki: str, files: list[tuple[str, IO[bytes]]], typed: str = "") -> Response:
    try:
        return _inbox(ctx, wiki, drop_in(ctx, wiki, files))
    except InvalidInputError as error:
        return _inbox(ctx, wiki, error=error, typed=typed)


def _inbox(
    ctx: RequestContext,
    wiki: str,
    imported: Imported | None = None,
    error: WikifoldError | None = None,
    typed: str = "",
) -> Response:
    return view("inbox.html", **vars(read_inbox(ctx, wiki)), imported=imported, error=error, typed=typed)


def _to_inbox(ctx: RequestContext, wiki: str) -> Response:
    return see(f"{wiki_path(read_frame(ctx, wiki).wiki_id)}/inbox")
