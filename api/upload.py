"""Importing over REST. The body is a file, not JSON arguments, so this route is not made from the catalogue."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, Annotated

from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wikifold.accounts.access import WikiName
from wikifold.api.rest import SECURED, new_router
from wikifold.errors import InvalidInputError
from wikifold.importing.backlog import Selection
from wikifold.importing.operations import Imported, import_files, writable_wiki_id
from wikifold.text import Line
from wikifold.transcripts.conversation import Moment

router = new_router()

_FILE = {"type": "string", "format": "binary"}
_BODIES = {
    "application/octet-stream": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}},
}
TAKES_FILES = SECURED | {"requestBody": {"required": True, "content": _BODIES}}


class UploadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Line = Field(default="", description="The file's name, which may give a title or a date")
    since: Moment = Field(default=None, description="Leave out conversations that ended before this")
    title: Line | None = Field(default=None, description="Only conversations with this in their title")
    dry_run: bool = Field(default=False, description="Count, but store nothing")
    again: bool = Field(default=False, description="Take back conversations that were forgotten")


@router.post("/wikis/{wiki}/uploads", operation_id="upload", openapi_extra=TAKES_FILES)
async def upload(request: Request, wiki: WikiName, options: Annotated[UploadOptions, Query()]) -> Imported:
    """Import a file or zip in any format that `wikifold add` reads. Sending it again adds only what is new."""
    call = request.state.call
    wiki_id = await asyncio.to_thread(writable_wiki_id, call, wiki)
    selection = Selection(options.since, options.title)
    async with uploaded_files(request, options.name) as files:
        imported = await asyncio.to_thread(
            import_files, call, wiki_id, files, selection, dry_run=options.dry_run, again=options.again
        )
    if imported.problems and not imported.transcripts:
        raise InvalidInputError(" ".join(imported.problems[:5]))
    return imported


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
