"""A wiki as a download, and a Markdown folder as an upload."""

import asyncio

from fastapi import Request, Response

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Name
from wikifold.features.vault.counts import in_words
from wikifold.web.handling import Reader, new_router, view
from wikifold.web.transfers import download, take_upload
from wikifold.web.views.frame import read_frame

router = new_router()


@router.get("/wikis/{wiki}/folder")
def folder(ctx: Reader, wiki: Name) -> Response:
    return view("folder.html", frame=read_frame(ctx, wiki))


@router.get("/wikis/{wiki}/folder.zip")
def export(ctx: Reader, wiki: Name) -> Response:
    return download(ctx, wiki)


@router.post("/wikis/{wiki}/folder/uploads")
async def upload(ctx: Reader, wiki: Name, request: Request) -> Response:
    try:
        taken = await take_upload(request, ctx, wiki)
    except InvalidInputError as error:
        return view("folder.html", frame=await asyncio.to_thread(read_frame, ctx, wiki), error=error)
    frame = await asyncio.to_thread(read_frame, ctx, wiki)
    return view("folder.html", frame=frame, taken=taken, summary=in_words(taken.counts))
