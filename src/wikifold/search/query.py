"""What a query asks for, and which passages it may return. Its text is only ever words, never syntax."""

import calendar
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from wikifold.base.language.terms import STOP_WORDS, analyse, pack, split, stem, stem_uncached
from wikifold.search.passages import NO_DAY, Kind, Passage, PassagePart, label

ARCHIVED = label("status", "archived")
FIRST_DAY, LAST_DAY = date.min.toordinal(), date.max.toordinal()

_BLANK = PassagePart("", NO_DAY)

_QUOTED = re.compile('["“„«「]([^"“”„«»「」]+)["”“»」]')
_MAX_WORDS = 48
_MAX_CORRECTIONS = 4
_CORRECTABLE_LENGTHS = range(4, 25)
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщъыьэюя", "αβγδεζηθικλμνξοπρστυφχψω")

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


# Finds the day, month or year that a query asks about.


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


# What a query asks for.


@dataclass(frozen=True)
class Filters:
    labels: frozenset[str] = frozenset()  # all of them are required
    since: int = FIRST_DAY
    until: int = LAST_DAY
    traits: frozenset[str] = frozenset()  # a kind, a state or both, which one statement must have

    @classmethod
    def of(cls, since: date | None = None, until: date | None = None, **labels: str | None) -> "Filters":
        required = frozenset(label(field, value) for field, value in labels.items() if value)
        if not (since or until):
            return cls(required)
        # What has no date lies in no range of dates.
        return cls(required, max((since or date.min).toordinal(), NO_DAY + 1), (until or date.max).toordinal())

    @property
    def is_dated(self) -> bool:
        return (self.since, self.until) != (FIRST_DAY, LAST_DAY)

    @property
    def index_labels(self) -> frozenset[str]:
        """The labels that a passage must have. Its traits may still be those of different statements."""
        return self.labels | self.traits if self.traits else self.labels

    def of_statements(self, *traits: str | None) -> "Filters":
        """These filters, narrowed to the statements of a kind or in a state, if any is given."""
        wanted = frozenset(filter(None, traits))
        return replace(self, traits=wanted) if wanted else self

    def within(self, since: int, until: int) -> "Filters":
        return replace(self, since=max(self.since, since), until=min(self.until, until))

    def matches_labels(self, labels: Collection[str]) -> bool:
        """Whether a passage with these labels may pass. Archived pages are left out unless they are asked for."""
        return self.index_labels.issubset(labels) and (ARCHIVED in self.labels or ARCHIVED not in labels)

    def matches_kind(self, kind: Kind) -> bool:
        """Whether a subject of this kind can pass. Only pages have a type, a status, tags and statements."""
        if self.traits and kind != "page":
            return False
        kind_label = label("kind", kind)
        return all(
            required == kind_label or (kind == "page" and not required.startswith("kind:")) for required in self.labels
        )

    def matches_day(self, day: int) -> bool:
        return self.since <= day <= self.until

    def matches(self, passage: Passage) -> bool:
        if self.traits:
            return self.matches_labels(passage.labels) and any(map(self._matches_part, passage.parts))
        if not self.matches_labels(passage.subject.labels):
            return False
        return not self.is_dated or any(self.matches_day(part.day) for part in passage.parts)

    def matches_words(self, passage: Passage, terms: Iterable[str], phrases: Sequence[Sequence[str]]) -> bool:
        """Whether a statement that passes has every phrase, or else one of the terms in it or in a name above it."""
        statements = list(self.statements_in(passage, phrases)) if self.matches(passage) else []
        if phrases or not statements:
            return bool(statements)
        subject = passage.subject
        own_terms = [part.terms for statement in statements for part in statement.parts]
        text = "".join([subject.title_terms, subject.alias_terms, passage.heading_terms, *own_terms])
        return any(pack([term]) in text for term in terms)

    def statements_in(self, passage: Passage, phrases: Sequence[Sequence[str]]) -> Iterator[Passage]:
        """A copy of the passage for each statement in it that passes and has the phrases.

        The other parts are blanked, not dropped, since the passage's vector knows its lines by their positions.
        """
        for number in dict.fromkeys(part.statement for part in passage.parts if self._matches_part(part)):
            parts = [part if part.statement == number else _BLANK for part in passage.parts]
            words = pack(analyse(" ".join(part.text for part in parts)).every) if phrases else ""
            if all(pack(phrase) in words for phrase in phrases):
                length = sum(part.terms.count("  ") + 1 for part in parts if part.text)
                yield passage._replace(parts=parts, following=None, length=length)

    def _matches_part(self, part: PassagePart) -> bool:
        return self.traits.issubset(part.traits.split()) and self.matches_day(part.day)


@dataclass(frozen=True)
class Query:
    text: str  # what is embedded
    words: tuple[str, ...]  # folded and in order, stop words too
    joined: tuple[str, ...] = ()
    phrases: tuple[tuple[str, ...], ...] = ()  # runs of terms that a passage must hold
    period: Period | None = None
    corrections: frozenset[str] = frozenset()  # terms that stand in for a word that the wiki lacks

    @classmethod
    def parse(cls, text: str, today: date) -> "Query":
        words, joined = split(text)
        phrases = [analyse(quoted).every for quoted in _QUOTED.findall(text)]
        query = cls(text, tuple(words[:_MAX_WORDS]), tuple(joined[:_MAX_WORDS]), period=find_period(text, today))
        if not (query.telling or query.period):
            phrases.append(tuple(map(stem, query.words)))  # "to be or not to be"
        return replace(query, phrases=tuple(filter(None, phrases)))

    @property
    def telling(self) -> list[str]:
        """The terms of the words that aren't stop words, in order."""
        return [stem(word) for word in self.words if word not in STOP_WORDS]

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys([*self.telling, *self.joined]))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(pairwise(self.telling)))

    @property
    def name(self) -> str:
        """The query's packed terms, for an exact match with a title or alias."""
        return pack([stem(word) for word in self.words])

    def corrected(self, frequency: Callable[[str], int]) -> "Query":
        """Return the query with each word that the wiki lacks replaced by the commonest one that is one typo away."""
        unknown = [
            word
            for word in dict.fromkeys(self.words)
            if len(word) in _CORRECTABLE_LENGTHS
            and word.isalpha()
            and word not in STOP_WORDS
            and not frequency(stem(word))
        ]
        fixes = {word: fix for word in unknown[:_MAX_CORRECTIONS] if (fix := _correct(word, frequency))}
        # Among mostly unknown words, one that happens to lie near a known word is no typo.
        if not fixes or 2 * (len(unknown) - len(fixes)) >= len(self.telling):
            return self
        words = tuple(fixes.get(word, word) for word in self.words)
        return replace(self, words=words, corrections=frozenset(map(stem, fixes.values())))


def _correct(word: str, frequency: Callable[[str], int]) -> str | None:
    alphabet = next((letters for letters in _ALPHABETS if word[0] in letters), "")
    splits = [(word[:position], word[position:]) for position in range(len(word) + 1)]
    candidates = {head + letter + tail for head, tail in splits for letter in alphabet}
    candidates |= {head + tail[1::-1] + tail[2:] for head, tail in splits}
    if len(word) > _CORRECTABLE_LENGTHS.start:  # a shorter one is a changed letter away from too many others
        candidates |= {head + letter + tail[1:] for head, tail in splits for letter in ["", *alphabet]}
    spellings = {stem_uncached(spelling): spelling for spelling in sorted(candidates - STOP_WORDS)}
    best = max(spellings, key=frequency)
    return spellings[best] if frequency(best) else None
