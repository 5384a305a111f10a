"""Editing JSON that may have comments and trailing commas, by splicing: the rest stays the same byte for byte.

Comments and trailing commas are blanked with spaces, which leaves JSON for the standard parser at the same offsets.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wikifold.base.errors import InvalidInputError

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[]}}])")
_PUNCTUATION = re.compile(r"[\s,:]*")
_SPACES = re.compile(r"[ \t]*")
_COMMA = re.compile(r"\s*,")
_DECODER = json.JSONDecoder()

Keys = Sequence[str | int]


@dataclass(frozen=True)
class _Item:
    key: str | int
    start: int  # of its key, if it has one
    value_start: int
    end: int


def load(text: str) -> Any:
    strict = _Document(text).strict
    try:
        return json.loads(strict) if strict.strip() else {}
    except json.JSONDecodeError as error:
        located = json.JSONDecodeError(error.msg, text, error.pos)
        raise ValueError(
            f"it is not valid JSON at line {located.lineno}, column {located.colno} ({error.msg})"
        ) from None


def put(text: str, keys: Keys, value: Any) -> str:
    """Sets a member of an object that exists. An index of 0 puts the value first in a list."""
    document = _Document(text)
    if not document.strict.strip():
        return put(text + "\n" * (text[-1:] not in ("", "\n")) + "{}\n", keys, value)
    opening = document.start_of(keys[:-1])
    if isinstance(keys[-1], str) and (item := document.item(opening, keys[-1])):
        return text[: item.value_start] + json.dumps(value, ensure_ascii=False) + text[item.end :]
    return document.with_first(opening, keys[-1], value)


def remove(text: str, keys: Keys) -> str:
    document = _Document(text)
    return document.without(document.start_of(keys[:-1]), keys[-1])


def has_comments(text: str, keys: Keys) -> bool:
    document = _Document(text)
    opening = document.start_of(keys)
    inside = slice(opening, document.end_of(opening))
    return text[inside] != document.code[inside]


class _Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = _blank(_COMMENT, text)
        self.strict = _blank(_TRAILING_COMMA, self.code)

    def start_of(self, keys: Keys) -> int:
        position = self._skip(0)
        for key in keys:
            item = self.item(position, key)
            assert item
            position = item.value_start
        return position

    def end_of(self, value_start: int) -> int:
        return _DECODER.raw_decode(self.strict, value_start)[1]

    def item(self, opening: int, key: str | int) -> _Item | None:
        matches = [item for item in self._items(opening) if item.key == key]
        if len(matches) > 1:
            raise InvalidInputError(f'it has "{key}" twice, and clients read only one. Merge them and try again.')
        return matches[0] if matches else None

    def with_first(self, opening: int, key: str | int, value: Any) -> str:
        """The text with a new item put first, where no neighbour needs a comma or is parted from its comment."""
        text, first = self.text, self._skip(opening + 1)
        empty = self.strict[first] in "]}"
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        next_line = self.code.find("\n", opening, first) + 1
        if not (next_line or empty):
            return f"{text[:first]}{label}{json.dumps(value, ensure_ascii=False)}, {text[first:]}"
        step = self._indent_at(self._skip(self._skip(0) + 1)) or "  "
        outer = self._indent_at(opening)
        indent = outer + step if empty else self._indent_at(first)
        lines = indent + label + json.dumps(value, ensure_ascii=False, indent=step).replace("\n", "\n" + indent)
        if next_line:
            return f"{text[:next_line]}{lines}{'' if empty else ','}\n{text[next_line:]}"
        return f"{text[:first]}\n{lines}\n{outer}{text[first:]}"

    def without(self, opening: int, key: str | int) -> str:
        item, text = self.item(opening, key), self.text
        assert item
        start, end = item.start, item.end
        if comma := _COMMA.match(self.code, end):
            text = text[: comma.end() - 1] + text[comma.end() :]
        elif (previous := self.code.rfind(",", opening, start)) >= 0:
            text, start, end = text[:previous] + text[previous + 1 :], start - 1, end - 1
        before, after = text[:start], text[end:].lstrip(" \t")
        if before.rstrip(" \t").endswith("\n") and after.startswith(("\n", "\r\n")):
            before, after = before.rstrip(" \t"), after.partition("\n")[2]
        if not before[opening + 1 :].strip() and after.lstrip()[0] in "]}":
            before, after = before.rstrip(), after.lstrip()
        return before + after

    def _items(self, opening: int) -> list[_Item]:
        items: list[_Item] = []
        start = self._skip(opening + 1)
        while self.strict[start] not in "]}":
            key, value_start = len(items), start
            if self.strict[opening] == "{":
                key, key_end = _DECODER.raw_decode(self.strict, start)
                value_start = self._skip(key_end)
            items.append(_Item(key, start, value_start, self.end_of(value_start)))
            start = self._skip(items[-1].end)
        return items

    def _skip(self, position: int) -> int:
        return position + len(_text_matched_at(_PUNCTUATION, self.strict, position))

    def _indent_at(self, position: int) -> str:
        return _text_matched_at(_SPACES, self.text, self.text.rfind("\n", 0, position) + 1)


def _text_matched_at(pattern: re.Pattern[str], text: str, position: int) -> str:
    match = pattern.match(text, position)
    return match[0] if match else ""


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)
