"""What Claude Code hands to a hook. It names a log but is not one, and the path in it is never opened."""

from collections.abc import Iterator

from wikifold.base.errors import ReadProblem
from wikifold.features.importers.reader import Format
from wikifold.features.importers.source import SourceFile


def _read(source: SourceFile) -> Iterator[ReadProblem]:
    reason = "this is a Claude Code hook's payload, which has no messages. Add the log that its transcript_path names."
    yield ReadProblem(source.file.where, reason, notice=True)


FORMAT = Format("a hook payload", 10, lambda source: source.has_key("hook_event_name"), _read)
