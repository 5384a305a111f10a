"""The pages as they will be once the plan is applied, so that each decision sees those made before it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any, cast

from wikifold.base.language.english import Language
from wikifold.base.language.languages import language_of
from wikifold.base.language.phrases import capitalised
from wikifold.base.text import count_words, name_key
from wikifold.base.vocabulary import RELATIONS, TASKS, PageType, StatementKind
from wikifold.librarian.planners.local.claims import Claim, claim_of
from wikifold.librarian.planners.local.model import Meanings
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.subjects import Gist
from wikifold.librarian.planners.local.tasks import as_task
from wikifold.markdown.tasks import read_task
from wikifold.plans.briefing import Briefing, OpenPage
from wikifold.plans.edits.pages import Merge
from wikifold.plans.edits.statements import Move
from wikifold.plans.edits.writes import Add, Open, Supersede
from wikifold.plans.plan import QuotingPlan

_SAMPLE = 16  # statements that stand for a page, so that a long one costs no more than a short one
_FEW_PAGES = 3  # which say little of what a wiki is for
_EARLIER = re.compile(r"\*[^*\n]{1,20} \(\d{4}-\d\d-\d\d\):\*\s+")


@dataclass(eq=False)
class DraftStatement:
    handle: str
    page: "DraftPage"
    heading: str
    text: str
    speakers: tuple[str, ...]
    said_at: datetime
    kind: StatementKind = "fact"
    is_fixed: bool = False  # a person wrote it, or it is in dispute: it stays as and where it is
    is_quoted: bool = True
    edit: Add | Open | Supersede | None = None  # that files it, if it is not on its page yet

    @property
    def claim(self) -> Claim:
        words = task.words if (task := read_task(self.text)) else self.text
        return claim_of(
            _EARLIER.sub("", words, count=1) if self.is_earlier else words, self.speakers, self.page.language
        )

    @property
    def is_earlier(self) -> bool:
        return bool(_EARLIER.match(self.text))

    @property
    def is_open(self) -> bool:
        return self.text.startswith("[ ] ")

    def marked_earlier(self, part: str = "") -> str:
        """Its text, or that part of it, under the mark."""
        name = next((f"{speaker}: " for speaker in self.speakers if self.text.startswith(f"{speaker}: ")), "")
        text = f"{name}{capitalised(part).rstrip('.')}." if part else self.text
        gap = "\n\n" if text.startswith(("`" * 3, "~" * 3, "|", "- ", "1. ")) else " "
        return f"*{self.page.language.earlier} ({self.said_at.date()}):*{gap}{text}"


@dataclass(eq=False)
class DraftPage:
    id: str
    title: str
    language: Language
    type: PageType = "concept"
    shelf: str = ""
    statements: list[DraftStatement] = field(default_factory=list)
    briefed: OpenPage | None = None  # the page before this plan, unless it is new
    links: set[str] = field(default_factory=set)  # the ids in its relations
    see_also: list["DraftPage"] = field(default_factory=list)  # the other halves of a split
    is_changed: bool = False

    @property
    def may_rename(self) -> bool:
        is_free = self.briefed is None or not (self.briefed.title_by_hand or self.briefed.hidden)
        return is_free and self.type not in ("person", "meeting") and ": " not in self.title  # an offshoot's stays

    @property
    def facts(self) -> list[DraftStatement]:
        return [statement for statement in self.statements if statement.heading != TASKS]

    def sections(self) -> dict[str, list[DraftStatement]]:
        sections: dict[str, list[DraftStatement]] = {}
        for statement in self.facts:
            sections.setdefault(statement.heading, []).append(statement)
        return sections


def word_count(statements: Iterable[DraftStatement]) -> int:
    return sum(count_words(statement.text) for statement in statements)


class Drafts:
    """The open pages and the new ones, and the plan that gets them there."""

    def __init__(self, briefing: Briefing, meanings: Meanings, open_page: Callable[[str], OpenPage | None]) -> None:
        self.plan = QuotingPlan()
        self.meanings = meanings
        self.pages = [_to_draft(page) for page in briefing.open_pages]
        self._briefing, self._open_page = briefing, open_page
        shelves = Counter(page.shelf for page in briefing.pages)
        self.shelves_in_use = {shelf for shelf, pages in shelves.items() if pages > 1 and shelves.total() > _FEW_PAGES}
        self._numbers = count(1)
        self._merged: set[str] = set()

    def open(self, page_id: str) -> DraftPage | None:
        is_closed = page_id not in self._merged and all(page.id != page_id for page in self.pages)
        if is_closed and (opened := self._open_page(page_id)):
            self.pages.append(_to_draft(opened))
        return next((page for page in self.pages if page.id == page_id), None)

    def find(self, title: str) -> DraftPage | None:
        """The page with this title, which is opened if it was only listed."""
        key = name_key(title)
        draft = next((page for page in self.pages if name_key(page.title) == key), None)
        listed = (page.id for page in self._briefing.pages if name_key(page.title) == key)
        return draft or next(map(self.open, listed), None)

    def minutes_among(self, page_ids: Sequence[str]) -> DraftPage | None:
        """The meeting's page, if it is one of these."""
        listed = (page.id for page in self._briefing.pages if page.type == "meeting" and page.id in page_ids)
        return next(map(self.open, listed), None)

    def find_or_create(self, title: str, language: Language, shelf: str = "", type: PageType = "concept") -> DraftPage:
        if page := self.find(title):
            page.language = page.language if page.statements else language
            return page
        self.pages.append(DraftPage(f"new{next(self._numbers)}", title, language, type, shelf))
        return self.pages[-1]

    def gist(self, statements: Sequence[DraftStatement], language: Language, name: str = "") -> Gist:
        """What some statements are about, judging by the first and the last, which are mostly embedded already."""
        if len(statements) > _SAMPLE:
            statements = [*statements[: _SAMPLE // 2], *statements[-_SAMPLE // 2 :]]
        claims = [claim_of(name, (), language), *(statement.claim for statement in statements)]
        vector = self.meanings.mean((claim.prose for claim in claims), language)
        return Gist((word for claim in claims for word in claim.words), language, vector)

    def add(self, note: Note, page: DraftPage, heading: str, text: str = "") -> DraftStatement:
        """File a note, or only that `text` of it."""
        handle = f"n{next(self._numbers)}"
        edit: Add | Open
        if note.kind in ("task", "question"):
            task, heading = as_task(note), TASKS
            text, details = str(task), {"owner": task.owner, "due": str(task.due or "")}
            edit = Open(
                id=handle, page=page.id, kind=cast(Any, note.kind), text=task.words, sources=note.sources, **details
            )
            self.plan.open.append(edit)
        else:
            text = text or note.text(page_of=page.title.partition(": ")[0] if page.type == "person" else "")
            edit = Add(
                id=handle, page=page.id, heading=heading, kind=cast(Any, note.kind), text=text, sources=note.sources
            )
            self.plan.add.append(edit)
        page.statements.append(
            DraftStatement(handle, page, heading, text, note.speakers, note.said_at, note.kind, edit=edit)
        )
        page.is_changed = True
        return page.statements[-1]

    def discard(self, statement: DraftStatement) -> None:
        """Leave out a statement that is not on its page yet."""
        self.plan.add = [edit for edit in self.plan.add if edit is not statement.edit]
        self.plan.open = [edit for edit in self.plan.open if edit is not statement.edit]
        statement.page.statements.remove(statement)

    def move(
        self, statements: Sequence[DraftStatement], page: DraftPage, heading: str, *, together: bool = False
    ) -> None:
        filed = []
        for statement in statements:
            statement.heading, statement.page.is_changed = heading, True
            if isinstance(statement.edit, Add):
                statement.edit.page, statement.edit.heading = page.id, heading
            if together or not isinstance(statement.edit, Add):
                filed.append(statement.handle)
            if statement.page is not page:
                statement.page.statements.remove(statement)
                page.statements.append(statement)
                statement.page = page
        if filed:
            self.plan.move.append(Move(statements=filed, page=page.id, heading=heading))
        page.is_changed = True

    def gather(self, statements: Sequence[DraftStatement], page: DraftPage) -> None:
        """Move statements to a page, and merge into it any other that is left with nothing."""
        origins = dict.fromkeys(statement.page for statement in statements)
        self.move(statements, page, "")
        for origin in origins:
            if origin.briefed and origin.may_rename and not (origin.statements or origin.briefed.summary_by_hand):
                self.plan.merge.append(Merge(page=origin.id, into=page.id))
                self._merged.add(origin.id)
                self.pages.remove(origin)


def _to_draft(opened: OpenPage) -> DraftPage:
    listed, opening = opened.page, " ".join(statement.text[:300] for statement in opened.statements[:6])
    page = DraftPage(listed.id, listed.title, language_of(f"{listed.title} {opening}"), listed.type, listed.shelf)
    page.briefed = opened
    for each in opened.statements:
        if each.heading == RELATIONS:
            page.links.add(each.text.rpartition("Page:")[2])
            continue
        is_fixed = each.by_hand or each.disputed or each.consolidated
        fields = each.heading, each.text, each.speakers, each.said_at, each.kind
        page.statements.append(DraftStatement(each.handle, page, *fields, is_fixed, each.quoted))
    return page
