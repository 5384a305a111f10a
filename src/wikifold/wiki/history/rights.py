"""Who may undo a change: whoever could have made it."""

from sqlmodel import Session

from wikifold.store.tables import Change, Revision
from wikifold.wiki.history.log import state_before

_OWNERS_FIELDS = ("name", "description", "guide", "time_zone")


def needs_owner(session: Session, change: Change) -> bool:
    """Whether only the wiki's owner may undo a change.

    This goes by what the change altered, so it holds for an import or an undo that did the same.
    """
    revision = session.get(Revision, (change.wiki_id, change.number, change.wiki_id))
    before = state_before(session, revision) if revision else None
    if revision is None or before is None:
        return False
    return any(before.get(field, "") != revision.snapshot.get(field, "") for field in _OWNERS_FIELDS)
