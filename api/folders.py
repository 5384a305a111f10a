"""Markdown folders over REST. They travel as zips, so these routes are not made from the catalogue."""

import asyncio
import tempfile
from collections.abc import Iterator
from typing import IO, Annotated, Any
from urllib.parse import quote

from fastapi import Query, Request
from fastapi.responses import StreamingResponse

from wikifold.accounts.access import WikiName
from wikifold.api.rest import SECURED, new_router
from wikifold.api.upload import TAKES_FILES, uploaded_files
from wikifold.core import Call
from wikifold.errors import InvalidInputError
from wikifold.text import Text
from wikifold.vault.exporting import export_wiki
from wikifold.vault.importing import editable_wiki_id, import_folder
from wikifold.vault.manifest import Pull, Taken

router = new_router()

_CHUNK_BYTES = 1024 * 1024
_ZIP: dict[str, Any] = {
    "openapi_extra": SECURED,
    "response_class": StreamingResponse,
    "responses": {200: {"content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}},
}


@router.get("/wikis/{wiki}/folder", operation_id="export_folder", **_ZIP)
def export_folder(request: Request, wiki: WikiName) -> StreamingResponse:
    """The whole wiki as a zip of Markdown files."""
    return download(request.state.call, wiki)


@router.post("/wikis/{wiki}/folder/news", operation_id="get_folder_news", **_ZIP)
def get_folder_news(request: Request, wiki: WikiName, pull: Pull) -> StreamingResponse:
    """A zip of the files that have changed since a folder's manifest was written. This only reads."""
    return download(request.state.call, wiki, pull)


@router.post(
    "/wikis/{wiki}/folder/uploads",
    operation_id="import_folder",
    openapi_extra=TAKES_FILES,
)
async def upload_folder(
    request: Request,
    wiki: WikiName,
    folder: Annotated[Text, Query(max_length=4096, description="A name that tells this folder from others")] = "",
) -> Taken:
    """Import a zip of a Markdown folder. Sending it again adds only what is new."""
    return await take_upload(request, request.state.call, wiki, folder)


async def take_upload(request: Request, call: Call, wiki: str, folder: str = "") -> Taken:
    wiki_id = await asyncio.to_thread(editable_wiki_id, call, wiki)
    async with uploaded_files(request, folder) as files:
        if len(files) != 1:
            raise InvalidInputError("Send one zip at a time.")
        return await asyncio.to_thread(import_folder, call, wiki_id, files[0][1], folder or files[0][0])


def download(call: Call, wiki: str, pull: Pull | None = None) -> StreamingResponse:
    """The zip is finished before it is sent, so that a slow reader holds no transaction open."""
    data = tempfile.TemporaryFile()  # noqa: SIM115 (it is closed once it has been sent)
    try:
        name = export_wiki(call, wiki, data, pull)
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
