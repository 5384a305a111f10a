"""A page's current statements as the page now words them, for lists and for search.

A checkbox is a task whether or not it has a row, since people write their own, and nest them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Select, bindparam
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from wikifold.base.text import one_line
from wikifold.base.vocabulary import Progress, StatementKind
from wikifold.markdown.blocks import Piece, block_tokens, split_lines
from wikifold.markdown.comments import without_comments
from wikifold.markdown.document import Document, is_relation
from wikifold.markdown.links import CITATION_AND_SPACE
from wikifold.markdown.tasks import Task, read_task
from wikifold.store.tables import Page, Statement
from wikifold.wiki.pages.editor import written_at

ShownState = Literal[Progress, "disputed"]

WITH_CHECKBOX: tuple[StatementKind, ...] = ("task", "question")

_CHECKBOX = re.compile(r"\[[ xX-]\]")
_PARAGRAPH_END = re.compile(r"\n[ \t]*(?:\n|>|```|(?:[-*+]|\d+[.)])\s)")
_OTHER = aliased(Statement)
_DISPUTES = (
    select(Statement.id, Statement.page_id, _OTHER.id, _OTHER.page_id)
    .join(_OTHER, col(_OTHER.id) == Statement.disputes_id)
    .where(Statement.wiki_id == bindparam("wiki"), col(Statement.disputes_id).is_not(None))
    .where(Statement.state == "current", _OTHER.state == "current")
)
# The two pages of each dispute whose statements have been moved apart, whether or not it still stands.
DISPUTES_ACROSS_PAGES = (
    select(Statement.page_id, _OTHER.page_id)
    .join(_OTHER, col(_OTHER.id) == Statement.disputes_id)
    .where(Statement.wiki_id == bindparam("wiki"), col(Statement.disputes_id).is_not(None))
    .where(Statement.page_id != _OTHER.page_id)
)


class StatementRow(NamedTuple):
    """Some columns of a current statement. A page has hundreds, and models of them are slow to make."""

    id: str
    page_id: str
    block_hash: str
    text: str
    kind: StatementKind
    said_at: datetime
    by_hand: bool
    reworded: bool


_ROWS: Select[*tuple[object, ...]] = Select(*(getattr(Statement, name) for name in StatementRow._fields)).where(
    col(Statement.page_id).in_(bindparam("pages", expanding=True)), col(Statement.state) == "current"
)


@dataclass(frozen=True)
class PageStatement:
    """A statement as it stands on its page."""

    key: str  # its row's id, or else its place
    page: Page
    text: str  # without checkbox, details or citations
    kind: StatementKind
    said_at: datetime
    task: Task | None = None
    row_id: str | None = None
    disputed: bool = False
    by_hand: bool = False  # a person wrote it, or changed more than its checkbox

    @property
    def states(self) -> list[ShownState]:
        """The states by which it is found. The first is the one that it shows."""
        states: list[ShownState] = ["disputed"] if self.disputed else []
        return [*states, self.task.progress] if self.task else states


def rows_by_page(session: Session, page_ids: Collection[str]) -> dict[str, dict[str, list[StatementRow]]]:
    """The current statements of these pages, by page id and then by block hash."""
    rows: dict[str, dict[str, list[StatementRow]]] = defaultdict(lambda: defaultdict(list))
    for row in map(StatementRow._make, session.connection().execute(_ROWS, {"pages": list(page_ids)})):
        rows[row.page_id][row.block_hash].append(row)
    return rows


def disputed_statements(session: Session, wiki_id: str) -> dict[str, str]:
    """Both sides of each of a wiki's disputes: the page's id by the statement's."""
    rows = session.exec(_DISPUTES, params={"wiki": wiki_id})
    return {statement_id: page_id for row in rows for statement_id, page_id in (row[:2], row[2:])}


def statements_on(page: Page, rows: Mapping[str, list[StatementRow]], disputed: Collection[str]) -> list[PageStatement]:
    """A page's statements in the page's order, without its relations."""
    return [
        statement
        for number, placed in enumerate(Document(page.content).placed())
        if not is_relation(placed)
        for _, statements in _lines_of(
            page, placed.block, () if placed.in_summary else rows.get(placed.block.hash, ()), disputed, number
        )
        for statement in statements
    ]


def traits_in(
    page: Page, block: Piece, rows: Sequence[StatementRow], disputed: Collection[str]
) -> list[tuple[str, str]]:
    """A block's own words and each checkbox in it, with the kinds and states of their statements, between spaces."""
    if len(rows) < 2 and not _CHECKBOX.search(block.text):  # nearly every block, and search reads them all
        return [(block.text, rows[0].kind + " disputed" * (rows[0].id in disputed) if rows else "")]
    return [
        (text, " ".join(dict.fromkeys(trait for found in statements for trait in (found.kind, *found.states))))
        for text, statements in _lines_of(page, block, rows, disputed)
    ]


def _lines_of(
    page: Page, block: Piece, rows: Sequence[StatementRow], disputed: Collection[str], number: int = 0
) -> list[tuple[str, list[PageStatement]]]:
    """Cut a block into its own words and each checkbox nested in it, and give each the statements that it makes."""
    if not (rows or _CHECKBOX.search(block.text)):
        return [(block.text, [])]
    texts = _split_off_checkboxes(block)
    tasks = [_read_task(text) if index or rows or block.kind == "item" else None for index, text in enumerate(texts)]
    # A filed task that a person has indented is tied to the whole of its new parent's block.
    places = {task.words: index for index, task in enumerate(tasks) if task and index}
    filed: dict[int, list[StatementRow]] = defaultdict(list)
    for row in sorted(rows):
        filed_task = _read_task(row.text) if places else None
        filed[places.get(filed_task.words, 0) if filed_task else 0].append(row)

    lines = []
    for index, (text, task) in enumerate(zip(texts, tasks, strict=True)):
        statements = list(_filed_statements(page, text, task, filed[index], disputed))
        if task and not statements:
            key = f"{page.id}:{number:06}:{index:04}"
            statements = [PageStatement(key, page, task.words, "task", written_at(page, block.hash), task)]
        lines.append((text, statements))
    return lines


def _filed_statements(
    page: Page, text: str, task: Task | None, rows: list[StatementRow], disputed: Collection[str]
) -> Iterator[PageStatement]:
    """The statements of the rows that are tied to these words. Rows that now read alike make one."""
    alike: dict[tuple[str, StatementKind], list[StatementRow]] = defaultdict(list)
    for row in rows:
        if task:
            alike[task.words, row.kind if row.kind in WITH_CHECKBOX else "task"].append(row)
        else:  # the statements of a consolidated paragraph keep their own wordings, until a person rewords it
            alike[_without_citations(text) if row.reworded else row.text, row.kind].append(row)
    for (words, kind), same in alike.items():
        row = max(same, key=lambda row: row.said_at)
        filed_task = _read_task(row.text) if task and row.reworded else None
        only_ticked = bool(task and filed_task and replace(filed_task, progress=task.progress) == task)
        is_disputed = any(other.id in disputed for other in same)
        yield PageStatement(
            row.id, page, words, kind, row.said_at, task, row.id, is_disputed, row.by_hand and not only_ticked
        )


def _split_off_checkboxes(block: Piece) -> list[str]:
    """A block's text without the checkboxes that are nested in it, and then the text of each of those."""
    if block.kind not in ("item", "quote") or not _CHECKBOX.search(block.text, 1):
        return [block.text]
    source = without_comments(block.uncited_source)
    tokens = block_tokens(source)
    nested = [
        inline
        for opening, inline in zip(tokens, tokens[2:], strict=False)
        if opening.type == "list_item_open" and opening.level > 1 and inline.type == "inline"
        if read_task(inline.content)
    ]
    if not nested:
        return [block.text]
    taken = {number for inline in nested if inline.map for number in range(*inline.map)}
    rest = "".join(line for number, line in enumerate(split_lines(source)) if number not in taken)
    return [Piece(block.kind, rest).text, *(inline.content for inline in nested)]


def _read_task(text: str) -> Task | None:
    """The task in a text's first paragraph. Notes may follow it, and a person may have typed after its citation."""
    if not text.startswith("["):
        return None
    opening = _PARAGRAPH_END.split(text, maxsplit=1)[0]
    return read_task(one_line(_without_citations(opening)))


def _without_citations(text: str) -> str:
    return CITATION_AND_SPACE.sub("", text).strip() if "Transcript:" in text else text
