"""A part of a transcript, with what was taken from each message."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.accounts.access import open_transcript, open_wiki
from wikifold.core import Call
from wikifold.markdown.compose import escape_comments
from wikifold.markdown.links import plain
from wikifold.pages.lookup import pages_by_id
from wikifold.reading.frame import Frame, frame_of
from wikifold.reading.marking import mark_quotes, mark_verbatim
from wikifold.store.tables import Evidence, Message, Page, Statement, Transcript, Wiki, speaker_name
from wikifold.text import shorten
from wikifold.transcripts.operations import MessageView, TranscriptView, get_transcript
from wikifold.transcripts.visibility import visible_messages
from wikifold.wikis.reading import html_in

_TAKEN_CHARACTERS = 300


class ConversationPlace(BaseModel):
    at: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    block: str = ""  # the hash of a block whose quotes from that message are marked
    cursor: str | None = None


@dataclass(frozen=True)
class Taken:
    text: str
    state: str
    page: Page | None
    quote: str
    block: str


@dataclass(frozen=True)
class Turn:
    message: MessageView
    speaker: str
    html: str
    taken: list[Taken]


@dataclass(frozen=True)
class Conversation:
    frame: Frame
    transcript: TranscriptView
    turns: list[Turn]
    previous: int | None  # the message before this part
    last_number: int


def read_conversation(call: Call, transcript_id: str, place: ConversationPlace) -> Conversation:
    with call.core.database.reading() as session:
        row = open_transcript(session, call, transcript_id)
        # The frame first: a pulse newer than the receipt would keep a live screen from ever catching up.
        frame = frame_of(session, call, session.get_one(Wiki, row.wiki_id))
    transcript = get_transcript(call, row.id, place.at, place.cursor)
    with call.core.database.reading() as session:
        messages = transcript.messages
        taken = _taken(session, row, [message.number for message in messages])
        rendered = html_in(session, call, row.wiki_id, [escape_comments(message.content) for message in messages])
        turns = []
        for message, html in zip(messages, rendered, strict=True):
            own = taken[message.number]
            if message.number == place.at and own:
                quotes = [one.quote for one in own if one.block == place.block] or [one.quote for one in own]
                html = mark_quotes(html, quotes) or mark_verbatim(message.content, quotes)
            turns.append(Turn(message, speaker_name(message.name, message.role), html, own))
        previous = _previous(session, row, messages[0].number) if messages else None
        return Conversation(frame, transcript, turns, previous, row.last_number)


def page_titles(call: Call, wiki: str, page_ids: list[str]) -> dict[str, str]:
    with call.core.database.reading() as session:
        pages = pages_by_id(session, open_wiki(session, call, wiki).id, page_ids)
        return {page_id: page.title for page_id, page in pages.items()}


def _taken(session: Session, transcript: Transcript, numbers: list[int]) -> dict[int, list[Taken]]:
    query = select(Evidence.message, Evidence.quote, Statement).join(Statement)
    query = query.where(Evidence.transcript_id == transcript.id, col(Evidence.message).in_(numbers))
    rows = session.exec(query.where(Statement.state != "undone").order_by(col(Statement.change))).all()
    pages = pages_by_id(session, transcript.wiki_id, {statement.page_id for _, _, statement in rows})
    taken = defaultdict(list)
    for number, quote, statement in rows:
        text = shorten(plain(statement.text), _TAKEN_CHARACTERS)
        taken[number].append(Taken(text, statement.state, pages.get(statement.page_id), quote, statement.block_hash))
    return taken


def _previous(session: Session, transcript: Transcript, number: int) -> int | None:
    own = visible_messages(session, transcript.id)
    position = session.exec(select(Message.position).where(own, Message.number == number)).first() or 0
    order = (col(Message.position), col(Message.number))
    query = select(Message.number).where(own, tuple_(*order) < (position, number))
    return session.exec(query.order_by(*(column.desc() for column in order)).limit(1)).first()
