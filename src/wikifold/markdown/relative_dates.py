"""Finds "yesterday" and similar phrases in a text, and resolves them against a day.

Whether the words meant that date, or a habit as in "always read last week's notes", only a reader can tell. So the text
is never changed, and a date is only offered as what the words come to from the day on which they were said.
"""

import re
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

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
_FORMATS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda moved: f"the week of {moved - relativedelta(days=moved.weekday())}",
    "month": lambda moved: moved.isoformat()[:7],
    "year": lambda moved: str(moved.year),
}

_RELATIVE = re.compile(
    r"(?<![A-Za-zÀ-ÿ0-9/_.=-])(?<!\bthe )(?P<words>"
    + "|".join(f"(?P<day{offset + 2}>{words})" for offset, words in _DAY_OFFSETS.items())
    # In ASCII, or "ı" and "ſ" would pass for "i" and "s".
    + rf"|(?a:(?P<step>last|this|next) (?P<what>weekend|week|month|year|{'|'.join(_WEEKDAYS)}))"
    + rf"|(?<!half )(?P<count>\d{{1,3}}|an?|{'|'.join(_NUMBERS)}) (?P<unit>{_UNITS})s? ago"
    + r")(?:['’]s)?+(?![A-Za-zÀ-ÿ0-9/_-]|\.\w|\s*[(（]|,? (?:on )?\d{4}-| of\b)",
    re.IGNORECASE,
)


class RelativeDate(NamedTuple):
    words: str
    meaning: str  # as exactly as the words allow, such as "2026-03-02" or "the week of 2026-03-02"

    def __str__(self) -> str:
        return f"“{self.words}” is {self.meaning}"


def relative_words(text: str) -> set[str]:
    """The relative dates in a text, in lower case."""
    return set(_find(text))


def resolve_relative_dates(text: str, said_on: date) -> list[RelativeDate]:
    return [RelativeDate(match["words"], _resolve(match, said_on)) for match in _find(text).values()]


def _find(text: str) -> dict[str, re.Match[str]]:
    """The first match of each relative date, by its words in lower case. Code is skipped."""
    matches: dict[str, re.Match[str]] = {}

    def collect(prose: str) -> str:
        for match in _RELATIVE.finditer(prose):
            # With a capital in mid-sentence it is a part of a name, as in "USA Today".
            before = prose[max(match.start() - 2, 0) : match.start()].rstrip()
            if not (match[0][0].isupper() and before[-1:].isalnum()):
                matches.setdefault(match["words"].lower(), match)
        return prose

    if _RELATIVE.search(text):
        map_prose(text, collect)
    return matches


def _resolve(match: re.Match[str], said_on: date) -> str:
    if match["unit"]:
        count = match["count"].lower()
        number = int(count) if count.isdigit() else _NUMBERS.index(count) + 1 if count in _NUMBERS else 1
        return _format_shifted(said_on, match["unit"].lower(), -number)
    if match["step"]:
        step, period = _STEPS[match["step"].lower()], match["what"].lower()
        if period == "weekend":
            return f"the weekend of {said_on + relativedelta(weeks=step, days=5 - said_on.weekday())}"
        if period not in _WEEKDAYS:
            return _format_shifted(said_on, period, step)
        if step < 0:
            return str(said_on + relativedelta(days=-1, weekday=weekday(_WEEKDAYS.index(period), -1)))
        # People disagree on whether "next Friday" is the coming one, or that of next week.
        coming = said_on + relativedelta(days=step, weekday=_WEEKDAYS.index(period))
        of_that_week = said_on + relativedelta(weeks=step, days=_WEEKDAYS.index(period) - said_on.weekday())
        return " or ".join(map(str, sorted({coming, of_that_week})))
    return _format_shifted(said_on, "day", next(offset for offset in _DAY_OFFSETS if match[f"day{offset + 2}"]))


def _format_shifted(said_on: date, unit: str, steps: int) -> str:
    moved = said_on + relativedelta(**{f"{unit}s": steps})  # type: ignore[arg-type]
    return _FORMATS[unit](moved)
