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
from wikifold.base.errors import InvalidInputError
from wikifold.base.files.folders import File
from wikifold.base.files.problems import ReadProblem, UnreadableError
from wikifold.base.redaction import redact
from wikifold.base.text import digest, storable
from wikifold.features.importers.source import Record, SourceFile
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES, NewMessage, known_role
from wikifold.wiki.transcripts.privacy import public_text

_TITLE_CHARACTERS = 70
_PROMPT_CHARACTERS = 500  # enough for what stands after a secret in the title to give it away
_NOTHING = NewMessage(role="tool", content="")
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
    rank: int  # formats are asked in this order, so one with a looser sign has a higher rank
    recognises: Callable[[SourceFile], bool]
    read: Callable[[SourceFile], Iterable[DraftConversation | ReadProblem]]
    # Whether a file met in a folder or zip is this format's housekeeping, to pass over without a word.
    is_companion: Callable[[File], bool] = lambda file: False
    # A log is one conversation, which is still added if a line is damaged, as the last one often is.
    is_log: bool = False


def turn(role: str, content: str, at: object = None, name: str | None = None) -> Turn:
    return {"role": role, "content": content, "name": name, "at": moment(at)}


def with_id(one: Turn, message_id: object) -> Turn:
    if isinstance(message_id, str) and message_id:
        one["id"] = message_id
    return one


def each_entry(
    source: SourceFile, read: Callable[[Record], DraftConversation]
) -> Iterator[DraftConversation | ReadProblem]:
    """For a file in which each entry is a conversation."""
    for number, entry in enumerate(source.values(), start=1):
        try:
            if not isinstance(entry, dict):
                raise UnreadableError("not a conversation.")
            yield read(entry)
        except UnreadableError as error:
            yield ReadProblem(source.file.where, f"conversation {number}: {error}")


def spoken_turns(messages: list[Any]) -> list[Turn]:
    """From messages in any form that `add_transcript` takes, without system prompts and tool traffic."""
    # Checking costs more than parsing, and all turns are checked later, so the usual case goes without.
    plain = list(map(_plain_turn, messages))
    if all(plain):
        return [one for one in plain if one and one["role"] not in UNSPOKEN_ROLES]
    # One that says nothing is replaced, not removed, so that an error gives the right place in the list.
    try:
        checked = _Listed.model_validate(
            {"messages": [_NOTHING if _says_nothing(one) else one for one in messages]}
        ).messages
    except ValidationError as error:
        raise UnreadableError(str(InvalidInputError.of(error.errors()))) from None
    return [turn(one.role, one.content, one.at, one.name) for one in checked if one.role not in UNSPOKEN_ROLES]


def _plain_turn(message: object) -> Turn | None:
    if not (isinstance(message, dict) and len(message) == 2):
        return None
    spelling, content = message.get("role") or message.get("from"), message.get("content") or message.get("value")
    if isinstance(spelling, str) and isinstance(content, str) and (role := known_role(spelling)):
        return {"role": role, "content": content, "name": None, "at": None}
    return None


def _says_nothing(message: object) -> bool:
    """So that it need not be well formed: a tool's output can be any JSON, and a role can stand alone."""
    if not isinstance(message, dict):
        return message is None
    return known_role(as_text(message.get("role") or message.get("from"))) in UNSPOKEN_ROLES or (
        message.keys() <= {"role", "from", "name", "id", "type"} and bool(message)
    )


class _Listed(BaseModel):
    messages: Annotated[list[NewMessage], Field(max_length=limits.MESSAGES, fail_fast=True)]


# Any field may be absent, null or of another type. These four read one without raising.


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_word(value: object) -> str:
    """A role or a type, to compare."""
    return value.strip().lower() if isinstance(value, str) else ""


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def moment(value: object) -> datetime | None:
    """From ISO 8601, or seconds or milliseconds since 1970. An impossible time is no time, and no zone is added."""
    if value is None or isinstance(value, datetime):
        return value
    try:
        if isinstance(value, str) and (len(value) == len("20260301") or not value.replace(".", "", 1).isdigit()):
            found = datetime.fromisoformat(value.strip().upper())
            return found if 1000 <= found.year <= 9000 else None
        seconds = float(value) if isinstance(value, str | int | float) else 0
        seconds = seconds / 1000 if seconds > _YEAR_3000 else seconds
        return datetime.fromtimestamp(seconds, UTC) if _YEAR_1973 <= seconds < _YEAR_3000 else None
    except (ValueError, OverflowError):
        return None


def identity(prefix: str, *candidates: object) -> str | None:
    """The format's prefix with the first id that is there."""
    ids = (str(value).strip() for value in candidates if isinstance(value, str | int))
    return next((f"{prefix}:{found}" for found in ids if found), None)


def content_hash(turns: Iterable[Turn]) -> str:
    return digest(*(storable(one["content"]).strip() for one in turns))


def first_prompt(turns: Iterable[Turn]) -> str | None:
    """As a title. It is cut between words only, because part of a secret would not be known for one."""
    prompts = (public_text("user", one["content"]) for one in turns if one["role"] == "user")
    prompt = redact(next(filter(str.strip, prompts), "")[:_PROMPT_CHARACTERS])
    opening = " ".join(prompt.split(maxsplit=_TITLE_CHARACTERS)[:_TITLE_CHARACTERS])[: _TITLE_CHARACTERS * 3]
    title = textwrap.shorten(
        opening, _TITLE_CHARACTERS, placeholder="…", break_on_hyphens=False, break_long_words=False
    )
    return None if title in ("", "…") else title


def ancestry(leaf: str, parent_of: Callable[[str], str]) -> list[str]:
    """From the root down to this node. It stops at a parent that is blank or was already passed."""
    path: dict[str, None] = {}
    while leaf and leaf not in path:
        path[leaf] = None
        leaf = parent_of(leaf)
    return list(reversed(path))


def title_from_name(file: File) -> str | None:
    return PurePosixPath(file.name).stem.removesuffix(".transcript").replace("_", " ") or None


def date_in_name(file: File) -> datetime | None:
    if not (found := _DATE.search(file.name)):
        return None
    year, month, day, hour, minute, second = [*(int(part) for part in found.groups() if part), 0, 0, 0][:6]
    try:
        zone = UTC if found[1] else None  # a bare date is a day in the wiki's zone
        return datetime(year, month, day, hour, minute, second, tzinfo=zone) if 1970 <= year < 3000 else None
    except ValueError:
        return None
