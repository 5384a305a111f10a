"""The interface that each format implements, and the helpers that readers share."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import BaseModel, Field, ValidationError

from wikifold.base import limits
from wikifold.base.errors import InvalidInputError, ReadProblem, UnreadableError
from wikifold.base.folders import File
from wikifold.base.redaction import redact
from wikifold.base.text import digest, storable
from wikifold.features.importers.source import Record, SourceFile
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES, NewMessage, known_role, public_text

_TITLE_CHARACTERS = 70
_PROMPT_CHARACTERS = 500  # enough for what stands after a secret in the title to give it away
_EMPTY_MESSAGE = NewMessage(role="tool", content="")
_YEAR_1973 = 100_000_000  # a smaller number is an offset or a count
_YEAR_3000 = 32_503_680_000

# Zoom's GMT20240124-202901, or 2024-01-24.
_DATE = re.compile(
    r"gmt(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)|(?<!\d)((?:19|20)\d\d)-(\d\d)-(\d\d)(?!\d)", re.IGNORECASE
)


class Turn(TypedDict):
    role: str
    content: str
    name: str | None
    at: datetime | None
    id: NotRequired[str]  # only if the format has one that stays the same when the message is edited


@dataclass
class DraftConversation:
    """A conversation as a reader found it. Blank turns are dropped, and the rest checked, afterwards."""

    turns: list[Turn]
    title: str | None = None
    external_id: str | None = None  # without one, the service knows a conversation by its content
    occurred_at: datetime | None = None  # without one, the time of the first turn that has one
    abandoned: list[Turn] = field(default_factory=list)  # edited, regenerated or rewound, so no longer in `turns`


@dataclass(frozen=True)
class Format:
    name: str
    rank: int  # formats are tried in this order, so one that is recognised more loosely has a higher rank
    recognises: Callable[[SourceFile], bool]
    read: Callable[[SourceFile], Iterable[DraftConversation | ReadProblem]]
    # Whether a file met in a folder or zip is this format's housekeeping, to skip silently.
    is_companion: Callable[[File], bool] = lambda file: False
    # A log is one conversation, which is still added if a line is damaged, as the last one often is.
    is_log: bool = False


def turn(role: str, content: str, at: object = None, name: str | None = None) -> Turn:
    return {"role": role, "content": content, "name": name, "at": parse_time(at)}


def with_id(message: Turn, message_id: object) -> Turn:
    if isinstance(message_id, str) and message_id:
        message["id"] = message_id
    return message


def each_entry(
    source: SourceFile, read: Callable[[Record], DraftConversation], entries: Iterable[object] | None = None
) -> Iterator[DraftConversation | ReadProblem]:
    """Read each entry of a file, or each of `entries`, as one conversation."""
    for number, entry in enumerate(source.values() if entries is None else entries, start=1):
        try:
            if not isinstance(entry, dict):
                raise UnreadableError("not a conversation.")
            yield read(entry)
        except UnreadableError as error:
            yield ReadProblem(source.file.where, f"conversation {number}: {error}")


def spoken_turns(messages: list[Any]) -> list[Turn]:
    """The turns of messages in any form that `add_transcript` takes, without system prompts and tool traffic."""
    # Checking costs more than parsing, and all turns are checked later, so the usual case goes without.
    plain_turns = list(map(_plain_turn, messages))
    if all(plain_turns):
        return [message for message in plain_turns if message and message["role"] not in UNSPOKEN_ROLES]
    # An unspoken message is replaced, not removed, so that an error gives the right place in the list.
    try:
        checked = _MessageList.model_validate(
            {"messages": [_EMPTY_MESSAGE if _is_unspoken(message) else message for message in messages]}
        ).messages
    except ValidationError as error:
        raise UnreadableError(str(InvalidInputError.of(error.errors()))) from None
    return [
        turn(message.role, message.content, message.at, message.name)
        for message in checked
        if message.role not in UNSPOKEN_ROLES
    ]


def _plain_turn(message: object) -> Turn | None:
    if not (isinstance(message, dict) and len(message) == 2):
        return None
    spelling, content = message.get("role") or message.get("from"), message.get("content") or message.get("value")
    if isinstance(spelling, str) and isinstance(content, str) and (role := known_role(spelling)):
        return {"role": role, "content": content, "name": None, "at": None}
    return None


def _is_unspoken(message: object) -> bool:
    """Whether a message has no speech, and so need not be valid: a tool's output is any JSON, a role may be alone."""
    if not isinstance(message, dict):
        return message is None
    return known_role(as_text(message.get("role") or message.get("from"))) in UNSPOKEN_ROLES or (
        message.keys() <= {"role", "from", "name", "id", "type"} and bool(message)
    )


class _MessageList(BaseModel):
    messages: Annotated[list[NewMessage], Field(max_length=limits.MESSAGES, fail_fast=True)]


# Any field may be absent, null or of another type. These four read one without raising.


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_word(value: object) -> str:
    """A role or a type in lower case, for comparing."""
    return value.strip().lower() if isinstance(value, str) else ""


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def parse_time(value: object) -> datetime | None:
    """Parse ISO 8601, or seconds or milliseconds since 1970. An impossible time gives None; no zone is added."""
    if value is None or isinstance(value, datetime):
        return value
    try:
        if isinstance(value, str) and (len(value) == len("20260301") or not value.replace(".", "", 1).isdigit()):
            parsed = datetime.fromisoformat(value.strip().upper())
            return parsed if 1000 <= parsed.year <= 9000 else None
        seconds = float(value) if isinstance(value, str | int | float) else 0
        seconds = seconds / 1000 if seconds > _YEAR_3000 else seconds
        return datetime.fromtimestamp(seconds, UTC) if _YEAR_1973 <= seconds < _YEAR_3000 else None
    except (ValueError, OverflowError):
        return None


def identity(prefix: str, *candidates: object) -> str | None:
    """An external id: the format's prefix and the first candidate that is not blank."""
    ids = (str(value).strip() for value in candidates if isinstance(value, str | int))
    return next((f"{prefix}:{value}" for value in ids if value), None)


def content_hash(turns: Iterable[Turn]) -> str:
    return digest(*(storable(message["content"]).strip() for message in turns))


def first_prompt(turns: Iterable[Turn]) -> str | None:
    """The first prompt as a title. It is cut only between words, as part of a secret would not be recognised."""
    prompts = (public_text("user", message["content"]) for message in turns if message["role"] == "user")
    prompt = redact(next(filter(str.strip, prompts), "")[:_PROMPT_CHARACTERS])
    opening = " ".join(prompt.split(maxsplit=_TITLE_CHARACTERS)[:_TITLE_CHARACTERS])[: _TITLE_CHARACTERS * 3]
    title = textwrap.shorten(
        opening, _TITLE_CHARACTERS, placeholder="…", break_on_hyphens=False, break_long_words=False
    )
    return None if title in ("", "…") else title


def ancestry(leaf: str, parent_of: Callable[[str], str]) -> list[str]:
    """The ids from the root down to `leaf`. The walk stops at a parent that is blank or was already visited."""
    path: dict[str, None] = {}
    while leaf and leaf not in path:
        path[leaf] = None
        leaf = parent_of(leaf)
    return list(reversed(path))


def title_from_name(file: File) -> str | None:
    return PurePosixPath(file.name).stem.removesuffix(".transcript").replace("_", " ") or None


def date_in_name(file: File) -> datetime | None:
    if not (match := _DATE.search(file.name)):
        return None
    year, month, day, hour, minute, second = [*(int(part) for part in match.groups() if part), 0, 0, 0][:6]
    try:
        zone = UTC if match[1] else None  # a bare date is a day in the wiki's zone
        return datetime(year, month, day, hour, minute, second, tzinfo=zone) if 1970 <= year < 3000 else None
    except ValueError:
        return None
