"""The parts of a Schema v3 file: its sections, its front matter and its timeline."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

import yaml

from wikifold.base.vocabulary import KEY_FACTS, RELATIONS, SUMMARY, TASKS
from wikifold.markdown.blocks import parse
from wikifold.markdown.compose import escape
from wikifold.markdown.links import plain
from wikifold.wiki.files.links import REF, with_line_feeds

_TITLE = re.compile(r"\n*# +([^\n]*)(?:\n+|\Z)")
_SECTIONS = tuple(f"## {title}" for title in (SUMMARY, KEY_FACTS, RELATIONS))
_AFTER_FACTS = (f"## {RELATIONS}", f"## {TASKS}")
_TABLE_HEAD = "| Relation | Target | Source |\n|---|---|---|\n"
_BULLET = r"- ([a-z-]+) (Page:\w+)(?: ([^|\n]*[^|\s]))?\n"
_BULLETS = re.compile(rf"(?<=^## {RELATIONS}\n\n)(?:{_BULLET})+(?=\n*(?:#|\Z))", re.MULTILINE)
# Editors pad a table's cells.
_TABLE = re.compile(r"^\| *Relation *\| *Target *\| *Source *\| *\n\|[-:| ]+\n((?:\|.*\n)*)", re.MULTILINE)
_CELL = re.compile(r"(?:\[\[[^\[\]\n]*\]\]|\\\||[^|])+")

_FENCED = re.compile(r"\n*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_KEY = re.compile(r"""^("[^"\n]+"|'[^'\n]+'|[^\s#\-\[\]{}"'][^\n:]*?)[ \t]*:(?=\s|$)""", re.MULTILINE)
_ITEM = re.compile(r"^\s*- +(.*)", re.MULTILINE)
_COMMENT = re.compile(r"#.*\n")
# The C parser recurses on the C stack, so what may be nested thousands deep is kept without being looked into.
_MAX_NESTING = 2_000

HEADING = "---\n\n## Timeline\n"

# wiki-kb's server puts a new entry straight after the heading's last letter.
_HEADING = r"^## +(?:Timeline|时间线) *(?=$|- \*\*)"
_UNDER_A_RULE = re.compile(rf"^(?:---+|\*\*\*+|___+) *\n\s*{_HEADING}", re.MULTILINE)
_ANYWHERE = re.compile(_HEADING, re.MULTILINE)
_DATE = r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?:[ T](\d\d?:\d\d[\d:.+Z-]*(?<![:.-])))?"
_ENTRY = re.compile(rf"[-*+] +\**{_DATE}\**(?: *[|:—–] *| +- +| +)(.*)")
_ROW = re.compile(rf"\| *\**{_DATE}\** *\|(.+?)\|? *")
_TIMELINE_TABLE_HEAD = re.compile(r"\|[-:| ]+|\| *(?:时间|日期|time|date) *\|.*", re.IGNORECASE)
_SOURCE = re.compile(r"\s*\[Source: *([^\n]*)\]\s*\Z")
_STORED_SOURCE = re.compile(r" \(source: ([^\n]*)\)\Z")
_MESSAGE_LINK = re.compile(rf"(?:\[[^\n]*\]\()?{REF.pattern}\)?")


# What a page's content gains to be a Schema v3 file, and loses again on its way back: a title, sections, a table.


def with_fence_closed(content: str) -> str:
    """The content without trailing line breaks, and with no fence left open to swallow what follows."""
    content = content.rstrip("\n")
    closer = _closing_fence(content)
    return f"{content}\n{closer}" if closer else content


def heading_of(text: str) -> str:
    """The plain words of the title that a text opens with, if it does."""
    title = _TITLE.match(text)
    return plain(title[0]) if title else ""


def to_schema_v3(content: str, title: str) -> str:
    """The content in Schema v3 form, but with no empty Relations.

    A page with none of the three sections is a person's own, and is given none.
    """
    text = with_fence_closed(content) + "\n"
    lines = text.split("\n")
    if missing := _missing_sections(lines):
        summary, facts = (f"{section}\n\n" if section in missing else "" for section in _SECTIONS[:2])
        first = next(number for number, line in enumerate(lines) if line in _SECTIONS)
        after_facts = next((number for number, line in enumerate(lines) if line in _AFTER_FACTS), len(lines))
        lines.append("")
        lines[after_facts] = facts + lines[after_facts]
        lines[first] = summary + lines[first]
        text = "\n".join(lines)
    if not _TABLE.search(text):
        text = _BULLETS.sub(lambda run: _TABLE_HEAD + re.sub(_BULLET, r"| \1 | \2 | \3 |\n", run[0]), text)
    return (text if _TITLE.match(text) else f"# {escape(title)}\n\n{text}").rstrip("\n")


def from_schema_v3(text: str, base: str) -> tuple[str, str]:
    """Take off what `to_schema_v3` would have added to `base`. Returns the content and the title above it."""
    text, base, title = text.rstrip("\n") + "\n", base.rstrip("\n"), ""
    if not _TITLE.match(base) and (heading := _TITLE.match(text)):
        text, title = "\n" * (len(base) - len(base.lstrip("\n"))) + text[heading.end() :], plain(heading[0])
    if not _TABLE.search(base + "\n"):
        text = _TABLE.sub(lambda table: "".join(map(_row_as_bullet, table[1].split("\n")[:-1])), text)
    for section in _missing_sections(base.split("\n")):  # version 0.1 added an empty Relations too
        text = re.sub(rf"^{section}\n+(?=## |\Z)", "", text, count=1, flags=re.MULTILINE)
    text = text.rstrip("\n")
    return (text.removesuffix(f"\n{closer}") if (closer := _closing_fence(base)) else text), title


def _missing_sections(lines: list[str]) -> list[str]:
    missing = [section for section in _SECTIONS if section not in lines]
    return missing if len(missing) < len(_SECTIONS) else []


def _closing_fence(content: str) -> str:
    pieces = parse(content) if "```" in content or "~~~" in content else ()
    return pieces[-1].closer if pieces else ""


def _row_as_bullet(row: str) -> str:
    cells = (cell.strip().replace(r"\|", "|") for cell in _CELL.findall(row))
    return f"- {words}\n" if (words := " ".join(filter(None, cells))) else ""


# Front matter, cut into its top-level keys, so that those which Wikifold has no field for are kept as written.


class Property(NamedTuple):
    source: str  # the key's lines, as written
    value: Any  # text, or a list or mapping of it. Nothing is taken for a number or a date

    @property
    def text(self) -> str:
        """The value as one line for display. Anything nested is shown as it was written."""
        values = self.value if isinstance(self.value, list) else [self.value]
        is_flat = all(isinstance(value, str) for value in values)
        return " ".join((", ".join(values) if is_flat else self.source.partition(":")[2]).split())

    @property
    def comments(self) -> str:
        """The property's comments, one on each line. Only the scanner can tell them from a `#` in a value."""
        if "#" not in self.source:
            return ""
        try:
            tokens: list[Any] = list(yaml.scan(self.source, yaml.BaseLoader))
        except yaml.YAMLError:
            return ""
        gaps = (self.source[token.end_mark.index : following.start_mark.index] for token, following in pairwise(tokens))
        return "".join(comment for gap in gaps for comment in _COMMENT.findall(gap))


class FrontMatter(NamedTuple):
    properties: dict[str, Property]
    body: str
    invalid_keys: list[str]  # keys whose YAML was invalid


def split_front_matter(text: str) -> FrontMatter:
    """Split a file into front matter and body. A block between two rules that has no key belongs to the body."""
    fenced = _FENCED.match(text)
    if fenced is None:
        return FrontMatter({}, text, [])
    properties, invalid_keys = read_properties(fenced[1])
    is_front_matter = properties or not fenced[1].strip()
    return FrontMatter(properties, text[fenced.end() :].lstrip("\n") if is_front_matter else text, invalid_keys)


def read_properties(source: str) -> tuple[dict[str, Property], list[str]]:
    """The properties by key, and the keys whose YAML was invalid."""
    keys = list(_KEY.finditer(source))
    if not keys or any(line.strip()[:1] not in ("", "#") for line in source[: keys[0].start()].split("\n")):
        return {}, []
    parsed_whole = _load(source)
    starts = [0, *(key.start() for key in keys[1:]), len(source)]
    properties: dict[str, Property] = {}
    invalid_keys = []
    for key, start, end in zip(keys, starts, starts[1:], strict=False):
        name, lines = key[1].strip("\"'"), source[start:end]
        earlier = properties.get(name)
        if (parsed := parsed_whole or _load(lines)) and name in parsed:
            properties[name] = Property(lines, parsed[name])
        else:
            invalid_keys.append(name)
            value = _parse_loosely(source[key.end() : end])
            properties[name] = Property(f"{name if name.isidentifier() else _quoted(name)}: {_quoted(value)}\n", value)
        if earlier:  # the last of a repeated key counts, and the others stay as comments
            invalid_keys += [name] * (name not in invalid_keys)
            commented_out = "".join(f"# {line}\n" for line in earlier.source.removesuffix("\n").split("\n"))
            properties[name] = properties[name]._replace(source=commented_out + properties[name].source)
    return properties, invalid_keys


def write_front_matter(fields: Mapping[str, object], properties: str = "") -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    flow = None if any(isinstance(value, list) for value in fields.values()) else False
    text = yaml.dump(
        dict(fields), Dumper=dumper, allow_unicode=True, sort_keys=False, default_flow_style=flow, width=10**6
    )
    return f"---\n{text}{properties}---\n\n"


def _load(source: str) -> dict[str, Any] | None:
    if sum(map(source.count, ("[", "{", "- ", "? ", ": "))) > _MAX_NESTING:
        keys = list(_KEY.finditer(source))
        return {keys[0][1].strip("\"'"): None} if len(keys) == 1 else None
    try:
        parsed = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _parse_loosely(source: str) -> str | list[str]:
    """The intended value of invalid YAML such as `title: Notes: March` or `tags: [#a, #b]`."""
    text = source.strip()
    if items := _ITEM.findall(source) if source.startswith("\n") else None:
        return [item.strip().strip("\"'") for item in items]
    if text.startswith("[") and text.endswith("]") and not text.startswith("[[") and text.count("[") == 1:
        return [item.strip().strip("\"'") for item in text[1:-1].split(",")]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=not "".join(value).isprintable())


# A page's timeline as Schema v3 has it: below a rule, each entry a bold date, a bar, the event and its source.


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
        elif past_timeline or not (_TIMELINE_TABLE_HEAD.fullmatch(line) or line.strip() == "-"):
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
