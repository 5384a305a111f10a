"""A transcript's file: Markdown with a heading for each message, so that a citation can lead to it.

Metadata that a reader need not see is in comments, so the file alone restores the transcript.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field

from wikifold.base import limits
from wikifold.base.clock import zone_label
from wikifold.base.text import Line, Name, Text
from wikifold.base.vocabulary import TranscriptStatus
from wikifold.markdown.compose import escape
from wikifold.store.tables import in_zone, speaker_name
from wikifold.wiki.files.manifest import Count, Id
from wikifold.wiki.files.schema_v3 import with_fence_closed, write_front_matter
from wikifold.wiki.pages.editor import cited_day
from wikifold.wiki.receipts import Receipt
from wikifold.wiki.transcripts.conversation import ExternalId, Instant, Title

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*---\s+<!-- wikifold transcript \{")
_HEAD = re.compile(r"^<!-- wikifold transcript (\{.*\}) -->$", re.MULTILINE)
_MESSAGE = re.compile(r"^## m(\d{1,9})\n+<!-- (\{.*\}) -->\n+(\*\*.*)\n\n?", re.MULTILINE)
_LIKE_A_HEADING = re.compile(r"^(?=\\*(?:## m\d|<!-- closed))", re.MULTILINE)
_ESCAPED_HEADING = re.compile(r"^\\(?=\\*(?:## m\d|<!-- closed))", re.MULTILINE)
_CLOSED = "\n<!-- closed the fence above -->"


class MessageRecord(BaseModel):
    number: Count = 0
    role: Name
    name: Line | None = None
    said_at: Instant
    own_date: bool = False  # it had a date of its own, and not just its transcript's
    date_assumed: bool = False
    undated: bool = False
    retired_from: Count | None = None  # the position that it had until it was edited or rewound
    content: Text = ""


class TranscriptRecord(BaseModel):
    id: Id
    title: Title = ""
    external_id: ExternalId = None
    occurred_at: Instant | None = None
    created_at: Instant
    said_at: Instant
    backlog: bool = False
    dates_checked: bool = False  # false in exports by earlier versions: see wiki/date_repair.py
    status: TranscriptStatus
    last_number: Count
    next_number: Count
    next_offset: Count = 0
    refiling: bool = False
    receipt: Receipt | None = None
    messages: Annotated[list[MessageRecord], Field(max_length=2 * limits.MESSAGES)] = []
    is_annotated: bool = Field(default=False, exclude=True)  # someone has typed outside its messages


def write_transcript(transcript: Mapping[Any, Any], messages: Sequence[Mapping[Any, Any]]) -> str:
    """The text of a transcript's file, from its row and its messages' rows."""
    fields = {name: transcript[name] for name in TranscriptRecord.model_fields if name in transcript}
    record = TranscriptRecord.model_validate(fields | {"receipt": transcript["receipt"] or None, "dates_checked": True})
    label = transcript["title"] or transcript["opening"]
    first = next((row for row in messages if row["number"] == 1), None)
    dated = {"date": in_zone(first["said_at"], first["utc_offset"]).date()} if first and not first["undated"] else {}
    parts = [
        write_front_matter({"title": label, **dated}),
        f"<!-- wikifold transcript {_comment_json(record)} -->\n\n# {escape(label)}\n",
    ]
    for row in messages:
        message = MessageRecord.model_construct(
            role=row["role"],
            name=row["name"],
            said_at=in_zone(row["said_at"], row["utc_offset"]),
            own_date=row["at"] is not None and not row["date_assumed"],
            date_assumed=row["date_assumed"],
            undated=row["undated"],
            retired_from=row["position"] if row["retired"] else None,
        )
        when = cited_day(message.said_at, assumed=message.date_assumed, undated=message.undated)
        when += f" {message.said_at:%H:%M} {zone_label(message.said_at)}" if message.own_date else ""
        remarks = ", since edited or rewound" * row["retired"]
        speaker = escape(speaker_name(message.name, message.role))
        parts.append(f"\n## m{row['number']}\n\n<!-- {_comment_json(message)} -->\n**{speaker}**, {when}{remarks}\n\n")
        parts.append(_escape_content(row["content"]) + "\n")
    return "".join(parts)


def is_transcript_file(data: bytes) -> bool:
    return _OPENING.match(data, 0, 10_000) is not None


def read_transcript(text: str) -> TranscriptRecord:
    """Parse a transcript's file. Raises ValueError if it is damaged."""
    opening, *parts = _MESSAGE.split(text + "\n")
    if not ((head := _HEAD.search(opening)) and parts):
        raise ValueError("its header or its messages are missing")
    record = TranscriptRecord.model_validate_json(head[1])
    record.is_annotated = "\n" in opening[head.end() :].strip()
    for number, fields, byline, content in zip(*(parts[start::4] for start in range(4)), strict=True):
        message = MessageRecord.model_validate_json(fields)
        record.is_annotated |= not byline.startswith(f"**{escape(speaker_name(message.name, message.role))}**, ")
        message.number, message.content = int(number), _unescape_content(content.removesuffix("\n").removesuffix("\n"))
        record.messages.append(message)
    if len({message.number for message in record.messages}) < len(record.messages):
        raise ValueError("two of its messages have the same number")
    return record


def _comment_json(record: BaseModel) -> str:
    return record.model_dump_json(exclude_defaults=True).replace(">", r"\u003e")


def _escape_content(content: str) -> str:
    """Escape heading-like lines, open fences and carriage returns.

    Editors and git change carriage returns, which a quote may hold.
    """
    text = _LIKE_A_HEADING.sub(r"\\", re.sub(r"&(?=(?:amp;)*#13;)", "&amp;", content).replace("\r", "&#13;"))
    closer = with_fence_closed(text).removeprefix(text.rstrip("\n"))
    return text + closer + _CLOSED if closer else text


def _unescape_content(text: str) -> str:
    if text.endswith(_CLOSED):
        text = text.removesuffix(_CLOSED).rpartition("\n")[0]
    return re.sub(r"&amp;(?=(?:amp;)*#13;)", "&", _ESCAPED_HEADING.sub("", text).replace("&#13;", "\r"))
