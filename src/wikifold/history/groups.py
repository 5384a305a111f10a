"""Changes that belong together: the arrivals of one import, or the filings of one model call."""

from sqlmodel import Session, col, select, update

from wikifold.errors import NotFoundError
from wikifold.store.tables import Change


def group_changes(session: Session, wiki_id: str, after: int, group_id: str | None) -> str | None:
    """Put the changes since that number in a group. A new group takes the id of its first change."""
    if group_id and not session.exec(select(Change.number).filter_by(wiki_id=wiki_id, id=group_id)).first():
        raise NotFoundError("This wiki has no import with that id. Give the one that its last batch returned.")
    recent = (col(Change.wiki_id) == wiki_id, col(Change.number) > after)
    group_id = group_id or session.exec(select(Change.id).where(*recent).order_by(col(Change.number)).limit(1)).first()
    session.exec(update(Change).where(*recent).values(group_id=group_id))
    return group_id


def group_of(session: Session, change: Change) -> list[Change]:
    """Oldest first. Senders name the group of an import, so only one user's changes count."""
    if change.group_id is None:
        return [change]
    query = select(Change).filter_by(wiki_id=change.wiki_id, group_id=change.group_id, user_id=change.user_id)
    return sorted(session.exec(query), key=lambda member: member.number)
