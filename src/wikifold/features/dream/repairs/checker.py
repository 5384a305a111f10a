"""The checker, extended to repairs. It also decides which of them may be made unasked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlmodel import Session, col, select

from wikifold.base.text import name_key
from wikifold.features.dream.repairs.plan import Connect, Nickname, Repair, Retire, SetStatus, SupersedeBy, address
from wikifold.plans.briefing import BriefedStatement, Briefing, OpenPage
from wikifold.plans.checker import PlanChecker, Verdict
from wikifold.plans.plan import Merge, Move, PageEdit
from wikifold.plans.wording import InvalidEditError
from wikifold.store.tables import Evidence, Statement
from wikifold.wiki.entities.likeness import numbers_in
from wikifold.wiki.pages.ordering import TimeSpan, is_surely_later, last_said


def spans_of(session: Session, pages: Iterable[OpenPage]) -> dict[str, TimeSpan]:
    """By statement. What a person wrote has none: it may have been pasted from any time."""
    filed = (col(Statement.page_id).in_([page.page.id for page in pages]), ~col(Statement.by_hand))
    evidence = defaultdict(list)
    for item in session.exec(select(Evidence).join(Statement).where(*filed, Statement.state == "current")):
        evidence[item.statement_id].append(item)
    return {statement_id: last_said(items) for statement_id, items in evidence.items()}


def span_of(fact: BriefedStatement, spans: Mapping[str, TimeSpan]) -> TimeSpan | None:
    return None if fact.by_hand else spans.get(fact.statement_id or "")


class RepairChecker(PlanChecker):
    """After `run`, `overrides` tells whether it would alter a person's words, or decide what dates can't."""

    def __init__(self, repair: Repair, pages: Iterable[OpenPage], spans: Mapping[str, TimeSpan]) -> None:
        self._spans = spans
        self._pages = {page.page.id: page for page in pages}
        addressed = [
            replace(page, statements=[replace(fact, handle=address(fact)) for fact in page.statements])
            for page in self._pages.values()
        ]
        super().__init__(repair, Briefing("", "", open_pages=addressed))
        self._repair = repair
        self.overrides = False

    def run(self) -> Verdict:
        verdict = super().run()
        repair = self._repair
        self._each("yields", repair.yields, self._yield)
        self._each("connect", repair.connect, self._connect)
        self._each("retire", repair.retire, self._retire)
        self._each("status", repair.status, self._status)
        self._each("nickname", repair.nickname, self._nickname)
        self.overrides |= bool(repair.join)
        return verdict

    def _page(self, edit: PageEdit, number: int) -> None:
        super()._page(edit, number)
        if page := self._pages.get(edit.page):
            is_a_persons = all(fact.by_hand for fact in page.statements)
            self.overrides |= bool(edit.title) and page.title_by_hand
            self.overrides |= bool(edit.summary) and (page.summary_by_hand or is_a_persons)

    def _move(self, edit: Move, number: int) -> None:
        super()._move(edit, number)
        self.overrides |= any(self._briefed[handle].by_hand for handle in edit.statements)

    def _merge(self, edit: Merge, number: int) -> None:
        super()._merge(edit, number)
        source, target = self._pages[edit.page], self._pages[edit.into]
        is_a_persons = source.title_by_hand or source.summary_by_hand or any(f.by_hand for f in source.statements)
        # "Gate 14" and "Gate 15" are two things, however alike their pages.
        numbered_apart = numbers_in(source.page.title) != numbers_in(target.page.title)
        self.overrides |= numbered_apart or (is_a_persons and not is_a_copy(source, target))

    def _yield(self, edit: SupersedeBy, _: int) -> None:
        old, new = self._fact(edit.statement), self._fact(edit.to)
        if old is new and edit.because == "outdated":
            raise InvalidEditError("a statement cannot outdate itself")
        is_settled = is_surely_later(span_of(new, self._spans), span_of(old, self._spans))
        if old is not new:
            self._require_single(edit.statement)
        self.overrides |= old.by_hand or (edit.because == "outdated" and not is_settled)

    def _connect(self, edit: Connect, _: int) -> None:
        if self._page_id(edit.page) == self._page_id(edit.target):
            raise InvalidEditError("a page cannot be related to itself")
        standing = self._pages[edit.page].statements
        if not edit.replaces_basis and any(f"Page:{edit.target}" in fact.text for fact in standing):
            raise InvalidEditError("the page has that link already")
        self.overrides |= self._fact(edit.basis).by_hand

    def _retire(self, edit: Retire, _: int) -> None:
        self.overrides |= self._fact(edit.statement).by_hand
        self._require_single(edit.statement)

    def _status(self, edit: SetStatus, _: int) -> None:
        page = self._pages[self._page_id(edit.page)]
        self.overrides |= edit.status == "archived" and (page.title_by_hand or page.summary_by_hand)

    def _nickname(self, edit: Nickname, _: int) -> None:
        self._page_id(edit.page)
        self.overrides = True

    def _fact(self, handle: str) -> BriefedStatement:
        self._statement(handle)
        return self._briefed[handle]

    def _require_single(self, handle: str) -> None:
        page = self._pages[self._briefed[handle].page_id]
        if sum(fact.by_hand and address(fact) == handle for fact in page.statements) > 1:
            raise InvalidEditError(
                "those words stand more than once on the page, so only a person can tell which is meant"
            )

    def page_id(self, page: str) -> str:
        return self._page_id(page)


def is_a_copy(page: OpenPage, other: OpenPage) -> bool:
    """Word for word, title and all, so that merging it away changes nothing that anybody wrote."""

    def words(opened: OpenPage) -> object:
        head = name_key(opened.page.title), opened.page.shelf, opened.page.type, opened.summary
        return head, [(f.heading, f.block_hash) for f in opened.statements]

    return words(page) == words(other)
