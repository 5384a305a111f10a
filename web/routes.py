"""Every route of the web view, in one flat list."""

from fastapi import APIRouter

from wikifold.web.screens import editing, history, inbox, people, reading, signing_in, upkeep

_SCREENS = (reading, inbox, editing, history, upkeep, people, signing_in)

router = APIRouter(routes=[route for module in _SCREENS for route in module.router.routes])
