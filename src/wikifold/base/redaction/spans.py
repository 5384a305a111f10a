"""Finding Markdown's code without a parser, and joining, cutting and replacing spans of a text."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeVar

Span = tuple[int, int]
_AnySpan = TypeVar("_AnySpan", bound=tuple[Any, ...])  # a start and an end, and perhaps a marker

_FENCED = (
    r"^[ \t>]*+(?:[-*+] |\d{1,9}[.)] )?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)"
    r".*?(?:^[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)"
)
_INLINE = r"(?<![`\\])(?P<ticks>`{1,3}+)(?!`)[^\n]{1,1000}?(?<!`)(?P=ticks)(?!`)"
_LINE_MARK = re.compile(r"(?<![^\n])[ \t]*(?:[-*+](?: \[.\])?|\d{1,9}[.)]|#{1,6}) \Z")
_CODE = re.compile(f"{_FENCED}|{_INLINE}", re.MULTILINE | re.DOTALL)


class CodeSpans:
    """`position in CodeSpans(text)` says whether that character is in fenced or inline code."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _edges(self) -> list[int]:
        return [edge for code in _CODE.finditer(self._text) for edge in code.span()]

    def __contains__(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1


def merge_spans(spans: Iterable[_AnySpan], *, touching: bool = False) -> list[_AnySpan]:
    """The spans in order, with those that overlap joined, and if asked those that touch. The first gives the marker."""
    merged: list[_AnySpan] = []
    for span in sorted(spans, key=lambda span: span[0]):
        if merged and span[0] < merged[-1][1] + touching:
            start, end, *marker = last = merged[-1]
            merged[-1] = tuple.__new__(type(last), (start, max(end, span[1]), *marker))  # a named tuple stays one
        else:
            merged.append(span)
    return merged


def with_spacing(text: str, spans: Iterable[Span]) -> list[Span]:
    """Widen each span by the space or line break that would be left over if it were cut out."""
    widened = []
    for start, end in merge_spans(spans, touching=True):
        before, after = text[start - 1 : start] or "\n", text[end : end + 2]
        if after[:1] in "\r\n" and (mark := _LINE_MARK.search(text, max(start - 40, 0), start)):
            start, before = mark.start(), "\n"  # nothing would be left of its bullet or heading
        if before == "\n":
            end += 2 if after == "\r\n" else after[:1] in ("\n", " ")
        elif before == " " and after[:1] in " \r\n.,;:!?)":
            start -= 1
        widened.append((start, end))
    return merge_spans(widened, touching=True)


def replace_spans(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """The text with each span's marker in its place. The spans are in order, and don't overlap."""
    parts, position = [], 0
    for start, end, marker in spans:
        parts += [text[position:start], marker]
        position = end
    return "".join([*parts, text[position:]])


def cut(text: str, spans: Iterable[Span]) -> str:
    return replace_spans(text, ((start, end, "") for start, end in spans))
