"""Gemini CLI's sessions: one object with its messages, or a log of changes to replay."""

from collections import Counter
from collections.abc import Iterator

from wikifold.base.errors import ReadProblem
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    Turn,
    as_list,
    as_record,
    as_text,
    as_word,
    first_prompt,
    identity,
    parse_time,
    turn,
    with_id,
)
from wikifold.features.importers.source import Record, SourceFile
from wikifold.wiki.transcripts.conversation import text_blocks

_ROLES = {"user": "user", "gemini": "assistant", "model": "assistant"}
_INJECTED = ("<session_context>", "<hook_context>", "<state_snapshot>", "This is the Gemini CLI. We are setting up")
_CANNED_REPLIES = ("Got it. Thanks for the additional context!", "Got it. Thanks for the context!")
_REFERENCED_FILES = "--- Content from referenced files ---"


class _Session:
    def __init__(self) -> None:
        self.header: Record = {}
        self._turns: dict[object, Turn | None] = {}  # by id; unspoken messages too, since a rewind may name one
        self._text_counts: Counter[str] = Counter()
        self._rewound: list[Turn] = []

    def replay(self, line: Record) -> None:
        if "$rewindTo" in line:
            while self._turns:
                key, dropped = self._turns.popitem()
                self._count(dropped, -1)
                self._rewound += [dropped] if dropped else []
                if key == line["$rewindTo"]:
                    break
        elif "$set" in line or "sessionId" in line:
            fields = as_record(line.get("$set", line))
            self.header |= {key: fields[key] for key in ("sessionId", "startTime", "summary", "kind") if key in fields}
            self._merge_snapshot([message for message in as_list(fields.get("messages")) if isinstance(message, dict)])
        else:
            self._put(line, _read_turn(line))

    def draft(self) -> DraftConversation:
        turns = [message for message in self._turns.values() if message]
        title = as_text(self.header.get("summary")) or first_prompt(turns)
        external_id = identity("gemini-cli", self.header.get("sessionId"))
        return DraftConversation(turns, title, external_id, parse_time(self.header.get("startTime")), self._rewound)

    def _merge_snapshot(self, snapshot: list[Record]) -> None:
        """Add a snapshot's new turns. It is what the model still sees, perhaps a summary, so turns it lacks stay."""
        turns = list(map(_read_turn, snapshot))
        unmatched = Counter({parsed["content"]: self._text_counts[parsed["content"]] for parsed in turns if parsed})
        for message, parsed in zip(snapshot, turns, strict=True):
            if parsed and unmatched[parsed["content"]] > 0:
                unmatched[parsed["content"]] -= 1
            else:
                self._put(message, parsed)

    def _put(self, message: Record, parsed: Turn | None) -> None:
        key = as_text(message.get("id")) or object()
        self._count(self._turns.get(key), -1)
        self._count(parsed, 1)
        self._turns[key] = parsed and with_id(parsed, key)

    def _count(self, parsed: Turn | None, change: int) -> None:
        if parsed:
            self._text_counts[parsed["content"]] += change


def _recognises(source: SourceFile) -> bool:
    return any("sessionId" in line and ("projectHash" in line or "startTime" in line) for line in source.opening)


def _read(source: SourceFile) -> Iterator[DraftConversation | ReadProblem]:
    session = _Session()
    for line in source.records():
        if line.get("sessionId") and session.header.get("sessionId", line["sessionId"]) != line["sessionId"]:
            yield _result(session, source)
            session = _Session()
        session.replay(line)
    yield _result(session, source)


def _result(session: _Session, source: SourceFile) -> DraftConversation | ReadProblem:
    if as_word(session.header.get("kind")) == "subagent":
        return ReadProblem(source.file.where, "a Gemini CLI subagent's log has no messages from a person.", notice=True)
    return session.draft()


def _read_turn(message: Record) -> Turn | None:
    parts = map(str.strip, text_blocks(message.get("displayContent") or message.get("content")))
    text = "\n\n".join(part for part in parts if part and not part.startswith(_INJECTED))
    role = _ROLES.get(as_word(message.get("type")))
    if role == "user":
        text = text.partition(_REFERENCED_FILES)[0].strip()
    return turn(role, text, message.get("timestamp")) if role and text and text not in _CANNED_REPLIES else None


FORMAT = Format("a Gemini CLI session", 40, _recognises, _read, is_log=True)
