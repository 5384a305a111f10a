"""One file, decoded, as the readers see it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import IO, Any, TextIO

from wikifold.base import limits
from wikifold.base.decoding import BAD_BYTE, decoded, describe_bad_byte, require_intact
from wikifold.base.errors import ReadProblem, UnreadableError
from wikifold.base.folders import File
from wikifold.base.text import storable

Record = dict[str, Any]

_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEAD_CHARACTERS = 16_000
_OPENING_VALUES = 200
_OPENING_CHARACTERS = 4_000_000

_CHUNK = 256 * 1024
_LOOKAHEAD = 2048
_DECODER = json.JSONDecoder(strict=False)

_STRING = r'"(?:[^"\\]|\\.)*+"'
_SCALAR = rf"(?:{_STRING}|[\w.+-]++)"
# What people leave around values: byte-order marks where files were joined, a chat's code fence, comments.
_GAP = re.compile(r"(?:[\s,\ufeff]++|```\w*+|(?://|#)[^\n]*+|/\*[^*]*+\*/)*+")
_PREAMBLE = re.compile(r"(?:\s*+//[^\n]*+)*+(?:\s*+```\w*+(?=(?:[^`]++|`(?<!\n`))*+(?:```\s*+)?\Z))?")
_OPENS_AS_JSON = re.compile(
    r"""\s*+(?: \{\s*+["'}] | \[[\s\[]*+(?:\{|"[^"\n]*+"\s*+[,\]]\s*+(?:["\[\]{\d]|\Z)) | \[{5}
              | (?:[-+\d.,\s\[\]eE]|true|false|null)++\Z(?<=[\]\d\sel]) | "[^"\n]*+"\s*+\Z
              | [^\n]*+\s*+\{"[^\n]*\}\s*+\{" )""",  # the last: JSON Lines whose first line is damaged
    re.VERBOSE,
)
_LINES_OF_LISTS = re.compile(r"\[[^\n]*\][ \t]*+\n\s*+\[")
# A list of conversations under a key; but in ShareGPT the same key holds the turns of one conversation.
_WRAPPER = re.compile(
    rf'\{{\s*+(?:{_STRING}\s*+:\s*+{_SCALAR}\s*+,\s*+)*?"conversations"\s*+:\s*+\['
    r'(?=\s*+\{)(?![^\[\]]{0,2000}?"(?i:from|value|role|content|speaker|sender|author|text)"\s*:)'
)
_FIRST_KEYS = re.compile(rf"\{{\s*+({_STRING})\s*+:(?:\s*+{_SCALAR}\s*+,\s*+({_STRING}))?")
_NEXT_LINE = re.compile(r"(?<=\n)[{\[]")
_NEXT_OBJECT = re.compile(r"(?<=[\n}])\{")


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
        self.is_json = _looks_like_json(head, named_as_json=file.matches("*.json*", "*.ndjson"))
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


# The records of a JSON or JSON Lines file, one at a time, going on after a damaged one.
#
# The standard decoder is run over a moving window. Streaming parsers such as ijson stop for good at the first error,
# and chat logs have them: a line cut off by a crash, half a character, a raw line break in a string.


@dataclass(frozen=True)
class JsonError:
    reason: str


def _looks_like_json(opening: str, *, named_as_json: bool) -> bool:
    """Whether a text opens as JSON, even damaged JSON, which must be reported and not filed as prose.

    Prose can open with a bracket too.
    """
    before = (_GAP if named_as_json else _PREAMBLE).match(opening)
    rest = opening[before.end() if before else 0 :]
    return bool(_OPENS_AS_JSON.match(rest)) or (named_as_json and rest[:1] in ("", "{"))


class JsonStream:
    def __init__(self, text: IO[str], encoding: str = "utf-8") -> None:
        self._text, self._encoding = text, encoding
        self._window = ""
        self._position = 0
        self._ended = False
        self._characters_dropped = self._lines_dropped = 0

    @property
    def characters_read(self) -> int:
        return self._characters_dropped + self._position

    def __iter__(self) -> Iterator[Any | JsonError]:
        """The entries of a top-level list, or else each top-level value."""
        while self._next_character() and (wrapper := _WRAPPER.match(self._window, self._position)):
            self._position = wrapper.end()
            yield from self._entries()
            self._skip_to(_NEXT_OBJECT)  # past the wrapper's other keys, to the next export if several were joined
        if self._next_character() == "[" and not _LINES_OF_LISTS.match(self._window, self._position):
            self._position += 1
            yield from self._entries()
        while self._next_character():
            value = self._decode()
            if isinstance(value, JsonError):
                self._position += 1
                self._skip_to(_NEXT_LINE)
            yield value

    def _entries(self) -> Iterator[Any | JsonError]:
        while (character := self._next_character()) != "]":
            if not character:
                yield JsonError("not valid JSON: the file ends before its list does, so it may have been cut off.")
                return
            value = self._decode()
            if isinstance(value, JsonError) and not self._skip_to_next_entry():
                yield JsonError(f"{value.reason} Nothing after it could be read.")
                return
            yield value
        self._position += 1

    def _skip_to_next_entry(self) -> bool:
        """Skip a damaged entry. Brackets may not pair, so the next is found by its opening with the same keys."""
        keys = _FIRST_KEYS.match(self._window, self._position, self._position + _LOOKAHEAD)
        self._position += 1
        if not keys:
            return self._skip_to(re.compile(r"(?!)"))
        second = rf"\s*+{_SCALAR}\s*+,\s*+{re.escape(keys[2])}" if keys[2] else ""
        return self._skip_to(re.compile(rf"\{{\s*+{re.escape(keys[1])}\s*+:{second}"))

    def _decode(self) -> Any | JsonError:
        """The value that starts here. After damage, the position is still its start."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._position)
                if damage := self._bad_byte_before(end):
                    return damage
                self._position = end
                return value
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos > len(self._window) - 16
                if self._ended or not ran_out:
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    invalid = JsonError(f"not valid JSON at line {self._line_number(error.pos):,}: {cause}.")
                    return self._bad_byte_before(error.pos + 1) or invalid
            except RecursionError:
                return JsonError(
                    f"the JSON at line {self._line_number(self._position):,} is nested too deeply (1,000 levels)."
                )
            except ValueError:
                return JsonError(
                    f"the JSON at line {self._line_number(self._position):,} has a number that is too long."
                )
            buffered = len(self._window) - self._position
            if buffered >= limits.RECORD_CHARACTERS:
                limit = limits.RECORD_CHARACTERS // 2**20
                return JsonError(
                    f"the entry at line {self._line_number(self._position):,} is over the limit of {limit} MiB."
                )
            # Growing by multiples keeps the repeated attempts linear.
            self._read_more(min(max(buffered * 3, _CHUNK), limits.RECORD_CHARACTERS - buffered))

    def _bad_byte_before(self, end: int) -> JsonError | None:
        position = self._window.find(BAD_BYTE, self._position, end)
        return JsonError(describe_bad_byte(self._line_number(position), self._encoding)) if position >= 0 else None

    def _next_character(self) -> str:
        start = self.characters_read
        while self.characters_read - start < limits.RECORD_CHARACTERS:
            if gap := _GAP.match(self._window, self._position):
                self._position = gap.end()
            if self._ended or len(self._window) - self._position > _LOOKAHEAD:
                return self._window[self._position : self._position + 1]
            self._read_more(_CHUNK)
        raise UnreadableError(f"it has over {limits.RECORD_CHARACTERS // 2**20} MiB of blank space in a row.")

    def _skip_to(self, pattern: re.Pattern[str]) -> bool:
        while not (match := pattern.search(self._window, self._position)):
            if self._ended:
                self._position = len(self._window)
                return False
            self._position = max(self._position, len(self._window) - _LOOKAHEAD)
            self._read_more(_CHUNK)
        self._position = match.start()
        return True

    def _read_more(self, characters: int) -> None:
        more = self._text.read(characters)
        self._lines_dropped += self._window.count("\n", 0, self._position)
        self._characters_dropped += self._position
        self._window, self._position, self._ended = self._window[self._position :] + more, 0, len(more) < characters

    def _line_number(self, position: int) -> int:
        return self._lines_dropped + self._window.count("\n", 0, position) + 1
