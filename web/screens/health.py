"""Health and statistics."""

import asyncio

from fastapi import Response

from wikifold.base.text import Name
from wikifold.features.health.wording import figures_in_words
from wikifold.operations.health import Health, get_service_health, get_wiki_health
from wikifold.web.handling import Reader, new_router, view
from wikifold.web.views.frame import read_frame

router = new_router()


@router.get("/wikis/{wiki}/health")
async def wiki_health(ctx: Reader, wiki: Name) -> Response:
    health = await get_wiki_health(ctx, wiki)
    frame = await asyncio.to_thread(read_frame, ctx, wiki)
    return view("health.html", **_shown(health), frame=frame, administrator=ctx.administrator)


@router.get("/health")
async def service_health(ctx: Reader) -> Response:
    return view("health.html", **_shown(await get_service_health(ctx)), temporal_ui=ctx.services.temporal.ui_url)


def _shown(health: Health) -> dict[str, object]:
    return {"health": health, "figures": figures_in_words(health.model_dump(mode="json"))}
