"""One file, decoded, as the readers see it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Any, TextIO

from wikifold.base import limits
from wikifold.base.files.decoding import decoded, require_intact
from wikifold.base.files.folders import File
from wikifold.base.files.problems import ReadProblem, UnreadableError
from wikifold.base.text import storable
from wikifold.features.importers.json_stream import JsonError, JsonStream, looks_like_json

Record = dict[str, Any]

_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEAD_CHARACTERS = 16_000
_OPENING_VALUES = 200
_OPENING_CHARACTERS = 4_000_000


class SourceFile:
    """A decoded file. A JSON file has `opening` and `values()`; any other has `head` and `text`."""

    def __init__(self, file: File, text: TextIO) -> None:
        self.file = file
        self.encoding = text.encoding
        self.problems: list[ReadProblem] = []  # damage met so far
        self._text = text
        head = text.read(_HEAD_CHARACTERS)
        text.seek(0)
        self._is_blank = not head.strip() and len(head) < _HEAD_CHARACTERS
        self.is_json = looks_like_json(head, named_as_json=file.matches("*.json*", "*.ndjson"))
        self.head = "" if self.is_json else head
        self._stream = JsonStream(text, self.encoding)
        self._other_values = self._read_values() if self.is_json else iter(())
        self._first_values: list[Any] = []
        for value in self._other_values:
            self._first_values.append(value)
            if len(self._first_values) == _OPENING_VALUES or self._stream.characters_read > _OPENING_CHARACTERS:
                break

    @cached_property
    def opening(self) -> list[Record]:
        """The first records, to know the format by. The very first may be blank or bookkeeping."""
        lists = (value if isinstance(value, list) else [value] for value in self._first_values)
        return [value for values in lists for value in values[:_OPENING_VALUES] if isinstance(value, dict)]

    def has_key(self, key: str) -> bool:
        return any(key in record for record in self.opening)

    @property
    def opens_with_list(self) -> bool:
        return bool(self._first_values) and isinstance(self._first_values[0], list)

    @property
    def is_empty(self) -> bool:
        return self._is_blank or (self.is_json and not self._first_values)

    def values(self) -> Iterator[Any]:
        """Every entry or line of the file. They can be iterated only once."""
        return chain(self._first_values, self._other_values)

    def records(self) -> Iterator[Record]:
        return (value for value in self.values() if isinstance(value, dict))

    @cached_property
    def text(self) -> str:
        text = self._text.read(limits.RECORD_CHARACTERS + 1)
        if len(text) > limits.RECORD_CHARACTERS:
            raise UnreadableError(f"a text file may hold {limits.RECORD_CHARACTERS // 2**20} MiB. Split this one.")
        lines = _TERMINAL_COLOUR.sub("", storable(require_intact(text, self.encoding))).split("\n")
        return "\n".join([line.rstrip(" \t") for line in lines])

    def _read_values(self) -> Iterator[Any]:
        for value in self._stream:
            if not isinstance(value, JsonError):
                yield from _unwrap_conversations(value)
            elif len(self.problems) == limits.PROBLEMS_PER_FILE:
                raise UnreadableError(f"stopped reading after {limits.PROBLEMS_PER_FILE:,} damaged entries.")
            else:
                self.problems.append(ReadProblem(self.file.where, value.reason))


def _unwrap_conversations(value: Any) -> list[Any]:
    """The conversations in a list, bare or under a key, that the stream has not gone into; or else just the value."""
    for inner in map(value.get, ("conversations", "data", "chats")) if isinstance(value, dict) else [value]:
        if isinstance(inner, list) and any(map(_is_conversation, inner[:3])):
            return inner
    return [value]


def _is_conversation(entry: Any) -> bool:
    return isinstance(entry, dict) and ("mapping" in entry or "chat_messages" in entry or "messages" in entry)


@contextmanager
def open_source(file: File) -> Iterator[SourceFile]:
    is_log = file.matches("*.jsonl", "*.ndjson")  # only programs write them, and always in Unicode
    with file.open() as data, decoded(data, code_pages=not is_log) as text:
        yield SourceFile(file, text)
