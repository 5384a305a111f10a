"""History as a person reads it: a log, one change, or two revisions side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from html import escape
from typing import Any, Literal

from sqlalchemy import func
from sqlmodel import Session, col, select

from wikifold.accounts.access import open_page, open_wiki, role_in
from wikifold.base.text import ID_PATTERN
from wikifold.base.urls import change_path
from wikifold.markdown.links import CITATION
from wikifold.markdown.merge import bare_lines, hunks
from wikifold.operations.history import ChangeHead, get_change, get_history
from wikifold.operations.rendering import to_html_in_session
from wikifold.services.context import RequestContext
from wikifold.store.tables import Change, Page, Revision
from wikifold.web.views.frame import Frame, frame_around, frame_of, read_frame
from wikifold.wiki.history.evidence import kept_by_hand
from wikifold.wiki.history.imports import hidden_by, import_arrivals
from wikifold.wiki.history.log import page_as_it_was, revisions_of, state_before
from wikifold.wiki.history.undo import needs_owner

_ROWS_PER_PART = 150
_COMPARED_FIELDS = (
    "title",
    "name",
    "description",
    "guide",
    "time_zone",
    "type",
    "status",
    "shelf",
    "tags",
    "merged_into",
)
_UNDID = re.compile(rf"Undid change ({ID_PATTERN})")

_CONTEXT_LINES = 2
_LINES_PER_ROW = 20
_MAX_COMPARISONS = 1_000_000  # past this, a row is marked whole
_MIN_SIMILARITY = 0.35  # below this, two texts share only chance words
_BULLET = re.compile(r"^( *)- ", re.MULTILINE)  # which would read as the sign of a removed line
_TOKEN = re.compile(rf"{CITATION.pattern}|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+ ?|\s+|. ?")


# Word-level differences between two texts.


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


# History as a person reads it.


@dataclass(frozen=True)
class LogRow:
    change: ChangeHead
    reason: str  # HTML
    revision: int | None = None  # in a page's log, the revision that it made
    growth: int | None = None  # and by how many characters


@dataclass(frozen=True)
class Log:
    frame: Frame
    page: Page | None
    entries: list[LogRow]
    next_cursor: str | None


@dataclass(frozen=True)
class Difference:
    title: str
    page_id: str | None  # unset for the wiki's own text
    revision: int
    fields: list[tuple[str, str, str]]  # each one's name, old value and new value
    rows: list[Row]


@dataclass(frozen=True)
class Comparison:
    frame: Frame
    differences: list[Difference]
    part_count: int
    entry: LogRow | None = None
    can_undo: bool = False
    undone_by: str | None = None
    imported: int = 0  # conversations that undoing its whole import would take back
    hidden: int = 0  # conversations that it took out of sight
    kept_by_hand: Sequence[str] = ()  # statements that it left with no source


def read_log(ctx: RequestContext, wiki: str, cursor: str | None = None, limit: int | None = None) -> Log:
    frame = read_frame(ctx, wiki)  # first, so that a change in between alters the pulse
    history = get_history(ctx, frame.wiki_id, cursor=cursor)
    with ctx.services.database.reading() as session:
        return Log(frame, None, _log_rows(session, ctx, frame.wiki_id, history.changes[:limit]), history.next_cursor)


def read_page_log(ctx: RequestContext, page_id: str, cursor: str | None) -> Log:
    history = get_history(ctx, page_id=page_id, cursor=cursor)
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id, deleted=True)
        revisions = select(Change.id, Revision.number).where(
            Revision.subject_id == page.id,
            Change.wiki_id == Revision.wiki_id,
            Change.number == Revision.change,
            col(Change.id).in_([change.change_id for change in history.changes]),
        )
        numbers = dict(session.exec(revisions).all())
        lengths = select(Revision.number, func.length(Revision.snapshot["content"].as_string())).where(
            Revision.subject_id == page.id, col(Revision.number).in_({n - i for n in numbers.values() for i in (0, 1)})
        )
        sizes = dict(session.exec(lengths).all())
        entries = [
            replace(entry, revision=number, growth=sizes[number] - sizes.get(number - 1, 0))
            for entry in _log_rows(session, ctx, page.wiki_id, history.changes)
            if (number := numbers.get(entry.change.change_id))
        ]
        frame = frame_around(session, ctx, page)
        return Log(frame, page, entries, history.next_cursor)


def read_change(ctx: RequestContext, change_id: str, part: int = 1) -> Comparison:
    head = get_change(ctx, change_id)
    with ctx.services.database.reading() as session:
        wiki = open_wiki(session, ctx, head.wiki_id)
        change = session.exec(select(Change).where(Change.id == head.change_id)).one()
        differences = [
            _difference(
                revision.subject_id if revision.kind == "page" else None,
                revision.number,
                state_before(session, revision),
                revision.snapshot,
            )
            for revision in revisions_of(session, change)
            if revision.kind in ("page", "wiki")
        ]
        may_undo = role_in(session, ctx, wiki.id) == "owner" or not needs_owner(session, change)
        imported = {arrival.subject_id for arrival in import_arrivals(session, change)} if may_undo else set()
        return Comparison(
            frame_of(session, ctx, wiki),
            *_paginate(differences, part),
            entry=_log_rows(session, ctx, wiki.id, [head])[0],
            can_undo=may_undo and not (change.final or change.undone_by or change.number == 1),
            imported=len(imported),
            hidden=len(hidden_by(session, change)),
            kept_by_hand=kept_by_hand(session, change),
            undone_by=session.get_one(Change, (wiki.id, change.undone_by)).id if change.undone_by else None,
        )


def compare_revisions(ctx: RequestContext, page_id: str, old: int, new: int | None, part: int) -> Comparison:
    """Compare two revisions of a page. Without `new`, the old one is compared with the page as it is now."""
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id, deleted=True)
        before, after = (page_as_it_was(session, page, number or page.revision) for number in (old, new))
        difference = _difference(page.id, after.revision, before.model_dump(), after.model_dump())
        frame = frame_around(session, ctx, page)
        return Comparison(frame, *_paginate([difference], part))


def changes_named_in_error(ctx: RequestContext, wiki: str, error_message: str) -> list[str]:
    """The changes that an error says are in the way. Some ordinary words look like ids, so they are looked up."""
    with ctx.services.database.reading() as session:
        is_named = col(Change.id).in_(re.findall(rf"\b{ID_PATTERN}\b", error_message))
        return list(session.exec(select(Change.id).where(is_named, Change.wiki_id == open_wiki(session, ctx, wiki).id)))


def _log_rows(session: Session, ctx: RequestContext, wiki_id: str, changes: list[ChangeHead]) -> list[LogRow]:
    reasons = [
        _UNDID.sub(lambda match: f"Undid [a change]({change_path(match[1])})", change.reason) for change in changes
    ]
    return [LogRow(*pair) for pair in zip(changes, to_html_in_session(session, ctx, wiki_id, reasons), strict=True)]


def _difference(page_id: str | None, number: int, before: dict[str, Any] | None, after: dict[str, Any]) -> Difference:
    before = before or {}
    fields = [
        (name.replace("_", " "), _format_value(before.get(name)), _format_value(after.get(name)))
        for name in _COMPARED_FIELDS
    ]
    return Difference(
        title=after.get("title") or after["name"],
        page_id=page_id,
        revision=number,
        fields=[(name, old, new) for name, old, new in fields if old != new],
        rows=diff_rows(before.get("content", ""), after["content"]),
    )


def _format_value(value: str | list[str] | None) -> str:
    return ", ".join(value) if isinstance(value, list) else value or ""


def _paginate(differences: list[Difference], part: int) -> tuple[list[Difference], int]:
    """One part of a long comparison, and how many it has. A difference's heading counts as a row."""
    shown, start = [], (part - 1) * _ROWS_PER_PART
    for difference in differences:
        if -_ROWS_PER_PART < start <= len(difference.rows):
            shown.append(replace(difference, rows=difference.rows[max(start - 1, 0) : start - 1 + _ROWS_PER_PART]))
        start -= len(difference.rows) + 1
    return shown, -(-sum(len(difference.rows) + 1 for difference in differences) // _ROWS_PER_PART)
