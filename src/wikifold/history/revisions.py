"""Reading a page's or wiki's earlier states."""

from datetime import datetime
from typing import Any

from sqlmodel import Session, col, select

from wikifold.clock import day, localize, stored_in_zone
from wikifold.errors import NotFoundError
from wikifold.store.tables import Change, Page, Revision, Wiki

OF_ITS_CHANGE = (col(Change.wiki_id) == Revision.wiki_id) & (col(Change.number) == Revision.change)


def touched_by(session: Session, change: Change) -> list[Revision]:
    return list(session.exec(select(Revision).filter_by(wiki_id=change.wiki_id, change=change.number)))


def state_before(session: Session, revision: Revision) -> dict[str, Any] | None:
    """None if this revision created its subject."""
    earlier = select(Revision.snapshot).where(
        Revision.subject_id == revision.subject_id, Revision.change < revision.change
    )
    found = session.exec(earlier.order_by(col(Revision.change).desc()).limit(1)).first()
    return None if found is None else dict(found)


def later_revisions(session: Session, revision: Revision) -> list[tuple[Revision, Change]]:
    later = select(Revision, Change).join(Change, OF_ITS_CHANGE).where(Revision.subject_id == revision.subject_id)
    return list(session.exec(later.where(Revision.change > revision.change).order_by(col(Revision.change))))


def revision_of(
    session: Session, subject_id: str, number: int | None, as_of: datetime | None
) -> tuple[Revision, Change] | None:
    """The revision of that number, or the one that stood at that moment."""
    query = select(Revision, Change).join(Change, OF_ITS_CHANGE).where(Revision.subject_id == subject_id)
    query = query.where(Revision.number == number) if number is not None else query.where(col(Change.at) <= as_of)
    return session.exec(query.order_by(col(Revision.change).desc()).limit(1)).first()


def page_as_it_was(session: Session, page: Page, number: int | None, as_of: datetime | None = None) -> Page:
    if number == page.revision:
        return page
    zone = session.get_one(Wiki, page.wiki_id).zone
    found = revision_of(session, page.id, number, as_of and localize(as_of, zone))
    if found is None:
        raise NotFoundError(
            f"The page has revisions 1 to {page.revision}, the first from {day(stored_in_zone(page.created_at, zone))}."
        )
    revision, change = found
    then: dict[str, Any] = {"revision": revision.number, "updated_at": change.at, "summary": ""}
    return Page(**page.model_dump() | revision.snapshot | then)
