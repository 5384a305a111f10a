"""Lists of messages with roles: OpenAI's chat and Responses APIs, Anthropic's Messages, and Wikifold's own form.

They differ only in their wrappers and content blocks, and a list of plain text could be any of them.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError

from wikifold.base import limits
from wikifold.base.errors import InvalidInputError, ReadProblem, UnreadableError
from wikifold.base.text import plural
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    as_list,
    as_record,
    as_text,
    each_entry,
    identity,
    parse_time,
    spoken_turns,
)
from wikifold.features.importers.source import Record, SourceFile
from wikifold.wiki.transcripts.conversation import CONTENT_KEYS, ROLE_KEYS, Moment, folded_keys, known_role

_LIST_KEYS = ("messages", "input", "contents", "conversation", "conversations", "history", "turns")
_ENVELOPE_KEYS = ("request", "body", "params", "response", "result")  # as logs and batch files wrap a call
_UNIQUE_ID_CHARACTERS = 16  # anything shorter may be a counter that starts again in the next file
_STRICT_MOMENT: TypeAdapter[Any] = TypeAdapter(Moment)


def _is_message(record: Record) -> bool:
    fields = folded_keys(record)
    if not any(key in fields for key in (*CONTENT_KEYS, "tool_calls", "data")):
        return False
    # Books have an author and e-mail a sender, so under those keys only a known role counts.
    roles = (as_record(fields.get(key)).get("role", fields.get(key)) for key in (*ROLE_KEYS, "type"))
    return any(as_text(fields.get(key)) for key in ("role", "speaker")) or any(
        known_role(as_text(role)) in ("user", "assistant") for role in roles
    )


def _messages_in(record: Record, depth: int = 0) -> list[Any] | None:
    """The messages of a request and then of its reply. None if the record is neither."""
    fields = folded_keys(record)
    request = next((fields[key] for key in _LIST_KEYS if isinstance(fields.get(key), list)), None)
    if request is None and isinstance(fields.get("input"), str) and "model" in fields:
        request = [{"role": "user", "content": fields["input"]}]
    replies = [as_record(choice).get("message") for choice in as_list(fields.get("choices"))[:1]]
    replies += [as_record(choice).get("content") for choice in as_list(fields.get("candidates"))[:1]]
    replies += [as_record(fields.get("message")) or None, *as_list(fields.get("output"))]
    parts = [request, [reply for reply in replies if isinstance(reply, dict)] or None]
    for inner in (as_record(fields.get(key)) for key in _ENVELOPE_KEYS if depth < 2):
        parts.append([inner] if _is_message(inner) else _messages_in(inner, depth + 1) if inner else None)
    return None if all(part is None for part in parts) else [message for part in parts for message in part or []]


def _recognises(source: SourceFile) -> bool:
    for record in source.opening:
        messages = _messages_in(record) or []
        if _is_message(record) or folded_keys(record).get("messages") == [] or record.get("object") == "response":
            return True
        if any(_is_message(as_record(message)) or "role" in as_record(message) for message in messages[:200]):
            return True
    return False


def _read(source: SourceFile) -> Iterator[DraftConversation | ReadProblem]:
    pending: DraftConversation | None = None
    for result in _read_conversations(source):
        if isinstance(result, ReadProblem):
            yield result
            continue
        # A log of requests repeats the history in each, so only the last of such a run is wanted.
        if pending and not _continues(result, pending):
            yield pending
        pending = result
    if pending:
        yield pending


def _continues(later: DraftConversation, earlier: DraftConversation) -> bool:
    same = (later.external_id, later.title) == (earlier.external_id, earlier.title)
    return same and 0 < len(earlier.turns) < len(later.turns) and later.turns[: len(earlier.turns)] == earlier.turns


def _read_conversations(source: SourceFile) -> Iterator[DraftConversation | ReadProblem]:
    if not source.opens_with_list and any(
        _is_message(record) and _messages_in(record) is None for record in source.opening
    ):
        # The file is itself the list of messages.
        lines = list(islice(source.values(), limits.MESSAGES + 1))
        if len(lines) > limits.MESSAGES:
            raise UnreadableError(f"a conversation may have {limits.MESSAGES:,} messages at most. Split this one.")
        messages = [
            line for line in lines if isinstance(line, dict) and folded_keys(line).keys() & {*ROLE_KEYS, "type"}
        ]
        # A long first line hides that this is a file of lists, one on each line.
        lists = [line for line in lines if isinstance(line, list)]
        if strays := len(lines) - len(messages) - len(lists):
            yield ReadProblem(source.file.where, f"left out {plural(strays, 'value')} with no role.", skipped=0)
        values: Iterator[Any] = iter([messages, *lists])
    else:
        values = source.values()
    records = ({"messages": value} if isinstance(value, list) else as_record(value) for value in values)
    yield from each_entry(source, _read_conversation, records)


def _read_conversation(record: Record) -> DraftConversation:
    if (messages := _messages_in(record)) is None:
        raise UnreadableError('not a conversation: it has no list under "messages".')
    fields = folded_keys(record)
    try:
        stated = _STRICT_MOMENT.validate_python(fields.get("occurred_at"))
    except ValidationError as error:
        raise UnreadableError(f"occurred_at: {InvalidInputError.of(error.errors())}") from None
    times = (parse_time(fields.get(key)) for key in ("created_at", "created", "create_time", "timestamp", "date"))
    return DraftConversation(
        spoken_turns(messages),
        as_text(fields.get("title")),
        _external_id(fields),
        stated or next(filter(None, times), None),
    )


def _external_id(fields: Record) -> str | None:
    if isinstance(explicit := fields.get("external_id"), str | int):
        return str(explicit)
    ids = (as_text(fields.get(key)) for key in ("conversation_id", "session_id", "thread_id", "id"))
    # A reply's id is not its conversation's.
    stable = (
        value
        for value in ids
        if len(value) >= _UNIQUE_ID_CHARACTERS and "messages" in fields and "choices" not in fields
    )
    return identity("chat", *stable)


FORMAT = Format("a list of messages", 90, _recognises, _read)
