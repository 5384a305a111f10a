"""The plan checker, extended to repairs. It also decides which repairs need a person's consent."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlmodel import Session, col, select

from wikifold.base.text import name_key
from wikifold.features.dream.repairs.plan import AddAlias, Connect, Repair, Retire, SetStatus, SupersedeBy, address
from wikifold.plans.briefing import BriefedStatement, Briefing, OpenPage
from wikifold.plans.checker import PlanChecker, Verdict
from wikifold.plans.plan import Merge, Move, PageEdit
from wikifold.plans.wording import InvalidEditError
from wikifold.store.tables import Evidence, Statement
from wikifold.wiki.entities.likeness import numbers_in
from wikifold.wiki.pages.ordering import TimeSpan, is_surely_later, last_said


def spans_of(session: Session, pages: Iterable[OpenPage]) -> dict[str, TimeSpan]:
    """Map statement ids to when they were last said. Handwritten ones are left out: they may date from any time."""
    filed = (col(Statement.page_id).in_([page.page.id for page in pages]), ~col(Statement.by_hand))
    evidence = defaultdict(list)
    for item in session.exec(select(Evidence).join(Statement).where(*filed, Statement.state == "current")):
        evidence[item.statement_id].append(item)
    return {statement_id: last_said(items) for statement_id, items in evidence.items()}


def span_of(statement: BriefedStatement, spans: Mapping[str, TimeSpan]) -> TimeSpan | None:
    return None if statement.by_hand else spans.get(statement.statement_id or "")


class RepairChecker(PlanChecker):
    """After `run`, `needs_consent` says if the repair alters handwritten text, or decides what dates can't settle."""

    def __init__(self, repair: Repair, pages: Iterable[OpenPage], spans: Mapping[str, TimeSpan]) -> None:
        self._spans = spans
        self._pages = {page.page.id: page for page in pages}
        addressed = [
            replace(page, statements=[replace(statement, handle=address(statement)) for statement in page.statements])
            for page in self._pages.values()
        ]
        super().__init__(repair, Briefing("", "", open_pages=addressed))
        self._repair = repair
        self.needs_consent = False

    def run(self) -> Verdict:
        verdict = super().run()
        repair = self._repair
        self._check_each("yields", repair.yields, self._check_supersede_by)
        self._check_each("connect", repair.connect, self._check_connect)
        self._check_each("retire", repair.retire, self._check_retire)
        self._check_each("status", repair.status, self._check_status)
        self._check_each("nickname", repair.nickname, self._check_nickname)
        self.needs_consent |= bool(repair.join)
        return verdict

    def _check_page(self, edit: PageEdit, number: int) -> None:
        super()._check_page(edit, number)
        if page := self._pages.get(edit.page):
            is_handwritten = all(statement.by_hand for statement in page.statements)
            self.needs_consent |= bool(edit.title) and page.title_by_hand
            self.needs_consent |= bool(edit.summary) and (page.summary_by_hand or is_handwritten)

    def _check_move(self, edit: Move, number: int) -> None:
        super()._check_move(edit, number)
        self.needs_consent |= any(self._briefed[handle].by_hand for handle in edit.statements)

    def _check_merge(self, edit: Merge, number: int) -> None:
        super()._check_merge(edit, number)
        source, target = self._pages[edit.page], self._pages[edit.into]
        is_handwritten = (
            source.title_by_hand or source.summary_by_hand or any(statement.by_hand for statement in source.statements)
        )
        # "Gate 14" and "Gate 15" are two things, however alike their pages.
        numbered_apart = numbers_in(source.page.title) != numbers_in(target.page.title)
        self.needs_consent |= numbered_apart or (is_handwritten and not is_exact_copy(source, target))

    def _check_supersede_by(self, edit: SupersedeBy, _: int) -> None:
        old, new = self._briefed_statement(edit.statement), self._briefed_statement(edit.to)
        if old is new and edit.because == "outdated":
            raise InvalidEditError("a statement cannot outdate itself")
        is_settled = is_surely_later(span_of(new, self._spans), span_of(old, self._spans))
        if old is not new:
            self._require_single(edit.statement)
        self.needs_consent |= old.by_hand or (edit.because == "outdated" and not is_settled)

    def _check_connect(self, edit: Connect, _: int) -> None:
        if self._resolve_page(edit.page) == self._resolve_page(edit.target):
            raise InvalidEditError("a page cannot be related to itself")
        existing = self._pages[edit.page].statements
        if not edit.replaces_basis and any(f"Page:{edit.target}" in statement.text for statement in existing):
            raise InvalidEditError("the page has that link already")
        self.needs_consent |= self._briefed_statement(edit.basis).by_hand

    def _check_retire(self, edit: Retire, _: int) -> None:
        self.needs_consent |= self._briefed_statement(edit.statement).by_hand
        self._require_single(edit.statement)

    def _check_status(self, edit: SetStatus, _: int) -> None:
        page = self._pages[self._resolve_page(edit.page)]
        self.needs_consent |= edit.status == "archived" and (page.title_by_hand or page.summary_by_hand)

    def _check_nickname(self, edit: AddAlias, _: int) -> None:
        self._resolve_page(edit.page)
        self.needs_consent = True

    def _briefed_statement(self, handle: str) -> BriefedStatement:
        self._resolve_statement(handle)
        return self._briefed[handle]

    def _require_single(self, handle: str) -> None:
        page = self._pages[self._briefed[handle].page_id]
        if sum(statement.by_hand and address(statement) == handle for statement in page.statements) > 1:
            raise InvalidEditError(
                "those words stand more than once on the page, so only a person can tell which is meant"
            )

    def page_id(self, page: str) -> str:
        return self._resolve_page(page)


def is_exact_copy(page: OpenPage, other: OpenPage) -> bool:
    """Whether two pages match word for word, titles included, so that merging them loses nothing."""

    def contents(opened: OpenPage) -> object:
        head = name_key(opened.page.title), opened.page.shelf, opened.page.type, opened.summary
        return head, [(statement.heading, statement.block_hash) for statement in opened.statements]

    return contents(page) == contents(other)
