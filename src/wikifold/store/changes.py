"""The change log: every write to a wiki's pages, text or transcripts is one numbered change."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlmodel import Session

from wikifold.errors import ConflictError, NotFoundError
from wikifold.store.journal import keep_journal
from wikifold.store.tables import Change, Revision, Wiki
from wikifold.vocabulary import AuthorKind


@dataclass(frozen=True)
class Author:
    name: str
    kind: AuthorKind = "librarian"
    user_id: str | None = None


def lock_wiki(session: Session, wiki_id: str) -> Wiki:
    """Take the wiki's lock for this transaction. What is read after this cannot change before the commit.

    On PostgreSQL, what was read before it may be out of date, and the session does not read a row twice by itself.
    """
    if (wiki := lock_wiki_if_there(session, wiki_id)) is None:
        raise NotFoundError("That wiki has just been deleted.")
    return wiki


def lock_wiki_if_there(session: Session, wiki_id: str) -> Wiki | None:
    """Looking first and locking then would not do: it may be deleted while we wait."""
    return session.get(Wiki, wiki_id, with_for_update=True, populate_existing=True)


def require_revision(noun: str, current: int, base: int) -> None:
    if base != current:
        raise ConflictError(
            f"Conflict: the {noun} is at revision {current}, not {base}, so nothing was written. "
            "Read it again and make your edit on that."
        )


def open_change(session: Session, wiki: Wiki, author: Author, reason: str) -> Change:
    """Take the next number of a locked wiki. Reasons name things by id, so they hold nothing to forget."""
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
    keep_journal(session, change)
    session.info.setdefault("changed_wikis", set()).add(wiki.id)
    return change


def record(
    session: Session,
    change: Change,
    kind: Literal["wiki", "page", "transcript", "filing"],
    subject_id: str,
    number: int = 0,
    snapshot: dict[str, Any] | None = None,
) -> None:
    """Note, once per change, that it touched this subject."""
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
