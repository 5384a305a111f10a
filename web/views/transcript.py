"""A part of a transcript, with the statements that were filed from each message."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.accounts.access import open_transcript, open_wiki
from wikifold.base.text import shorten
from wikifold.markdown.compose import escape_comments
from wikifold.markdown.links import plain
from wikifold.operations.rendering import to_html_in_session
from wikifold.operations.transcripts import MessageView, TranscriptView, get_transcript
from wikifold.services.context import RequestContext
from wikifold.store.tables import Evidence, Message, Page, Statement, Transcript, Wiki, speaker_name
from wikifold.web.views.frame import Frame, frame_of
from wikifold.web.views.highlighting import mark_quotes, mark_verbatim
from wikifold.wiki.pages.lookup import pages_by_id
from wikifold.wiki.transcripts.visibility import visible_messages

_STATEMENT_CHARACTERS = 300


class TranscriptQuery(BaseModel):
    at: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    block: str = ""  # the hash of a block whose quotes from that message are marked
    cursor: str | None = None


@dataclass(frozen=True)
class FiledQuote:
    text: str
    state: str
    page: Page | None
    quote: str
    block: str


@dataclass(frozen=True)
class ShownMessage:
    message: MessageView
    speaker: str
    html: str
    filed: list[FiledQuote]


@dataclass(frozen=True)
class TranscriptScreen:
    frame: Frame
    transcript: TranscriptView
    messages: list[ShownMessage]
    previous: int | None  # the message before this part
    last_number: int


def read_transcript_screen(ctx: RequestContext, transcript_id: str, place: TranscriptQuery) -> TranscriptScreen:
    with ctx.services.database.reading() as session:
        row = open_transcript(session, ctx, transcript_id)
        # The frame first: a pulse newer than the receipt would keep a live screen from ever catching up.
        frame = frame_of(session, ctx, session.get_one(Wiki, row.wiki_id))
    transcript = get_transcript(ctx, row.id, place.at, place.cursor)
    with ctx.services.database.reading() as session:
        messages = transcript.messages
        filed = _filed_quotes(session, row, [message.number for message in messages])
        rendered = to_html_in_session(
            session, ctx, row.wiki_id, [escape_comments(message.content) for message in messages]
        )
        shown_messages = []
        for message, html in zip(messages, rendered, strict=True):
            message_quotes = filed[message.number]
            if message.number == place.at and message_quotes:
                quotes = [entry.quote for entry in message_quotes if entry.block == place.block] or [
                    entry.quote for entry in message_quotes
                ]
                html = mark_quotes(html, quotes) or mark_verbatim(message.content, quotes)
            shown_messages.append(ShownMessage(message, speaker_name(message.name, message.role), html, message_quotes))
        previous = _previous_number(session, row, messages[0].number) if messages else None
        return TranscriptScreen(frame, transcript, shown_messages, previous, row.last_number)


def page_titles(ctx: RequestContext, wiki: str, page_ids: list[str]) -> dict[str, str]:
    with ctx.services.database.reading() as session:
        pages = pages_by_id(session, open_wiki(session, ctx, wiki).id, page_ids)
        return {page_id: page.title for page_id, page in pages.items()}


def _filed_quotes(session: Session, transcript: Transcript, numbers: list[int]) -> dict[int, list[FiledQuote]]:
    query = select(Evidence.message, Evidence.quote, Statement).join(Statement)
    query = query.where(Evidence.transcript_id == transcript.id, col(Evidence.message).in_(numbers))
    rows = session.exec(query.where(Statement.state != "undone").order_by(col(Statement.change))).all()
    pages = pages_by_id(session, transcript.wiki_id, {statement.page_id for _, _, statement in rows})
    filed = defaultdict(list)
    for number, quote, statement in rows:
        text = shorten(plain(statement.text), _STATEMENT_CHARACTERS)
        filed[number].append(
            FiledQuote(text, statement.state, pages.get(statement.page_id), quote, statement.block_hash)
        )
    return filed


def _previous_number(session: Session, transcript: Transcript, number: int) -> int | None:
    is_visible = visible_messages(session, transcript.id)
    position = session.exec(select(Message.position).where(is_visible, Message.number == number)).first() or 0
    order = (col(Message.position), col(Message.number))
    query = select(Message.number).where(is_visible, tuple_(*order) < (position, number))
    return session.exec(query.order_by(*(column.desc() for column in order)).limit(1)).first()
