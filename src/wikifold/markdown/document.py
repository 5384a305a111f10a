"""A page's content, open for editing. Edits splice whole pieces, and nothing is ever parsed and re-rendered."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast, get_args

from wikifold.base.text import ID_PATTERN, name_key
from wikifold.base.vocabulary import KEY_FACTS, RELATION_WORDS, RELATIONS, SECTIONS, SUMMARY, TASKS, Relation
from wikifold.markdown import compose
from wikifold.markdown.blocks import QUOTED_NOTICE, Piece, parse, split_lines
from wikifold.markdown.comments import comments_in
from wikifold.markdown.compose import SpliceError
from wikifold.markdown.links import Ref, refs_in

# A link definition: invisible wherever Markdown is shown, and it ends any list above it.
_LIST_BREAKER = "[//]: #"
_SECTION_KEYS = [name_key(title) for title in SECTIONS]

_TYPES = "|".join(relation.replace("-", "[-_ ]") for relation in get_args(Relation))
_TYPED = re.compile(rf"[\W_]{{0,12}}({_TYPES})(?![^\W_])(.*)", re.IGNORECASE)
_FILED_RELATION = re.compile(rf"(?:{'|'.join(get_args(Relation))}) Page:{ID_PATTERN}")
_TYPE_BEFORE_LINK = re.compile(rf"^( *[-*+] +)({_TYPES}):?(?= +(?:Page:|\[))", re.IGNORECASE | re.ASCII)
# A row's later cells hold notes. The bar in `[[Title|label]]` ends no cell.
_NEXT_CELL = re.compile(r"[^|]*\|((?:\[\[[^\[\]]*\]\]|[^|])*)")


@dataclass(eq=False)
class _Slot:
    piece: Piece
    follows: "_Slot | None" = None  # its neighbour as written; while that holds, so does the gap between them
    original: bool = False
    edited: bool = False


@dataclass(frozen=True)
class PlacedBlock:
    """A block and where it stands."""

    block: Piece
    topic: str  # the heading above it; empty directly under Key Facts or the page's own title
    in_summary: bool


class Document:
    def __init__(self, content: str) -> None:
        self._content = content
        self._newline = compose.line_ending(content)
        self._slots: list[_Slot] = []
        for piece in parse(content):
            self._slots.append(_Slot(piece, self._slots[-1] if self._slots else None, original=True))
        self._original_slots = list(self._slots)
        self._tail = content[sum(len(slot.piece.gap) + len(slot.piece.source) for slot in self._slots) :]

    # Reading

    def placed(self) -> Iterator[PlacedBlock]:
        return (placed for _, placed in self._placed())

    def find(self, block_hash: str) -> PlacedBlock | None:
        return next((placed for placed in self.facts() if placed.block.hash == block_hash), None)

    def facts(self) -> list[PlacedBlock]:
        """The blocks outside the Executive Summary."""
        return [placed for placed in self.placed() if not placed.in_summary]

    def summary(self) -> str:
        return "\n\n".join(placed.block.text for placed in self.placed() if placed.in_summary)

    def definitions(self) -> list[Piece]:
        """Link definitions, which blocks that move to another page may need there."""
        return [slot.piece for slot in self._slots if slot.piece.kind == "other" and "]:" in slot.piece.text]

    def pieces(self) -> list[Piece]:
        return [slot.piece for slot in self._slots]

    # Editing

    def splice(self, start: int, end: int, pieces: Sequence[Piece], *, as_written: bool = False) -> None:
        """Replace a run of `pieces()`. With `as_written`, the new ones keep the gaps between them."""
        slots: list[_Slot] = []
        for piece in pieces:
            slots.append(
                _Slot(
                    self._with_page_newlines(piece), slots[-1] if slots else None, original=as_written and bool(slots)
                )
            )
        self._slots[start:end] = slots

    def ensure_section(self, title: str) -> int:
        """The index in `pieces()` of a standard section's heading, which is added if it is missing."""
        if title != SUMMARY:
            return self._ensure_topic(title)
        start = self._find_heading(SUMMARY)
        if start is None:
            # Above the first section. An underlined heading may really be front matter, which must stay first.
            sections = (
                index
                for index, slot in enumerate(self._slots)
                if slot.piece.level == 2 and slot.piece.source.startswith("#")
            )
            start = next(sections, len(self._slots))
            self._insert(start, compose.heading(2, SUMMARY))
        return start

    def add(self, block: Piece, topic: str = "", after: str | None = None) -> None:
        """Put a block last under its topic, making the heading if need be; or straight after the block of that hash."""
        self._insert(self._block_index(after) + 1 if after else self._next_heading(self._ensure_topic(topic), 6), block)

    def append(self, piece: Piece) -> None:
        self._insert(len(self._slots), piece)

    def replace(self, block_hash: str, *blocks: Piece) -> None:
        index = self._block_index(block_hash)
        slot = self._slots[index]
        comments = _comments_of([slot.piece], except_in=blocks)
        if blocks[0].kind == slot.piece.kind:
            slot.piece, slot.edited = replace(self._with_page_newlines(blocks[0]), gap=slot.piece.gap), True
        else:
            self._slots[index] = _Slot(self._with_page_newlines(blocks[0]))
        for offset, block in enumerate([*blocks[1:], *comments], start=1):
            self._insert(index + offset, block)

    def remove(self, block_hash: str, *, with_comments: bool = False) -> None:
        index = self._block_index(block_hash)
        comments = [] if with_comments else _comments_of([self._slots[index].piece])
        self._slots[index : index + 1] = [_Slot(self._with_page_newlines(comment)) for comment in comments]
        self._drop_if_empty(index - 1)

    def drop_empty_topics(self, keeping: Collection[str] = ()) -> None:
        for index in reversed(range(len(self._slots))):
            if self._slots[index].piece.title not in keeping:
                self._drop_if_empty(index)

    def set_summary(self, text: str) -> None:
        """Replace the Executive Summary, or with no text withdraw it."""
        start = self.ensure_section(SUMMARY)
        end = self._next_heading(start, 6)
        kept = [slot for slot in self._slots[start + 1 : end] if not slot.piece.is_block]
        comments = _comments_of([slot.piece for slot in self._slots[start + 1 : end] if slot.piece.is_block])
        new = [*parse(text + "\n"), *comments]
        self._slots[start + 1 : end] = [*(_Slot(self._with_page_newlines(piece)) for piece in new), *kept]
        self._drop_if_empty(start)

    def set_quoted_notice(self, *, shown: bool) -> None:
        notices = [slot for slot in self._slots if slot.piece.source.strip() == QUOTED_NOTICE]
        if shown and not notices:
            self._insert(self._ensure_topic("") + 1, parse(QUOTED_NOTICE + "\n")[0])
        elif not shown:
            for notice in notices:
                self._slots.remove(notice)

    def render(self) -> str:
        """The edited content, confirmed by parsing it again: a paragraph straight after a bullet would join it."""
        if self._slots == self._original_slots and not any(slot.edited for slot in self._slots):
            return self._content
        for caution in range(3):
            content = self._join(caution)
            if _outline(parse(content)) == _outline(slot.piece for slot in self._slots):
                return content
        raise SpliceError("the edits would change other blocks on the page")

    # Internals

    def _placed(self) -> Iterator[tuple[int, PlacedBlock]]:
        topic, in_summary = "", False
        for index, slot in enumerate(self._slots):
            piece = slot.piece
            if piece.kind == "heading":
                in_summary = _is_heading(piece, SUMMARY)
                topic = "" if piece.level == 1 or _is_heading(piece, KEY_FACTS) else piece.title
            elif piece.is_block:
                yield index, PlacedBlock(piece, topic, in_summary)

    def _block_index(self, block_hash: str) -> int:
        return next(
            index for index, placed in self._placed() if placed.block.hash == block_hash and not placed.in_summary
        )

    def _find_heading(self, title: str) -> int | None:
        return next((index for index, slot in enumerate(self._slots) if _is_heading(slot.piece, title)), None)

    def _next_heading(self, start: int, level: int) -> int:
        """Where the next heading of this level or higher stands, or the end."""
        later = range(start + 1, len(self._slots))
        return next((index for index in later if 0 < self._slots[index].piece.level <= level), len(self._slots))

    def _ensure_topic(self, topic: str) -> int:
        if not topic or name_key(topic) == name_key(SUMMARY):
            topic = KEY_FACTS
        if (existing := self._find_heading(topic)) is not None:
            return existing
        if name_key(topic) in _SECTION_KEYS:
            later = map(self._find_heading, SECTIONS[_SECTION_KEYS.index(name_key(topic)) + 1 :])
            index, level = min((index for index in later if index is not None), default=len(self._slots)), 2
        else:
            index, level = self._next_heading(self._ensure_topic(""), 2), 3
        self._insert(index, compose.heading(level, topic))
        return index

    def _insert(self, index: int, piece: Piece) -> None:
        self._slots.insert(index, _Slot(self._with_page_newlines(piece)))

    def _drop_if_empty(self, index: int) -> None:
        """Remove a heading that has lost its last block, if it is of the kind that the librarian makes."""
        piece = self._slots[index].piece if index >= 0 else None
        if piece is None or not piece.level or self._next_heading(index, piece.level) != index + 1:
            return
        facts = self._find_heading(KEY_FACTS)
        is_topic = facts is not None and facts < index < self._next_heading(facts, 2)
        if (is_topic or any(_is_heading(piece, title) for title in (SUMMARY, RELATIONS, TASKS))) and not comments_in(
            piece.source
        ):
            del self._slots[index]

    def _with_page_newlines(self, piece: Piece) -> Piece:
        """The piece with the page's line endings."""
        if self._newline == "\n" or "\r" in piece.source:
            return piece
        return replace(
            piece, source=piece.source.replace("\n", self._newline), gap=piece.gap.replace("\n", self._newline)
        )

    def _join(self, caution: int) -> str:
        """Join the pieces. Caution 1 puts a blank line at every seam, and 2 adds a list breaker too."""
        parts: list[str] = []
        previous: _Slot | None = None
        for slot in self._slots:
            as_written = slot.original and slot.follows is previous
            touched = slot.edited or (previous is not None and previous.edited)
            if previous is None:
                parts.append(slot.piece.gap if as_written else "")
            elif as_written and not (caution and touched):
                parts.append(slot.piece.gap)
            else:
                parts.append(self._seam(previous.piece, slot.piece, caution))
            parts.append(slot.piece.source)
            previous = slot
        if previous and self._original_slots and previous is self._original_slots[-1]:
            parts.append(self._tail)
        return "".join(parts)

    def _seam(self, above: Piece, below: Piece, caution: int) -> str:
        ending = above.source[len(above.source.rstrip("\r\n")) :]
        newline = ending or self._newline
        seam = ("" if ending else newline) + (above.closer + newline if above.closer else "")
        if caution == 0 and all(piece.kind == "item" and "\n" not in piece.text for piece in (above, below)):
            return seam
        return seam + newline + (_LIST_BREAKER + newline * 2 if caution == 2 else "")


def _comments_of(blocks: Sequence[Piece], except_in: Sequence[Piece] = ()) -> list[Piece]:
    """A person's comments in blocks that are being removed, each as a piece of its own. No planner has seen them."""
    comments = (comment for block in blocks for comment in comments_in(block.source))
    lost = (comment for comment in comments if not any(comment in block.source for block in except_in))
    return [piece for comment in lost for piece in parse(comment + "\n")]


def _is_heading(piece: Piece, title: str) -> bool:
    return piece.level > 1 and name_key(piece.title) == name_key(title)


def _outline(pieces: "Iterator[Piece] | tuple[Piece, ...]") -> list[object]:
    return [(piece.kind, piece.text, piece.citations) for piece in pieces if piece.kind != "other"]


# Typed relations: under a page's Relations heading, a line or table row that names a type and then links.


def is_relation(placed: PlacedBlock) -> bool:
    return name_key(placed.topic) == name_key(RELATIONS)


def relations_in(placed: PlacedBlock) -> Iterator[tuple[Relation, Ref]]:
    for line in split_lines(placed.block.text) if is_relation(placed) else ():
        if typed := _TYPED.match(line):
            relation, rest = _relation_named(typed[1]), typed[2]
            if placed.block.kind == "table" and (cell := _NEXT_CELL.match(rest)):
                rest = cell[1]
            yield from ((relation, ref) for ref in refs_in(rest) if ref.kind in ("Page", "Title"))


def is_filed_relation(text: str) -> bool:
    """Whether a statement's text is a relation, as the librarian writes one."""
    return _FILED_RELATION.fullmatch(text) is not None


def with_relations_in_words(content: str) -> str:
    """The content for display: "Works at" for `works-at`, and no empty Relations heading. Lines keep their numbers."""
    if RELATIONS.lower() not in content.lower():
        return content
    pieces, parts, is_inside = parse(content), [], False
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        source = piece.source
        if piece.level:
            is_inside = _is_heading(piece, RELATIONS)
            if is_inside and (following is None or 0 < following.level <= piece.level):
                source = re.sub(r"[^\r\n]", "", source)
        elif is_inside and piece.kind == "item":
            source = _TYPE_BEFORE_LINK.sub(
                lambda match: match[1] + RELATION_WORDS[_relation_named(match[2])][0], source
            )
        parts += [piece.gap, source]
    return "".join(parts)


def _relation_named(words: str) -> Relation:
    return cast(Relation, re.sub("[_ ]", "-", words.lower()))
