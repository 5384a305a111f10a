"""Operations on transcripts."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.accounts.access import WikiName, open_transcript, open_wiki
from wikifold.base.errors import NotFoundError
from wikifold.base.text import Name
from wikifold.base.vocabulary import WAITING, TranscriptStatus
from wikifold.llm.holds import Pause, pause_of
from wikifold.services.context import RequestContext
from wikifold.store.paging import REPLY_CHARACTERS, Cursor, decode_cursor, encode_cursor, within_budget
from wikifold.store.tables import Message, Transcript, Wiki, in_zone
from wikifold.wiki.digests import ReceiptView, read_digest
from wikifold.wiki.receipts import read_receipt
from wikifold.wiki.transcripts.conversation import Conversation, ExternalId, Messages, Moment, Title
from wikifold.wiki.transcripts.intake import Arrival, replace_messages, store_conversation
from wikifold.wiki.transcripts.visibility import IS_VISIBLE, visible_messages

_MESSAGES_PER_REPLY = 200
_TRANSCRIPTS_PER_REPLY = 50
_CONTEXT_MESSAGES = 20
_GENERIC_ERROR = "It could not be filed. The wiki's inbox says why."

_Count = Annotated[int, Field(ge=0, lt=2**31)]
_MESSAGE_CURSOR = TypeAdapter(tuple[_Count, _Count, _Count])  # position, number, character
_LIST_CURSOR = TypeAdapter(tuple[datetime, str])


class Progress(BaseModel):
    transcript_id: str
    status: TranscriptStatus
    url: str
    receipt: ReceiptView | None
    paused: Pause | None = Field(description="Why the librarian is not filing just now.")


class Accepted(Progress):
    arrival: Arrival


class MessageView(BaseModel):
    number: int
    role: str
    content: str
    name: str | None = Field(exclude_if=lambda name: name is None)
    at: datetime | None = Field(exclude_if=lambda at: at is None)
    retired: bool = Field(exclude_if=lambda retired: not retired, description="Since edited or rewound.")
    continued: bool = Field(exclude_if=lambda continued: not continued, description="The rest is in the next part.")


class TranscriptHead(BaseModel):
    transcript_id: str
    title: str
    status: TranscriptStatus
    date: datetime
    undated: bool = Field(default=False, exclude_if=lambda undated: not undated, description="`date` is its arrival.")
    error: str | None


class TranscriptList(BaseModel):
    transcripts: list[TranscriptHead]
    next_cursor: str | None


class TranscriptView(TranscriptHead):
    wiki_id: str
    external_id: str | None
    occurred_at: datetime | None
    url: str
    receipt: ReceiptView | None
    messages: list[MessageView]
    next_cursor: str | None


async def add_transcript(
    ctx: RequestContext,
    wiki: WikiName,
    messages: Messages,
    title: Title | None = None,
    occurred_at: Annotated[Moment, Field(description="When it took place, if not just now")] = None,
    external_id: Annotated[ExternalId, Field(description="Your stable id for this conversation")] = None,
    wait_seconds: Annotated[float, Field(ge=0, le=300, description="Wait this long for the receipt")] = 0,
    backlog: Annotated[bool, Field(description="A bulk import, which yields to live conversations")] = False,
    again: Annotated[bool, Field(description="The user wants back a conversation that they had forgotten")] = False,
) -> Accepted:
    """Hand a conversation, verbatim, to the librarian, who files its lasting facts on pages with citations.
    Sending it again, or longer, is safe: only new messages are filed."""
    conversation = Conversation.model_construct(
        messages=messages, title=title, occurred_at=occurred_at, external_id=external_id
    )
    accepted = await asyncio.to_thread(_store, ctx, wiki, conversation, backlog, again)
    # Polling the database works whichever node does the filing.
    started = time.monotonic()
    while accepted.status in WAITING and (waited := time.monotonic() - started) < wait_seconds:
        await asyncio.sleep(min(max(waited / 10, 0.01), 0.5))
        progress = await asyncio.to_thread(get_receipt, ctx, accepted.transcript_id)
        accepted = Accepted(**dict(progress), arrival=accepted.arrival)
    return accepted


def update_transcript(ctx: RequestContext, transcript_id: Name, messages: Messages) -> Accepted:
    """Replace a transcript's messages with the whole corrected list. Facts from messages that you changed or left
    out are withdrawn to the timeline, and new messages are filed."""
    with ctx.services.database.writing() as session:
        transcript = open_transcript(session, ctx, transcript_id, write=True)
        wiki = session.get_one(Wiki, transcript.wiki_id)
        arrival = replace_messages(session, wiki, ctx.author, transcript, messages)
        accepted = _accepted(session, ctx, transcript, arrival)
    ctx.services.wake(wiki.id)
    return accepted


def get_transcript(
    ctx: RequestContext,
    transcript_id: Name,
    message: Annotated[_Count | None, Field(description="Start shortly before this message")] = None,
    cursor: Cursor = None,
) -> TranscriptView:
    """Read a conversation, its filing status and its receipt."""
    order = (col(Message.position), col(Message.number))
    with ctx.services.database.reading() as session:
        transcript = open_transcript(session, ctx, transcript_id)
        position, number, offset = decode_cursor(_MESSAGE_CURSOR, cursor) if cursor else (0, 0, 0)
        if message is not None and not cursor:
            position = _position_before(session, transcript, message)
        query = select(Message).where(visible_messages(session, transcript.id), tuple_(*order) >= (position, number))
        rows = session.exec(query.order_by(*order).limit(_MESSAGES_PER_REPLY + 1).execution_options(yield_per=25))
        messages, next_start = _fill_reply(iter(rows), offset)
        return TranscriptView(
            **dict(head := _heads(session, [transcript])[0]),
            wiki_id=transcript.wiki_id,
            external_id=transcript.external_id,
            occurred_at=transcript.occurred_at and transcript.occurred_at.astimezone(head.date.tzinfo),
            url=ctx.services.transcript_url(transcript.id),
            receipt=_receipt(session, transcript, with_digest=message is None and not cursor),
            messages=messages,
            next_cursor=encode_cursor(_MESSAGE_CURSOR, next_start) if next_start else None,
        )


def get_receipt(ctx: RequestContext, transcript_id: Name) -> Progress:
    """A transcript's filing status and receipt, without its messages."""
    with ctx.services.database.reading() as session:
        return _progress(session, ctx, open_transcript(session, ctx, transcript_id, adding=True))


def list_transcripts(
    ctx: RequestContext, wiki: WikiName, status: TranscriptStatus | None = None, cursor: Cursor = None
) -> TranscriptList:
    """List a wiki's transcripts, last added first."""
    order = (col(Transcript.created_at), col(Transcript.id))
    with ctx.services.database.reading() as session:
        query = select(Transcript).where(Transcript.wiki_id == open_wiki(session, ctx, wiki).id)
        query = query.where(IS_VISIBLE)
        if status:
            query = query.where(Transcript.status == status)
        if cursor:
            query = query.where(tuple_(*order) < decode_cursor(_LIST_CURSOR, cursor))
        rows = session.exec(query.order_by(*(column.desc() for column in order)).limit(_TRANSCRIPTS_PER_REPLY + 1))
        transcripts, has_more = within_budget(
            rows, lambda transcript: len(transcript.label) + 100, _TRANSCRIPTS_PER_REPLY
        )
        heads = _heads(session, transcripts)
    next_cursor = encode_cursor(_LIST_CURSOR, (transcripts[-1].created_at, transcripts[-1].id)) if has_more else None
    return TranscriptList(transcripts=heads, next_cursor=next_cursor)


def _store(ctx: RequestContext, wiki: str, conversation: Conversation, backlog: bool, again: bool) -> Accepted:
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, adding=True)
        transcript, arrival = store_conversation(
            session, row, ctx.author, conversation, backlog=backlog, again=again, only_add=ctx.scope.access == "add"
        )
        accepted = _accepted(session, ctx, transcript, arrival)
    if arrival != "unchanged":
        ctx.services.wake(row.id)
    return accepted


def _accepted(session: Session, ctx: RequestContext, transcript: Transcript, arrival: Arrival) -> Accepted:
    return Accepted(**dict(_progress(session, ctx, transcript)), arrival=arrival)


def _receipt(session: Session, transcript: Transcript, *, with_digest: bool) -> ReceiptView | None:
    if (receipt := read_receipt(session, transcript)) is None:
        return None
    return ReceiptView(**dict(receipt), digest=read_digest(session, transcript) if with_digest else None)


def _progress(session: Session, ctx: RequestContext, transcript: Transcript) -> Progress:
    waiting = transcript.status in WAITING
    receipt = _receipt(session, transcript, with_digest=ctx.scope.access != "add")
    if receipt and ctx.scope.access == "add":  # its words may come from the wiki, which this token can't read
        receipt = receipt.model_copy(
            update={"pages": [], "left_out": [], "note": "", "error": receipt.error and _GENERIC_ERROR}
        )
    return Progress(
        transcript_id=transcript.id,
        status=transcript.status,
        url=ctx.services.transcript_url(transcript.id),
        receipt=receipt,
        paused=pause_of(session.get_one(Wiki, transcript.wiki_id)) if waiting else None,
    )


def _heads(session: Session, transcripts: Sequence[Transcript]) -> list[TranscriptHead]:
    """The heads of these transcripts, each dated in the zone of its first message."""
    query = select(Message.transcript_id, Message.utc_offset, Message.undated).where(Message.number == 1)
    first_messages = session.exec(
        query.where(col(Message.transcript_id).in_([transcript.id for transcript in transcripts]))
    ).all()
    offsets = {transcript_id: offset for transcript_id, offset, _ in first_messages}
    undated = {transcript_id for transcript_id, _, is_undated in first_messages if is_undated}
    return [
        TranscriptHead(
            transcript_id=transcript.id,
            title=transcript.label,
            status=transcript.status,
            date=in_zone(transcript.said_at, offsets.get(transcript.id, 0)),
            undated=transcript.id in undated,
            error=transcript.receipt.get("error"),
        )
        for transcript in transcripts
    ]


def _position_before(session: Session, transcript: Transcript, number: int) -> int:
    """The position to start from so that this message is in the reply, with as many earlier ones as fit."""
    target = session.get(Message, (transcript.id, number))
    if target is None:
        raise NotFoundError(f"This transcript has no message {number}; its last is {transcript.last_number}.")
    earlier = select(Message).where(Message.transcript_id == transcript.id, Message.position < target.position)
    position, room = target.position, REPLY_CHARACTERS // 2 - len(target.content)
    for message in session.exec(earlier.order_by(col(Message.position).desc()).limit(_CONTEXT_MESSAGES)).all():
        if (room := room - len(message.content)) < 0:
            break
        position = message.position
    return position


def _fill_reply(rows: Iterator[Message], offset: int) -> tuple[list[MessageView], tuple[int, int, int] | None]:
    """The messages that fit one reply, and where the next reply starts. Only a message too long for any is cut."""
    views: list[MessageView] = []
    room = REPLY_CHARACTERS
    for row in rows:
        remaining = len(row.content) - offset
        if views and (remaining > room or len(views) == _MESSAGES_PER_REPLY):
            return views, (row.position, row.number, 0)
        views.append(
            MessageView(
                number=row.number,
                role=row.role,
                content=row.content[offset : offset + room],
                name=row.name,
                at=row.local_time if row.at and not row.date_assumed else None,
                retired=row.retired,
                continued=remaining > room,
            )
        )
        if remaining > room:
            return views, (row.position, row.number, offset + room)
        room, offset = room - remaining, 0
    return views, None
