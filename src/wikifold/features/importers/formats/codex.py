"""Codex CLI's rollouts. A message may be logged as a response item, as an event, or as both."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from wikifold.base.errors import ReadProblem
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    Turn,
    as_record,
    as_text,
    as_word,
    first_prompt,
    identity,
    parse_time,
    turn,
)
from wikifold.features.importers.source import Record, SourceFile
from wikifold.wiki.transcripts.conversation import text_blocks

_RESPONSE_ITEM = "response_item"
_LINE_TYPES = ("session_meta", _RESPONSE_ITEM, "event_msg")
_EVENT_ROLES = {"usermessage": "user", "agentmessage": "assistant"}
_INJECTED = (
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<user_shell_command>"),
    *("<recommended_plugins>", "<hook_prompt", "<turn_aborted>", "<skill>", "<subagent_notification>"),
    *("<permissions instructions>", "<user_action>", "<image", "</image>"),
)
_REQUEST = "## My request for Codex:"


@dataclass
class _Exchange:
    """What a person said and the replies to it, each with the kind of line that it was logged in."""

    prompts: list[tuple[str, Turn]] = field(default_factory=list)
    replies: list[tuple[str, Turn]] = field(default_factory=list)
    ended: bool = False

    def turns(self) -> list[Turn]:
        # Events hold only what was typed, where response items also hold what the client added.
        typed = [(kind, message) for kind, message in self.prompts if kind != _RESPONSE_ITEM]
        return _without_duplicates(typed or self.prompts) + _without_duplicates(self.replies)


def _recognises(source: SourceFile) -> bool:
    return any(as_word(line.get("type")) in _LINE_TYPES and "payload" in line for line in source.opening)


def _read(source: SourceFile) -> Iterator[DraftConversation | ReadProblem]:
    header: Record = {}
    title = ""
    exchanges = [_Exchange()]
    undone: list[Turn] = []
    for line in source.records():
        payload = as_record(line.get("payload"))
        event = as_word(payload.get("type"))
        if as_word(line.get("type")) == "session_meta":
            header = header or payload  # a fork goes on to replay its parent's
        elif event == "thread_name_updated":
            title = as_text(payload.get("thread_name") or payload.get("name"))
        elif event == "thread_rolled_back":
            undone += _roll_back(exchanges, payload.get("num_turns"))
        elif event in ("task_complete", "turn_complete", "turn_aborted"):
            exchanges[-1].ended = True
        elif logged := _read_turn(line, payload):
            is_prompt = logged[1]["role"] == "user"
            if is_prompt and (exchanges[-1].replies or exchanges[-1].ended):
                exchanges.append(_Exchange())
            (exchanges[-1].prompts if is_prompt else exchanges[-1].replies).append(logged)
    if "subagent" in as_record(header.get("source")) and not source.file.named:
        yield ReadProblem(source.file.where, "a Codex subagent's log. Name it to add it.", notice=True)
        return
    turns = [message for exchange in exchanges for message in exchange.turns()]
    external_id = identity("codex", header.get("id"), header.get("session_id"))
    yield DraftConversation(
        turns, title or first_prompt(turns), external_id, parse_time(header.get("timestamp")), undone
    )


def _read_turn(line: Record, payload: Record) -> tuple[str, Turn] | None:
    kind, item = as_word(payload.get("type")), as_record(payload.get("item"))
    if as_word(line.get("type")) == _RESPONSE_ITEM and kind in ("message", ""):
        kind, role, content = _RESPONSE_ITEM, as_word(payload.get("role")), payload.get("content")
    elif kind == "item_completed":
        role, content = _EVENT_ROLES.get(as_word(item.get("type")).replace("_", ""), ""), item.get("content")
    else:
        role, content = _EVENT_ROLES.get(kind.replace("_", ""), ""), payload.get("message")
    if role not in ("user", "assistant"):
        return None
    parts = [part.strip() for part in text_blocks(content)]
    if role == "user":
        parts = [part.split(_REQUEST, 1)[-1].strip() for part in parts]
        parts = [part for part in parts if not part.startswith(_INJECTED)]
    text = "\n\n".join(filter(None, parts))
    return (kind, turn(role, text, line.get("timestamp") or payload.get("timestamp"))) if text else None


def _roll_back(exchanges: list[_Exchange], count: object) -> list[Turn]:
    """Takes the last exchanges off the list, and returns their turns."""
    undone = []
    remaining = count if isinstance(count, int) else 0
    while remaining > 0 and exchanges:
        undone += exchanges[-1].turns()
        remaining -= bool(exchanges.pop().prompts)
    exchanges.append(_Exchange())
    return undone


def _without_duplicates(logged: list[tuple[str, Turn]]) -> list[Turn]:
    """The turns without those logged again in another kind of line. Words twice in one kind were really said twice."""
    times_logged: Counter[tuple[str, str]] = Counter()
    times_kept: Counter[str] = Counter()
    turns = []
    for kind, message in logged:
        words = "".join(message["content"].split())
        times_logged[kind, words] += 1
        if times_logged[kind, words] > times_kept[words]:
            times_kept[words] += 1
            turns.append(message)
    return turns


FORMAT = Format("a Codex session", 50, _recognises, _read, is_log=True)
