"""A wiki as a download, and a Markdown folder as an upload."""

import asyncio

from fastapi import Request, Response

from wikifold.api.folders import download, take_upload
from wikifold.errors import InvalidInputError
from wikifold.reading.frame import read_frame
from wikifold.text import Name
from wikifold.vault.counts import in_words
from wikifold.web.handling import Reader, new_router, view

router = new_router()


@router.get("/wikis/{wiki}/folder")
def folder(call: Reader, wiki: Name) -> Response:
    return view("folder.html", frame=read_frame(call, wiki))


@router.get("/wikis/{wiki}/folder.zip")
def export(call: Reader, wiki: Name) -> Response:
    return download(call, wiki)


@router.post("/wikis/{wiki}/folder/uploads")
async def upload(call: Reader, wiki: Name, request: Request) -> Response:
    try:
        taken = await take_upload(request, call, wiki)
    except InvalidInputError as error:
        return view("folder.html", frame=await asyncio.to_thread(read_frame, call, wiki), error=error)
    frame = await asyncio.to_thread(read_frame, call, wiki)
    return view("folder.html", frame=frame, taken=taken, summary=in_words(taken.counts))
