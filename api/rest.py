"""The operations as REST routes. Arguments outside the path come from the query when reading, else from the body."""

import asyncio
import inspect
import re
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from wikifold.accounts.access import WikiName
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Line, Text
from wikifold.base.urls import PREFIX
from wikifold.features.importers.backlog import ImportFilter
from wikifold.operations.catalogue import OPERATIONS
from wikifold.operations.imports import Imported, import_files, writable_wiki_id
from wikifold.operations.operation import Operation
from wikifold.web.transfers import download, import_uploaded_folder, uploaded_files
from wikifold.wiki.files.manifest import ImportReport, Pull
from wikifold.wiki.transcripts.conversation import Moment

_SECURED: dict[str, Any] = {"security": [{"token": []}]}


class Problem(BaseModel):
    code: str
    detail: str


def _new_router() -> APIRouter:
    return APIRouter(prefix=PREFIX, responses={"4XX": {"model": Problem}})


@cache
def rest_router() -> APIRouter:
    router = _new_router()
    for operation in OPERATIONS:
        router.add_api_route(
            operation.path,
            _endpoint(operation),
            methods=[operation.method],
            operation_id=operation.name,
            summary=operation.name,
            description=operation.description,
            response_model=operation.result,
            openapi_extra=_SECURED,
        )
    return router


def _endpoint(operation: Operation) -> Any:
    async def endpoint(request: Request, arguments: BaseModel | None = None, **from_path: str) -> Response:
        result = await operation.run(request.state.ctx, from_path | dict(arguments or {}))
        return Response(result.model_dump_json(), media_type="application/json")

    def parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    # FastAPI reads a route's arguments off its signature.
    in_path = re.findall(r"{(\w+)}", operation.path)
    model = operation.model(*in_path)
    parameters = [parameter("request", Request)]
    parameters += [parameter(name, Annotated[operation.fields[name][0], Path()]) for name in in_path]
    if operation.method in ("GET", "DELETE"):
        parameters.append(parameter("arguments", Annotated[model, Query()]))
    elif any(field.is_required() for field in model.model_fields.values()):
        parameters.append(parameter("arguments", Annotated[model, Body()]))
    else:
        parameters.append(parameter("arguments", Annotated[model | None, Body()], None))
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


# The REST routes whose bodies are files, and so are not made from the catalogue.


router = _new_router()

_FILE = {"type": "string", "format": "binary"}
_BODIES = {
    "application/octet-stream": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}},
}
TAKES_FILES = _SECURED | {"requestBody": {"required": True, "content": _BODIES}}

_ZIP: dict[str, Any] = {
    "openapi_extra": _SECURED,
    "response_class": StreamingResponse,
    "responses": {200: {"content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}},
}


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
    ctx = request.state.ctx
    wiki_id = await asyncio.to_thread(writable_wiki_id, ctx, wiki)
    selection = ImportFilter(options.since, options.title)
    async with uploaded_files(request, options.name) as files:
        imported = await asyncio.to_thread(
            import_files, ctx, wiki_id, files, selection, dry_run=options.dry_run, again=options.again
        )
    if imported.problems and not imported.transcripts:
        raise InvalidInputError(" ".join(imported.problems[:5]))
    return imported


@router.get("/wikis/{wiki}/folder", operation_id="export_folder", **_ZIP)
def export_folder(request: Request, wiki: WikiName) -> StreamingResponse:
    """The whole wiki as a zip of Markdown files."""
    return download(request.state.ctx, wiki)


@router.post("/wikis/{wiki}/folder/news", operation_id="get_folder_news", **_ZIP)
def get_folder_news(request: Request, wiki: WikiName, pull: Pull) -> StreamingResponse:
    """A zip of the files that have changed since a folder's manifest was written. This only reads."""
    return download(request.state.ctx, wiki, pull)


@router.post(
    "/wikis/{wiki}/folder/uploads",
    operation_id="import_folder",
    openapi_extra=TAKES_FILES,
)
async def upload_folder(
    request: Request,
    wiki: WikiName,
    folder: Annotated[Text, Query(max_length=4096, description="A name that tells this folder from others")] = "",
) -> ImportReport:
    """Import a zip of a Markdown folder. Sending it again adds only what is new."""
    return await import_uploaded_folder(request, request.state.ctx, wiki, folder)
