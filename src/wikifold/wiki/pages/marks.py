"""What a reader is told beside a block: its kind, that it is disputed, or that a person has reworded it.

Marks are made on each read and are never part of a page, so no copy that is written back can keep one.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import BindParameter, bindparam, union
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, or_, select

from wikifold.base.text import one_line
from wikifold.markdown.blocks import Piece, parse
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Evidence, Page, Statement, TimelineEntry
from wikifold.wiki.pages.lookup import LISTED

DISPUTED = "disputed"
REWORDED = "edited by a person"

_INNER_CHECKBOX = re.compile(r"\[[ xX-]\] ")
_PRINTED_MARK = re.compile(rf"\s*\*\((?:{DISPUTED}; {REWORDED}|{DISPUTED}|{REWORDED})\)\*")

_NEW, _OLD = aliased(Statement), aliased(Statement)
_PAGES: BindParameter[list[str]] = bindparam("pages", expanding=True)
_IS_DISPUTE = (
    col(_NEW.disputes_id).is_not(None),
    col(_OLD.id) == _NEW.disputes_id,
    *(col(side.state) == "current" for side in (_NEW, _OLD)),
    *(select(Page.id).where(Page.id == side.page_id, LISTED).exists() for side in (_NEW, _OLD)),
)
_IN_WIKI = col(_NEW.wiki_id) == bindparam("wiki")
_DISPUTES = select(_NEW, _OLD).where(_IN_WIKI, *_IS_DISPUTE)
# A move may have parted the two, so either page can be the one that is read.
_DISPUTES_ON_PAGES = _DISPUTES.where(or_(col(_NEW.page_id).in_(_PAGES), col(_OLD.page_id).in_(_PAGES)))
_DISPUTED_QUOTES = select(Evidence).where(
    col(Evidence.statement_id).in_(union(*(select(side.id).where(_IN_WIKI, *_IS_DISPUTE) for side in (_NEW, _OLD)))),
    # As an expression, so that SQLite starts from the few disputes and not from a long transcript's evidence.
    (col(Evidence.transcript_id) + "").in_(bindparam("transcripts", expanding=True)),
)
_COUNT = select(func.count(col(_NEW.id))).where(*_IS_DISPUTE)
DISPUTE_COUNT = _COUNT.where(_IN_WIKI)  # of the `wiki`

_ON_PAGES = (col(Statement.page_id).in_(_PAGES), col(Statement.state) == "current")
_REWORDED = select(Statement).where(*_ON_PAGES, col(Statement.reworded))
# Asked first, without the ORM: most pages have no mark, and this is then all that they cost.
_MAY_HAVE_MARKS = select(
    select(Statement.id).where(*_ON_PAGES, col(Statement.reworded)).exists()
    | _DISPUTES_ON_PAGES.with_only_columns(col(_NEW.id)).exists()
)
_KINDS = select(Statement.block_hash, Statement.kind).where(*_ON_PAGES, Statement.kind != "fact")


class Dispute(NamedTuple):
    new: Statement  # filed later, which need not mean said later
    old: Statement


@dataclass
class Mark:
    """Why a block can't be taken at its word."""

    block: Piece
    rivals: list[Statement] = field(default_factory=list)  # those that it may conflict with
    reworded: list[Statement] = field(default_factory=list)  # its own, where it no longer has their words

    def __str__(self) -> str:
        return "; ".join([DISPUTED] * bool(self.rivals) + [REWORDED] * bool(self.reworded))


def disputes_in(session: Session, wiki_id: str) -> list[Dispute]:
    # Either side's row may record it. A person's block gets its row only in the change that disputes it.
    return [
        Dispute(*sorted(pair, key=lambda side: (side.change, not side.by_hand), reverse=True))
        for pair in session.exec(_DISPUTES, params={"wiki": wiki_id})
    ]


def count_disputes(session: Session, wiki_id: str | None) -> int:
    """Count the disputes in one wiki, or in all."""
    return session.exec(DISPUTE_COUNT if wiki_id else _COUNT, params={"wiki": wiki_id}).one()


def disputed_quotes(session: Session, wiki_id: str, transcript_ids: Collection[str]) -> list[Evidence]:
    """The evidence from these transcripts that disputed statements rest on."""
    if not transcript_ids:
        return []
    return list(session.exec(_DISPUTED_QUOTES, params={"wiki": wiki_id, "transcripts": list(transcript_ids)}))


def marks_on_pages(session: Session, wiki_id: str, page_ids: Collection[str]) -> dict[str, dict[str, Mark]]:
    """The marks of pages, by page id and then by block hash, in page order. Only a page that may have one is read."""
    marks: dict[str, dict[str, Mark]] = defaultdict(dict)
    params = {"wiki": wiki_id, "pages": list(page_ids)}
    if not (page_ids and session.connection().scalar(_MAY_HAVE_MARKS, params)):
        return marks
    rivals: dict[tuple[str, str], list[Statement]] = defaultdict(list)
    for new, old in session.exec(_DISPUTES_ON_PAGES, params=params):
        rivals[new.page_id, new.block_hash].append(old)
        rivals[old.page_id, old.block_hash].append(new)
    edited: dict[tuple[str, str], list[Statement]] = defaultdict(list)
    for statement in session.exec(_REWORDED, params=params):
        edited[statement.page_id, statement.block_hash].append(statement)
    for page_id in {page_id for page_id, _ in [*rivals, *edited] if page_id in page_ids}:
        for block in parse(session.get_one(Page, page_id).content):
            key = (page_id, block.hash)
            reworded = [statement for statement in edited.get(key, []) if _is_reworded(session, statement, block)]
            if block.is_block and (reworded or key in rivals):
                marks[page_id][block.hash] = Mark(block, rivals.get(key, []), reworded)
    return marks


def marks_on(session: Session, page: Page) -> dict[str, Mark]:
    """A page's marks, by block hash."""
    return marks_on_pages(session, page.wiki_id, [page.id])[page.id]


def kinds_on(session: Session, page: Page) -> dict[str, str]:
    """The kinds of a page's blocks, other than facts, by hash. A paragraph of several kinds has none."""
    kinds: dict[str, set[str]] = defaultdict(set)
    for block_hash, kind in session.exec(_KINDS, params={"pages": [page.id]}):
        kinds[block_hash].add(kind)
    return {block_hash: found.pop() for block_hash, found in kinds.items() if len(found) == 1}


def _is_reworded(session: Session, statement: Statement, block: Piece) -> bool:
    """Whether a person changed the words of a filed statement, and not only a checkbox, owner, date or comment."""
    if _words_of(block.text) != _words_of(statement.text):
        return session.exec(select(Evidence.message).filter_by(statement_id=statement.id)).first() is not None
    # One that was retired and has come back has the person's wording as its own.
    retired = select(TimelineEntry.id).filter_by(statement_id=statement.id)
    is_own_wording = statement.progress is None and block.hash == statement.text_hash
    return is_own_wording and session.exec(retired).first() is not None


def _words_of(text: str) -> str:
    task = read_task(text)
    return _INNER_CHECKBOX.sub("", one_line(task.words if task else text))


# Marks in the text itself, for copies that are only read.


def with_marks(content: str, marks: Mapping[str, Mark]) -> str:
    """A page's content with each mark between its block's words and its citations."""
    return "".join(_marked_sources(content, marks)) if marks else content


def without_marks(text: str) -> str:
    return _PRINTED_MARK.sub("", text)


def _marked_sources(content: str, marks: Mapping[str, Mark]) -> Iterator[str]:
    for piece in parse(content):
        words, rest = piece.uncited_source, piece.source[len(piece.uncited_source) :]
        if not (piece.is_block and (mark := marks.get(piece.hash))):
            yield piece.gap + piece.source
        elif piece.ends_in_prose and not rest.startswith(("\n\n", "\r\n\r\n")):
            yield f"{piece.gap}{words} *({mark})*{rest}"
        else:  # code or a table, whose last line must stay as it is
            yield f"{piece.gap}{words}\n\n{' ' * piece.indent}*({mark})*{rest}"
