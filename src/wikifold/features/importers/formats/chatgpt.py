"""ChatGPT's data export: each conversation is a tree, in which edits and regenerations are siblings."""

import json
import re

from wikifold.base.folders import File
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    Turn,
    ancestry,
    as_list,
    as_record,
    as_text,
    as_word,
    content_hash,
    each_entry,
    identity,
    parse_time,
    turn,
    with_id,
)
from wikifold.features.importers.source import Record
from wikifold.wiki.transcripts.conversation import text_blocks

_HOUSEKEEPING = (
    *("chat.html", "user.json", "user_settings.json", "export_manifest.json", "shared_conversations.json"),
    *("message_feedback.json", "model_comparisons.json", "file-*", "file_*"),
)
# Private-use characters: U+E200 opens a span, U+E202 parts its fields and U+E201 closes it.
_SPAN = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_STRAY_MARKS = re.compile("[\ue200-\ue206]| ?【\\d+(?::\\d+)?†[^【】]*】| ?【oaicite:\\d+】")


def _is_companion(file: File) -> bool:
    return file.matches(*_HOUSEKEEPING) and file.folder.find("conversations*.json") is not None


def _read_conversation(entry: Record) -> DraftConversation:
    nodes = {key: node for key, node in as_record(entry.get("mapping")).items() if isinstance(node, dict)}
    parents = {key: as_text(node.get("parent")) for key, node in nodes.items()}
    if not any(parents.values()):
        parents |= {as_text(child): key for key, node in nodes.items() for child in as_list(node.get("children"))}
    leaf = as_text(entry.get("current_node"))
    branch = ancestry(leaf if leaf in nodes else _newest_leaf(nodes, parents), lambda key: parents.get(key, ""))
    turns_by_node = {
        key: with_id(node_turn, key)
        for key, node in nodes.items()
        if (node_turn := _read_turn(as_record(node.get("message"))))
    }
    turns = [turns_by_node.pop(key) for key in branch if key in turns_by_node]
    began = parse_time(entry.get("create_time"))
    external_id = identity("chatgpt", entry.get("conversation_id"), entry.get("id"))
    if began and not external_id:
        external_id = identity("chatgpt", f"{began.timestamp():.0f}-{content_hash(turns[:1])}")
    if not (began or any(branch_turn["at"] for branch_turn in turns)):
        began = parse_time(entry.get("update_time"))
    return DraftConversation(
        turns, as_text(entry.get("title")), external_id, began, abandoned=list(turns_by_node.values())
    )


def _newest_leaf(nodes: dict[str, Record], parents: dict[str, str]) -> str:
    def written_at(key: str) -> float:
        at = parse_time(as_record(nodes[key].get("message")).get("create_time"))
        return at.timestamp() if at else 0

    inner = set(parents.values())
    leaves = [key for key in nodes if key not in inner] or list(nodes)
    return max(reversed(leaves), key=written_at, default="")  # of equals, the last in the file


def _read_turn(message: Record) -> Turn | None:
    role = as_word(as_record(message.get("author")).get("role"))
    content = as_record(message.get("content"))
    if (
        role not in ("user", "assistant")
        or as_word(content.get("content_type")) not in ("text", "multimodal_text", "")
        or as_word(message.get("recipient")) not in ("all", "")
        or as_record(message.get("metadata")).get("is_visually_hidden_from_conversation")
    ):
        return None
    text = "\n\n".join(text_blocks(content.get("parts")))
    if role == "assistant" and ("\ue200" in text or "\ue203" in text or "\ue204" in text or "【" in text):
        text = _STRAY_MARKS.sub("", _SPAN.sub(_span_words, text))
    return turn(role, text.strip(), message.get("create_time"))


def _span_words(span: re.Match[str]) -> str:
    """What a span adds to its sentence. Citations and widgets add nothing."""
    kind, *fields = span[2].split("\ue202")
    if kind.endswith("entity") and fields:
        try:
            return span[1] + as_text(as_list(json.loads(fields[0]))[1])
        except (ValueError, IndexError, RecursionError):
            return ""
    if kind in ("url", "link", "link_title", "video") and fields:
        is_address = fields[-1].startswith("http") and len(fields) > 1
        return span[1] + (f"[{fields[0]}]({fields[-1]})" if is_address else fields[0])
    return ""


FORMAT = Format(
    "a ChatGPT export",
    20,
    lambda source: any(
        "current_node" in entry
        or any("message" in as_record(node) for node in as_record(entry.get("mapping")).values())
        for entry in source.opening
    ),
    lambda source: each_entry(source, _read_conversation),
    _is_companion,
)
