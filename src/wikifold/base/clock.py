"""Moments in time, and the zones in which they fall on a day. Stored moments are timezone-aware, and kept in UTC."""

from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

# The date of words that have none. It is earlier than any other, so that they never count as newer.
UNDATED = datetime(1000, 1, 1, tzinfo=UTC)

_MINUTE = timedelta(minutes=1)
_EASTERNMOST_ZONE = timezone(timedelta(hours=14))  # where each day begins first
_MAX_CLOCK_ERROR = timedelta(hours=15)  # local time there, sent as UTC by a clock that is an hour fast


def now() -> datetime:
    return datetime.now(UTC)


def day(moment: datetime) -> str:
    """The day in the moment's own zone."""
    return "undated" if moment == UNDATED else moment.date().isoformat()


def zone_named(name: str = "") -> tzinfo:
    """A zone by its IANA name. Without one, this process's own, which `TZ` sets."""
    if name:
        return ZoneInfo(name)
    import tzlocal  # imported late, as most commands need no zone

    try:
        return tzlocal.get_localzone()
    except (ZoneInfoNotFoundError, ValueError):  # a rule and not a name, such as TZ=JST-9
        from dateutil import tz

        return tz.tzlocal()


def zone_name(zone: tzinfo) -> str:
    return getattr(zone, "key", None) or now().astimezone(zone).tzname() or "UTC"


def offset_minutes(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _MINUTE


def localize(moment: datetime, zone: tzinfo) -> datetime:
    """A time as a wiki in this zone reads it, with a fixed offset.

    A naive time is in the wiki's own zone. UTC says nothing of where people were, so it is converted. Any
    other offset is the speaker's own and stays, since their "yesterday" counts from their day.
    """
    if moment.tzinfo is None:
        return moment.replace(tzinfo=timezone(offset_minutes(moment.replace(tzinfo=zone)) * _MINUTE))
    if moment.utcoffset():
        return moment
    return moment.astimezone(timezone(offset_minutes(moment.astimezone(zone)) * _MINUTE))


def stored_in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Localize a moment that was stored without its offset. Midnight in UTC stands for a bare date, and is kept."""
    return moment if moment.time() == time() else localize(moment, zone)


def zone_label(moment: datetime, zone: tzinfo | None = None) -> str:
    """What to show after a time: the zone's abbreviation if the time is in that zone, and otherwise its offset."""
    local = moment.astimezone(zone or moment.tzinfo)
    if local.utcoffset() == moment.utcoffset() and (name := local.tzname() or "").isalpha():
        return name
    return timezone(offset_minutes(moment) * _MINUTE).tzname(None)


def time_variants(moment: datetime | None) -> set[datetime | None]:
    """A moment, and its wall-clock time without the zone. Two times that share either were sent as the same time.

    A time without a zone is another moment once its wiki's zone has changed, and was stored as UTC by earlier versions.
    """
    return {moment, moment and moment.replace(tzinfo=None)}


def is_in_future(moment: datetime, present: datetime) -> bool:
    """Whether a time is later than a slightly fast clock, or one set to the wrong zone, can explain."""
    return moment > present + _MAX_CLOCK_ERROR and moment.replace(tzinfo=_EASTERNMOST_ZONE) > present


def plausible_time(moment: datetime | None, present: datetime) -> datetime | None:
    """The moment, or None if it is in the future. One only just ahead counts as the present, on its sender's day."""
    if moment is None or is_in_future(moment, present):
        return None
    if moment <= present:
        return moment
    here, easternmost = present.astimezone(moment.tzinfo), present.astimezone(_EASTERNMOST_ZONE)
    return easternmost if here.date() != moment.date() == easternmost.date() else here
