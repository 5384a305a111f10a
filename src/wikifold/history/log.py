"""Which changes are undone, and by which."""

from collections.abc import Iterable

from sqlmodel import Session, col, select

from wikifold.store.changes import Author, open_change
from wikifold.store.tables import Change, Wiki

_UNDID = "Undid change "

IS_UNDO = col(Change.reason).startswith(_UNDID)


def is_undo(change: Change) -> bool:
    return change.reason.startswith(_UNDID)


def open_undo(session: Session, wiki: Wiki, author: Author, old: Change, along: Iterable[Change] = ()) -> Change:
    """Open the change that undoes `old`, and with it the rest of its import."""
    others = {other.number for other in along} - {old.number}
    reason = f"{_UNDID}{old.id}" + (" and all that came with it" if others else "")
    change = open_change(session, wiki, author, reason)
    change.journal = {"undid": sorted({old.number, *others})}
    # Undoing an undo puts what it undid back in force, and so on down the chain.
    undoing, stands = change, True
    while undone := _undone_by(session, undoing):
        for earlier in undone:
            if earlier.undone_by in (None, undoing.number):
                earlier.undone_by = undoing.number if stands else None
        undoing, stands = undone[0], not stands
    return change


def _undone_by(session: Session, change: Change) -> list[Change]:
    if not is_undo(change):
        return []
    numbers = change.journal.get("undid")
    named = col(Change.number).in_(numbers) if numbers else col(Change.id) == change.reason.removeprefix(_UNDID)
    return list(session.exec(select(Change).where(Change.wiki_id == change.wiki_id, named)))
