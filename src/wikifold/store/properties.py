"""A page's properties: the front matter that it was imported with and that Wikifold has no field for."""

from collections.abc import Collection

from sqlmodel import Session, col, select

from wikifold.store.tables import Change
from wikifold.store.tables.vault import Properties

_NOT_UNDONE = (
    select(Properties.page_id, Properties.text)
    .join(Change, (col(Change.wiki_id) == Properties.wiki_id) & (col(Change.number) == Properties.change))
    .where(col(Change.undone_by).is_(None))
    .order_by(col(Properties.change))
)


def properties_of(session: Session, page_ids: Collection[str], as_of_change: int | None = None) -> dict[str, str]:
    """Each page's properties as YAML, by page id, for the pages that have ever had any."""
    query = _NOT_UNDONE.where(col(Properties.page_id).in_(page_ids))
    return dict(session.exec(query.where(Properties.change <= as_of_change) if as_of_change else query).all())
