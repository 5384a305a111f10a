"""Health and statistics."""

import asyncio

from fastapi import Response

from wikifold.base.text import Name
from wikifold.features.health.formatting import format_figures
from wikifold.operations.health import Health, get_service_health, get_wiki_health
from wikifold.web.handling import Caller, new_router, render_screen
from wikifold.web.views.frame import read_frame

router = new_router()


@router.get("/wikis/{wiki}/health")
async def wiki_health(ctx: Caller, wiki: Name) -> Response:
    health = await get_wiki_health(ctx, wiki)
    frame = await asyncio.to_thread(read_frame, ctx, wiki)
    return render_screen("health.html", **_template_context(health), frame=frame, administrator=ctx.administrator)


@router.get("/health")
async def service_health(ctx: Caller) -> Response:
    return render_screen(
        "health.html", **_template_context(await get_service_health(ctx)), temporal_ui=ctx.services.temporal.ui_url
    )


def _template_context(health: Health) -> dict[str, object]:
    return {"health": health, "figures": format_figures(health.model_dump(mode="json"))}
