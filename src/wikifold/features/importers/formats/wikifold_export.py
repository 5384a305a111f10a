"""A transcript's file from the `raw/` of a Wikifold export or synced folder."""

from collections.abc import Iterator

from wikifold.base.errors import UnreadableError
from wikifold.features.importers.reader import DraftConversation, Format, turn
from wikifold.features.importers.source import SourceFile

_MARKER = "\n<!-- wikifold transcript {"
_OPENING_CHARACTERS = 10_000


def _recognises(source: SourceFile) -> bool:
    return not source.is_json and source.file.suffix == ".md" and _MARKER in source.text[:_OPENING_CHARACTERS]


def _read(source: SourceFile) -> Iterator[DraftConversation]:
    """Read a transcript with its external id and exact messages, so that it is recognised as the same conversation."""
    from wikifold.wiki.files.transcripts import read_transcript  # it loads the database's tables

    try:
        record = read_transcript(source.text)
    except ValueError:
        raise UnreadableError(
            "it is a transcript that Wikifold exported, but it is damaged. Export it again."
        ) from None
    turns = [
        turn(message.role, message.content, message.said_at if message.own_date else None, message.name)
        for message in record.messages
        if message.retired_from is None
    ]
    yield DraftConversation(turns, record.title or None, record.external_id, record.occurred_at)


FORMAT = Format("Wikifold transcript", 5, _recognises, _read)
