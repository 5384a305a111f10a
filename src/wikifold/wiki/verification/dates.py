"""The dates that a text names, and the days that a message can have meant."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from wikifold.base.language.terms import fold
from wikifold.markdown.relative_dates import resolve_relative_dates
from wikifold.wiki.verification.quantities import number_words, read_quantities, unit_of
from wikifold.wiki.verification.reading import Said, detect_language

# A comma parts the months, or the days from Monday on. The names are patterns.
_MONTHS = {
    "en": "january,february,march,april,may,june,july,august,september,october,november,december",
    "de": "januar|janner,februar,marz,april,mai,juni,juli,august,september,oktober,november,dezember",
    "nl": "januari,februari,maart,april,mei,juni,juli,augustus,september,oktober,november,december",
    "es": "enero,febrero,marzo,abril,mayo,junio,julio,agosto,sep?tiembre,octubre,noviembre,diciembre",
    "fr": "janvier,fevrier,mars,avril,mai,juin,juillet,aout,septembre,octobre,novembre,decembre",
    "pt": "janeiro,fevereiro,marco,abril,maio,junho,julho,agosto,setembro,outubro,novembro,dezembro",
    "it": "gennaio,febbraio,marzo,aprile,maggio,giugno,luglio,agosto,settembre,ottobre,novembre,dicembre",
    "sv": "januari,februari,mars,april,maj,juni,juli,augusti,september,oktober,november,december",
    "ru": "январ.,феврал.,март.?,апрел.,ма[ияе],июн.,июл.,август.?,сентябр.,октябр.,ноябр.,декабр.",
    "pl": r"stycz\w+,lut\w+,mar(?:zec|c.),kwie[ct]\w+,maj[au]?,czerw(?:iec|c.),lip(?:iec|c.),sierp\w+,wrze\w+,"
    r"pazdz\w+,listopad\w*,grud\w+",
    "tr": r"ocak,subat,mart,nisan,mayis,haziran,temmuz,agustos,eylul,ekim,kasim,aralik",
}
_SHORT_MONTHS = "jan,feb,mar,apr,may,jun,jul,aug,sept?,oct,nov,dec"
_WEEKDAYS = {
    "en": "mondays?,tuesdays?|tues?,wednesdays?|wed,thursdays?|thu|thurs?,fridays?|fri,saturdays?,sundays?",
    "de": "montags?,dienstags?,mittwochs?,donnerstags?,freitags?,samstags?,sonntags?",
    "nl": "maandag,dinsdag,woensdag,donderdag,vrijdag,zaterdag,zondag",
    "es": "lunes,martes,miercoles,jueves,viernes,sabados?,domingos?",
    "fr": "lundis?,mardis?,mercredis?,jeudis?,vendredis?,samedis?,dimanches?",
    "pt": "segundas?-feiras?,tercas?,quartas?,quintas?,sextas?,sabados?,domingos?",
    "it": "lunedi,martedi,mercoledi,giovedi,venerdi,sabato,domenica",
    "sv": "mandag,tisdag,onsdag,torsdag,fredag,lordag,sondag",
    "ru": r"понедельник\w*,вторник\w*,сред(?:[аыуе]|ам),четверг\w*,пятниц\w+,суббот\w+,воскресень\w+",
    "pl": r"poniedzial\w+,wtor\w+,srod[aey],czwart(?:ek|k\w+),piat(?:ek|k\w+),sobot\w+,niedziel\w+",
    "tr": "pazartesi,sali,carsamba,persembe,cuma,cumartesi,pazar",
    "zh": ",".join(f"(?:周|星期|礼拜){day}" for day in [*"一二三四五六", "[日天]"]),
    "ja": ",".join(f"{day}曜日?" for day in "月火水木金土日"),
    "ko": ",".join(rf"{day}요일\w*" for day in "월화수목금토일"),
}
# Those that `resolve_relative_dates` leaves alone, as they have other senses too. Here they only allow a date.
_NEAR_DAYS = {
    -1: re.compile(r"\b(?:yesterday|hier|вчера|wczoraj|igar|dun)\b|昨日|어제"),
    0: re.compile(r"\b(?:today|eod|end of (?:the )?day|сегодня|dzis|dzisiaj|idag|bugun)\b|今日|오늘"),
    1: re.compile(r"\b(?:tomorrow|tmrw?|morgen|manana|завтра|jutr[oa]|imorgon|yarin)\b|明日|내일"),
}
_LATER_TODAY = re.compile(
    r"\b(?:this (?:morning|afternoon|evening)|tonight|(?:after|before) lunch|in a few (?:minutes|hours))\b"
)
_FROM_NOW = r"\b(?:in|within|binnen|dans|en|em|tra|fra|через|za|om) (?:(?:about|around|a|the next|another|uh|um) )*"
_THIS_WEEK = re.compile(r"\b(?:weekend|end of (?:the )?week|eow|the other day|(?:few|couple(?: of)?) days|past week)\b")
_THIS_MONTH = re.compile(r"\b(?:end of (?:the )?month|month.end|eom)\b")
_SEASON = re.compile(r"\b(?:last|next) (?:spring|summer|autumn|fall|winter|season|christmas)\b|[去明昨来]年")
_WHOLE = r"(?<![^\W\u3040-\u9fff])(?:{})(?![^\W\u3040-\u9fff])"
_HAN_DATE = re.compile("[一二三四五六七八九十]{1,2}(?=月(?!曜))|(?<=月)[一二三四五六七八九十]{1,3}(?=[日号])")
_YEAR = r"(?:19|20)\d\d"
_DAY_SECONDS = 86_400


class Named(NamedTuple):
    """A date as far as it was given. What was not given is 0."""

    year: int = 0
    month: int = 0
    day: int = 0


@dataclass
class Mentions:
    """The dates in a text."""

    rest: str  # the text without them
    dates: list[tuple[str, list[Named]]] = field(default_factory=list)  # the words, and each way to read them
    weekdays: dict[int, str] = field(default_factory=dict)


@lru_cache(maxsize=64)
def read_dates(text: str, language: str) -> Mentions:
    found = Mentions(_with_ranges_spelt_out(fold(text), language))
    ordinals = number_words(language)[1]
    for pattern in _date_patterns(language):

        def take(match: re.Match[str]) -> str:
            parts = match.groupdict()
            month, day = parts.get("month") or "0", parts.get("day") or "0"
            if not month.isdigit():
                if not any(map(parts.get, ("day", "year"))) and not _is_a_month(match):
                    return match[0]
                month = str(_index_of(month, _month_names(language)) + 1)
            tens, _, last = day.replace("-", " ").rpartition(" ")
            number = (
                int(day) if day.isdigit() else int(ordinals.get(last, 0)) + {"twenty": 20, "thirty": 30}.get(tens, 0)
            )
            year = int(parts.get("year") or 0)
            readings = [Named(year, int(month), number)]
            if parts.get("either"):
                readings.append(Named(year, number, int(month)))
            if not (readings := [named for named in readings if named.month <= 12 and named.day <= 31]):
                return match[0]
            found.dates.append((match[0].strip(), readings))
            return " ; "

        found.rest = pattern.sub(take, found.rest)

    def take_weekday(match: re.Match[str]) -> str:
        found.weekdays[_index_of(match[0], _weekday_names(language))] = match[0]
        return " ; "

    names = "|".join(_weekday_names(language))
    found.rest = re.sub(names if language in ("zh", "ja") else _WHOLE.format(names), take_weekday, found.rest)
    return found


def _with_ranges_spelt_out(plain: str, language: str) -> str:
    """The text with "12 May ; 14 May" for "12-14 May" and for "May 12 to 14", and with Chinese dates in digits."""
    month = rf"(?P<month>{'|'.join(_month_names(language))})\b"
    days = (
        r"(?P<first>\d\d?)(?:st|nd|rd|th|\.)? ?(?:[-–]|to|and|until|bis|und|au|al) ?(?P<last>\d\d?)(?:st|nd|rd|th)?\b"
    )
    if language in ("zh", "ja"):
        plain = _HAN_DATE.sub(lambda match: f"{read_quantities(match[0], language)[0].values[0]:.0f}", plain)
    for pattern in (rf"(?<![\w:.-]){days}\.? (?:of |de )?{month}", rf"(?<!\d )\b{month} {days}(?![:-]\d)"):
        plain = re.sub(pattern, r"\g<first> \g<month> ; \g<last> \g<month>", plain)
    return plain


def _is_a_month(match: re.Match[str]) -> bool:
    """Whether a month's name that stands alone is one. "May", "march" and "Jan" mostly are not."""
    if match[0] in ("may", "march", "august", "april", "june", "marco"):
        before = match.string[max(match.start() - 12, 0) : match.start()]
        return bool(re.search(r"\b(?:in|im|em|of|since|until|last|next|this|early|late|mid|by|from)[ -]$", before))
    return len(match[0]) > 4 or not re.fullmatch(_SHORT_MONTHS.replace(",", "|"), match[0])


@cache
def _month_names(language: str) -> list[str]:
    tables = (_MONTHS.get(language, _MONTHS["en"]), _MONTHS["en"], _SHORT_MONTHS)
    return ["|".join(names) for names in zip(*(table.split(",") for table in tables), strict=True)]


@cache
def _weekday_names(language: str) -> list[str]:
    return _WEEKDAYS.get(language, _WEEKDAYS["en"]).split(",")


def _index_of(name: str, patterns: list[str]) -> int:
    return next(index for index, pattern in enumerate(patterns) if re.fullmatch(pattern, name))


@cache
def _date_patterns(language: str) -> list[re.Pattern[str]]:
    month = f"(?P<month>{'|'.join(_month_names(language))})"
    spelt = "|".join(word for word in number_words(language)[1] if word.isalpha()) or "(?!)"
    day = rf"(?P<day>\d\d?|(?:twenty[ -]|thirty[ -])?(?:{spelt}))(?:st|nd|rd|th|er|o)?"
    year = rf"(?:\.?,? (?:de |of )?(?P<year>{_YEAR})(?: года| r\b)?)?"
    whole = [
        rf"(?P<year>{_YEAR})[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?)t?)?",
        rf"(?P<day>\d\d?)(?P<either>[./])(?P<month>\d\d?)[./](?P<year>{_YEAR})",
        rf"(?<![:.]){day}\.? (?:of |de )?{month}{year}",
        rf"{month}\.? (?:the )?{day}(?![:.]\d){year}",
        rf"{month}{year}",
    ]
    unspaced = rf"(?:(?P<year>{_YEAR}) ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?"
    return [re.compile(unspaced), *(re.compile(_WHOLE.format(pattern)) for pattern in whole)]


@dataclass
class Calendar:
    """What some messages say of dates."""

    named: set[Named] = field(default_factory=set)
    days: set[date] = field(default_factory=set)  # that their words can come to
    periods: set[Named] = field(default_factory=set)  # months and years, likewise
    weekdays: set[int] = field(default_factory=set)
    said_on: set[date] = field(default_factory=set)

    @classmethod
    def of(cls, messages: Sequence[Said], language: str) -> "Calendar":
        calendar = cls()
        for said in messages:
            mentions = read_dates(said.text, language)
            calendar.named.update(named for _, readings in mentions.dates for named in readings)
            calendar.named.update(Named(int(year)) for year in re.findall(rf"(?<!\d){_YEAR}(?!\d)", mentions.rest))
            for one, other in re.findall(r"(?<![\d./])(\d\d?)[./](\d\d?)(?![\d/])", mentions.rest):
                calendar.named.update([Named(0, int(one), int(other)), Named(0, int(other), int(one))])
            calendar.weekdays.update(mentions.weekdays)
            if said.day:
                calendar.said_on.add(said.day)
                with suppress(OverflowError, ValueError):  # past the calendar's end
                    calendar._resolve(said.text, said.day, mentions, language)
        return calendar

    def has(self, claimed: Named) -> bool:
        days = {Named(day.year, day.month, day.day) for day in self.days}
        if any(_covers(named, claimed) for named in self.named | self.periods | days):
            return True
        # "12 May" is given its year by the day on which it was said, or by a year that was named.
        if not claimed.year or not claimed.month:
            return bool(claimed.year) and any(self._is_near(named, claimed.year) for named in self.named if named.month)
        return any(
            _covers(named, claimed._replace(year=0)) and not named.year and self._is_near(named, claimed.year)
            for named in self.named
        )

    def _is_near(self, named: Named, year: int) -> bool:
        months = (12 * (year - day.year) + named.month - day.month for day in self.said_on)
        return Named(year) in self.named or (not named.year and any(abs(gap) < 12 for gap in months))

    def _add_days(self, origin: date, first: int, last: int) -> None:
        self.days.update(origin + timedelta(days=offset) for offset in range(first, last + 1))

    def _add_month(self, day: date) -> None:
        self.periods.add(Named(day.year, day.month))
        self.days.update([day + relativedelta(day=1), day + relativedelta(day=31)])

    def _resolve(self, text: str, day: date, mentions: Mentions, language: str) -> None:
        plain = mentions.rest
        for relative in resolve_relative_dates(text, day):
            length = 6 if "week of" in relative.meaning else 1 if "weekend" in relative.meaning else 0
            for year, month, number in re.findall(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?", relative.meaning):
                if number:
                    self._add_days(date(int(year), int(month), int(number)), 0, length)
                elif month:
                    self._add_month(date(int(year), int(month), 1))
                else:
                    self.periods.add(Named(int(year)))
        self.days.update(day + timedelta(days=offset) for offset, words in _NEAR_DAYS.items() if words.search(plain))
        reach = 14 if language != "en" or re.search(r"\b(?:next|last|week)\b", plain) else 7
        around = (day + timedelta(days=offset) for offset in range(-reach, reach + 1))
        self.days.update(other for other in around if other.weekday() in mentions.weekdays)
        if _THIS_WEEK.search(plain):
            self._add_days(day, -7, 7)
        if _THIS_MONTH.search(plain):
            self._add_month(day)
        if _SEASON.search(plain):
            self.periods.update(Named(day.year + step) for step in (-1, 0, 1))
        spelt = number_words(language)[1]
        for word in re.findall(r"\b(?:the|am|el|le) (\w+)|(\d\d?)[日号]", plain):
            digits = re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)?", "".join(word))
            if 1 <= (number := int(digits[1] if digits else spelt.get(word[0], 0))) <= 31:
                self.days.update(day + relativedelta(months=step, day=number) for step in (-1, 0, 1))
        if _is_within_hours(plain, language):
            self.days.add(day)
        for size, count in _durations(plain, language):
            self._add_distance(day, size, count)

    def _add_distance(self, day: date, size: float, count: float) -> None:
        """What "in two weeks" or "for three years" can come to, forwards or back."""
        for sign in (-1, 1):
            moved = day + timedelta(seconds=sign * size * count)
            if size <= _DAY_SECONDS:
                self.days.add(moved)
            elif size < 28 * _DAY_SECONDS:
                self.days.add(moved)
                if count == 1:
                    self._add_days(moved, -moved.weekday(), 6 - moved.weekday())
            else:
                moved = day + relativedelta(months=sign * round(size * count / (30.44 * _DAY_SECONDS)))
                self.days.add(moved)


def _is_within_hours(plain: str, language: str) -> bool:
    """Whether something is to happen later that day: "in thirty minutes", but not "it takes thirty minutes"."""
    return bool(_LATER_TODAY.search(plain)) or any(
        quantity.measure == "time"
        and quantity.size * quantity.values[0] < _DAY_SECONDS
        and re.search(_FROM_NOW + re.escape(quantity.words), plain)
        for quantity in read_quantities(plain, language)
    )


def _durations(plain: str, language: str) -> set[tuple[float, float]]:
    found = {
        (quantity.size, quantity.values[0])
        for quantity in read_quantities(plain, language)
        if quantity.measure == "time"
        and _DAY_SECONDS <= quantity.size * quantity.values[0] < 4e9
        and not quantity.words.startswith(("last", "next", "every", "each", "per"))
    }
    if language != "en":
        # The words for "next" and "last" are not known, so a week that is named may be either.
        units = filter(None, map(unit_of, set(re.findall(r"[周週年]|个月|[^\W\d]+", plain)) | set(plain) & set("周週")))
        found.update((size, 1) for measure, size in units if measure == "time" and size > _DAY_SECONDS)
    return found


def _covers(said: Named, claimed: Named) -> bool:
    return all(part in (0, given) for given, part in zip(said, claimed, strict=True))


def unsupported_dates(text: str, language: str, messages: Sequence[Said], their_language: str) -> Iterator[str]:
    """The dates and weekdays in a text that the messages neither name nor can have meant."""
    mentions = read_dates(text, language)
    if mentions.dates or mentions.weekdays:
        calendar = Calendar.of(messages, their_language)
        # Where a message names weekdays, its own is no excuse for another.
        is_dated = bool(mentions.dates) or not calendar.weekdays
        calendar.days |= calendar.said_on
        yield from (words for words, readings in mentions.dates if not any(map(calendar.has, readings)))
        weekdays = calendar.weekdays | {day.weekday() for day in calendar.days if is_dated}
        for named in (named for _, readings in mentions.dates for named in readings):
            for year in (
                [named.year] if named.year else {day.year + step for day in calendar.said_on for step in (0, 1)}
            ):
                with suppress(ValueError):
                    weekdays.add(date(year, named.month, named.day).weekday())
        yield from (words for weekday, words in mentions.weekdays.items() if weekday not in weekdays)

    # Any day will do to tell "last week" from "next month".
    day = date(2001, 8, 15)
    if language == their_language and (claimed := resolve_relative_dates(text, day)):
        meant = {relative.meaning for said in messages for relative in resolve_relative_dates(said.text, day)}
        spoken = " ".join(said.text for said in messages).lower()
        for relative in claimed:
            if meant and relative.meaning not in meant and relative.words.lower() not in spoken:
                yield relative.words


def supports_year(year: float, messages: Sequence[Said], language: str) -> bool:
    calendar = Calendar.of(messages, language)
    calendar.days |= calendar.said_on
    return year == int(year) and calendar.has(Named(int(year)))


def supports_day(day: date, sources: Sequence[Said]) -> bool:
    """Whether the sources name a day, or words that come to it: "by Wednesday", "19 January", "tomorrow"."""
    calendar = Calendar.of(sources, detect_language("\n".join(said.text for said in sources)))
    if not calendar.said_on:
        return any(named.day and _covers(Named(day.year, day.month, day.day), named) for named in calendar.named)
    # Nothing is made due in the past, so "by Wednesday" is not the last one.
    earliest = min(calendar.said_on)
    calendar.days = {other for other in calendar.days if other >= earliest}
    is_month_end = day == day + relativedelta(day=31)
    if is_month_end and Named(0, day.month) in calendar.named and day >= earliest:
        return calendar.has(Named(day.year, day.month))
    is_a_year_back = (earliest - day).days > 180 and Named(day.year, day.month, day.day) not in calendar.named
    return not is_a_year_back and calendar.has(Named(day.year, day.month, day.day))
