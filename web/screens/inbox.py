"""Adding conversations, steering the librarian, and forgetting."""

import asyncio
from io import BytesIO
from typing import IO

from fastapi import Request, Response

from wikifold.addresses import transcript_path, wiki_path
from wikifold.api.upload import uploaded_files
from wikifold.core import Call
from wikifold.errors import InvalidInputError, WikifoldError
from wikifold.forgetting.operations import forget_transcript
from wikifold.importing.operations import Imported, writable_wiki_id
from wikifold.librarian.operations import pause_filing, retry_transcripts
from wikifold.reading.conversation import page_titles
from wikifold.reading.frame import read_frame
from wikifold.reading.inbox import drop_in, read_inbox
from wikifold.text import Name
from wikifold.transcripts.operations import get_transcript
from wikifold.web.handling import Form, Reader, new_router, see, view

router = new_router()


@router.get("/wikis/{wiki}/inbox")
def inbox(call: Reader, wiki: Name) -> Response:
    return _inbox(call, wiki)


@router.post("/wikis/{wiki}/inbox")
def paste(call: Reader, wiki: Name, form: Form) -> Response:
    text = form.get("content", "")
    return _add(call, wiki, [("", BytesIO(text.replace("\r\n", "\n").encode()))], text)


@router.post("/wikis/{wiki}/uploads")
async def upload(call: Reader, wiki: Name, request: Request) -> Response:
    wiki_id = await asyncio.to_thread(writable_wiki_id, call, wiki)
    async with uploaded_files(request, "") as files:
        return await asyncio.to_thread(_add, call, wiki_id, files)


@router.post("/uploads")
async def upload_to_first_wiki(call: Reader, request: Request) -> Response:
    async with uploaded_files(request, "") as files:
        imported = await asyncio.to_thread(drop_in, call, None, files)
    return await asyncio.to_thread(_inbox, call, imported.wiki_id, imported)


@router.post("/wikis/{wiki}/pause")
def pause(call: Reader, wiki: Name, form: Form) -> Response:
    pause_filing(call, wiki, paused="resume" not in form)
    return _to_inbox(call, wiki)


@router.post("/wikis/{wiki}/retry")
def retry_all(call: Reader, wiki: Name) -> Response:
    retry_transcripts(call, wiki)
    return _to_inbox(call, wiki)


@router.post("/transcripts/{transcript_id}/retry")
def retry(call: Reader, transcript_id: Name) -> Response:
    found = get_transcript(call, transcript_id)
    retry_transcripts(call, found.wiki_id, found.transcript_id)
    return see(transcript_path(found.transcript_id))


@router.get("/transcripts/{transcript_id}/forget")
def preview_forgetting(call: Reader, transcript_id: Name) -> Response:
    return _forget(call, transcript_id, preview=True)


@router.post("/transcripts/{transcript_id}/forget")
def forget(call: Reader, transcript_id: Name) -> Response:
    return _forget(call, transcript_id, preview=False)


def _forget(call: Call, transcript_id: str, *, preview: bool) -> Response:
    found = get_transcript(call, transcript_id)
    report = forget_transcript(call, found.transcript_id, preview)
    words = (*report.removed, *report.restored, *report.requoted, *report.withdrawn, *report.kept_by_hand)
    page_ids = [*report.pages_changed, *report.pages_deleted, *(one.page_id for one in words)]
    titles = page_titles(call, found.wiki_id, page_ids)
    return view("forget.html", frame=read_frame(call, found.wiki_id), transcript=found, report=report, titles=titles)


def _add(call: Call, wiki: str, files: list[tuple[str, IO[bytes]]], typed: str = "") -> Response:
    try:
        return _inbox(call, wiki, drop_in(call, wiki, files))
    except InvalidInputError as error:
        return _inbox(call, wiki, error=error, typed=typed)


def _inbox(
    call: Call, wiki: str, imported: Imported | None = None, error: WikifoldError | None = None, typed: str = ""
) -> Response:
    return view("inbox.html", **vars(read_inbox(call, wiki)), imported=imported, error=error, typed=typed)


def _to_inbox(call: Call, wiki: str) -> Response:
    return see(f"{wiki_path(read_frame(call, wiki).wiki_id)}/inbox")
