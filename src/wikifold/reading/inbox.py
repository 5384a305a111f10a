"""What is waiting to be filed, what has failed, and what filing has cost."""

from dataclasses import dataclass
from typing import IO

from sqlmodel import col, select

from wikifold.accounts.access import open_wiki
from wikifold.clock import day, now
from wikifold.core import Call
from wikifold.errors import InvalidInputError, NotFoundError
from wikifold.importing.operations import Imported, import_files
from wikifold.librarian.receipts import Receipt, stored_receipt
from wikifold.librarian.spending import spending_seen_by
from wikifold.reading.frame import Frame, frame_of
from wikifold.store.tables import Spending, Transcript
from wikifold.transcripts.visibility import IS_VISIBLE
from wikifold.wikis.operations import create_wiki, find_wiki

FIRST_WIKI = "My conversations"

_SHOWN = 20
_FILED_SHOWN = 6


@dataclass(frozen=True)
class Inbox:
    frame: Frame
    waiting: list[Transcript]
    failed: list[tuple[Transcript, Receipt]]
    filed: list[tuple[Transcript, Receipt]]
    spent_here: float  # dollars today
    spent_in_all: float
    daily_budget: float
    temporal: str


def read_inbox(call: Call, wiki: str) -> Inbox:
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki)
        own = select(Transcript).where(Transcript.wiki_id == row.id)
        queue = own.order_by(col(Transcript.backlog), col(Transcript.queued_at)).limit(_SHOWN)
        latest = own.where(Transcript.status == "ingested", IS_VISIBLE).order_by(col(Transcript.created_at).desc())
        spending = session.get(Spending, (day(now()), row.id))
        return Inbox(
            frame=frame_of(session, call, row),
            waiting=[
                transcript
                for status in ("ingesting", "pending")
                for transcript in session.exec(queue.where(Transcript.status == status))
            ][:_SHOWN],
            failed=[(one, stored_receipt(one)) for one in session.exec(queue.where(Transcript.status == "failed"))],
            filed=[(one, stored_receipt(one)) for one in session.exec(latest.limit(_FILED_SHOWN))],
            spent_here=spending.cost if spending else 0,
            spent_in_all=spending_seen_by(session, call),
            daily_budget=call.core.settings.daily_budget,
            temporal=call.core.temporal.state,
        )


def drop_in(call: Call, wiki: str | None, files: list[tuple[str, IO[bytes]]]) -> Imported:
    """Imports files or pasted text. Someone who has no wiki yet names none, and is given one."""
    if wiki is None:
        try:
            wiki = find_wiki(call, FIRST_WIKI).wiki_id
        except NotFoundError:
            wiki = create_wiki(call, FIRST_WIKI).wiki_id
    imported = import_files(call, wiki, files)
    if not imported.transcripts:
        raise InvalidInputError(" ".join([*imported.problems, *imported.notices][:5]) or "That holds no conversation.")
    return imported
