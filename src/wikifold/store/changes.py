"""The change log: every write to a wiki is a numbered change, with a journal by which it can be undone."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import to_jsonable_python
from sqlalchemy import event, inspect
from sqlmodel import Session

from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.base.vocabulary import AuthorKind
from wikifold.store.tables import Alias, Change, Entity, Evidence, Message, Revision, Statement, Wiki

_STATEMENT_FIELDS = (
    "page_id",
    "block_hash",
    "state",
    "successor_id",
    "said_at",
    "by_hand",
    "reworded",
    "quoted",
    "ended_change",
    "kind",
    "progress",
    "disputes_id",
)
_NAME_FIELDS: dict[type[Alias | Entity], tuple[str, ...]] = {
    Alias: ("page_id", "entity_id"),
    Entity: ("page_id", "type"),
}

WIKI_FIELDS = {"name", "description", "guide", "time_zone", "content"}  # what a revision keeps


def state_of(row: Statement | Alias | Entity) -> dict[str, Any]:
    return {field: to_jsonable_python(getattr(row, field)) for field in _journaled_fields(row)}


def _journaled_fields(row: Statement | Alias | Entity) -> tuple[str, ...]:
    return _STATEMENT_FIELDS if isinstance(row, Statement) else _NAME_FIELDS[type(row)]


@event.listens_for(Session, "before_flush")
def _update_journal(session: Session, *_: object) -> None:
    change: Change | None = session.info.get("change")
    if change is None or change.final:
        return
    statements = dict(change.journal.get("statements", {}))  # by id: its state before, and after
    deleted_evidence = list(change.journal.get("struck", []))  # each with its quote as a span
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
            deleted_evidence.append([row.statement_id, row.transcript_id, row.message, start, start + len(row.quote)])
    if statements or deleted_evidence or names:
        change.journal = change.journal | {"statements": statements, "struck": deleted_evidence, "names": names}


def _state_before(row: Statement | Alias | Entity) -> dict[str, Any] | None:
    """The row's journaled fields before its unflushed edits, or None for a new row."""
    instance_state = inspect(row)
    assert instance_state is not None
    if instance_state.pending:
        return None
    replaced = {field: instance_state.attrs[field].history.deleted for field in _journaled_fields(row)}
    return state_of(row) | {field: to_jsonable_python(old[0]) for field, old in replaced.items() if old}


@dataclass(frozen=True)
class Author:
    name: str
    kind: AuthorKind = "librarian"
    user_id: str | None = None


def lock_wiki(session: Session, wiki_id: str) -> Wiki:
    """Take the wiki's lock for this transaction. What is read after this cannot change before the commit.

    On PostgreSQL, what was read before it may be out of date, and the session does not read a row twice by itself.
    """
    if (wiki := lock_wiki_if_exists(session, wiki_id)) is None:
        raise NotFoundError("That wiki has just been deleted.")
    return wiki


def lock_wiki_if_exists(session: Session, wiki_id: str) -> Wiki | None:
    """Lock the wiki, or return None if it is gone. Checking first would not do: it may be deleted while we wait."""
    return session.get(Wiki, wiki_id, with_for_update=True, populate_existing=True)


def require_revision(noun: str, current: int, base: int) -> None:
    if base != current:
        raise ConflictError(
            f"Conflict: the {noun} is at revision {current}, not {base}, so nothing was written. "
            "Read it again and make your edit on that."
        )


def open_change(session: Session, wiki: Wiki, author: Author, reason: str) -> Change:
    """Start a locked wiki's next change. Reasons name things by id, so they hold nothing to forget."""
    wiki.change_count += 1
    change = Change(
        wiki_id=wiki.id,
        number=wiki.change_count,
        author=author.name,
        author_kind=author.kind,
        user_id=author.user_id,
        reason=reason,
    )
    session.add(change)
    session.info["change"] = change  # from here on, its journal records what the session does
    session.info.setdefault("changed_wikis", set()).add(wiki.id)
    return change


def record_revision(
    session: Session,
    change: Change,
    kind: Literal["wiki", "page", "transcript", "filing"],
    subject_id: str,
    number: int = 0,
    snapshot: dict[str, Any] | None = None,
) -> None:
    """Add the revision that says a change touched this subject. Call it once for each change and subject."""
    session.add(
        Revision(
            wiki_id=change.wiki_id,
            change=change.number,
            kind=kind,
            subject_id=subject_id,
            number=number,
            snapshot=snapshot or {},
        )
    )
