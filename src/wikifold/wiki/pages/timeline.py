"""What a filing's entry on a timeline says.

The stored entry only counts statements. Its words are made on reading, from the statements that are on the page now,
so forgetting, undo and moves have nothing to scrub.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from sqlalchemy import Select, bindparam
from sqlmodel import Session, col, select

from wikifold.base.text import shorten
from wikifold.base.vocabulary import StatementKind, StatementState
from wikifold.markdown.compose import escape
from wikifold.markdown.document import is_filed_relation
from wikifold.markdown.links import plain
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Evidence, Statement, TimelineEntry
from wikifold.wiki.pages.lookup import WITH_MERGED

_POINTS_TOLD = 3
_POINT_CHARACTERS = 100
# In the order of their importance to a reader.
_LABELS: dict[StatementKind, str] = {
    "decision": "Decided",
    "task": "To do",
    "question": "Asked",
    "rule": "Rule",
    "fact": "Learned",
    "idea": "Idea",
}
_REPEATED = "Said again"
_COUNT = re.compile(r"[\d,]+ statements? (?:added|confirmed|disputed)")
_TOLD = re.compile(rf"{_COUNT.pattern}|(?:{'|'.join(_LABELS.values())}|{_REPEATED}|[^:\n]+ took on): ")


class Entry(Protocol):
    """A timeline's entry, as a row or as an export's record."""

    at: datetime
    event: str
    transcript_id: str | None
    statement_id: str | None
    by_hand: bool


class Point(NamedTuple):
    """A statement, with one message that it rests on."""

    transcript_id: str
    message: int
    said_at: datetime
    change: int  # that filed the message
    first_change: int  # that made the statement
    text: str
    kind: StatementKind
    state: StatementState
    successor_id: str | None
    reworded: bool


_POINTS = (
    Select[Any](
        *(col(Evidence.transcript_id), col(Evidence.message), col(Evidence.said_at), col(Evidence.change)),
        *(col(Statement.change), col(Statement.text), col(Statement.kind), col(Statement.state)),
        *(col(Statement.successor_id), col(Statement.reworded)),
    )
    .join(Statement, col(Statement.id) == Evidence.statement_id)
    .where(col(Statement.page_id) == bindparam("page"), col(Statement.state) != "undone")
    .where(col(Evidence.transcript_id).in_(bindparam("transcripts", expanding=True)))
)
_ENTRIES = (
    select(TimelineEntry)
    .where(col(TimelineEntry.page_id).in_(WITH_MERGED), col(TimelineEntry.statement_id).is_(None))
    .where(col(TimelineEntry.transcript_id).in_(bindparam("transcripts", expanding=True)))
    .order_by(col(TimelineEntry.at), col(TimelineEntry.id))
)


def read_events(session: Session, page_id: str, entries: Sequence[TimelineEntry]) -> list[str]:
    """The words of some of a page's entries."""
    transcript_ids = sorted({entry.transcript_id or "" for entry in entries if _is_filing(entry)})
    if not transcript_ids:
        return [entry.event for entry in entries]
    params = {"page": page_id, "transcripts": transcript_ids}
    filings = session.exec(_ENTRIES, params=params).all()  # a conversation's other entries take their share
    points = map(Point._make, session.connection().execute(_POINTS, params))
    told = dict(zip((entry.id for entry in filings), tell_events(filings, points), strict=True))
    return [told.get(entry.id, entry.event) for entry in entries]


def tell_events(entries: Sequence[Entry], points: Iterable[Point]) -> list[str]:
    """The words of a page's entries, given oldest first, from the statements that are on that page."""
    filings: dict[str | None, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        if _is_filing(entry):
            filings[entry.transcript_id].append(index)
    windows: dict[tuple[str, int], list[Point]] = defaultdict(list)
    for point in points:
        windows[point.transcript_id, point.change].append(point)
    # An import renumbers changes, so a window is paired with its entry by date and order.
    shares: dict[int, list[Point]] = defaultdict(list)
    for (transcript_id, _), window in sorted(windows.items()):
        said_at = max(point.said_at for point in window)
        if later := [index for index in filings[transcript_id] if entries[index].at >= said_at]:
            earliest = [index for index in later if entries[index].at == entries[later[0]].at]
            shares[next((index for index in earliest if index not in shares), earliest[-1])] += window
    return [_tell(shares[index]) or entry.event for index, entry in enumerate(entries)]


def longest_reading(entry: Entry) -> int:
    """About how many characters an entry's words may come to, for the budget of a reply."""
    return _POINTS_TOLD * _POINT_CHARACTERS if _is_filing(entry) else len(entry.event)


def reads_as_filing(event: str) -> bool:
    """Whether these may be the words of a filing's entry, as any version has written them in a file."""
    return _TOLD.match(event) is not None


def _is_filing(entry: Entry) -> bool:
    return bool(entry.transcript_id and not (entry.by_hand or entry.statement_id) and _COUNT.match(entry.event))


def _tell(points: list[Point]) -> str:
    """The main points in one line: news before repeats, and what still holds before what does not."""
    kinds = list(_LABELS)

    def rank(point: Point) -> tuple[object, ...]:
        return _is_repeat(point), _is_superseded(point), kinds.index(point.kind), point.message, point.text

    ranked = list({point.text: point for point in sorted(filter(_is_worth_telling, points), key=rank)}.values())
    parts, last_label = [], ""
    # One plain fact says what it was about. More would repeat the page.
    plain_facts = [point for point in ranked if point.kind in ("fact", "idea") or _is_repeat(point)]
    untold = set(plain_facts[1:])
    for point in [point for point in ranked if point not in untold][:_POINTS_TOLD]:
        task = read_task(point.text)
        owner = task.owner if task and point.kind == "task" else ""
        label = f"{owner[0].upper()}{owner[1:]} took on" if owner else _LABELS[point.kind]
        label = _REPEATED if _is_repeat(point) else label
        words = _in_brief(task.words if task else point.text)
        if _is_superseded(point):  # an old fact's words have an entry of their own, but a decision's day is history
            words = (
                "something that has since been superseded" if point.kind == "fact" else f"{words} (since superseded)"
            )
        parts.append(words if label == last_label else f"{label}: {words}")
        last_label = label
    if len(ranked) > len(parts):
        parts.append(f"and {len(ranked) - len(parts):,} more")
    return " · ".join(parts)


def _is_worth_telling(point: Point) -> bool:
    if point.state != "current" and not (point.state == "superseded" and point.successor_id):
        return False
    if task := read_task(point.text):
        return task.progress == "open"  # closing one has an entry of its own
    return not (point.reworded or is_filed_relation(point.text))  # words that a person replaced are not repeated


def _is_repeat(point: Point) -> bool:
    return point.change > point.first_change


def _is_superseded(point: Point) -> bool:
    """Whether a statement no longer holds. That a task was taken on stays true when it is closed."""
    return point.state == "superseded" and point.kind not in ("task", "question")


def _in_brief(text: str) -> str:
    """One short line of Markdown. Markup is dropped from a text that must be cut, since half of it would show."""
    if len(text) <= _POINT_CHARACTERS and "\n" not in text:
        return text
    return escape(shorten(plain(text), _POINT_CHARACTERS))
