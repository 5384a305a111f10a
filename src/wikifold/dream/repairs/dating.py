"""How surely it is known when a statement was said, which decides whether dates can settle a conflict."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from sqlmodel import Session, col, select

from wikifold.clock import now
from wikifold.librarian.briefing.parts import BriefedStatement, OpenPage
from wikifold.store.tables import Evidence, Statement, Transcript


class Span(NamedTuple):
    """It was last said somewhere in here."""

    earliest: datetime
    latest: datetime


def spans_of(session: Session, pages: Iterable[OpenPage]) -> dict[str, Span]:
    """By statement. What a person wrote has none: it may have been pasted from any time."""
    query = select(Evidence, Transcript.backlog).join(Transcript).join(Statement)
    filed = (col(Statement.page_id).in_([page.page.id for page in pages]), ~col(Statement.by_hand))
    spans: dict[str, Span] = {}
    for item, was_imported in session.exec(query.where(*filed, Statement.state == "current")):
        span = Span(item.said_at, item.said_at)
        # A live conversation arrives as it happens, and a file at any time after.
        if item.date_assumed and was_imported:
            span = span._replace(earliest=datetime.min.replace(tzinfo=UTC))
        elif item.local_time.time() == time():  # a date with no time of day
            span = span._replace(latest=item.said_at + timedelta(days=1, microseconds=-1))
        spans[item.statement_id] = Span(*map(max, span, spans.get(item.statement_id, span)))
    return spans


def span_of(fact: BriefedStatement, spans: Mapping[str, Span]) -> Span | None:
    return None if fact.by_hand else spans.get(fact.statement_id or "")


def is_surely_later(new: Span | None, old: Span | None) -> bool:
    """A date in the future is a slip, and settles nothing."""
    return new is not None and old is not None and old.latest < new.earliest <= now()
