"""Adding conversations and folders, steering the librarian, and downloading a wiki."""

import asyncio
from io import BytesIO
from typing import IO

from fastapi import Request, Response

from wikifold.base.errors import InvalidInputError, WikifoldError
from wikifold.base.text import Name
from wikifold.base.urls import transcript_path, wiki_path
from wikifold.features.vault.counts import describe_folder_counts
from wikifold.operations.filing import pause_filing, retry_transcripts
from wikifold.operations.forgetting import forget_transcript
from wikifold.operations.imports import Imported, writable_wiki_id
from wikifold.operations.transcripts import get_transcript
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen
from wikifold.web.transfers import download, import_uploaded_folder, uploaded_files
from wikifold.web.views.article import page_titles
from wikifold.web.views.frame import read_frame
from wikifold.web.views.overviews import import_conversations, read_inbox

router = new_router()


@router.get("/wikis/{wiki}/inbox")
def inbox(ctx: Caller, wiki: Name) -> Response:
    return _render_inbox(ctx, wiki)


@router.post("/wikis/{wiki}/inbox")
def paste(ctx: Caller, wiki: Name, form: Form) -> Response:
    text = form.get("content", "")
    return _add(ctx, wiki, [("", BytesIO(text.replace("\r\n", "\n").encode()))], text)


@router.post("/wikis/{wiki}/uploads")
async def upload(ctx: Caller, wiki: Name, request: Request) -> Response:
    wiki_id = await asyncio.to_thread(writable_wiki_id, ctx, wiki)
    async with uploaded_files(request, "") as files:
        return await asyncio.to_thread(_add, ctx, wiki_id, files)


@router.post("/uploads")
async def upload_to_first_wiki(ctx: Caller, request: Request) -> Response:
    async with uploaded_files(request, "") as files:
        imported = await asyncio.to_thread(import_conversations, ctx, None, files)
    return await asyncio.to_thread(_render_inbox, ctx, imported.wiki_id, imported)


@router.post("/wikis/{wiki}/pause")
def pause(ctx: Caller, wiki: Name, form: Form) -> Response:
    pause_filing(ctx, wiki, paused="resume" not in form)
    return _redirect_to_inbox(ctx, wiki)


@router.post("/wikis/{wiki}/retry")
def retry_all(ctx: Caller, wiki: Name) -> Response:
    retry_transcripts(ctx, wiki)
    return _redirect_to_inbox(ctx, wiki)


@router.post("/transcripts/{transcript_id}/retry")
def retry(ctx: Caller, transcript_id: Name) -> Response:
    transcript = get_transcript(ctx, transcript_id)
    retry_transcripts(ctx, transcript.wiki_id, transcript.transcript_id)
    return redirect(transcript_path(transcript.transcript_id))


@router.get("/transcripts/{transcript_id}/forget")
def preview_forgetting(ctx: Caller, transcript_id: Name) -> Response:
    return _forget(ctx, transcript_id, preview=True)


@router.post("/transcripts/{transcript_id}/forget")
def forget(ctx: Caller, transcript_id: Name) -> Response:
    return _forget(ctx, transcript_id, preview=False)


def _forget(ctx: RequestContext, transcript_id: str, *, preview: bool) -> Response:
    transcript = get_transcript(ctx, transcript_id)
    report = forget_transcript(ctx, transcript.transcript_id, preview)
    entries = (*report.removed, *report.restored, *report.requoted, *report.withdrawn, *report.kept_by_hand)
    page_ids = [*report.pages_changed, *report.pages_deleted, *(entry.page_id for entry in entries)]
    titles = page_titles(ctx, transcript.wiki_id, page_ids)
    return render_screen(
        "forget.html", frame=read_frame(ctx, transcript.wiki_id), transcript=transcript, report=report, titles=titles
    )


def _add(ctx: RequestContext, wiki: str, files: list[tuple[str, IO[bytes]]], typed: str = "") -> Response:
    try:
        return _render_inbox(ctx, wiki, import_conversations(ctx, wiki, files))
    except InvalidInputError as error:
        return _render_inbox(ctx, wiki, error=error, typed=typed)


def _render_inbox(
    ctx: RequestContext,
    wiki: str,
    imported: Imported | None = None,
    error: WikifoldError | None = None,
    typed: str = "",
) -> Response:
    return render_screen("inbox.html", **vars(read_inbox(ctx, wiki)), imported=imported, error=error, typed=typed)


def _redirect_to_inbox(ctx: RequestContext, wiki: str) -> Response:
    return redirect(f"{wiki_path(read_frame(ctx, wiki).wiki_id)}/inbox")


# A wiki as a download, and a Markdown folder as an upload.


@router.get("/wikis/{wiki}/folder")
def folder(ctx: Caller, wiki: Name) -> Response:
    return render_screen("folder.html", frame=read_frame(ctx, wiki))


@router.get("/wikis/{wiki}/folder.zip")
def export(ctx: Caller, wiki: Name) -> Response:
    return download(ctx, wiki)


@router.post("/wikis/{wiki}/folder/uploads")
async def upload_folder(ctx: Caller, wiki: Name, request: Request) -> Response:
    try:
        report = await import_uploaded_folder(request, ctx, wiki)
    except InvalidInputError as error:
        return render_screen("folder.html", frame=await asyncio.to_thread(read_frame, ctx, wiki), error=error)
    frame = await asyncio.to_thread(read_frame, ctx, wiki)
    return render_screen("folder.html", frame=frame, report=report, summary=describe_folder_counts(report.counts))
