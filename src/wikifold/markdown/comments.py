"""Obsidian's `%% comments %%`. They stay in a page's source, and are no part of what it says."""

import re

from wikifold.base.redaction.spans import CodeSpans, Span, cut, replace_spans, with_spacing

MARK = "%%"
# In `100%%` and `%d%%` a format string spells a per cent sign, and a longer run is a rule.
_OPENING = re.compile(r"%%(?<![%\\]%%)(?!%)")
_ENDS_IN_FORMAT = re.compile(r"(?:[\d}]|%[\d.]*[a-z])\Z")
_CLOSED_WORDS = re.compile(r"[^\W\d][^%\n]{0,300}(?<!\d)%%")
_INDENTED_CODE = re.compile(r"(?:\A|\n\r?\n)(?:(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+[.)]) )[^\n]*\n?)+")
_LIST_ITEM = re.compile(r"^ {0,3}(?:[-*+]|\d+[.)]) ", re.MULTILINE)


def comment_spans(text: str) -> list[Span]:
    """Where the comments stand, with their marks. One that starts a line and is never closed runs to the end."""
    if MARK not in text:
        return []
    code, indented = CodeSpans(text), _marks_in_indented_code(text)
    spans: list[Span] = []
    position = 0
    while opening := _OPENING.search(text, position):
        start, position = opening.span()
        is_format = _ENDS_IN_FORMAT.search(text, max(start - 8, 0), start) and not _CLOSED_WORDS.match(text, position)
        if is_format or start in code or start in indented:
            continue
        starts_line = start == 0 or text[start - 1] in "\r\n"
        closing = text.find(MARK, position)
        if closing < 0:
            if starts_line and not text[position : position + 1].strip():
                spans.append((start, len(text.rstrip())))
            break
        # Stray marks in two filed statements must not hide all that lies between them.
        if starts_line or text.find("\n", start, closing) < 0 or text.find("Transcript:", start, closing) < 0:
            position = closing + len(MARK)
            spans.append((start, position))
    return spans


def comments_in(text: str) -> list[str]:
    return [text[start:end] for start, end in comment_spans(text)]


def without_comments(text: str) -> str:
    spans = comment_spans(text)
    return cut(text, with_spacing(text, spans)) if spans else text


def blank_comments(text: str) -> str:
    """The text without its comments, and with everything else on the line where it was."""
    return replace_spans(
        text, ((start, end, "\n" * text.count("\n", start, end)) for start, end in comment_spans(text))
    )


def _marks_in_indented_code(text: str) -> set[int]:
    """The positions of `%%` in indented code. Below a list item, indented lines may be prose, so none count."""
    first_item = _LIST_ITEM.search(text)
    blocks = _INDENTED_CODE.finditer(text, 0, first_item.start() if first_item else len(text))
    return {mark.start() for block in blocks for mark in _OPENING.finditer(text, *block.span())}
