"""Reads from the database what an index must hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate, groupby
from typing import NamedTuple

from sqlalchemy import BindParameter, bindparam
from sqlmodel import Session, col, select

from wikifold.base.clock import stored_in_zone
from wikifold.search.passages import Passage, page_passages, transcript_passages
from wikifold.store.paging import batches
from wikifold.store.properties import properties_of
from wikifold.store.tables import Alias, Change, Message, Page, Revision, Statement, Transcript, Wiki
from wikifold.wiki.pages.lookup import EXISTS
from wikifold.wiki.pages.ordering import local_dates
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES
from wikifold.wiki.transcripts.visibility import IS_VISIBLE

_BATCH = 200
_MESSAGES_AT_ONCE = 200

_IDS: BindParameter[list[str]] = bindparam("ids", expanding=True)
_CHANGES_FROM = (
    select(Change.number, Change.id, Revision.kind, Revision.subject_id)
    .outerjoin(Revision, (col(Revision.wiki_id) == Change.wiki_id) & (col(Revision.change) == Change.number))
    .where(Change.wiki_id == bindparam("wiki"), Change.number >= bindparam("number"))
    .order_by(col(Change.number))
)
_PAGES = select(Page, Alias.name).outerjoin(Alias).where(col(Page.id).in_(_IDS), EXISTS)
_STATEMENTS = select(Statement.id, Statement.page_id, Statement.block_hash, Statement.said_at).where(
    col(Statement.page_id).in_(_IDS), Statement.state == "current"
)
_TRANSCRIPTS = select(Transcript).where(col(Transcript.id).in_(_IDS), IS_VISIBLE)
_MESSAGES = (
    select(Message)
    .where(col(Message.transcript_id).in_(_IDS), ~col(Message.retired), col(Message.role).not_in(UNSPOKEN_ROLES))
    .order_by(col(Message.transcript_id), col(Message.position))
)


class LogPosition(NamedTuple):
    """The last change that an index holds. A restored database reuses numbers, but not ids."""

    number: int = 0
    id: str = ""


class PendingUpdates(NamedTuple):
    """What must be read again to bring an index to a position."""

    position: LogPosition
    page_ids: list[str]
    transcript_ids: list[str]


def changed_since(session: Session, wiki_id: str, position: LogPosition) -> PendingUpdates | None:
    """List the changes after a position. None if the log lacks it, or the wiki's time zone has changed since."""
    rows = session.exec(_CHANGES_FROM, params={"wiki": wiki_id, "number": position.number}).all()
    if not rows or tuple(rows[0][:2]) != position:
        return None
    touched = dict.fromkeys((kind, subject) for number, _, kind, subject in rows if number > position.number)
    if ("wiki", wiki_id) in touched and _zone_at(session, wiki_id, position.number) != _zone_at(
        session, wiki_id, rows[-1][0]
    ):
        return None
    pages, transcripts = ([subject for kind, subject in touched if kind == wanted] for wanted in ("page", "transcript"))
    return PendingUpdates(LogPosition(*rows[-1][:2]), pages, transcripts)


def _zone_at(session: Session, wiki_id: str, change: int) -> str:
    snapshots = select(Revision.snapshot).where(Revision.subject_id == wiki_id, Revision.change <= change)
    snapshot = session.exec(snapshots.order_by(col(Revision.change).desc()).limit(1)).first() or {}
    return str(snapshot.get("time_zone", ""))


def everything(session: Session, wiki_id: str) -> PendingUpdates:
    latest = select(Change.number, Change.id).where(Change.wiki_id == wiki_id).order_by(col(Change.number).desc())
    return PendingUpdates(
        LogPosition(*session.exec(latest.limit(1)).first() or ()),
        list(session.exec(select(Page.id).where(Page.wiki_id == wiki_id))),
        list(session.exec(select(Transcript.id).where(Transcript.wiki_id == wiki_id))),
    )


def read_passages(session: Session, pending: PendingUpdates) -> Iterator[tuple[str, list[Passage]]]:
    """Yield each subject's id and passages. One that is merged, deleted or gone has none."""
    for ids in batches(pending.page_ids, _BATCH):
        yield from _read_pages(session, ids)
    for ids in batches(pending.transcript_ids, _BATCH):
        yield from _read_transcripts(session, ids)


def _read_transcripts(session: Session, ids: Sequence[str]) -> Iterator[tuple[str, list[Passage]]]:
    """Yield transcripts' passages. Short ones share a query, which on a database server saves round trips."""
    transcripts = {transcript.id: transcript for transcript in session.exec(_TRANSCRIPTS, params={"ids": ids})}
    messages_so_far = accumulate(
        transcripts[transcript_id].last_number if transcript_id in transcripts else 0 for transcript_id in ids
    )
    for _, pairs in groupby(zip(ids, messages_so_far, strict=True), lambda pair: pair[1] // _MESSAGES_AT_ONCE):
        messages: dict[str, list[Message]] = {transcript_id: [] for transcript_id, _ in pairs}
        for message in session.exec(_MESSAGES, params={"ids": list(messages)}):
            messages[message.transcript_id].append(message)
        for transcript_id, own_messages in messages.items():
            yield (
                transcript_id,
                transcript_passages(transcripts[transcript_id], own_messages) if transcript_id in transcripts else [],
            )


def _read_pages(session: Session, ids: Sequence[str]) -> Iterator[tuple[str, list[Passage]]]:
    pages: dict[str, Page] = {}
    aliases: dict[str, list[str]] = defaultdict(list)
    for page, alias in session.exec(_PAGES, params={"ids": ids}):
        pages[page.id] = page
        aliases[page.id] += [alias] if alias else []
    zone = session.get_one(Wiki, next(iter(pages.values())).wiki_id).zone if pages else UTC
    said_at: dict[str, dict[str, datetime]] = defaultdict(dict)
    if citing := [page.id for page in pages.values() if "Transcript:" in page.content]:
        dates = local_dates(session, col(Statement.page_id).in_(citing))
        for statement_id, page_id, block_hash, stored in session.exec(_STATEMENTS, params={"ids": citing}):
            moment = dates.get(statement_id) or stored_in_zone(stored, zone)
            said_at[page_id][block_hash] = max(moment, said_at[page_id].get(block_hash, moment))
    properties = properties_of(session, ids)
    for page_id in ids:
        if page_id in pages:
            yield (
                page_id,
                page_passages(pages[page_id], aliases[page_id], said_at[page_id], zone, properties.get(page_id, "")),
            )
        else:
            yield page_id, []
