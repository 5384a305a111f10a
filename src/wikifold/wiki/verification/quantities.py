"""The numbers in a text, in digits or in words, each with its unit."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from math import isclose

from unicode_rbnf import FormatPurpose, RbnfEngine

from wikifold.base.language.terms import fold, stem
from wikifold.wiki.verification.cues import GRAMMAR, folded
from wikifold.wiki.verification.reading import is_unspaced

# What is measured, how much of it the unit is, and the unit's names. A star stands for any ending.
_UNIT_TABLE = """
    mass .000001 mcg μg ug microgram*|mass .001 mg milligram* miligram* мг миллиграм* 毫克
    mass 1 g gram grams gramm gramme* gramo* г грамм* 克|mass 1000 kg kilo kilos kilogram* кг килограм* 公斤
    mass 453.6 lb lbs|mass 28.35 oz ounce*|mass 1000000 ton tons tonne*|volume .001 ml millilit* мл 毫升
    volume 1 l liter* litre* litro* литр* 升|volume 3.785 gallon*|volume .005 tsp teaspoon*
    volume .015 tbsp tablespoon*|length .001 mm millimet*|length .01 cm centimet* см 厘米
    length 1 meter* metre* metro metros метр* 米|length 1000 km kilomet* км километр* 公里|length 1609 mile miles
    length .3048 ft feet foot|length .0254 inch inches|data 1 byte*|data 1e3 kb kib kilobyte*
    data 1e6 mb mib megabyte* мб|data 1e9 gb gib gigabyte* gig gigs гб|data 1e12 tb tib terabyte*
    time .001 ms millisec*|time 1 s sec secs second seconds sekund* segundo* seconde* secondi секунд* 秒
    time 60 min mins minut* минут* 分钟 分間|time 3600 h hr hrs hour* stunde* hora horas heure* ore uur
    time 3600 час часа часов godzin* 小时 時間
    time 86400 day days tag tage tagen dia dias jour jours giorn* dag dagen день дня дней dni 天 日間
    time 604800 week weeks wk wks woche* semana* semaine* settiman* weken недел* tydzien tygod* 周 星期 週間 週
    time 1209600 fortnight*
    time 2629800 month months monat* mes meses mois mese mesi maand* месяц* miesi* 个月 か月 ヶ月
    time 31557600 year years yr yrs jahr* ano anos ans annee* anno anni jaar год года году лет rok roku lat lata 年
    time 315576000 decade*|dollar 1 $ usd dollar* buck bucks dolar* доллар* 美元 ドル
    euro 1 € eur euro euros евро 欧元 ユーロ|pound 1 £ gbp quid|yen 1 ¥ jpy yen 円 cny rmb yuan 元 块
    rupee 1 ₹ inr rupee*|rouble 1 ₽ руб*|franc 1 chf franc francs franken|cent 1 cent cents
    percent 1 % percent pct prozent pourcent процент* procent*|celsius 1 °c celsius|fahrenheit 1 °f fahrenheit"""
_UNIT_ROWS = [row.split() for row in re.split(r"[|\n]", fold(_UNIT_TABLE).strip())]
_UNITS = {name: (measure, float(size)) for measure, size, *names in _UNIT_ROWS for name in names}
_SCALES = {"k": 1e3, "grand": 1e3, "mn": 1e6, "mil": 1e6, "mio": 1e6, "bn": 1e9, "тыс": 1e3, "млн": 1e6, "dozen": 12}
# Not numbers, but a paraphrase may give them as one.
_IMPLIED = {
    **dict.fromkeys(folded("a an once single every each per last next first daily weekly monthly yearly annual"), 1.0),
    **dict.fromkeys(folded("couple pair both twice double twins another again beide zweimal ambos"), 2.0),
    "thrice": 3.0,
    "half": 0.5,
    "半": 0.5,
}
_JOINERS = folded("and y et e")
_HAN_DIGITS = {
    **{digit: value for value, digit in enumerate("〇一二三四五六七八九十")},
    **dict(zip("零两百千万亿億", (0, 2, 100, 1000, 10**4, 10**8, 10**8), strict=True)),
}
_UNSPACED_UNITS = "|".join(sorted(filter(is_unspaced, _UNITS), key=len, reverse=True))
_TOKEN = re.compile(
    r"(?P<clock>\b\d{1,2}(?:(?:[:h]\d\d(?::\d\d)?)(?: ?[ap]\.?m\b)?|(?:\.\d\d)? ?(?:[ap]\.?m|uhr|o'clock)\b)"
    r"|\d{1,2}(?=[点時](?!間)))"
    r"|(?:\bv)?(?P<version>\d{1,9}(?:\.\d{1,9}){2,5}(?<!\.\d{3})(?!\d))|\bv(?=\d)"
    r"|(?P<digits>\d{1,3}(?:[ '\u202f]\d{3})+(?!\d)|\d{1,30}(?:[.,]\d{1,30}){0,6})"
    rf"|{_UNSPACED_UNITS}|[\u3007\u3040-\u9fff]|°[cf]|[^\W\d_\u3040-\u9fff]+(?:\d\w*+(?<![\u3040-\u9fff]))?|[^\s*_`~-]"
)
_DECIMAL = re.compile(r"\d+\.\d\d?(?!\d| ?[kmb]\b| [mb]illion)")
_LIST_ITEM = re.compile(r"^[ \t]*(?:\d{1,2}[.)]|[-*+]) ", re.MULTILINE)


@dataclass(frozen=True)
class Quantity:
    words: str
    values: tuple[float, ...]  # "1.000" is one or a thousand, and "4:30" is before noon or after it
    measure: str = ""
    size: float = 1  # of its unit
    counted: str = ""  # the stem of the word that follows
    is_loose: bool = False  # such as "one" or "a couple": it supports a number, but claims none

    def has_value_of(self, other: "Quantity") -> bool:
        return any(isclose(mine, theirs) for mine in self.values for theirs in other.values)

    def equals(self, other: "Quantity") -> bool:
        if "version" in (self.measure, other.measure):
            # "Version 2.14" is true of 2.14.0.
            return f"{other.words}.".startswith(f"{self.words.split()[0]}.")
        if not (self.measure or other.measure) and all(decimals := [_DECIMAL.match(q.words) for q in (self, other)]):
            return len({decimal[0] for decimal in decimals if decimal}) == 1  # Python 3.1 is not 3.10
        if not (self.measure and other.measure):
            if other.measure == "clock" and other.is_loose:
                return False
            return self.has_value_of(other)
        # A month is about 30 days, and a gigabyte may be 1,024 megabytes.
        tolerance = 1e-9 if self.size == other.size else 0.03
        return self.measure == other.measure and any(
            isclose(mine * self.size, theirs * other.size, rel_tol=tolerance)
            for mine in self.values
            for theirs in other.values
        )


def unsupported_quantities(claimed: Sequence[Quantity], said: Sequence[Quantity]) -> Iterator[tuple[str, str]]:
    """The kind of fault, and the words, of each claimed quantity that was not said."""
    for quantity in claimed:
        if quantity.is_loose:
            is_one = quantity.counted and quantity.words.startswith("one ")
            counts = [other for other in said if is_one and other.counted == quantity.counted]
            if counts and not any(other.values == (1,) for other in said if other.counted or other.words == "one"):
                yield "number", quantity.words
            continue
        equal = [other for other in said if quantity.equals(other)]
        if quantity.measure and quantity.values == (1,):
            equal = [other for other in equal if other.measure or not other.is_loose]
        if not equal:
            is_unit = any(other.measure and quantity.has_value_of(other) and not other.is_loose for other in said)
            yield "unit" if is_unit else "number", quantity.words
        elif quantity.counted and all(other.counted != quantity.counted for other in equal):
            # "4 retries", where 4 was said of the workers and the retries were 3.
            rivals = [other for other in said if other.counted == quantity.counted and not other.is_loose]
            if rivals and all(other.counted or other.measure for other in equal):
                yield "number", quantity.words


def unit_of(word: str) -> tuple[str, float] | None:
    stars = (_UNITS.get(f"{word[:length]}*") for length in range(max(len(word) - 5, 3), len(word) + 1))
    return _UNITS.get(word) or next(filter(None, stars), None)


def is_amount(word: str, language: str) -> bool:
    """Whether a folded word is a number or a unit."""
    return word[0].isdigit() or word in number_words(language)[0] or word in _SCALES or unit_of(word) is not None


@lru_cache(maxsize=64)
def read_quantities(text: str, language: str) -> list[Quantity]:
    text, items = _LIST_ITEM.subn("", fold(text))
    found = [Quantity("", (items,), is_loose=True)] if items else []
    tokens = list(_TOKEN.finditer(text))
    index = 0
    while index < len(tokens):
        token = tokens[index]
        values, end, is_loose = _number_at(tokens, index, language)
        if token.lastgroup == "clock":
            found.append(Quantity(token[0], _hours(token[0]), "clock"))
        elif token.lastgroup == "version":
            found.append(Quantity(token["version"], (), "version"))
        elif token[0] in ("noon", "midday", "midnight"):
            found.append(Quantity(token[0], (0, 24) if token[0] == "midnight" else (12,), "clock", is_loose=True))
        elif values:
            found += _with_unit(tokens, index, end, values, is_loose)
        index = max(end, index + 1)
    return found


def _with_unit(
    tokens: list[re.Match[str]], start: int, end: int, values: tuple[float, ...], is_loose: bool
) -> Iterator[Quantity]:
    before = tokens[start - 1][0] if start else ""
    after = [token[0] for token in tokens[end : end + 3]] + [""] * 3
    first, last, unit = tokens[start], tokens[end - 1], None
    if before in ("$", "€", "£", "¥", "₹"):
        first, unit = tokens[start - 1], unit_of(before)
    if after[0] in ("m", "b") and tokens[end].start() == last.end():
        # Millions, or metres, or minutes.
        scaled = tuple(value * (1e6 if after[0] == "m" else 1e9) for value in values)
        values, last = scaled if unit else scaled + values, tokens[end]
    elif not unit:
        skipped = after[0] in ("of", "more", "de", "a", "an", "个") and (is_loose or after[0] not in ("a", "an"))
        if unit := unit_of(after[skipped]):
            last = tokens[end + skipped]
            is_loose = is_loose and first[0] != "one"
    if unit and [token[0] for token in tokens[end + 1 : end + 4]] == ["and", "a", "half"]:
        values = tuple(value + 0.5 for value in values)
    sign = first.string[max(first.start() - 6, 0) : first.start()]
    if unit and unit[0] in ("celsius", "fahrenheit") and re.search(r"(?:(?<!\w)[-−]|minus )$", sign):
        values = tuple(-value for value in values)
    counted = stem(after[0]) if not unit and len(after[0]) > 2 and after[0] not in GRAMMAR else ""
    words = first.string[first.start() : tokens[end].end() if counted else last.end()]
    measure, size = unit or ("", 1)
    yield Quantity(words, values, measure, size, counted, is_loose)
    if not unit and not is_loose and values[0] < 12:
        # "At four" may be 16:00.
        yield Quantity(words, (values[0] + 12,), "clock", is_loose=True)


def _number_at(tokens: list[re.Match[str]], start: int, language: str) -> tuple[tuple[float, ...], int, bool]:
    """The values of the number that starts at a token, the index after it, and whether it is loose."""
    cardinals, ordinals = number_words(language)
    first = tokens[start][0]
    if tokens[start].lastgroup == "digits":
        values, end = _digits(first), start + 1
        while end < len(tokens) and end < start + 3:
            scale = _SCALES.get(tokens[end][0]) or cardinals.get(tokens[end][0], 0)
            if scale < 100 and scale != _SCALES.get(tokens[end][0]):
                break
            values, end = tuple(value * scale for value in values), end + 1
        return values, end, False
    if first not in cardinals and first != "dozen":
        if first in ordinals:
            return (ordinals[first],), start + 1, ordinals[first] < 3 or language != "en"
        return (
            ((_IMPLIED[first],), start + 1, first not in ("twice", "thrice"))
            if first in _IMPLIED
            else ((), start, False)
        )

    total, group, room, end = 0.0, 0.0, float("inf"), start
    for index in range(start, min(start + 14, len(tokens))):
        word = tokens[index][0]
        value = cardinals.get(word, _SCALES.get(word, ordinals.get(word) if word != "second" else None))
        if value is None:
            if word in _JOINERS and room >= (100 if language == "en" else 10):
                continue
            break
        if value >= 1000 and value > total:
            total, group, room = (total + group or 1) * value, 0, value
        elif value >= 1000:
            total, group, room = total + (group or 1) * value, 0, value
        elif word in ("十", "dozen", "vingt", "vingts") and 0 < group % 100 < 10:
            group, room = group + group % 100 * (value - 1), 20
        elif value == 100 and group < 100:
            group, room = (group or 1) * 100, 100
        elif value < room:
            group += value
            room = 100 if value >= 100 else 0 if value % 10 else 20 if language == "fr" else 10
        else:
            break
        end = index + 1
    if end + 1 < len(tokens) and tokens[end][0] == "point" and tokens[end + 1][0] in cardinals:
        group, end = group + cardinals[tokens[end + 1][0]] / 10, end + 2
    if [token[0] for token in tokens[end : end + 3]] == ["and", "a", "half"]:
        group, end = group + 0.5, end + 3
    # "One" is mostly an article or a pronoun, and Chinese numerals are parts of many other words.
    is_loose = total + group <= 1 or (end == start + 1 and (is_unspaced(first) or language == "ko"))
    return (total + group,), end, is_loose


def _digits(written: str) -> tuple[float, ...]:
    parts = re.split(r"[.,]", re.sub(r"[ '\u202f]", "", written))
    if len(parts) == 1:
        return (float(parts[0]),)
    whole, fraction = float("".join(parts)), float(f"{''.join(parts[:-1])}.{parts[-1]}")
    if len(parts[-1]) != 3 or parts[0] == "0":
        return (fraction,)
    return (whole,) if len(parts) > 2 or parts[-1] == "000" else (whole, fraction)


def _hours(clock: str) -> tuple[float, ...]:
    hour, minute, *_ = [*map(int, re.findall(r"\d+", clock)), 0]
    if half := re.search(r"([ap])\.?m", clock):
        return (hour % 12 + 12 * (half[1] == "p") + minute / 60,)
    return (hour + minute / 60, hour + 12 + minute / 60) if 0 < hour < 12 and clock[0] != "0" else (hour + minute / 60,)


@cache
def number_words(language: str) -> tuple[dict[str, float], dict[str, float]]:
    """A language's one-word cardinals and ordinals, in all their forms, from Unicode's rules for spelling them."""
    if language in ("zh", "ja"):
        return dict(_HAN_DIGITS), {}
    cardinals: dict[str, float] = {}
    ordinals: dict[str, float] = {}
    if not language:
        return cardinals, ordinals
    engine = RbnfEngine.for_language("no" if language == "nb" else language)
    for number in (*range(101), *range(200, 1000, 100), *range(1000, 10_001, 1000), 10**6, 2 * 10**6, 10**9):
        for form in engine.format_number(number).text_by_ruleset.values():
            words = fold(form).replace("\xad", "").replace("-", " ").split()
            if len(words) == 1:
                cardinals.setdefault(words[0], number)
            elif number in (100, 200, 1000, 2000, 5000, 10**6, 2 * 10**6, 10**9):
                cardinals.setdefault(words[-1], number // int(str(number)[0]))
    with suppress(ValueError):  # some languages have no rules for them
        for number in range(1, 32):
            for form in engine.format_number(number, FormatPurpose.ORDINAL).text_by_ruleset.values():
                ordinals.setdefault(fold(form).replace("\xad", ""), number)
    return cardinals, ordinals
