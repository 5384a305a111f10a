"""The daily cap on what models may cost, over all wikis, since they share one key."""

from datetime import timedelta

from sqlalchemy import ColumnElement, func
from sqlmodel import Session, col, select

from wikifold.accounts.access import readable_wikis
from wikifold.base.clock import day, now
from wikifold.base.telemetry.metrics import count_usage
from wikifold.llm.holds import HoldError
from wikifold.services.context import RequestContext
from wikifold.store.tables import Spending
from wikifold.wiki.receipts import Usage


def charge(session: Session, wiki_id: str, usage: Usage) -> None:
    """Add usage to the wiki's spending for today. Call this under the wiki's lock."""
    if usage.calls:
        count_usage(usage.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.cost)
        today = day(now())
        row = session.get(Spending, (today, wiki_id)) or Spending(day=today, wiki_id=wiki_id)
        row.calls, row.cost = row.calls + usage.calls, row.cost + usage.cost
        session.add(row)


def spent_today(session: Session, *conditions: ColumnElement[bool]) -> float:
    query = select(func.sum(Spending.cost)).where(Spending.day == day(now()), *conditions)
    return float(session.exec(query).one() or 0)


def spending_seen_by(session: Session, ctx: RequestContext) -> float:
    """Today's spending in the wikis that the caller can read. An administrator sees all of it."""
    if ctx.administrator:
        return spent_today(session)
    return spent_today(session, col(Spending.wiki_id).in_([wiki.id for wiki in readable_wikis(session, ctx)]))


def require_budget(session: Session, budget: float) -> None:
    if (spent := spent_today(session)) >= budget:
        midnight = now().replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
        raise HoldError(
            "budget_reached",
            f"Today's budget of ${budget:.2f} is used up (${spent:.2f} spent). Filing goes on at midnight UTC, "
            "or after a restart with a higher WIKIFOLD_DAILY_BUDGET.",
            retry_after=(midnight - now()).total_seconds(),
        )
