"""The assets, and the list of wikis."""

from fastapi import Response

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.urls import wiki_path
from wikifold.operations import wikis
from wikifold.web.assets import ASSETS
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views.overviews import read_home

router = new_router()


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in ASSETS:
        raise NotFoundError("There is no such file.")
    text, media_type = ASSETS[name]
    return Response(text, media_type=media_type, headers={"Cache-Control": "max-age=31536000, immutable"})


@router.get("/")
def home(ctx: Caller, cursor: str | None = None) -> Response:
    return render_screen("home.html", **vars(read_home(ctx, cursor)), cursor=cursor, form={})


@router.post("/wikis")
def create_wiki(ctx: Caller, form: Form) -> Response:
    try:
        return redirect(wiki_path(submit(ctx, wikis.create_wiki, form).wiki_id))
    except (ConflictError, InvalidInputError) as error:
        return render_screen("home.html", **vars(read_home(ctx, None)), cursor=None, form=form, error=error)
