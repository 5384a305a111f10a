"""Every route of the web view, in one flat list."""

from fastapi import APIRouter

from wikifold.web.screens import (
    consent,
    dream,
    editing,
    entities,
    forgetting,
    graph,
    health,
    history,
    home,
    inbox,
    people,
    reading,
    search,
    signing_in,
    vault,
)

_SCREENS = (
    home,
    reading,
    inbox,
    search,
    editing,
    history,
    forgetting,
    dream,
    entities,
    people,
    signing_in,
    consent,
    vault,
    graph,
    health,
)

router = APIRouter(routes=[route for module in _SCREENS for route in module.router.routes])
