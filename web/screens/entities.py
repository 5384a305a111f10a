"""The entity registry."""

from wikifold.web.handling import new_router

router = new_router()
