"""A conversation's digest: what was decided, assigned, asked and learned, and what that replaced.

It is made on reading from statements and their evidence, so it follows undo and forgetting and stores nothing.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from wikifold.base.text import shorten
from wikifold.base.vocabulary import WAITING, StatementKind
from wikifold.markdown.document import is_filed_relation
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Evidence, Statement, TimelineEntry, Transcript
from wikifold.wiki.pages.editor import latest_version
from wikifold.wiki.pages.lookup import pages_by_id, spell_out
from wikifold.wiki.receipts import Receipt

# Receipts go to agents, who pay for every word.
_ITEMS_SHOWN = 5
_CHANGES_SHOWN = 10
_CHARACTERS = 200
_LISTS: dict[StatementKind, str] = {"decision": "decided", "task": "assigned", "question": "asked"}

Since = Literal["done", "answered", "dropped", "superseded", "reworded"]


def _omitted_if_empty(default: Any, description: str | None = None) -> Any:
    return Field(default=default, exclude_if=lambda value: not value, description=description)


class DigestItem(BaseModel):
    text: str
    page_id: str
    message: int
    owner: str = _omitted_if_empty("")
    due: date | None = _omitted_if_empty(None)
    status: Since | None = _omitted_if_empty(None, "What has become of it.")


class Replacement(BaseModel):
    old: str
    new: str
    page_id: str


class Digest(BaseModel):
    decided: list[DigestItem] = _omitted_if_empty([])
    assigned: list[DigestItem] = _omitted_if_empty([])
    asked: list[DigestItem] = _omitted_if_empty([])
    learned: list[DigestItem] = _omitted_if_empty([], "Facts, rules and ideas.")
    closed: list[DigestItem] = _omitted_if_empty([])
    superseded: list[Replacement] = _omitted_if_empty([])
    disputed: list[Replacement] = _omitted_if_empty([], "Both are on the page, for a person to choose.")
    outdated: list[Replacement] = _omitted_if_empty([], "`old` is this conversation's; the wiki had newer words.")
    more: dict[str, int] = _omitted_if_empty({}, "How many of each list are not shown.")


class ReceiptView(Receipt):
    """A receipt as it is read. The digest is never stored."""

    digest: Digest | None = _omitted_if_empty(None, "Given once filing has ended.")


def read_digest(session: Session, transcript: Transcript) -> Digest | None:
    """The digest, if anything filed from the transcript still stands. One that is waiting is polled, so it has none."""
    if transcript.status in WAITING:
        return None
    return _DigestReader(session, transcript).read()


class _DigestReader:
    def __init__(self, session: Session, transcript: Transcript) -> None:
        self._session, self._transcript = session, transcript
        self._filed: dict[str, Statement] = {}  # in the order said, and news before repeats
        self._messages: dict[str, int] = {}
        query = select(Statement, Evidence.message).join(Evidence).where(Evidence.transcript_id == transcript.id)
        order = (col(Evidence.change) > Statement.change, col(Evidence.message), col(Statement.text_hash))
        for statement, message in session.exec(query.order_by(*order)):
            if _stands(statement) and not is_filed_relation(statement.text):
                self._filed[statement.id] = statement
                self._messages.setdefault(statement.id, message)
        self._pages = pages_by_id(session, transcript.wiki_id, {row.page_id for row in self._filed.values()})

    def read(self) -> Digest | None:
        changes = self._changes()
        # Words that stand in a pair are not listed again, unless they are a decision or a task that now holds.
        paired = {old.id for pairs in changes.values() for old, _ in pairs}
        paired |= {new.id for pairs in changes.values() for _, new in pairs if new.kind not in _LISTS}
        lists: dict[str, list[Statement]] = defaultdict(list)
        for statement in self._filed.values():
            if statement.page_id in self._pages and statement.id not in paired:
                lists["closed" if _is_closing(statement) else _LISTS.get(statement.kind, "learned")].append(statement)
        digest = Digest()
        for name, statements in lists.items():
            statements.sort(key=lambda statement: statement.kind != "rule")
            _fill(digest, name, statements, _ITEMS_SHOWN if name == "learned" else _CHANGES_SHOWN, self._item)
        for name, pairs in changes.items():
            _fill(digest, name, pairs, _CHANGES_SHOWN, self._replacement)
        return digest if lists or changes else None

    def _changes(self) -> dict[str, list[tuple[Statement, Statement]]]:
        """Each old statement with its new one, by the digest's list. The timeline says who ended a statement."""
        session, changes = self._session, defaultdict(list)
        ended = select(Statement).join(TimelineEntry, col(TimelineEntry.statement_id) == Statement.id)
        ended = ended.where(TimelineEntry.transcript_id == self._transcript.id).order_by(col(TimelineEntry.id))
        for old in {row.id: row for row in session.exec(ended)}.values() if self._filed else ():
            new = session.get(Statement, old.successor_id) if old.state == "superseded" and old.successor_id else None
            if new and _stands(new) and new.page_id in self._pages:
                if new.id not in self._filed and old.id in self._filed:
                    changes["outdated"].append((old, new))
                elif new.id in self._filed and not _is_closing(new):
                    changes["superseded"].append((old, new))
        for new in self._filed.values():
            other = session.get(Statement, new.disputes_id) if new.disputes_id and new.state == "current" else None
            if other and other.state == "current" and new.page_id in self._pages:
                changes["disputed"].append((other, new))
        return changes

    def _item(self, statement: Statement) -> DigestItem:
        task = read_task(statement.text)
        return DigestItem(
            text=self._words(task.words if task else statement.text),
            page_id=self._pages[statement.page_id].id,
            message=self._messages[statement.id],
            owner=self._words(task.owner) if task else "",
            due=task.due if task else None,
            status=self._status(statement),
        )

    def _replacement(self, pair: tuple[Statement, Statement]) -> Replacement:
        old, new = (self._words(_without_open_box(statement.text)) for statement in pair)
        return Replacement(old=old, new=new, page_id=self._pages[pair[1].page_id].id)

    def _status(self, statement: Statement) -> Since | None:
        latest = statement if _is_closing(statement) else latest_version(self._session, statement)
        if latest.progress and latest.progress != "open":
            return "answered" if (latest.kind, latest.progress) == ("question", "done") else latest.progress
        return "superseded" if latest is not statement else "reworded" if statement.reworded else None

    def _words(self, text: str) -> str:
        return shorten(spell_out(self._session, self._transcript.wiki_id, text), _CHARACTERS)


def _fill(digest: Digest, name: str, rows: list[Any], limit: int, show: Callable[[Any], BaseModel]) -> None:
    setattr(digest, name, [show(row) for row in rows[:limit]])
    if len(rows) > limit:
        digest.more[name] = len(rows) - limit


def _stands(statement: Statement) -> bool:
    """Whether a statement is on its page or was superseded there, and not withdrawn, removed or undone."""
    return statement.state == "current" or (statement.state == "superseded" and statement.successor_id is not None)


def _is_closing(statement: Statement) -> bool:
    """Whether a statement was filed as the closed form of a task or question, and not ticked later by hand."""
    task = read_task(statement.text)
    return task is not None and task.progress != "open"


def _without_open_box(text: str) -> str:
    return text.removeprefix("[ ] ")
