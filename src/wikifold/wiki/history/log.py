"""The change log: revisions of a page, wiki or transcript, which changes are undos, and which belong together."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, cast

from sqlmodel import Session, col, select, update

from wikifold.base.clock import day, localize, stored_in_zone
from wikifold.base.errors import NotFoundError
from wikifold.base.text import name_key
from wikifold.base.vocabulary import PageStatus
from wikifold.store.changes import WIKI_FIELDS, Author, open_change, record_revision
from wikifold.store.tables import Change, Page, Revision, Transcript, Wiki

REVISION_CHANGE_JOIN = (col(Change.wiki_id) == Revision.wiki_id) & (col(Change.number) == Revision.change)

_UNDO_PREFIX = "Undid change "

IS_UNDO = col(Change.reason).startswith(_UNDO_PREFIX)


def revisions_of(session: Session, change: Change) -> list[Revision]:
    return list(session.exec(select(Revision).filter_by(wiki_id=change.wiki_id, change=change.number)))


def history_of(session: Session, subject_id: str) -> Sequence[Revision]:
    """All the revisions of a page or wiki, oldest first."""
    return session.exec(select(Revision).filter_by(subject_id=subject_id).order_by(col(Revision.change))).all()


def revise_wiki(session: Session, change: Change, wiki: Wiki, fields: Mapping[str, Any]) -> None:
    """Set fields of the wiki, and record the result. Only a new `content` counts its revision number up."""
    wiki.sqlmodel_update(dict(fields))
    wiki.name_key, wiki.revision = name_key(wiki.name), wiki.revision + ("content" in fields)
    record_revision(session, change, "wiki", wiki.id, wiki.revision, wiki.model_dump(include=WIKI_FIELDS))


def record_messages(
    session: Session,
    change: Change,
    transcript: Transcript,
    added: Sequence[list[int]] = (),
    retired: Sequence[list[int]] = (),
) -> None:
    """Record that a change touched a transcript, with the `message_ranges` that it added and retired."""
    ranges = {"added": list(added), "retired": list(retired)}
    record_revision(session, change, "transcript", transcript.id, transcript.version, ranges)


def record_filing(session: Session, change: Change, transcript: Transcript, details: dict[str, Any]) -> None:
    """Record that a change filed a transcript, or undid or redid that."""
    record_revision(session, change, "filing", transcript.id, transcript.version, details)


def message_ranges(numbers: set[int]) -> list[list[int]]:
    """Message numbers as half-open ranges, the form that a transcript's revisions hold them in."""
    starts = sorted(number for number in numbers if number - 1 not in numbers)
    ends = sorted(number + 1 for number in numbers if number + 1 not in numbers)
    return [list(span) for span in zip(starts, ends, strict=True)]


def state_before(session: Session, revision: Revision) -> dict[str, Any] | None:
    """The snapshot before this revision, or None if the revision created its subject."""
    earlier = select(Revision.snapshot).where(
        Revision.subject_id == revision.subject_id, Revision.change < revision.change
    )
    snapshot = session.exec(earlier.order_by(col(Revision.change).desc()).limit(1)).first()
    return None if snapshot is None else dict(snapshot)


def later_revisions(session: Session, revision: Revision) -> list[tuple[Revision, Change]]:
    later = (
        select(Revision, Change).join(Change, REVISION_CHANGE_JOIN).where(Revision.subject_id == revision.subject_id)
    )
    return list(session.exec(later.where(Revision.change > revision.change).order_by(col(Revision.change))))


def revision_of(
    session: Session, subject_id: str, number: int | None, as_of: datetime | None
) -> tuple[Revision, Change] | None:
    """The revision of that number, or the one that stood at that moment."""
    query = select(Revision, Change).join(Change, REVISION_CHANGE_JOIN).where(Revision.subject_id == subject_id)
    query = query.where(Revision.number == number) if number is not None else query.where(col(Change.at) <= as_of)
    return session.exec(query.order_by(col(Revision.change).desc()).limit(1)).first()


def page_as_it_was(session: Session, page: Page, number: int | None, as_of: datetime | None = None) -> Page:
    if number == page.revision:
        return page
    zone = session.get_one(Wiki, page.wiki_id).zone
    row = revision_of(session, page.id, number, as_of and localize(as_of, zone))
    if row is None:
        raise NotFoundError(
            f"The page has revisions 1 to {page.revision}, the first from {day(stored_in_zone(page.created_at, zone))}."
        )
    revision, change = row
    past_fields: dict[str, Any] = {"revision": revision.number, "updated_at": change.at, "summary": ""}
    return Page(**page.model_dump() | revision.snapshot | past_fields)


def is_undo(change: Change) -> bool:
    return change.reason.startswith(_UNDO_PREFIX)


def open_undo(session: Session, wiki: Wiki, author: Author, old: Change, along: Iterable[Change] = ()) -> Change:
    """Open the change that undoes `old`, and with it the rest of its import."""
    others = {other.number for other in along} - {old.number}
    reason = f"{_UNDO_PREFIX}{old.id}" + (" and all that came with it" if others else "")
    change = open_change(session, wiki, author, reason)
    change.journal = {"undid": sorted({old.number, *others})}
    # Undoing an undo puts what it undid back in force, and so on down the chain.
    undoing, is_in_force = change, True
    while undone := _changes_undone_by(session, undoing):
        for earlier in undone:
            if earlier.undone_by in (None, undoing.number):
                earlier.undone_by = undoing.number if is_in_force else None
        undoing, is_in_force = undone[0], not is_in_force
    return change


def _changes_undone_by(session: Session, change: Change) -> list[Change]:
    """The changes that this one undid."""
    if not is_undo(change):
        return []
    numbers = change.journal.get("undid")
    condition = (
        col(Change.number).in_(numbers) if numbers else col(Change.id) == change.reason.removeprefix(_UNDO_PREFIX)
    )
    return list(session.exec(select(Change).where(Change.wiki_id == change.wiki_id, condition)))


def group_changes(session: Session, wiki_id: str, after: int, group_id: str | None) -> str | None:
    """Put the changes since that number in a group. A new group takes the id of its first change."""
    if group_id and not session.exec(select(Change.number).filter_by(wiki_id=wiki_id, id=group_id)).first():
        raise NotFoundError("This wiki has no import with that id. Give the one that its last batch returned.")
    recent = (col(Change.wiki_id) == wiki_id, col(Change.number) > after)
    group_id = group_id or session.exec(select(Change.id).where(*recent).order_by(col(Change.number)).limit(1)).first()
    session.exec(update(Change).where(*recent).values(group_id=group_id))
    return group_id


def group_of(session: Session, change: Change) -> list[Change]:
    """The changes in a change's group, oldest first. Senders name an import's group, so only one user's count."""
    if change.group_id is None:
        return [change]
    query = select(Change).filter_by(wiki_id=change.wiki_id, group_id=change.group_id, user_id=change.user_id)
    return sorted(session.exec(query), key=lambda member: member.number)


def former_status(session: Session, page: Page) -> PageStatus:
    """What a deleted page was before its deletion, or an archived page before it was archived."""
    status = Revision.snapshot["status"].as_string()
    earlier = select(status).where(Revision.subject_id == page.id, status.not_in([page.status, "deleted"]))
    return cast(PageStatus, session.exec(earlier.order_by(col(Revision.change).desc()).limit(1)).first() or "active")
