"""Claude.ai's data export."""

import re
from collections.abc import Iterable

from wikifold.base.errors import ReadProblem
from wikifold.base.folders import File
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    Turn,
    ancestry,
    as_list,
    as_record,
    as_text,
    each_entry,
    identity,
    parse_time,
    turn,
    with_id,
)
from wikifold.features.importers.source import Record, SourceFile
from wikifold.wiki.transcripts.conversation import known_role, text_blocks

_UNSUPPORTED = re.compile(r"```\s*(?:This block is not|Viewing artifacts [^`]{0,100} yet) supported on [^`]{0,40}```")
_DOWNLOAD = re.compile(r"(?:https?://\S*/)?conversations-\d+\.zip(?:\?\S*)?", re.IGNORECASE)


def _is_manifest(source: SourceFile) -> bool:
    """Whether a file is the list of download links that is sent instead of the export itself."""
    return any(
        _DOWNLOAD.fullmatch(as_text(value)[:2000])
        for record in source.opening[:1]
        for listed in record.values()
        for download in as_list(listed)
        for value in as_record(download).values()
    )


def _is_companion(file: File) -> bool:
    housekeeping = file.matches("users.json", "projects.json", "memories.json")
    return housekeeping and file.folder.find("conversations*.json") is not None


def _read(source: SourceFile) -> Iterable[DraftConversation | ReadProblem]:
    if source.has_key("chat_messages"):
        return each_entry(source, _read_conversation)
    reason = "this only lists an export's parts. Download conversations-000.zip, and any like it, and add those."
    return [ReadProblem(source.file.where, reason, notice=not source.file.named)]


def _read_conversation(entry: Record) -> DraftConversation:
    messages = [message for message in as_list(entry.get("chat_messages")) if isinstance(message, dict)]
    branch = _active_branch(messages, as_text(entry.get("current_leaf_message_uuid")))
    active = set(map(id, branch))
    abandoned = _read_turns(message for message in messages if id(message) not in active)
    external_id = identity("claude-ai", entry.get("uuid"), entry.get("id"))
    return DraftConversation(
        _read_turns(branch), as_text(entry.get("name")), external_id, parse_time(entry.get("created_at")), abandoned
    )


def _read_turns(messages: Iterable[Record]) -> list[Turn]:
    return [with_id(parsed, message.get("uuid")) for message in messages if (parsed := _read_turn(message))]


def _active_branch(messages: list[Record], leaf: str) -> list[Record]:
    """The messages of the current branch. Retries and edits sit in the same list.

    A message that names no parent follows the one before it.
    """
    by_id = {as_text(message.get("uuid")): message for message in messages}
    if "" in by_id or len(by_id) < len(messages) or not any(message.get("parent_message_uuid") for message in messages):
        return messages
    parents: dict[str, str] = {}
    previous, root = "", as_text(messages[0].get("parent_message_uuid"))
    for uuid, message in by_id.items():
        parent = as_text(message.get("parent_message_uuid"))
        is_root = parent.startswith("00000000-") or (parent and parent == root)
        parents[uuid], previous = parent if parent in by_id else "" if is_root else previous, uuid
    if leaf not in by_id:
        inner = set(parents.values())
        leaves = [uuid for uuid in by_id if uuid not in inner] or list(by_id)
        times = {uuid: at.timestamp() for uuid in leaves if (at := parse_time(by_id[uuid].get("created_at")))}
        leaf = max(reversed(leaves), key=times.__getitem__) if len(times) == len(leaves) else leaves[-1]
    return [by_id[uuid] for uuid in ancestry(leaf, parents.__getitem__)]


def _read_turn(message: Record) -> Turn | None:
    role = known_role(as_text(message.get("sender") or message.get("role")))
    if role not in ("user", "assistant"):
        return None
    # The flat text mixes in thinking, so it serves only where there are no blocks.
    parts = text_blocks(message.get("content") or _UNSUPPORTED.sub("", as_text(message.get("text"))))
    for attachment in map(as_record, as_list(message.get("attachments"))):
        if text := as_text(attachment.get("extracted_content")).strip():
            name = as_text(attachment.get("file_name"))
            parts.append(f"[Attached: {name}]\n\n{text}" if name else text)
    return turn(role, "\n\n".join(filter(None, map(str.strip, parts))), message.get("created_at"))


FORMAT = Format(
    "a Claude.ai export",
    30,
    lambda source: source.has_key("chat_messages") or _is_manifest(source),
    _read,
    _is_companion,
)
