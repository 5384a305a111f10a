"""A conversation as callers send it, in any of the ways in which APIs spell a role and wrap a message's text."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, tzinfo
from itertools import accumulate
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, WrapValidator, model_validator

from wikifold.base import limits
from wikifold.base.clock import day, is_in_future, localize, now, offset_minutes, plausible_time
from wikifold.base.redaction import redact
from wikifold.base.redaction.private import drop_private, drop_reasoning
from wikifold.base.text import Line, Name, Text, digest, name_key, shorten, storable

_ROLE_SPELLINGS = {
    "user": ("human", "you", "me", "prompt", "prompter"),
    "assistant": ("ai", "bot", "chatbot", "model", "gpt", "chatgpt", "claude", "gemini", "bard", "bing", "copilot"),
    "system": ("developer",),
    "tool": ("function", "function_call", "function_response", "tool_call", "tool_result", "observation", "ipython"),
}
_ROLES = {spelling: role for role, spellings in _ROLE_SPELLINGS.items() for spelling in (role, *spellings)}
_TEXT_BLOCKS = ("text", "input_text", "output_text", "refusal", "audio_transcription")
_TEXT_KEYS = ("text", "value", "refusal", "content")
# Gemini and Bedrock name a block's kind by its one key, not by a type.
_UNSPOKEN_KEYS = {
    *("functioncall", "functionresponse", "inlinedata", "filedata", "executablecode", "codeexecutionresult"),
    *("tooluse", "toolresult", "reasoningcontent", "image", "document", "cachepoint", "thoughtsignature"),
}

# Stored and shown, but never filed: nobody said them to anybody.
UNSPOKEN_ROLES = ("system", "tool")

ROLE_KEYS = ("role", "from", "sender", "author", "speaker")
CONTENT_KEYS = ("content", "text", "value", "parts", "message", "refusal")

# A few letters stand for a word, so that "divorcing" gives "Divorce" away. Chinese and Japanese go by character.
_WORD_START = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\b[^\W_]{3,5}")


def known_role(spelling: str) -> str | None:
    """The standard role (`user`, `assistant`, `system` or `tool`) for a spelling such as `Human` or `Role.MODEL`."""
    if role := _ROLES.get(spelling):
        return role
    return _ROLES.get(name_key(spelling[:100]).strip(".:").rpartition("role.")[2].removesuffix("message"))


def text_blocks(content: object) -> list[str]:
    """The spoken parts of a string, a block or a list of them. Whatever is malformed is passed over."""
    return [text for block in _blocks(content) if (text := _block_text(block))]


def spoken_text(content: object) -> object:
    """The spoken parts of some content as one text. Unlike `text_blocks`, it rejects a malformed block."""
    if not (content is None or isinstance(content, list | dict)):
        return content
    texts = [_block_text(block) for block in _blocks(content)]
    if None in texts:
        raise ValueError('each content block must be text, such as {"type": "text", "text": "…"}')
    return "\n\n".join(filter(None, texts))


def _blocks(content: object) -> list[object]:
    if isinstance(content, dict) and isinstance(content.get("parts"), list):
        content = content["parts"]
    return content if isinstance(content, list) else [] if content is None else [content]


def _block_text(block: object) -> str | None:
    """A block's text, or None if it is malformed.

    Empty for thinking, tool traffic and media, whose own text blocks are not speech either.
    """
    if not isinstance(block, dict):
        return block if isinstance(block, str) else None
    kind = block.get("type") or block.get("content_type")
    if block.get("thought") or (kind and str(kind).lower() not in _TEXT_BLOCKS):
        return ""
    for key in _TEXT_KEYS:
        if isinstance(text := block.get(key), str):
            return text
    if isinstance(inner := block.get("text"), dict) and isinstance(text := inner.get("value"), str):
        return text  # OpenAI's Assistants API
    if kind and all(block.get(key) is None for key in _TEXT_KEYS):
        return ""
    return "" if any(key.lower().replace("_", "") in _UNSPOKEN_KEYS for key in block) else None


def _require_plausible_year(moment: datetime) -> datetime:
    if not 1000 <= moment.year <= 9000:
        raise ValueError("the year must lie between 1000 and 9000")
    return moment


def _default_to_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _blank_as_none(value: object) -> object:
    return (value.strip() or None) if isinstance(value, str) else value


def folded_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}


def _as_role_and_content(message: dict[str, Any]) -> dict[str, Any]:
    """Convert a message of another dialect: Gemini's parts, ShareGPT's from and value, LangChain, Responses items."""
    fields = folded_keys(message)
    kind = fields.get("type") if isinstance(fields.get("type"), str) else None
    if kind and isinstance(fields.get("data"), dict) and known_role(kind):
        fields |= fields["data"]
    role = next((fields[key] for key in ROLE_KEYS if fields.get(key)), None)
    if isinstance(role, dict):
        role = role.get("role") or role.get("name")
    if role is None and kind and kind != "message" and (role := known_role(kind)) in (None, "tool"):
        return {"role": "tool", "content": ""}  # reasoning, a call or its output
    if role is not None or "role" in fields:
        fields["role"] = role
    if fields.get("speaker") == role:
        fields.pop("speaker", None)
    present = [fields[key] for key in CONTENT_KEYS if key in fields]
    if present or "tool_calls" in fields or "function_call" in fields:
        fields["content"] = next((content for content in present if content is not None), None)
    return fields


def _validate_role(spelling: object, check_as_name: Callable[[object], str]) -> str:
    """Anything but a known role is taken for a speaker's name."""
    return (isinstance(spelling, str) and known_role(spelling)) or check_as_name(spelling)


def _clean_title(title: str) -> str:
    return shorten(storable(title), limits.NAME_CHARACTERS)


_AnyTime = Annotated[datetime, AfterValidator(_require_plausible_year)]
Instant = Annotated[_AnyTime, AfterValidator(_default_to_utc)]
# As a sender gave it. One with no zone stays so until the wiki's zone is known: see `clock.localize`.
Moment = Annotated[_AnyTime | None, BeforeValidator(_blank_as_none)]
Title = Annotated[Text, AfterValidator(_clean_title)]
ExternalId = Annotated[Annotated[Text, Field(max_length=500)] | None, BeforeValidator(_blank_as_none)]


class NewMessage(BaseModel):
    role: Annotated[Name, WrapValidator(_validate_role)]
    content: Annotated[Text, BeforeValidator(spoken_text)]
    name: Line | None = Field(default=None, validation_alias=AliasChoices("name", "speaker"), description="Speaker")
    at: Moment = Field(default=None, validation_alias=AliasChoices("at", "timestamp", "created_at"))

    @model_validator(mode="before")
    @classmethod
    def _accept_any_dialect(cls, message: Any) -> Any:
        if not isinstance(message, dict) or (isinstance(message.get("role"), str) and message.get("content")):
            return message
        return _as_role_and_content(message)


def _require_text(messages: list[NewMessage]) -> list[NewMessage]:
    if not any(message.content.strip() for message in messages):
        raise ValueError("there are no messages with any text; send at least one {role, content}")
    return messages


Messages = Annotated[list[NewMessage], Field(max_length=limits.MESSAGES, fail_fast=True), AfterValidator(_require_text)]

Hash = Annotated[str, Field(pattern="^[0-9a-f]{1,64}$")]


class Provenance(BaseModel):
    """What a file's reader knows beyond the words. It is the evidence that a stored message was edited."""

    file: Hash | None = Field(default=None, description="The same for each version of one file")
    by_name: bool = Field(default=False, description="Only the file's name is known, which another may share")
    is_note: bool = Field(default=False, description="A note in a known place: a new version however much it changed")
    message_ids: list[Hash | None] = Field(default=[], max_length=limits.MESSAGES, description="One for each message")
    abandoned: list[Hash] = Field(default=[], description="Fingerprints of the messages on branches that were left")


class Conversation(BaseModel):
    title: Title | None = None
    external_id: ExternalId = None
    occurred_at: Moment = None
    messages: Messages
    provenance: Provenance | None = None


# What of a conversation may be kept: no private text, no model's reasoning, and no title made from either.


def public_text(role: str, content: str) -> str:
    """A message's text without private text and reasoning. Its secrets are still in it."""
    # Reasoning that names the private tag must not hide the reply, nor private text be ended by reasoning's tags.
    return drop_private(drop_reasoning(drop_private(content, closed_only=True), by_model=role != "user"))


def public_title(title: str | None, written: Sequence[str], public: Sequence[str]) -> str | None:
    """The title, unless it tells of what only private text says. Chat programs make theirs from all that was typed.

    `written` has each message's text as it came, and `public` what `public_text` left of it.
    """
    title = title and drop_private(title).strip()
    changed = [text for text, left in zip(written, public, strict=True) if text != left and drop_private(text) != text]
    if not (title and changed):
        return title or None
    private_words = _word_starts(changed) - _word_starts(public)
    return title if any(map(str.strip, public)) and private_words.isdisjoint(_word_starts([title])) else None


def _word_starts(texts: Sequence[str]) -> set[str]:
    return {start for text in texts for start in _WORD_START.findall(text.casefold())}


# When the messages of a conversation were said.


class MessageDate(NamedTuple):
    """The columns of `DatedRow`."""

    said_at: datetime
    utc_offset: int
    date_assumed: bool
    undated: bool

    @property
    def may_be_now(self) -> bool:
        """Whether it is a live message's arrival, or today's date with no time."""
        if self.date_assumed:
            return not self.undated
        return self.said_at.time() == time() and self.said_at.date() == now().astimezone(self.said_at.tzinfo).date()


def with_local_dates(conversation: Conversation, zone: tzinfo) -> Conversation:
    """The conversation with each of its dates as a wiki in this zone reads it."""
    messages = [
        message.model_copy(update={"at": localize(message.at, zone)}) if message.at else message
        for message in conversation.messages
    ]
    occurred_at = conversation.occurred_at and localize(conversation.occurred_at, zone)
    return conversation.model_copy(update={"messages": messages, "occurred_at": occurred_at})


def message_dates(conversation: Conversation, arrival: datetime, zone: tzinfo, *, imported: bool) -> list[MessageDate]:
    """For each message its own date, else the conversation's, else that of the nearest message that has one.

    Otherwise a live message was said as it arrived. One that was `imported` may be of any age, and so may one whose
    only date lies in the future. The conversation has been through `with_local_dates`.
    """
    own_dates = [plausible_time(message.at, arrival) for message in conversation.messages]
    started_at, nearest = plausible_time(conversation.occurred_at, arrival), next(filter(None, own_dates), None)
    arrived = localize(arrival, zone)
    dates = []
    for message, own_date in zip(conversation.messages, own_dates, strict=True):
        nearest = own_date or nearest
        if date := own_date or started_at or nearest:
            dates.append(MessageDate(date, offset_minutes(date), date_assumed=False, undated=False))
        else:
            undated = imported or bool(message.at or conversation.occurred_at)
            dates.append(MessageDate(arrived, offset_minutes(arrived), date_assumed=True, undated=undated))
    return dates


def future_date_warning(conversation: Conversation, arrival: datetime) -> str | None:
    """What to tell a sender whose dates `message_dates` does not believe."""
    for moment in filter(None, [conversation.occurred_at, *(message.at for message in conversation.messages)]):
        if is_in_future(moment, arrival):
            return future_date_notice(moment)
    return None


def future_date_notice(moment: datetime) -> str:
    return (
        f"The date {day(moment)} is in the future, so it was not used. "
        "Messages with no other date are filed as undated, and replace nothing that has a date."
    )


# Hashes by which a message, and a conversation up to it, are known when they are sent again.


class AnyMessage(Protocol):
    """A stored message or a new one. Readers use this module too, and must not load the database's tables."""

    role: str
    name: str | None
    content: str


def hash_message(role: str, name: str | None, content: str) -> str:
    return digest(role, name or "", content.strip())


def hash_as_stored(role: str, name: str | None, content: str) -> str:
    """The hash that a message would have once its secrets and private text were out."""
    return hash_message(role, name, redact(public_text(role, content)))


def fingerprint(message: AnyMessage) -> str:
    """The hash of a message as it was sent, even if words have since been erased from it."""
    return getattr(message, "original_hash", None) or hash_message(message.role, message.name, message.content)


def chains_of(wiki_id: str, messages: Sequence[AnyMessage]) -> list[str]:
    """For each message, a hash of the conversation up to and including it."""
    return list(accumulate(map(fingerprint, messages), digest, initial=wiki_id))[1:]
