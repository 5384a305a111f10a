"""The status that a page gets back when it is restored."""

from typing import cast

from sqlmodel import Session, col, select

from wikifold.base.vocabulary import PageStatus
from wikifold.store.tables import Page, Revision


def former_status(session: Session, page: Page) -> PageStatus:
    """What a deleted page was before its deletion, or an archived page before it was archived."""
    status = Revision.snapshot["status"].as_string()
    earlier = select(status).where(Revision.subject_id == page.id, status.not_in([page.status, "deleted"]))
    return cast(PageStatus, session.exec(earlier.order_by(col(Revision.change).desc()).limit(1)).first() or "active")
