"""Files that travel over HTTP, for the web view and the REST API alike."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import IO
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wikifold.base.errors import InvalidInputError
from wikifold.features.vault.export import export_wiki
from wikifold.operations.folders import editable_wiki_id, import_folder
from wikifold.services.context import RequestContext
from wikifold.wiki.files.manifest import ImportReport, Pull

_CHUNK_BYTES = 1024 * 1024


@asynccontextmanager
async def uploaded_files(request: Request, name: str) -> AsyncIterator[list[tuple[str, IO[bytes]]]]:
    """The files of a form, or else the body itself. Either way they wait on disk, not in memory."""
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            async with request.form() as form:
                parts = [part for _, part in form.multi_items()]
                if not parts or not all(isinstance(part, UploadFile) for part in parts):
                    raise InvalidInputError("A form must hold files and nothing else. Options go in the query.")
                yield [(part.filename or name, part.file) for part in parts if isinstance(part, UploadFile)]
        else:
            with tempfile.TemporaryFile() as copy:
                async for chunk in request.stream():
                    await asyncio.to_thread(copy.write, chunk)
                copy.seek(0)
                yield [(name, copy)]
    except HTTPException as error:
        raise InvalidInputError(f"The form can't be read: {error.detail}") from None
    except ClientDisconnect:
        raise InvalidInputError("The upload was cut off.") from None


async def import_uploaded_folder(request: Request, ctx: RequestContext, wiki: str, folder: str = "") -> ImportReport:
    wiki_id = await asyncio.to_thread(editable_wiki_id, ctx, wiki)
    async with uploaded_files(request, folder) as files:
        if len(files) != 1:
            raise InvalidInputError("Send one zip at a time.")
        return await asyncio.to_thread(import_folder, ctx, wiki_id, files[0][1], folder or files[0][0])


def download(ctx: RequestContext, wiki: str, pull: Pull | None = None) -> StreamingResponse:
    """Export a wiki as a zip. It is finished before it is sent, so that a slow reader holds no transaction open."""
    data = tempfile.TemporaryFile()  # noqa: SIM115 (it is closed once it has been sent)
    try:
        name = export_wiki(ctx, wiki, data, pull)
    except BaseException:
        data.close()
        raise
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}",
        "Content-Length": str(data.tell()),
        "Cache-Control": "no-store",
    }
    return StreamingResponse(_chunks(data), headers=headers, media_type="application/zip")


def _chunks(data: IO[bytes]) -> Iterator[bytes]:
    with data:
        data.seek(0)
        while chunk := data.read(_CHUNK_BYTES):
            yield chunk
