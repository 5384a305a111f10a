"""ShareGPT data sets: objects whose `conversations` is a list of `from` and `value`."""

import re

from wikifold.base.errors import UnreadableError
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    as_list,
    as_record,
    as_text,
    content_hash,
    each_entry,
    identity,
    spoken_turns,
)
from wikifold.features.importers.source import Record, SourceFile

# Only a whole reply as it was scraped from the page. HTML that someone is talking about stays as it is.
_SCRAPED = re.compile(r'\s*<div class="[^"]*\b(?:markdown|prose)\b|\s*<(?:div|p)>.*</(?:div|p)>\s*\Z', re.DOTALL)


def _turns_of(entry: Record) -> object:
    return entry.get("conversations", entry.get("items"))


def _recognises(source: SourceFile) -> bool:
    return any(
        {"from", "value"} <= {key.lower() for key in as_record(message)}
        for entry in source.opening
        for message in as_list(_turns_of(entry))[:5]
    )


def _read_conversation(entry: Record) -> DraftConversation:
    if not isinstance(messages := _turns_of(entry), list):
        raise UnreadableError('it has no list of turns under "conversations".')
    turns = spoken_turns(messages)
    for turn in turns:
        if turn["role"] == "assistant" and _SCRAPED.match(turn["content"]):
            turn["content"] = _from_html(turn["content"])
    # Ids are often a counter that starts again in each file, so the content is part of the identity.
    stated_id = identity("sharegpt", entry.get("id"))
    return DraftConversation(turns, as_text(entry.get("title")), stated_id and f"{stated_id}:{content_hash(turns)}")


def _from_html(html: str) -> str:
    from markdownify import markdownify  # slow to load, and seldom needed

    try:
        return markdownify(html, escape_asterisks=False, escape_underscores=False, strip=["button"]).strip()
    except RecursionError:
        raise UnreadableError("its HTML is nested too deeply.") from None


FORMAT = Format("ShareGPT", 70, _recognises, lambda source: each_entry(source, _read_conversation))
