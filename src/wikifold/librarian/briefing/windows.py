"""Cuts a transcript into windows: as many whole messages as fit, or a part of one that fits no window."""

import re
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Row, bindparam, func, select
from sqlmodel import Session, col

from wikifold.base.redaction import redact
from wikifold.base.text import estimate_tokens
from wikifold.plans.briefing import BriefedMessage
from wikifold.plans.jobs import TranscriptCursor
from wikifold.plans.staleness import cursor_of
from wikifold.store.tables import Message, Transcript, in_zone, speaker_name
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES

_MESSAGE_OVERHEAD_TOKENS = 8  # its number, speaker and date
_ROWS_PER_QUERY = 100
_EARLIER_MESSAGES = 2
_EARLIER_CHARACTERS = 500
# Best first: between paragraphs, lines, sentences, words.
_BREAKS = ("\n\n", "\n", ". ", "。", "! ", "? ", " ")
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)

# Only the needed part of a message is read, or one huge message would be read whole for each of its windows.
_MESSAGE_PARTS = select(
    *(col(column) for column in (Message.number, Message.role, Message.name)),
    *(col(column) for column in (Message.said_at, Message.utc_offset, Message.date_assumed, Message.undated)),
    func.substr(Message.content, bindparam("start"), bindparam("length")).label("content"),
).where(
    col(Message.transcript_id) == bindparam("transcript"),
    col(Message.retired).is_(False),
    col(Message.role).not_in(UNSPOKEN_ROLES),
)
_MESSAGE_PARTS_FROM = (
    _MESSAGE_PARTS.where(col(Message.number) >= bindparam("number"))
    .order_by(col(Message.number))
    .limit(bindparam("rows"))
)


@dataclass(frozen=True)
class WindowCut:
    messages: list[BriefedMessage]
    end: TranscriptCursor
    is_last: bool

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(message.content) + _MESSAGE_OVERHEAD_TOKENS for message in self.messages)

    @property
    def text(self) -> str:
        return "\n".join(message.content for message in self.messages)


def cut_window(session: Session, transcript: Transcript, tokens: int) -> WindowCut:
    """The transcript's next window. Each message's label is its number."""
    cursor = cursor_of(transcript)
    number, offset = cursor.number, cursor.offset
    messages: list[BriefedMessage] = []
    room = tokens
    while rows := _read_messages(
        session, transcript.id, number, offset, tokens * 4 + 8, 1 if offset else _ROWS_PER_QUERY
    ):
        if offset and rows[0].number != number:  # the message that we were inside has retired
            offset = 0
            continue
        for row in rows:
            needed = estimate_tokens(row.content) + _MESSAGE_OVERHEAD_TOKENS
            if needed > room:
                # A message that a window of its own could hold is never cut.
                worth_cutting = not messages or (needed > tokens and room > tokens // 4)
                part = _fitting_prefix(row.content, room) if worth_cutting else ""
                messages += [_to_briefed_message(transcript.id, row, part)] if part.strip() else []
                return WindowCut(messages, replace(cursor, number=row.number, offset=offset + len(part)), is_last=False)
            if row.content.strip():
                messages.append(_to_briefed_message(transcript.id, row, row.content))
                room -= needed
            number, offset = row.number + 1, 0
        if number > transcript.last_number:
            break
    return WindowCut(messages, replace(cursor, number=transcript.last_number + 1, offset=0), is_last=True)


def earlier_messages(session: Session, cursor: TranscriptCursor) -> list[BriefedMessage]:
    """The text just before a window, without which its first message might make no sense."""
    if cursor.offset:
        start = max(cursor.offset - _EARLIER_CHARACTERS, 0)
        rows = _read_messages(session, cursor.transcript_id, cursor.number, start, cursor.offset - start, 1)
    elif cursor.number > 1:
        rows = _read_messages(
            session, cursor.transcript_id, cursor.number - _EARLIER_MESSAGES, 0, 30_000, _EARLIER_MESSAGES
        )
    else:
        return []
    before = (row for row in rows if row.number < cursor.number + bool(cursor.offset))
    return [
        _to_briefed_message(cursor.transcript_id, row, redact(row.content)[-_EARLIER_CHARACTERS:]) for row in before
    ]


def _read_messages(
    session: Session, transcript_id: str, number: int, offset: int, length: int, rows: int
) -> list[Row[Any]]:
    parameters = {"transcript": transcript_id, "number": number, "start": offset + 1, "length": length, "rows": rows}
    return list(session.connection().execute(_MESSAGE_PARTS_FROM, parameters))


def _to_briefed_message(transcript_id: str, row: Row[Any], content: str) -> BriefedMessage:
    return BriefedMessage(
        label=row.number,
        transcript_id=transcript_id,
        number=row.number,
        role=row.role,
        speaker=speaker_name(row.name, row.role),
        said_at=in_zone(row.said_at, row.utc_offset),
        date_assumed=row.date_assumed,
        undated=row.undated,
        content=content,
    )


def _fitting_prefix(text: str, tokens: int) -> str:
    """As much of the text as fits, ending at the best break in its second half and outside a code fence."""
    length = max(len(text) * tokens // (estimate_tokens(text) + _MESSAGE_OVERHEAD_TOKENS), 1)
    part = text[:length]
    fences = [match.start() for match in _FENCE.finditer(part)]
    if len(fences) % 2 and fences[-1] > length // 4:
        return part[: fences[-1]]
    for separator in _BREAKS:
        if (position := part.rfind(separator, length // 2)) >= 0:
            return part[: position + len(separator)]
    return part
