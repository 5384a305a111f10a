"""How surely it is known when a statement was said, which decides whether dates can settle a conflict."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlmodel import Session, col, select

from wikifold.librarian.briefing.parts import BriefedStatement, OpenPage
from wikifold.pages.ordering import Span, last_said
from wikifold.store.tables import Evidence, Statement


def spans_of(session: Session, pages: Iterable[OpenPage]) -> dict[str, Span]:
    """By statement. What a person wrote has none: it may have been pasted from any time."""
    filed = (col(Statement.page_id).in_([page.page.id for page in pages]), ~col(Statement.by_hand))
    evidence = defaultdict(list)
    for item in session.exec(select(Evidence).join(Statement).where(*filed, Statement.state == "current")):
        evidence[item.statement_id].append(item)
    return {statement_id: last_said(items) for statement_id, items in evidence.items()}


def span_of(fact: BriefedStatement, spans: Mapping[str, Span]) -> Span | None:
    return None if fact.by_hand else spans.get(fact.statement_id or "")
