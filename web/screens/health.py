"""Health and statistics."""

import asyncio

from fastapi import Response

from wikifold.health.operations import Health, get_service_health, get_wiki_health
from wikifold.health.wording import figures_in_words
from wikifold.reading.frame import read_frame
from wikifold.text import Name
from wikifold.web.handling import Reader, new_router, view

router = new_router()


@router.get("/wikis/{wiki}/health")
async def wiki_health(call: Reader, wiki: Name) -> Response:
    health = await get_wiki_health(call, wiki)
    frame = await asyncio.to_thread(read_frame, call, wiki)
    return view("health.html", **_shown(health), frame=frame, administrator=call.administrator)


@router.get("/health")
async def service_health(call: Reader) -> Response:
    return view("health.html", **_shown(await get_service_health(call)), temporal_ui=call.core.temporal.ui_url)


def _shown(health: Health) -> dict[str, object]:
    return {"health": health, "figures": figures_in_words(health.model_dump(mode="json"))}
