"""A wiki as a download, and a Markdown folder as an upload."""

import asyncio

from fastapi import Request, Response

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Name
from wikifold.features.vault.counts import describe_folder_counts
from wikifold.web.handling import Caller, new_router, render_screen
from wikifold.web.transfers import download, import_uploaded_folder
from wikifold.web.views.frame import read_frame

router = new_router()


@router.get("/wikis/{wiki}/folder")
def folder(ctx: Caller, wiki: Name) -> Response:
    return render_screen("folder.html", frame=read_frame(ctx, wiki))


@router.get("/wikis/{wiki}/folder.zip")
def export(ctx: Caller, wiki: Name) -> Response:
    return download(ctx, wiki)


@router.post("/wikis/{wiki}/folder/uploads")
async def upload(ctx: Caller, wiki: Name, request: Request) -> Response:
    try:
        report = await import_uploaded_folder(request, ctx, wiki)
    except InvalidInputError as error:
        return render_screen("folder.html", frame=await asyncio.to_thread(read_frame, ctx, wiki), error=error)
    frame = await asyncio.to_thread(read_frame, ctx, wiki)
    return render_screen("folder.html", frame=frame, report=report, summary=describe_folder_counts(report.counts))
