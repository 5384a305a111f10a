"""Writes new blocks. Each is parsed again, so what comes back is known to be one block that says what was meant."""

import re
from collections.abc import Callable, Sequence

from wikifold.base.text import one_line
from wikifold.markdown.blocks import Piece, block_tokens, hash_text, parse, split_lines
from wikifold.markdown.comments import MARK, comment_spans
from wikifold.markdown.links import Citation

_CODE = re.compile(r"(?<![`\\])(`++)(?!`).{1,2000}?(?<!`)\1(?!`)", re.DOTALL)

_SPECIAL = re.compile(r"[\\`*\[\]<~]|%(?=%)|(?<=%)%|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"^(?:(\d{1,9})(?=[.)](?:\s|$))|(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|[-*_]{3}|\[[^\]]*\]:))")
_TAG = re.compile(r"(?<!\\)((?:\\\\)*)<(?=[A-Za-z/!?])(?![A-Za-z][\w+.-]{1,31}:[^\s<>]*>|[\w.+-]{1,64}@[\w.-]+>)")


class SpliceError(Exception):
    """Text could not be put on a page without changing what stands around it."""


def escape(text: str) -> str:
    """Plain text as one line of Markdown that shows exactly it."""
    return _SPECIAL.sub(r"\\\g<0>", one_line(text))


def as_prose(text: str) -> str:
    """A planner's Markdown made safe to embed: it cannot open a list, heading or comment, or carry HTML to others."""
    text = "\n".join(line.rstrip("\r\n") for line in split_lines(text.strip()))
    text = _OPENS_A_BLOCK.sub(lambda match: f"{match[1] or ''}\\", text, count=1)
    text = escape_comments(text)
    return map_prose(text, lambda prose: _TAG.sub(r"\1\\<", prose)) if "<" in text else text


def as_commented_prose(text: str) -> str:
    """Like `as_prose`, for a person's Markdown: their comments stay hidden."""
    parts, position = [], 0
    for start, end in comment_spans(text):
        parts += [as_prose(text[position:start]), f"{MARK} {one_line(text[start:end].strip('%'))} {MARK}"]
        position = end
    return " ".join(filter(None, [*parts, as_prose(text[position:])]))


def escape_comments(text: str) -> str:
    """Markdown that shows its `%%` marks, and what is between them."""
    return map_prose(text, lambda prose: re.sub(r"(?<=%)%", r"\\%", prose)) if MARK in text else text


def map_prose(text: str, transform: Callable[[str], str]) -> str:
    """Apply a function to each stretch of the text that is not code."""
    lines = split_lines(text)
    spans = {(token.map[0], token.map[1]) for token in block_tokens(text) if token.type == "inline" and token.map}
    for start, end in sorted(spans, reverse=True):
        prose = "".join(lines[start:end])
        parts, position = [], 0
        for code in _CODE.finditer(prose):
            parts += [transform(prose[position : code.start()]), code[0]]
            position = code.end()
        lines[start:end] = ["".join([*parts, transform(prose[position:])])]
    return "".join(lines)


def heading(level: int, title: str) -> Piece:
    return _parse_single(f"{'#' * level} {title}\n")


def statement_block(text: str, citations: Sequence[Citation], *, bullet: str = "- ") -> Piece:
    """A statement's block: a list item, unless it is a lone fence or table, or one paragraph with no bullet."""
    pieces = parse(text + "\n")
    if len(pieces) == 1 and (not bullet or pieces[0].kind in ("fence", "table")):
        block = pieces[0]
    else:
        bullet = bullet or "- "
        first, *rest = text.split("\n")
        block = _parse_single(
            "\n".join([bullet + first, *(" " * len(bullet) + line if line else "" for line in rest)]) + "\n"
        )
    if not block.is_block or block.hash != hash_text(text):
        raise SpliceError("the text is not one complete block")
    return with_citations(block, citations)


def bullet_of(block: Piece) -> str:
    """The bullet for a block that replaces this one: a numbered step stays one, and a paragraph has none."""
    if block.kind == "item":
        return block.source[: block.indent].strip() + " "
    return "" if block.kind == "paragraph" else "- "


def with_citations(block: Piece, citations: Sequence[Citation]) -> Piece:
    """The same block with these citations at its end, as close to its last words as its form allows."""
    newline = line_ending(block.source)
    body = block.uncited_source + (newline + block.closer if block.closer else "")
    links = " ".join(map(str, citations))
    for separator in (" ", newline * 2 + " " * block.indent, newline * 2):
        pieces = parse(body + (separator + links if links else "") + newline)
        if len(pieces) == 1 and pieces[0].hash == block.hash and pieces[0].citations == tuple(citations):
            return pieces[0]
    raise SpliceError("the block cannot carry citations")


def line_ending(text: str) -> str:
    match = re.search(r"\r\n|\r|\n", text)
    return match[0] if match else "\n"


def _parse_single(source: str) -> Piece:
    pieces = parse(source)
    if len(pieces) != 1:
        raise SpliceError("the text is not one complete block")
    return pieces[0]
