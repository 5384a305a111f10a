"""Reading and setting schedules. Callers check access, and call `reschedule` afterwards."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import tzlocal
from dateutil.tz import datetime_exists
from pydantic import AfterValidator, BaseModel, Field
from sqlmodel import Session, select

from wikifold.base.clock import now
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Line, plural
from wikifold.store.tables.dream import Schedule

Minutes = Annotated[int, Field(ge=1, le=366 * 24 * 60, description="Instead of daily")]

DREAM = "dream"

_TIME = re.compile(r"(\d{1,2})(?:[:.](\d\d))?(?::00)? ?(am|pm)?")


def period(at: str | None, every_minutes: int | None) -> int | None:
    """The `every_minutes` to pass to `set_schedule`: 0 if a time of day is given."""
    if at and every_minutes:
        raise InvalidInputError("Give a time of day or an interval, not both.")
    return 0 if at else every_minutes


def _parse_time_of_day(text: str) -> str:
    if match := _TIME.fullmatch(text.lower()):
        hour, minute, meridiem = int(match[1]), int(match[2] or 0), match[3]
        if hour < (13 if meridiem else 24) and minute < 60:
            return f"{hour % 12 + 12 * (meridiem == 'pm') if meridiem else hour:02}:{minute:02}"
    raise ValueError("must be a time of day, such as 03:00")


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _parse_zone_name(text: str) -> str:
    if text and (text := _zones().get(text.lower().replace(" ", "_"), "?")) == "?":
        raise ValueError("must be a time zone's name, such as Europe/Lisbon or UTC")
    return text


TimeOfDay = Annotated[Line, AfterValidator(_parse_time_of_day), Field(description="Such as 03:00")]
Zone = Annotated[
    Line, AfterValidator(_parse_zone_name), Field(description="Such as Asia/Tokyo; empty for the service's own")
]


class ScheduleView(BaseModel):
    enabled: bool
    at: str
    zone: str
    every_minutes: int | None
    when: str
    next_run_at: datetime | None
    last_run_at: datetime | None
    last_error: str


def get_schedule(session: Session, kind: str, wiki_id: str = "") -> Schedule | None:
    schedule = session.get(Schedule, (kind, wiki_id))
    return schedule if schedule and not schedule.removed else None


def set_schedule(session: Session, kind: str, wiki_id: str = "", **fields: Any) -> Schedule:
    """Create or update a schedule. Fields that are None stay as they are; `every_minutes=0` makes it daily."""
    schedule = session.get(Schedule, (kind, wiki_id), with_for_update=True) or Schedule(kind=kind, wiki_id=wiki_id)
    if schedule.removed:
        schedule.sqlmodel_update(Schedule(kind=kind, wiki_id=wiki_id, version=schedule.version).model_dump())
    schedule.sqlmodel_update({name: value for name, value in fields.items() if value is not None})
    schedule.every_minutes = schedule.every_minutes or None
    schedule.version, schedule.synced = schedule.version + 1, False
    session.add(schedule)
    return schedule


def remove_schedule(session: Session, kind: str, wiki_id: str = "") -> None:
    if get_schedule(session, kind, wiki_id):
        set_schedule(session, kind, wiki_id, removed=True, options={}, last_error="")


def remove_schedules_of(session: Session, wiki_id: str) -> None:
    for kind in session.exec(select(Schedule.kind).where(Schedule.wiki_id == wiki_id)).all():
        remove_schedule(session, kind, wiki_id)


def record_schedule_run(session: Session, kind: str, wiki_id: str, error: str = "") -> None:
    if schedule := get_schedule(session, kind, wiki_id):
        schedule.last_run_at, schedule.last_error = now(), error


def zone_of(schedule: Schedule) -> str:
    return schedule.zone or _local_zone()


@cache
def _local_zone() -> str:
    with suppress(ZoneInfoNotFoundError, ValueError):
        return _parse_zone_name(tzlocal.get_localzone_name() or "UTC")
    return "UTC"


def in_words(schedule: Schedule) -> str:
    if not schedule.enabled:
        return "off"
    if schedule.every_minutes:
        return f"every {plural(schedule.every_minutes, 'minute')}"
    return f"daily at {schedule.at} {zone_of(schedule)}"


def schedule_view(schedule: Schedule) -> ScheduleView:
    return ScheduleView(
        **schedule.model_dump(exclude={"zone"}),
        zone=zone_of(schedule),
        when=in_words(schedule),
        next_run_at=_next_run(schedule) if schedule.enabled else None,
    )


def _next_run(schedule: Schedule) -> datetime:
    if schedule.every_minutes:
        seconds = schedule.every_minutes * 60  # counted from the epoch, as Temporal does
        return datetime.fromtimestamp((now().timestamp() // seconds + 1) * seconds, UTC)
    local_now = now().astimezone(ZoneInfo(zone_of(schedule)))
    today = datetime.combine(local_now.date(), time.fromisoformat(schedule.at), local_now.tzinfo)
    days = (today + timedelta(days=ahead) for ahead in range(3))
    return next(moment for moment in days if moment > local_now and datetime_exists(moment))  # the clocks may skip it
