"""Settings: people, sharing and tokens."""

from wikifold.web.handling import new_router

router = new_router()
