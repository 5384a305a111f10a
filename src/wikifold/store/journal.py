"""What a change did to statements and names, kept so that it can be undone.

Evidence that a change adds carries its number and needs no entry. The journal holds states and places, never words, so
forgetting has nothing to scrub here. An undo also lists the changes that it undid.
"""

from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import event, inspect
from sqlmodel import Session

from wikifold.store.tables import Alias, Change, Entity, Evidence, Message, Statement

FIELDS = ("page_id", "block_hash", "state", "successor_id", "said_at", "by_hand", "reworded", "quoted", "ended_change")
NAMING: dict[type[Alias | Entity], tuple[str, ...]] = {Alias: ("page_id", "entity_id"), Entity: ("page_id", "type")}


def keep_journal(session: Session, change: Change) -> None:
    """From here on, what this session does to statements is put down to this change."""
    session.info["change"] = change


def state_of(row: Statement | Alias | Entity) -> dict[str, Any]:
    return {field: to_jsonable_python(getattr(row, field)) for field in _fields(row)}


def _fields(row: Statement | Alias | Entity) -> tuple[str, ...]:
    return FIELDS if isinstance(row, Statement) else NAMING[type(row)]


@event.listens_for(Session, "before_flush")
def _note_alterations(session: Session, *_: object) -> None:
    change: Change | None = session.info.get("change")
    if change is None or change.final:
        return
    statements = dict(change.journal.get("statements", {}))  # by id: its state before, and after
    struck = list(change.journal.get("struck", []))  # evidence that was deleted, with its quote as a span
    for row in (*session.new, *session.dirty):
        if isinstance(row, Statement):
            before = statements[row.id][0] if row.id in statements else _state_before(row)
            statements[row.id] = [before, state_of(row)]
    names = list(change.journal.get("names", []))  # in order: table, id, state before, and after
    for row in session.dirty:
        if isinstance(row, Alias | Entity) and (before := _state_before(row)) != state_of(row):
            names.append([type(row).__name__, row.id, before, state_of(row)])
    for row in session.deleted:
        if isinstance(row, Evidence):
            start = session.get_one(Message, (row.transcript_id, row.message)).content.find(row.quote)
            struck.append([row.statement_id, row.transcript_id, row.message, start, start + len(row.quote)])
    if statements or struck or names:
        change.journal = change.journal | {"statements": statements, "struck": struck, "names": names}


def _state_before(row: Statement | Alias | Entity) -> dict[str, Any] | None:
    """None for a new row."""
    tracked = inspect(row)
    assert tracked is not None
    if tracked.pending:
        return None
    replaced = {field: tracked.attrs[field].history.deleted for field in _fields(row)}
    return state_of(row) | {field: to_jsonable_python(old[0]) for field, old in replaced.items() if old}
