"""Marks as callers get them: beside a page's content, and on search results."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from wikifold.base.text import one_line, shorten
from wikifold.search.service import Result
from wikifold.store.tables import Evidence, Page, Statement
from wikifold.wiki.pages.marks import Mark, disputed_quotes, marks_on, marks_on_pages

_TEXT_CHARACTERS = 300
_MANY_MARKS, _BRIEF_CHARACTERS = 30, 80  # more are each told briefly, to keep the reply small
_MIN_FRAGMENT = 20  # characters; less of a block than this may as well be another's


class MarkView(BaseModel):
    text: str
    disputed_by: list[str] = Field(default=[], exclude_if=lambda texts: not texts)
    edited_from: list[str] = Field(
        default=[], exclude_if=lambda quotes: not quotes, description="A person reworded it; what its sources said."
    )


def mark_views(session: Session, page: Page, start: int, end: int) -> list[MarkView]:
    """The marks of the blocks that begin in this part of a page's content."""
    marks = marks_on(session, page).values()
    shown = [mark for mark in marks if start <= page.content.find(mark.block.uncited_source) < end]
    length = _BRIEF_CHARACTERS if len(shown) > _MANY_MARKS else _TEXT_CHARACTERS
    return [
        MarkView(
            text=shorten(mark.block.text, length),
            disputed_by=[_rival_text(session, rival, page, length) for rival in mark.rivals],
            edited_from=_quotes(session, mark.reworded, length),
        )
        for mark in shown
    ]


def _rival_text(session: Session, rival: Statement, page: Page, length: int) -> str:
    text = rival.text
    if rival.reworded:
        text = marks_on(session, session.get_one(Page, rival.page_id))[rival.block_hash].block.text
    return shorten(text, length) + f" (on Page:{rival.page_id})" * (rival.page_id != page.id)


def _quotes(session: Session, statements: Sequence[Statement], length: int) -> list[str]:
    if not statements:
        return []
    query = select(Evidence).where(col(Evidence.statement_id).in_([statement.id for statement in statements]))
    sources = session.exec(query.order_by(col(Evidence.said_at).desc()).limit(3))
    return [f"{source.speaker}: “{shorten(source.quote, length)}”" for source in sources]


def mark_results(session: Session, results: Sequence[Result], wiki_ids: Sequence[str]) -> None:
    """Flag the results that show marked words. `wiki_ids` gives the wiki of each."""
    by_wiki: dict[str, dict[str, dict[str, list[Result]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for result, wiki_id in zip(results, wiki_ids, strict=False):
        kind, _, subject_id = result.ref.partition(":")
        by_wiki[wiki_id][kind][subject_id].append(result)
    for wiki_id, found in by_wiki.items():
        for page_id, marks in marks_on_pages(session, wiki_id, found["Page"].keys()).items():
            for result in found["Page"][page_id]:
                _mark_snippet(result, list(marks.values()))
        for source in disputed_quotes(session, wiki_id, found["Transcript"].keys()):
            for result in found["Transcript"][source.transcript_id]:
                if result.message == source.message or one_line(source.quote) in result.snippet:
                    result.disputed = True


def _mark_snippet(result: Result, marks: Sequence[Mark]) -> None:
    """Put its mark after each line of a snippet that is a marked block, or a part of one."""
    lines = result.snippet.split("\n")
    for number, line in enumerate(lines):
        fragment = line.strip("… ")
        for mark in marks:
            words = one_line(mark.block.text)
            if fragment == words or (len(fragment) >= _MIN_FRAGMENT and fragment in words):
                lines[number] = f"{line} ({mark})"
                result.disputed = True if mark.rivals else result.disputed
                result.edited = True if mark.reworded else result.edited
                break
    result.snippet = "\n".join(lines)
