"""The daily cap on what models may cost, over all wikis, since they share one key."""

from datetime import timedelta

from sqlalchemy import func
from sqlmodel import Session, col, select

from wikifold.accounts.access import readable_wikis
from wikifold.clock import day, now
from wikifold.core import Call
from wikifold.librarian.holds import HoldError
from wikifold.librarian.receipts import Usage
from wikifold.observing.metrics import count_usage
from wikifold.store.tables import Spending


def charge(session: Session, wiki_id: str, usage: Usage) -> None:
    """Call this under the wiki's lock."""
    if usage.calls:
        count_usage(usage)
        today = day(now())
        row = session.get(Spending, (today, wiki_id)) or Spending(day=today, wiki_id=wiki_id)
        row.calls, row.cost = row.calls + usage.calls, row.cost + usage.cost
        session.add(row)


def spent_today(session: Session) -> float:
    return float(session.exec(select(func.sum(Spending.cost)).where(Spending.day == day(now()))).one() or 0)


def spending_seen_by(session: Session, call: Call) -> float:
    """Today's, in the wikis that the caller can read. An administrator sees all of it."""
    if call.administrator:
        return spent_today(session)
    readable = col(Spending.wiki_id).in_([wiki.id for wiki in readable_wikis(session, call)])
    return float(session.exec(select(func.sum(Spending.cost)).where(Spending.day == day(now()), readable)).one() or 0)


def require_budget(session: Session, budget: float) -> None:
    if (spent := spent_today(session)) >= budget:
        midnight = now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
        raise HoldError(
            "budget_reached",
            f"Today's budget of ${budget:.2f} is used up (${spent:.2f} spent). Filing goes on at midnight UTC, "
            "or after a restart with a higher WIKIFOLD_DAILY_BUDGET.",
            retry_after=(midnight - now()).total_seconds(),
        )
