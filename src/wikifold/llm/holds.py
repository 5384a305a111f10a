"""Why a model's work stops: its errors, the holds that they put on a wiki, and how those are shown."""

from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, bindparam, func
from sqlmodel import Session, col, select, update

from wikifold.accounts.access import readable_wikis
from wikifold.base.clock import day, now
from wikifold.base.settings import Settings
from wikifold.base.telemetry import count_usage
from wikifold.base.vocabulary import WAITING
from wikifold.services.context import RequestContext
from wikifold.store.tables import Spending, Transcript, Wiki
from wikifold.wiki.receipts import Usage

BY_HAND = "paused_by_hand"
TRANSIENT = ("rate_limited", "provider_down")  # the holds that pass with nobody's help

# Seconds before the first new try, and between tries at most. Each try doubles the wait.
_TRANSIENT_BACKOFF = (1, 120)
_NEEDS_FIX_BACKOFF = (15, 600)
_LONGEST_RETRY_AFTER = 24 * 3600

_UNFILED_COUNTS = (
    select(Transcript.status, func.count())
    .where(Transcript.wiki_id == bindparam("wiki"), col(Transcript.status).in_([*WAITING, "failed"]))
    .group_by(col(Transcript.status))
)


class ModelError(Exception):
    """A model's work came to nothing. `usage` is what it had cost by then, which must still be charged."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.usage = Usage()


class HoldError(ModelError):
    """Nothing can be filed just now, and this transcript is not the cause."""

    def __init__(self, code: str, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(code)
        self.code, self.reason, self.retry_after = code, reason, retry_after
        self.transient = code in TRANSIENT


class UnplannableError(ModelError):
    """This transcript can't be planned. The message is for its receipt."""


class TooLongError(ModelError):
    """The briefing, or the answer to it, was too long for the model."""

    def __init__(self, reason: str, *, in_answer: bool) -> None:
        super().__init__(reason)
        self.in_answer = in_answer


def seconds_held(wiki: Wiki) -> float | None:
    """Seconds until the wiki's hold ends: zero if there is none, and None if only a person can lift it."""
    if wiki.hold_code is None:
        return 0
    return max((wiki.hold_until - now()).total_seconds(), 0) if wiki.hold_until else None


def hold(wiki: Wiki, error: HoldError) -> None:
    remaining = seconds_held(wiki)
    if remaining is None:
        return
    # Jobs planned side by side meet the same error, which counts once.
    if not remaining:
        wiki.hold_count = wiki.hold_count + 1 if wiki.hold_code == error.code else 1
    first, longest = _TRANSIENT_BACKOFF if error.transient else _NEEDS_FIX_BACKOFF
    backoff = min(first * 2 ** min(wiki.hold_count - 1, 20), longest)
    requested = min(error.retry_after or 0, _LONGEST_RETRY_AFTER)
    wiki.hold_code, wiki.hold_reason = error.code, error.reason
    wiki.hold_until = now() + timedelta(seconds=max(backoff, requested, remaining))


def pause(wiki: Wiki, user_name: str) -> None:
    wiki.hold_code, wiki.hold_reason, wiki.hold_until = BY_HAND, f"{user_name} paused filing.", None


def release(wiki: Wiki) -> None:
    wiki.hold_code, wiki.hold_reason, wiki.hold_count, wiki.hold_until = None, "", 0, None


def lift_after_restart(session: Session) -> None:
    """Lift the holds that a restart may have fixed, since that is how a key, model or budget is changed."""
    fixable = (col(Wiki.hold_until).is_not(None), col(Wiki.hold_code) != "rate_limited")
    session.exec(update(Wiki).where(*fixable).values(hold_code=None, hold_reason="", hold_count=0, hold_until=None))


class Pause(BaseModel):
    code: str
    reason: str
    retry_at: datetime | None = Field(description="When filing is tried again by itself; never, if a person paused it.")


class LibrarianStatus(BaseModel):
    librarian: str = Field(description="`local`, or the model's name.")
    pending: int = Field(description="Transcripts not yet filed.")
    failed: int
    paused: Pause | None


def librarian_status(session: Session, settings: Settings, wiki: Wiki) -> LibrarianStatus:
    counts = dict(session.exec(_UNFILED_COUNTS, params={"wiki": wiki.id}).all())
    return LibrarianStatus(
        librarian=settings.model,
        pending=sum(counts.get(status, 0) for status in WAITING),
        failed=counts.get("failed", 0),
        paused=pause_of(wiki),
    )


def pause_of(wiki: Wiki) -> Pause | None:
    return Pause(code=wiki.hold_code, reason=wiki.hold_reason, retry_at=wiki.hold_until) if wiki.hold_code else None


# The daily cap on what models may cost, over all wikis, since they share one key.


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
