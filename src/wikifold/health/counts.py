"""How much one wiki holds, or all of them."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, true
from sqlmodel import Session, col, func, select

from wikifold.clock import day, now
from wikifold.dream.audit.progress import count_unaudited
from wikifold.pages.lookup import UNMERGED
from wikifold.store.tables import Alias, Page, Spending, Statement, Transcript, Wiki
from wikifold.store.tables.dream import DreamRun, Finding
from wikifold.transcripts.visibility import IS_VISIBLE


class Counts(BaseModel):
    pages: dict[str, int] = Field(description="By status. Pages that were merged away are not counted.")
    page_types: dict[str, int] = Field(description="Of the draft and active pages.")
    words: int = Field(description="On the draft and active pages.")
    transcripts: dict[str, int] = Field(description="By status.")
    statements: dict[str, int] = Field(description="By state.")
    entities: int
    findings: dict[str, int] = Field(description="The Dream Cycle's, by state.")
    dream_runs: int
    pages_unaudited: int = Field(description="Not checked for contradictions as they stand. That takes a model.")
    changes: int
    model_calls: int
    spent: float = Field(description="US dollars at list prices, since the beginning.")
    spent_today: float


def read_counts(session: Session, wiki_id: str | None = None) -> Counts:
    def here(column: str) -> ColumnElement[bool]:
        return col(column) == wiki_id if wiki_id else true()

    def by(column: Any, owner: str, *conditions: ColumnElement[bool]) -> dict[str, int]:
        counts = select(column, func.count()).where(here(owner), *conditions)
        return dict(sorted(session.exec(counts.group_by(column)).all()))

    def total(figure: Any, owner: str, *conditions: bool) -> Any:
        return session.exec(select(figure).where(here(owner), *conditions)).one() or 0

    statuses, types, words = Counter[str](), Counter[str](), 0
    pages = select(Page.status, Page.type, func.count(), func.sum(Page.words)).where(here(Page.wiki_id), UNMERGED)
    for status, kind, count, length in sorted(session.exec(pages.group_by(col(Page.status), col(Page.type))).all()):
        statuses[status] += count
        if status in ("draft", "active"):
            types[kind] += count
            words += length
    failed_audits = total(
        func.count(col(Finding.id)), Finding.wiki_id, Finding.state == "note", Finding.kind == "unaudited_page"
    )
    return Counts(
        pages=statuses,
        page_types=dict(types.most_common()),
        words=words,
        transcripts=by(Transcript.status, Transcript.wiki_id, IS_VISIBLE),
        statements=by(Statement.state, Statement.wiki_id),
        entities=total(func.count(col(Alias.entity_id).distinct()), Alias.wiki_id),
        findings=by(Finding.state, Finding.wiki_id),
        dream_runs=total(func.count(col(DreamRun.id)), DreamRun.wiki_id),
        pages_unaudited=count_unaudited(session, wiki_id) + failed_audits,
        changes=total(func.sum(Wiki.change_count), Wiki.id),
        model_calls=total(func.sum(Spending.calls), Spending.wiki_id),
        spent=round(total(func.sum(Spending.cost), Spending.wiki_id), 4),
        spent_today=round(total(func.sum(Spending.cost), Spending.wiki_id, Spending.day == day(now())), 4),
    )
