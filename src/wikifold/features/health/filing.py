"""Checks of the background work: filing, the model and Temporal behind it, and scheduled jobs."""

from collections import Counter
from datetime import datetime
from functools import cache

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, false, true
from sqlmodel import Session, col, func, select

from wikifold.base.clock import now
from wikifold.base.settings import Settings
from wikifold.base.text import plural
from wikifold.base.vocabulary import WAITING
from wikifold.features.health.checks import Check, fail, fail_from_error, ok, warn
from wikifold.llm.holds import BY_HAND, HoldError
from wikifold.store.tables import Transcript, Wiki
from wikifold.store.tables.copies import Mirror
from wikifold.store.tables.dream import Schedule

_LATE_SECONDS = 600

# A hold's own reason quotes the provider, so it is only for the members of its wiki.
_HOLDS = {
    "model_not_set_up": (fail, "A worker can't use the model.", "Check its WIKIFOLD_MODEL and API key, and restart."),
    "key_refused": (fail, "The provider refuses the API key.", "Set a valid key, and restart."),
    "no_credit": (fail, "The provider account is out of credit.", "Add credit. Filing then goes on by itself."),
    "unknown_model": (fail, "The provider has no such model.", "Correct WIKIFOLD_MODEL, and restart."),
    "schema_refused": (fail, "The model can't return a typed plan.", "Choose another WIKIFOLD_MODEL, and restart."),
    "budget_reached": (warn, "Today's budget is used up.", "Wait for midnight UTC, or raise WIKIFOLD_DAILY_BUDGET."),
    "rate_limited": (warn, "The provider is limiting our rate.", "If it lasts, lower WIKIFOLD_CONCURRENCY."),
    "provider_down": (warn, "The provider is not answering.", "If it lasts, check the network and its status page."),
}


# The filing backlog of one wiki or of all. It reads only unfiled transcripts, so it is cheap to poll.


class FilingBacklog(BaseModel):
    pending: int
    failed: int
    live_seconds: float = Field(description="How long the oldest live conversation has waited.")
    imported_seconds: float = Field(description="The same for those imported in bulk, which yield to live ones.")
    holds: dict[str, int] = Field(description="Wikis that are not filing, by the code of the cause.")


NO_BACKLOG = FilingBacklog(pending=0, failed=0, live_seconds=0, imported_seconds=0, holds={})


def read_backlog(session: Session, wiki_id: str | None = None) -> FilingBacklog:
    in_wiki = Transcript.wiki_id == wiki_id if wiki_id else true()
    unfiled = select(Transcript.status, func.count()).where(in_wiki, col(Transcript.status).in_([*WAITING, "failed"]))
    counts = dict(session.exec(unfiled.group_by(col(Transcript.status))).all())
    held = select(Wiki.hold_code, func.count()).where(col(Wiki.hold_code).is_not(None))
    held = held.where(Wiki.id == wiki_id if wiki_id else true()).group_by(col(Wiki.hold_code))

    def longest_wait(since: datetime, *conditions: ColumnElement[bool]) -> float:
        """Return the oldest transcript's wait in seconds, leaving out wikis that a person has paused."""
        query = select(func.min(since)).join(Wiki).where(in_wiki, col(Transcript.status).in_(WAITING), *conditions)
        oldest = session.exec(query.where(col(Wiki.hold_code).is_distinct_from(BY_HAND))).one()
        return round(max((now() - oldest).total_seconds(), 0), 1) if oldest else 0

    return FilingBacklog(
        pending=sum(counts.get(status, 0) for status in WAITING),
        failed=counts.get("failed", 0),
        live_seconds=longest_wait(Transcript.queued_at, col(Transcript.backlog) == false()),
        # An import is queued by the date of its conversation, so its wait is counted from its arrival.
        imported_seconds=longest_wait(
            Transcript.created_at, col(Transcript.backlog) == true(), ~col(Transcript.refiling)
        ),
        holds={str(code): count for code, count in session.exec(held)},
    )


# Checks of the background work.


def check_filing(backlog: FilingBacklog) -> Check:
    details, fixes = [f"{plural(backlog.pending, 'transcript')} waiting." if backlog.pending else "Nothing waits."], []
    if backlog.live_seconds > _LATE_SECONDS:
        details.append(f"The oldest has waited {plural(int(backlog.live_seconds // 60), 'minute')}.")
        fixes.append("If Temporal and the model are well, add workers or raise WIKIFOLD_CONCURRENCY.")
    if backlog.failed:
        details.append(f"{backlog.failed:,} could not be filed.")
        fixes.append("`wikifold status` says why, and `wikifold retry --wiki NAME` tries again.")
    if paused := backlog.holds.get(BY_HAND):
        details.append(f"Someone has paused {plural(paused, 'wiki')}.")
        fixes.append("`wikifold resume --wiki NAME` goes on.")
    return warn("filing", " ".join(details), " ".join(fixes)) if fixes else ok("filing", " ".join(details))


def check_model(settings: Settings, backlog: FilingBacklog) -> Check:
    """Check the model without a paid call to it. A provider's refusal shows once there has been something to file."""
    if not settings.has_model:
        return ok("model", "The local librarian, which quotes sentences and needs no key.")
    if problem := _setup_problem(settings.model):
        return fail("model", problem, "Set WIKIFOLD_MODEL to `local` or to provider:model, with that provider's key.")
    for code, (make_check, detail, fix) in _HOLDS.items():
        if code in backlog.holds:
            return make_check("model", f"{settings.model}: {detail}", fix)
    return ok("model", f"{settings.model}, with no fault reported.")


@cache
def _setup_problem(model: str) -> str:
    from wikifold.llm.models import load_model  # takes seconds

    try:
        load_model(model)
    except HoldError as error:
        return error.reason.removesuffix(" Then restart.")
    return ""


def check_temporal(state: str, workers: int | None) -> Check:
    """Check Temporal. `state` is what this node last saw, and `workers` is what Temporal has just reported."""
    if workers:
        return ok("temporal", "Running, and a worker is taking tasks.")
    if workers == 0:
        return fail("temporal", "Running, but no worker takes tasks, so nothing is filed.", "Start `wikifold worker`.")
    if state in ("starting", "draining"):
        return warn("temporal", f"This node is {state}.", "Ask again in a moment.")
    if state in ("running", "unreachable"):
        fix = "Start it, or correct WIKIFOLD_TEMPORAL_ADDRESS. A local one is restarted by itself; see temporal/log."
        return fail("temporal", "Temporal does not answer. Transcripts are accepted, and wait.", fix)
    return fail_from_error("temporal", state)


def check_schedules(session: Session, wiki_id: str | None = None) -> Check:
    failing = select(Schedule.kind, func.count()).where(Schedule.wiki_id == wiki_id if wiki_id else true())
    failing = failing.where(Schedule.last_error != "", col(Schedule.enabled), ~col(Schedule.removed))
    mirrors = select(Mirror.kind, func.count()).where(
        Mirror.wiki_id == wiki_id if wiki_id else true(), Mirror.error != ""
    )
    # A mirror that ran on schedule is in both.
    counts = Counter(dict(session.exec(failing.group_by(Schedule.kind)).all()))
    counts |= Counter(dict(session.exec(mirrors.group_by(Mirror.kind)).all()))
    kinds = [f"{kind} ({count:,})" for kind, count in sorted(counts.items())]
    if not kinds:
        return ok("schedules", "No scheduled job failed on its last run.")
    detail = f"Scheduled jobs failed on their last run: {', '.join(kinds)}."
    return warn(
        "schedules", detail, "Run it by hand to see why: `wikifold backup`, `wikifold dream` or `wikifold mirror`."
    )
