"""Cuts Markdown into headings and blocks by line, keeping every byte of each."""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from cachetools import LRUCache, cached
from markdown_it import MarkdownIt
from markdown_it.token import Token

from wikifold.base.text import digest, one_line
from wikifold.markdown.comments import MARK, comment_spans, without_comments
from wikifold.markdown.links import Citation, find_citations, split_citations

# Stands on pages that the local librarian filled. It is no block, so nothing treats it as a statement.
QUOTED_NOTICE = "*Quoted from conversations. Where two differ, the later date holds.*"

Kind = Literal["heading", "item", "paragraph", "fence", "table", "quote", "code", "other"]

_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "list_item_open": "item",
    "paragraph_open": "paragraph",
    "fence": "fence",
    "table_open": "table",
    "blockquote_open": "quote",
    "code_block": "code",
    "hr": "other",
}
# Only CR and LF end a line in Markdown; `str.splitlines` knows eight more.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MARKER = re.compile(r" {0,3}(?:[-+*]|\d{1,9}[.)])(?:[ \t]{1,4}(?![ \t])|[ \t]?)")
# Outside a fence, a line that starts at the margin after a blank one starts a block.
_STRETCHES = re.compile(r"(?<=\n\n)(?=[^ \t\n])")
# Once a line has come to its prose, the rest has no bearing on blocks: unless in a table, a heading or a definition.
_WORDS = re.compile(r"^([ >]*(?:(?:[-*+]|[0-9]{1,9}[.)]) )?)(?:[`\"“(]|[*_\[]{0,2}[^\W\d_]).*", re.MULTILINE)
_WORDS_MATTER = re.compile(r"\]:|^[ \t>:|]*[-=][-= \t:|]*$", re.MULTILINE)
# Between two bullets of one line each, a long list's form can be cut into short ones.
_BETWEEN_BULLETS = re.compile(r"(?<=^[-*+] x\n)(?=[-*+] x$)", re.MULTILINE)
_COMMENT_PLACEHOLDER = f"{MARK}x{MARK}"
_MAX_CACHED_FORM = 200
_MAX_CACHED_BLOCK = 2_000

_parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "text_join"])


@dataclass(frozen=True)
class Piece:
    """A heading, a block, or lines that are neither, such as a rule, a link definition or a comment."""

    kind: Kind
    source: str  # whole lines, exactly as written, without blank lines after them
    gap: str = ""  # the blank lines before it
    level: int = 0  # of a heading
    title: str = ""  # of a heading
    ends_in_prose: bool = False  # only then can a link at its end be a citation
    closer: str = ""  # the line that an unclosed fence or comment lacks

    @property
    def is_block(self) -> bool:
        return self.kind not in ("heading", "other")

    @cached_property
    def _parts(self) -> tuple[str, tuple[Citation, ...]]:
        return split_citations(self.source) if self.ends_in_prose else (self.source.rstrip("\r\n"), ())

    @property
    def uncited_source(self) -> str:
        return self._parts[0]

    @property
    def citations(self) -> tuple[Citation, ...]:
        return self._parts[1]

    @cached_property
    def all_citations(self) -> tuple[Citation, ...]:
        """The block's citations, including those that are not at its end because a person has typed after them."""
        return () if self.kind in ("fence", "code") and not self.ends_in_prose else find_citations(self.source)

    @cached_property
    def indent(self) -> int:
        """The column at which a list item's text starts."""
        marker = _MARKER.match(self.source) if self.kind == "item" else None
        return marker.end() if marker else 0

    @cached_property
    def text(self) -> str:
        """The block's Markdown, without its bullet, citations and comments."""
        if MARK not in self.source or self.kind in ("fence", "code"):
            return self.commented_text
        return without_comments(self.commented_text).strip()

    @cached_property
    def commented_text(self) -> str:
        if not (self.closer or "\n" in self.uncited_source or "\r" in self.uncited_source):
            return self.uncited_source[self.indent :]
        first, *rest = [line.rstrip("\r\n") for line in split_lines(self.uncited_source)] or [""]
        dedented = [line[min(self.indent, len(line) - len(line.lstrip(" "))) :] for line in rest]
        return "\n".join([first[self.indent :], *dedented, self.closer]).strip("\n")

    @cached_property
    def hash(self) -> str:
        return hash_text(self.commented_text)


def hash_text(text: str) -> str:
    """Hash a block's text. Spacing doesn't count, except indentation where there is code."""
    if "```" in text or "~~~" in text:
        return digest(*(line.rstrip() for line in split_lines(text.strip()) if line.strip()))
    return digest(one_line(text))


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)


def block_tokens(text: str, definitions: dict[str, object] | None = None) -> list[Token]:
    """Parse block-level tokens. Link definitions yield none: they are put in `definitions`."""
    return _parser.parse(text, definitions)


def _cache_size(pieces: tuple[Piece, ...]) -> int:
    return sum(len(piece.source) + 100 for piece in pieces) + 100


# Briefing, committing, importing and indexing all read the same page within moments of each other.
@cached(LRUCache(maxsize=3_000_000, getsizeof=_cache_size), lock=threading.Lock())
def parse(content: str) -> tuple[Piece, ...]:
    """Every piece in order. Their gaps and sources add up to the content, less any blank lines at its end."""
    comments = comment_spans(content)
    return _parse_with_comments(content, comments) if comments else _parse(content)


def block_of_each_line(content: str) -> list[Piece]:
    """For each line, the piece that it is in. A blank line goes with the piece below it."""
    return [piece for piece in parse(content) for _ in split_lines(piece.gap + piece.source)]


def _parse_with_comments(content: str, comments: list[tuple[int, int]]) -> tuple[Piece, ...]:
    """Parse with a placeholder for each comment, since a comment may hold blank lines, headings and fences."""
    masked, ends, shifts, copied_to = [], [0], [0], 0
    for start, end in comments:
        masked += [content[copied_to:start], _COMMENT_PLACEHOLDER]
        shifts.append(shifts[-1] + end - start - len(_COMMENT_PLACEHOLDER))
        ends.append(end - shifts[-1])
        copied_to = end
    start, end = comments[-1]
    is_unclosed = content.count(MARK, start, end) < 2
    pieces, position = [], 0
    for piece in _parse("".join([*masked, content[copied_to:]])):
        edges = position + len(piece.gap), position + len(piece.gap) + len(piece.source)
        position = edges[1]
        if _COMMENT_PLACEHOLDER in piece.source:
            first, last = (edge + shifts[bisect_right(ends, edge) - 1] for edge in edges)
            piece = replace(piece, source=content[first:last], title=without_comments(piece.title))
            piece = replace(piece, closer=MARK, ends_in_prose=False) if is_unclosed and last > start else piece
            piece = replace(piece, kind="other", ends_in_prose=False) if piece.is_block and not piece.text else piece
        pieces.append(piece)
    return tuple(pieces)


def _parse(content: str) -> tuple[Piece, ...]:
    lines = split_lines(content)
    pieces: list[Piece] = []
    next_line = 0

    def add_piece(start: int, end: int, kind: Kind, group: list[Token]) -> None:
        nonlocal next_line
        while end > start + 1 and not lines[end - 1].strip(" \t\r\n"):
            end -= 1
        piece = _make_piece(kind, "".join(lines[start:end]), "".join(lines[next_line:start]), group)
        if (
            pieces
            and pieces[-1].is_block
            and kind == "paragraph"
            and "Transcript:" in piece.source
            and not piece.commented_text
        ):
            cited = pieces.pop()  # citations in a paragraph of their own belong to the block above
            piece = replace(cited, source=cited.source + piece.gap + piece.source, ends_in_prose=True)
        pieces.append(piece)
        next_line = end

    def add_untokenised(end: int) -> None:
        """Add the lines before `end` that yielded no tokens, as link definitions don't."""
        non_blank = [number for number in range(next_line, end) if lines[number].strip(" \t\r\n")]
        if non_blank:
            add_piece(non_blank[0], non_blank[-1] + 1, "other", [])

    for first_line, group in _groups(content):
        assert group[0].map
        start, end = first_line + group[0].map[0], first_line + group[0].map[1]
        add_untokenised(start)
        add_piece(start, end, _KINDS[group[0].type], group)
    add_untokenised(len(lines))
    return tuple(pieces)


def _groups(content: str) -> Iterator[tuple[int, list[Token]]]:
    """Each top-level block's tokens, and the line that their line numbers count from.

    The parser is slow, and most stretches between blank lines have a form that it has met before, in other words.
    """
    line = position = 0
    for stretch in _STRETCHES.split(content) if "\r" not in content else ():
        if "```" in stretch or "~~~" in stretch:  # a fence runs on over blank lines
            break
        form = stretch if _WORDS_MATTER.search(stretch) else _WORDS.sub(_without_words, stretch)
        for part in _BETWEEN_BULLETS.split(form):
            for group in _cached_groups(part) if len(part) < _MAX_CACHED_FORM else _top_level(block_tokens(part)):
                yield line, group
            line += part.count("\n")
        position += len(stretch)
    if position < len(content):
        yield from ((line, group) for group in _top_level(block_tokens(content[position:])))


def _without_words(line: re.Match[str]) -> str:
    return line[1] + "x"


@lru_cache(maxsize=512)
def _cached_groups(form: str) -> list[list[Token]]:
    return _top_level(block_tokens(form))


def _top_level(tokens: list[Token]) -> list[list[Token]]:
    """The tokens of each top-level block, with a list counted as its items."""
    groups: list[list[Token]] = []
    for token in tokens:
        if token.type in _KINDS and token.level == (1 if token.type == "list_item_open" else 0):
            groups.append([token])
        elif groups and token.nesting != -1 and token.level > 0:
            groups[-1].append(token)
    return groups


def _make_piece(kind: Kind, source: str, gap: str, group: list[Token]) -> Piece:
    if kind == "heading":
        return Piece(kind, source, gap, level=int(group[0].tag[1]), title=one_line(group[1].content))
    if kind == "paragraph" and source.strip() == QUOTED_NOTICE:
        return Piece("other", source, gap)
    closer = ""
    if kind == "fence":
        mark, last = group[0].markup, split_lines(source)[1:][-1:]
        if not (last and re.fullmatch(rf" {{0,3}}{mark}{mark[0]}*\s*", last[0])):
            closer = mark
    make = _cached_piece if len(source) < _MAX_CACHED_BLOCK else Piece
    return make(kind, source, gap, ends_in_prose=len(group) > 1 and group[-2].type == "paragraph_open", closer=closer)


# A page's revisions share most of their blocks, and so the work of finding each one's text, citations and hash.
_cached_piece = lru_cache(maxsize=2048)(Piece)
