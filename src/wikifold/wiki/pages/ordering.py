"""Which of two statements is the newer. Filing, undo, forgetting, the Dream Cycle and search all go by this.

A statement dates from its latest dated evidence, or from a person's edit. With neither, its date is `UNDATED`, which
comes before every other. Evidence whose words tell of an earlier time dates from then.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from wikifold.base.clock import UNDATED, is_in_future, now
from wikifold.store.tables import Evidence, Statement, in_zone
from wikifold.store.tables.transcripts import DatedRow

_A_DAY = timedelta(days=1, microseconds=-1)


class TimeSpan(NamedTuple):
    """The earliest and the latest moment at which something can have been said."""

    earliest: datetime
    latest: datetime


def date_of(sources: Iterable[DatedRow]) -> datetime:
    """The date that these sources give a statement."""
    return max((source.dated_at for source in sources), default=UNDATED).astimezone(UTC)


def last_said(sources: Iterable[DatedRow]) -> TimeSpan:
    """When the last of these sources was said."""
    spans = list(map(_time_span, sources))
    return TimeSpan(max(span.earliest for span in spans), max(span.latest for span in spans))


def _time_span(source: DatedRow) -> TimeSpan:
    if isinstance(source, Evidence) and source.as_of:
        return TimeSpan(source.as_of, source.as_of + _A_DAY)
    if source.undated:
        return TimeSpan(UNDATED, source.said_at)
    is_bare_date = source.local_time.time() == time()
    return TimeSpan(source.said_at, source.said_at + (_A_DAY if is_bare_date else timedelta()))


def is_surely_later(new: TimeSpan | None, old: TimeSpan | None) -> bool:
    return new is not None and old is not None and old.latest < new.earliest


def displaces(evidence: list[Evidence], standing: Statement) -> bool:
    """Whether words with this evidence take the place of a statement that they conflict with."""
    if standing.said_at == UNDATED or is_in_future(standing.said_at, now()):  # an undo can bring back such a date
        return True
    dated = [item for item in evidence if item.dated_at != UNDATED]
    return bool(dated) and last_said(dated).latest >= standing.said_at


def newest(statements: Iterable[Statement], standing: Statement | None = None) -> Statement | None:
    """The statement that should be on the page. The one that is `standing` there wins a tie."""
    return max(
        statements, key=lambda statement: (statement.said_at, statement is standing, statement.change), default=None
    )


def local_dates(session: Session, *conditions: ColumnElement[bool] | bool) -> dict[str, datetime]:
    """By id, the dates of the current statements that meet these conditions, on the days that their citations give.

    Those that date from a person's edit, or are undated, are left out.
    """
    query = select(Evidence.statement_id, Evidence.said_at, Evidence.utc_offset).join(Statement)
    query = query.where(*conditions, Statement.state == "current", col(Evidence.said_at) == Statement.said_at)
    return {statement_id: in_zone(said_at, offset) for statement_id, said_at, offset in session.exec(query)}
