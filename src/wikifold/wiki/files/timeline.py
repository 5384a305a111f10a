"""A page's timeline as Schema v3 has it: below a rule, each entry a bold date, a bar, the event and its source."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from wikifold.wiki.files.link_syntax import REF, with_line_feeds

HEADING = "---\n\n## Timeline\n"

# wiki-kb's server puts a new entry straight after the heading's last letter.
_HEADING = r"^## +(?:Timeline|时间线) *(?=$|- \*\*)"
_UNDER_A_RULE = re.compile(rf"^(?:---+|\*\*\*+|___+) *\n\s*{_HEADING}", re.MULTILINE)
_ANYWHERE = re.compile(_HEADING, re.MULTILINE)
_DATE = r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?:[ T](\d\d?:\d\d[\d:.+Z-]*(?<![:.-])))?"
_ENTRY = re.compile(rf"[-*+] +\**{_DATE}\**(?: *[|:—–] *| +- +| +)(.*)")
_ROW = re.compile(rf"\| *\**{_DATE}\** *\|(.+?)\|? *")
_TABLE_HEAD = re.compile(r"\|[-:| ]+|\| *(?:时间|日期|time|date) *\|.*", re.IGNORECASE)
_SOURCE = re.compile(r"\s*\[Source: *([^\n]*)\]\s*\Z")
_STORED_SOURCE = re.compile(r" \(source: ([^\n]*)\)\Z")
_MESSAGE_LINK = re.compile(rf"(?:\[[^\n]*\]\()?{REF.pattern}\)?")


class TimelineLine(NamedTuple):
    day: str
    event: str
    transcript_id: str | None = None
    message: int | None = None


def write_timeline(events: Iterable[TimelineLine]) -> str:
    entries = []
    for day, event, transcript_id, message in events:
        text, source = with_line_feeds(event).rstrip(), ""
        if transcript_id:
            source = f"Transcript:{transcript_id}{f'#m{message}' if message else ''}"
        elif match := _STORED_SOURCE.search(text):
            text, source = text[: match.start()], match[1]
        lines = f"{text}\n[Source: {source}]" if source else text
        entries.append(f"- **{day}** | " + re.sub(r"\n(?=.)", "\n  ", lines) + "\n")
    return HEADING + "\n" * bool(entries) + "".join(entries)


def count_timelines(text: str) -> int:
    return len(_UNDER_A_RULE.findall(text)) if "## " in text else 0


def split_timeline(text: str, *, rule: bool = True) -> tuple[str, list[TimelineLine], str]:
    """What stands above the last timeline, its entries, and whatever else stands in or below it."""
    headings = list(_UNDER_A_RULE.finditer(text)) or ([] if rule else list(_ANYWHERE.finditer(text)))
    if not headings:
        return text, [], ""
    entries: list[tuple[str, list[str]]] = []
    rest: list[str] = []
    in_entry = past_timeline = False
    for line in text[headings[-1].end() :].split("\n"):
        past_timeline |= not rule and line.startswith(("# ", "## "))
        match = None if past_timeline else _ENTRY.fullmatch(line) or _ROW.fullmatch(line)
        if match and (day := _parse_day(match)):
            # An entry has only a day, so a time of day opens its words.
            entries.append((day, [f"{match[4] or ''} {match[5].lstrip()}".lstrip()]))
            in_entry = True
        elif in_entry and (not line.strip() or line.startswith((" ", "\t", "[Source:"))):
            entries[-1][1].append(line.removeprefix("  "))
        elif past_timeline or not (_TABLE_HEAD.fullmatch(line) or line.strip() == "-"):
            rest.append(line)
            in_entry = False
    events = [_parse_event(day, "\n".join(lines).rstrip()) for day, lines in entries]
    return (
        text[: headings[-1].start()],
        [event for event in events if event.event],
        "\n".join(rest).strip("\n").rstrip(),
    )


def _parse_day(match: re.Match[str]) -> str | None:
    """An entry's date as YYYY-MM-DD, or as YYYY-MM if it has no day. None if it is not a valid date."""
    with suppress(ValueError):
        day = date(int(match[1]), int(match[2]), int(match[3] or 1))
        return day.isoformat()[: None if match[3] else 7] if 1000 <= day.year <= 9000 else None
    return None


def _parse_event(day: str, text: str) -> TimelineLine:
    start = text.rfind("[Source:")
    source = _SOURCE.match(text, start) if start >= 0 else None
    if source is None:
        return TimelineLine(day, text)
    text = text[:start].rstrip()
    if (citation := _MESSAGE_LINK.fullmatch(source[1])) and citation[1] == "Transcript":
        return TimelineLine(day, text, citation[2], int(citation[3]) if citation[3] else None)
    return TimelineLine(day, f"{text} (source: {source[1]})")
