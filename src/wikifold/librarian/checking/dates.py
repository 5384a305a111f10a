"""Pins "yesterday" and its kin to the calendar, so that a statement stays true whenever it is read."""

import re
from collections.abc import Callable
from datetime import date

from dateutil.relativedelta import relativedelta, weekday

from wikifold.markdown.compose import map_prose

_DAY_OFFSETS = {
    -2: "the day before yesterday|vorgestern|avant-hier|anteayer|anteontem|(?<![目以之当从提眼])前天|一昨日",
    2: "the day after tomorrow|übermorgen|après-demain|pasado mañana|(?<![然以之最])后天|明後日",
    -1: "yesterday|last night|gestern|ayer|anoche|ontem|ieri|gisteren|昨天|昨晚|昨日(?![一-鿿])",
    0: "today|tonight|this morning|this afternoon|this evening|heute|aujourd['’]hui|hoy|hoje|oggi|vandaag|今天|今晚",
    1: "tomorrow|demain|amanhã|domani|(?<![说聪证文发光透])明天|明日(?![一-鿿])",
}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_STEPS = {"last": -1, "this": 0, "next": 1}
_UNITS = "day|week|month|year"

_RELATIVE = re.compile(
    r"(?<![A-Za-zÀ-ÿ0-9/_.=-])(?<!\bthe )(?:"
    + "|".join(f"(?P<day{offset + 2}>{words})" for offset, words in _DAY_OFFSETS.items())
    # In ASCII, or "ı" and "ſ" would pass for "i" and "s".
    + rf"|(?a:(?P<step>last|this|next) (?P<what>weekend|week|month|year|{'|'.join(_WEEKDAYS)}))"
    + rf"|(?<!half )(?P<count>\d{{1,3}}|an?|{'|'.join(_NUMBERS)}) (?P<unit>{_UNITS})s? ago"
    + r")(?:['’]s)?+(?![A-Za-zÀ-ÿ0-9/_-]|\.\w|\s*[(（]|,? (?:on )?\d{4}-| of\b)",
    re.IGNORECASE,
)


def pin_relative_dates(text: str, said_on: date) -> str:
    """Add the date after each relative one, as exactly as the words allow. Code is left alone."""
    if not _RELATIVE.search(text):
        return text
    return map_prose(text, lambda prose: _RELATIVE.sub(lambda match: _pinned(match, said_on), prose))


def _pinned(match: re.Match[str], said_on: date) -> str:
    # With a capital in mid-sentence it is a part of a name, as in "USA Today".
    if match[0][0].isupper() and match.string[: match.start()].rstrip()[-1:].isalnum():
        return match[0]
    return f"{match[0]} ({_resolve(match, said_on)})"


def _resolve(match: re.Match[str], said_on: date) -> str:
    if match["unit"]:
        count = match["count"].lower()
        number = int(count) if count.isdigit() else _NUMBERS.index(count) + 1 if count in _NUMBERS else 1
        return _shifted(said_on, match["unit"].lower(), -number)
    if match["step"]:
        step, what = _STEPS[match["step"].lower()], match["what"].lower()
        if what == "weekend":
            return f"weekend of {said_on + relativedelta(weeks=step, days=5 - said_on.weekday())}"
        if what not in _WEEKDAYS:
            return _shifted(said_on, what, step)
        if step < 0:
            return str(said_on + relativedelta(days=-1, weekday=weekday(_WEEKDAYS.index(what), -1)))
        # People disagree on which Friday "next Friday" is, so the reader gets the day on which it was said.
        return f"as of {said_on}"
    assert match.lastgroup
    return _shifted(said_on, "day", int(match.lastgroup.removeprefix("day")) - 2)


def _shifted(said_on: date, unit: str, steps: int) -> str:
    moved = said_on + relativedelta(**{f"{unit}s": steps})  # type: ignore[arg-type]
    return _FORMS[unit](moved)


_FORMS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda moved: f"week of {moved - relativedelta(days=moved.weekday())}",
    "month": lambda moved: moved.isoformat()[:7],
    "year": lambda moved: str(moved.year),
}
