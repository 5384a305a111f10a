"""A wiki as a download."""

from wikifold.web.handling import new_router

router = new_router()
