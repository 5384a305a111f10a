"""Finding Markdown's code without a parser, and cutting spans out of a text."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

Span = tuple[int, int]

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


def outermost(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that overlap joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def with_spacing(text: str, spans: Iterable[Span]) -> list[Span]:
    """Widen each span by the space or line break that would be left over if it were cut out."""
    widened = []
    for start, end in outermost(spans):
        before, after = text[start - 1 : start] or "\n", text[end : end + 2]
        if after[:1] in "\r\n" and (mark := _LINE_MARK.search(text, max(start - 40, 0), start)):
            start, before = mark.start(), "\n"  # nothing would be left of its bullet or heading
        if before == "\n":
            end += 2 if after == "\r\n" else after[:1] in ("\n", " ")
        elif before == " " and after[:1] in " \r\n.,;:!?)":
            start -= 1
        widened.append((start, end))
    return outermost(widened)


def cut(text: str, spans: Iterable[Span]) -> str:
    """The text without these spans, which are in order."""
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return "".join([*kept, text[position:]])
