"""The Dream Cycle's reports, and the review queue."""

from wikifold.web.handling import new_router

router = new_router()
