"""The secrets in a table's column: Markdown, CSV, tab-separated, aligned with spaces, or an SQL insert."""

import re
from collections.abc import Iterable, Iterator

from wikifold.base.redaction.assignments import is_description
from wikifold.base.redaction.cues import Cue, kind_of_name
from wikifold.base.redaction.looks import Look, look_of
from wikifold.base.redaction.spans import Span

_LONGEST_ROW = 2000
_CELLS = {
    "|": re.compile(r"((?:\\\||[^|])*)(?:\||$)"),
    "\t": re.compile(r"([^\t]*)(?:\t|$)"),
    ";": re.compile(r'( ?"[^"]*"|[^;]*)(?:;|$)'),
    ",": re.compile(r'( ?"[^"]*"|[^,]*)(?:,|$)'),
    "  ": re.compile(r"(\S+(?: \S+)*)"),
}
_MINIMUM_LOOK = {"password": Look.WORD, "pin": Look.NUMBER, "token": Look.LIKELY, "key": Look.RANDOM}
_HEADING = re.compile(r"""[\s"*`]*+[\w #/?.&'-]{0,40}+(?:(?<= )\([^()]*\))?[\s"*`]*+""")
_DIVIDER = re.compile(r"[-+=|: \r]+")
_INSERT = re.compile(r"\(([\w\s,`\"]{1,1000})\)\s*values\s*(?=\()", re.IGNORECASE)
_TUPLE = re.compile(r"[\s,]*\(((?:'[^']*'|\([^()]*\)|[^()'])*+)\)")
_SQL_CELL = re.compile(r"(\s*'[^']*'|[^,]*)(?:,|$)")


def secrets_in_tables(text: str, cues: Iterable[Cue]) -> Iterator[tuple[Span, str]]:
    scanned_to = 0
    for cue in cues:
        if cue.start < scanned_to or cue.kind == "login" or (scanned_to := text.find("\n", cue.end)) < 0:
            scanned_to = len(text) if scanned_to < 0 else scanned_to
            continue
        header = text[text.rfind("\n", 0, cue.start) + 1 : scanned_to].rstrip("\r")
        cell = next((pattern for mark, pattern in _CELLS.items() if mark in header.strip()), None)
        names = cell.findall(header) if cell and len(header) < _LONGEST_ROW else []
        if not (cell and (columns := _secret_columns(names))) or not _is_header(names):
            continue
        while scanned_to < len(text):
            end = newline if (newline := text.find("\n", scanned_to + 1)) >= 0 else len(text)
            row = list(cell.finditer(text, scanned_to + 1, min(end, scanned_to + _LONGEST_ROW)))
            if len(row) != len(names) and not _DIVIDER.fullmatch(text, scanned_to + 1, end):
                break
            # Lines of code have commas and runs of spaces too, so there a plain word is not enough.
            yield from _secrets_in_row(row, columns, Look.WORD if "|" in header or " " not in header else Look.LIKELY)
            scanned_to = end
    for insert in _INSERT.finditer(text) if "VALUES" in text or ") values" in text else ():
        columns, position = _secret_columns(insert[1].split(",")), insert.end()
        while columns and (values := _TUPLE.match(text, position, position + _LONGEST_ROW)):
            yield from _secrets_in_row(list(_SQL_CELL.finditer(text, *values.span(1))), columns, Look.WORD)
            position = values.end()


def _is_header(names: list[str]) -> bool:
    """Whether these cells are a table's header, rather than a line of code or prose with the same punctuation."""
    return all(map(_HEADING.fullmatch, names)) and (len(names) > 3 or sum(bool(name.strip()) for name in names) > 1)


def _secret_columns(names: list[str]) -> dict[int, str]:
    kinds = (
        kind_of_name(name.strip()) if len(name.partition("(")[0].split()) <= 4 and len(name) < 80 else None
        for name in names
    )
    return {number: kind for number, kind in enumerate(kinds) if kind and kind in _MINIMUM_LOOK}


def _secrets_in_row(row: list[re.Match[str]], columns: dict[int, str], minimum: Look) -> Iterator[tuple[Span, str]]:
    for number, kind in columns.items():
        value = row[number][1].strip().strip("`\"'") if number < len(row) else ""
        look = look_of(value)
        is_word = look == Look.WORD and (
            len(value) < 6 or not value.isalpha() or value.istitle() or is_description(value)
        )
        if look == Look.NUMBER if kind == "pin" else look >= max(minimum, _MINIMUM_LOOK[kind]) and not is_word:
            start = row[number].start() + row[number][1].find(value)
            yield (start, start + len(value)), kind
