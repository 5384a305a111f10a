"""Finds the day, month or year that a query asks about."""

import calendar
import re
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# Alone, "may" is a verb and 2022 a port, so a bare month or year counts only after one of these.
_PREPOSITION = "(?:in|during|of|early|mid|late|last|this)[ -]"
_ABSOLUTE = [
    re.compile(rf"\b{pattern}\b")
    for pattern in (
        rf"{_YEAR}-(?P<month>\d\d)(?:-{_DAY})?",
        rf"{_DAY} (?:of )?{_MONTH}(?:\.?,? ?{_YEAR})?",
        rf"{_MONTH}\.? {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH}\.?,? (?:of )?{_YEAR}",
        rf"{_PREPOSITION}{_MONTH}",
        rf"{_PREPOSITION}{_YEAR}",
    )
]
_RELATIVE = re.compile(r"\b(?:today|yesterday|(this|last) (week|month|year))\b")
_MAY_HAVE_DATE = re.compile(rf"\d|\b{_MONTH}\b")
# People mention things a few days after they happen.
_FIT_AFTERWARDS, _HALF_LIFE_DAYS = 0.75, 7


class Period(NamedTuple):
    first: date
    last: date
    any_year: bool = False
    words: str = ""  # as the query has it

    @property
    def likely_days(self) -> tuple[int, int]:
        """The first and last day on which the period is likely to have been talked about, as ordinals."""
        return self.first.toordinal(), self.last.toordinal() + 2 * _HALF_LIFE_DAYS

    def fit(self, ordinal: int) -> float:
        """Score a day: 1 within the period, fading to 0 in the weeks after it."""
        if self.any_year:
            day = date.fromordinal(ordinal)
            year = self.first.year + ((day.month, day.day) < (self.first.month, self.first.day))
            ordinal = date(year, day.month, 1).toordinal() + day.day - 1
        if ordinal < self.first.toordinal():
            return 0
        days_after = ordinal - self.last.toordinal()
        return 1 if days_after <= 0 else _FIT_AFTERWARDS * float(0.5 ** (days_after / _HALF_LIFE_DAYS))


def find_period(text: str, today: date) -> Period | None:
    text = text.lower()
    if _MAY_HAVE_DATE.search(text):
        for pattern in _ABSOLUTE:
            if (match := pattern.search(text)) and (period := _parse_absolute(match, today)):
                return period
    return _parse_relative(match, today) if (match := _RELATIVE.search(text)) else None


def _parse_absolute(match: re.Match[str], today: date) -> Period | None:
    year, month, day = (match.groupdict().get(field) for field in ("year", "month", "day"))
    if not month:
        return Period(date(int(year or 0), 1, 1), date(int(year or 0), 12, 31), words=match[0])
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    try:
        first = date(int(year) if year else today.year - (number > today.month), number, int(day or 1))
    except ValueError:
        return None
    return Period(first, first if day else _month_end(first), any_year=not year, words=match[0])


def _parse_relative(match: re.Match[str], today: date) -> Period:
    if not match[1]:
        day = today - timedelta(days=match[0] == "yesterday")
        return Period(day, day)
    first, last = _period_around(today, match[2])
    return Period(*_period_around(first - timedelta(days=1), match[2])) if match[1] == "last" else Period(first, last)


def _period_around(day: date, unit: str) -> tuple[date, date]:
    if unit == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(days=6)
    if unit == "month":
        return day.replace(day=1), _month_end(day)
    return day.replace(month=1, day=1), day.replace(month=12, day=31)


def _month_end(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])
