"""Whether a node should be given work."""

from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import select

from wikifold.core import Core
from wikifold.store.tables import Installation


def why_not_ready(core: Core, *, needs_temporal: bool) -> str:
    """A code, or nothing if it is ready. Transcripts are accepted without Temporal, so only a worker needs it."""
    if core.temporal.state == "draining":
        return "draining"
    try:
        with core.database.reading() as session:
            session.exec(select(Installation.id)).first()
    except SQLAlchemyError:
        return "database"
    return "temporal" if needs_temporal and core.temporal.state != "running" else ""
