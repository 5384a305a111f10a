"""Word-level differences between two texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape
from typing import Literal

from wikifold.markdown.citations import CITATION
from wikifold.markdown.merge import bare_lines, hunks

_CONTEXT_LINES = 2
_LINES_PER_ROW = 20
_MAX_COMPARISONS = 1_000_000  # past this, a row is marked whole
_MIN_SIMILARITY = 0.35  # below this, two texts share only chance words
_BULLET = re.compile(r"^( *)- ", re.MULTILINE)  # which would read as the sign of a removed line
_TOKEN = re.compile(rf"{CITATION.pattern}|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+ ?|\s+|. ?")


@dataclass(frozen=True)
class Row:
    kind: Literal["same", "changed", "gap"]
    old: str = ""
    new: str = ""

    def html(self) -> tuple[str, str]:
        """Both sides, with changed words in `<del>` and `<ins>`. Only the rows that are shown pay for this."""
        old, new = (
            [match[0] for match in _TOKEN.finditer(_BULLET.sub(r"\1• ", text))] for text in (self.old, self.new)
        )
        if self.kind != "changed" or not (old and new):
            return _render_tokens(old), _render_tokens(new)
        matcher = SequenceMatcher(None, old, new, autojunk=False) if len(old) * len(new) < _MAX_COMPARISONS else None
        if matcher is None or matcher.ratio() < _MIN_SIMILARITY:
            return _render_tokens(old, "del"), _render_tokens(new, "ins")
        codes = matcher.get_opcodes()
        return (
            "".join(_render_tokens(old[start:end], "del" * (code != "equal")) for code, start, end, _, _ in codes),
            "".join(_render_tokens(new[start:end], "ins" * (code != "equal")) for code, _, _, start, end in codes),
        )


def diff_rows(old_text: str, new_text: str) -> list[Row]:
    old, new = ([line for line in bare_lines(text) if line.strip()] for text in (old_text, new_text))
    rows: list[Row] = []
    position = 0
    for hunk in hunks(old, new):
        rows += _context_rows(old[position : hunk.start], after=bool(rows), before=True)
        rows += _changed_rows(old[hunk.start : hunk.end], hunk.new)
        position = hunk.end
    return [*rows, *_context_rows(old[position:], after=True, before=False)] if rows else []


def _changed_rows(old: Sequence[str], new: Sequence[str]) -> Iterator[Row]:
    step = 1 if len(old) == len(new) else _LINES_PER_ROW
    for start in range(0, max(len(old), len(new)), step):
        yield Row("changed", "\n".join(old[start : start + step]), "\n".join(new[start : start + step]))


def _context_rows(lines: Sequence[str], *, after: bool, before: bool) -> list[Row]:
    """The unchanged lines that come just after one change or just before another."""
    first, last = _CONTEXT_LINES * after, _CONTEXT_LINES * before
    if len(lines) <= first + last:
        return [Row("same", line) for line in lines]
    return [
        *(Row("same", line) for line in lines[:first]),
        Row("gap"),
        *(Row("same", line) for line in lines[len(lines) - last :]),
    ]


def _render_tokens(tokens: Sequence[str], tag: str = "") -> str:
    """Tokens as HTML, inside `tag` if given. A citation shows as its label, since its address would drown the words."""
    html = "".join(
        f"<cite>{escape(match[1] or token)}</cite>" if (match := CITATION.fullmatch(token)) else escape(token)
        for token in tokens
    )
    words = html.rstrip(" ") or html
    return f"<{tag}>{words}</{tag}>{html[len(words) :]}" if tag and html else html
