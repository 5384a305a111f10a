"""What is waiting to be filed, what has failed, and what filing has cost."""

from dataclasses import dataclass
from typing import IO

from sqlmodel import col, select

from wikifold.accounts.access import open_wiki
from wikifold.base.clock import day, now
from wikifold.base.errors import InvalidInputError, NotFoundError
from wikifold.llm.spending import spending_seen_by
from wikifold.operations.imports import Imported, import_files
from wikifold.operations.wikis import create_wiki, find_wiki
from wikifold.services.context import RequestContext
from wikifold.store.tables import Spending, Transcript
from wikifold.web.views.frame import Frame, frame_of
from wikifold.wiki.receipts import Receipt, stored_receipt
from wikifold.wiki.transcripts.visibility import IS_VISIBLE

FIRST_WIKI = "My conversations"

_QUEUE_SHOWN = 20
_FILED_SHOWN = 6


@dataclass(frozen=True)
class Inbox:
    frame: Frame
    waiting: list[Transcript]
    failed: list[tuple[Transcript, Receipt]]
    filed: list[tuple[Transcript, Receipt]]
    spent_here: float  # dollars today
    spent_total: float
    daily_budget: float
    temporal: str


def read_inbox(ctx: RequestContext, wiki: str) -> Inbox:
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        in_wiki = select(Transcript).where(Transcript.wiki_id == row.id)
        queue = in_wiki.order_by(col(Transcript.backlog), col(Transcript.queued_at)).limit(_QUEUE_SHOWN)
        latest = in_wiki.where(Transcript.status == "ingested", IS_VISIBLE).order_by(col(Transcript.created_at).desc())
        spending = session.get(Spending, (day(now()), row.id))
        return Inbox(
            frame=frame_of(session, ctx, row),
            waiting=[
                transcript
                for status in ("ingesting", "pending")
                for transcript in session.exec(queue.where(Transcript.status == status))
            ][:_QUEUE_SHOWN],
            failed=[
                (transcript, stored_receipt(transcript))
                for transcript in session.exec(queue.where(Transcript.status == "failed"))
            ],
            filed=[(transcript, stored_receipt(transcript)) for transcript in session.exec(latest.limit(_FILED_SHOWN))],
            spent_here=spending.cost if spending else 0,
            spent_total=spending_seen_by(session, ctx),
            daily_budget=ctx.services.settings.daily_budget,
            temporal=ctx.services.temporal.state,
        )


def import_conversations(ctx: RequestContext, wiki: str | None, files: list[tuple[str, IO[bytes]]]) -> Imported:
    """Imports files or pasted text. Someone who has no wiki yet names none, and is given one."""
    if wiki is None:
        try:
            wiki = find_wiki(ctx, FIRST_WIKI).wiki_id
        except NotFoundError:
            wiki = create_wiki(ctx, FIRST_WIKI).wiki_id
    imported = import_files(ctx, wiki, files)
    if not imported.transcripts:
        raise InvalidInputError(" ".join([*imported.problems, *imported.notices][:5]) or "That holds no conversation.")
    return imported
