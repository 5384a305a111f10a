"""Every route of the web view, in one flat list."""

from fastapi import APIRouter

from wikifold.web.screens import (
    dream,
    editing,
    entities,
    graph,
    health,
    history,
    home,
    inbox,
    people,
    reading,
    search,
    vault,
)

_SCREENS = (home, reading, inbox, search, editing, history, dream, entities, people, vault, graph, health)

router = APIRouter(routes=[route for screens in _SCREENS for route in screens.router.routes])
