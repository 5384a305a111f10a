"""What a page's content gains to be a Schema v3 file, and loses again on its way back: a title, sections, a table."""

import re

from wikifold.base.vocabulary import KEY_FACTS, RELATIONS, SUMMARY
from wikifold.markdown.blocks import parse
from wikifold.markdown.compose import escape
from wikifold.markdown.links import plain

_TITLE = re.compile(r"\n*# +([^\n]*)(?:\n+|\Z)")
_SECTIONS = tuple(f"## {title}" for title in (SUMMARY, KEY_FACTS, RELATIONS))
_TABLE_HEAD = "| Relation | Target | Source |\n|---|---|---|\n"
_BULLET = r"- ([a-z-]+) (Page:\w+)(?: ([^|\n]*[^|\s]))?\n"
_BULLETS = re.compile(rf"(?<=^## {RELATIONS}\n\n)(?:{_BULLET})+(?=\n*(?:#|\Z))", re.MULTILINE)
# Editors pad a table's cells.
_TABLE = re.compile(r"^\| *Relation *\| *Target *\| *Source *\| *\n\|[-:| ]+\n((?:\|.*\n)*)", re.MULTILINE)
_CELL = re.compile(r"(?:\[\[[^\[\]\n]*\]\]|\\\||[^|])+")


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
    """The content in Schema v3 form. A page with none of the three sections is a person's own, and is given none."""
    text = with_fence_closed(content) + "\n"
    lines = text.split("\n")
    if missing := _missing_sections(lines):
        summary, facts, relations = (f"{section}\n\n" if section in missing else "" for section in _SECTIONS)
        first = next(number for number, line in enumerate(lines) if line in _SECTIONS)
        lines[first] = summary + lines[first]
        if facts and not relations:
            at = next(number for number, line in enumerate(lines) if line.endswith(_SECTIONS[2]))
            lines[at] = lines[at].removesuffix(_SECTIONS[2]) + facts + _SECTIONS[2]
        text = "\n".join(lines) + (f"\n{facts}{relations}" if relations else "")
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
    for section in _missing_sections(base.split("\n")):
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
