"""Edits that rearrange the statements a wiki already has, and need no new quote."""

from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self

from wikifold.base.text import SafeText
from wikifold.base.vocabulary import RELATIONS, Relation
from wikifold.markdown import compose
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.document import is_relation
from wikifold.markdown.tasks import Task, read_task
from wikifold.plans.edits.base import Edit
from wikifold.plans.wording import InvalidEditError, explain
from wikifold.store.tables import Evidence, Statement
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet, live_evidence
from wikifold.wiki.forgetting.statements import quoted_statement_text
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.ordering import is_surely_later

if TYPE_CHECKING:
    from wikifold.plans.applier import PlanApplier
    from wikifold.plans.checker import PlanChecker


class Move(Edit):
    statements: list[SafeText]
    page: SafeText
    heading: SafeText = ""

    def check(self, checker: "PlanChecker") -> "Move":
        page_id, heading = checker.page_id(self.page), checker.heading(self.heading)
        handles = [checker.latest_handle(handle) for handle in self.statements]
        for statement in [checker.statement(handle) for handle in handles]:
            statement.page_id = page_id
            checker.needs_consent |= statement.by_hand
        return Move(statements=handles, page=page_id, heading=heading)

    @property
    def page_ids(self) -> list[str]:
        return [self.page]

    @property
    def handles(self) -> list[str]:
        return self.statements

    def applies_first(self, applier: "PlanApplier") -> bool:
        """Regrouping what a page already holds comes first, so that its headings stand above those of new topics."""
        blocks = applier.plan.blocks
        return all(handle in blocks and blocks[handle].page_id == self.page for handle in self.statements)

    def apply(self, applier: "PlanApplier") -> None:
        """Move the statements so that they end up together, in the order given."""
        for before, statement in pairwise([None, *applier.current_statements(self.statements)]):
            assert statement
            applier.change_set.move(statement, applier.editor(self.page), self.heading, after=before)


class Consolidate(Edit):
    """Rewrite several statements of one page as one paragraph that keeps all their facts."""

    statements: list[SafeText]
    text: SafeText

    def check(self, checker: "PlanChecker") -> "Consolidate":
        handles = list(dict.fromkeys(map(checker.latest_handle, self.statements)))
        parts = [checker.statement(handle) for handle in handles]
        if len(parts) < 2 or len({part.page_id for part in parts}) > 1:
            raise InvalidEditError("it needs two or more statements, all on one page")
        if any(part.by_hand for part in parts):
            raise InvalidEditError("what a person wrote may not be reworded")
        briefed = filter(None, map(checker.briefed.get, handles))
        if any(read_task(part.text) for part in parts) or any(part.disputed for part in briefed):
            raise InvalidEditError("a task, a question or a disputed statement keeps a line of its own")
        text = checker.wording.consolidation(self.text, [part.text for part in parts])
        if faults := checker.faults_in_retelling(text, parts):
            raise InvalidEditError("the paragraph doesn't say what its statements do", explain(faults))
        return Consolidate(statements=handles, text=text)

    @property
    def handles(self) -> list[str]:
        return self.statements

    def apply(self, applier: "PlanApplier") -> None:
        statements = applier.current_statements(self.statements)
        # If one turned out to be outdated or deleted, the paragraph would bring its words back.
        is_intact = len(statements) == len(self.statements) and not any(part.by_hand for part in statements)
        if is_intact and len({part.page_id for part in statements}) == 1:
            applier.change_set.consolidate(statements, self.text)


class SupersedeBy(Edit):
    """A statement goes to the timeline in favour of another, which if it says the same gains its evidence."""

    statement: str
    to: str
    because: Literal["outdated", "duplicate"]

    def check(self, checker: "PlanChecker") -> Self:
        old, new = checker.statement(self.statement), checker.statement(self.to)
        if old is not new:
            _require_single(checker, self.statement)
        elif self.because == "outdated":
            raise InvalidEditError("a statement cannot outdate itself")
        is_settled = is_surely_later(checker.last_said(self.to), checker.last_said(self.statement))
        checker.needs_consent |= old.by_hand or (self.because == "outdated" and not is_settled)
        return self

    def apply(self, applier: "PlanApplier") -> None:
        change_set, old, new = applier.change_set, applier.statements[self.statement], applier.statements[self.to]
        source, target = change_set.editor(old.page_id), change_set.editor(new.page_id)
        if old is new:
            _drop_repeats(source, old)
            return
        if self.because == "duplicate":
            evidence = source.evidence_of([old])
            change_set.confirm(new, [Evidence(**item.model_dump()) for item in evidence])
            target.inherited.update(item.transcript_id for item in evidence)
        # A person may choose the older of two, and it then dates from their choice.
        if new.said_at < old.said_at:
            lifecycle.redate(new, max(old.said_at, change_set.change.at))
        reason = "Superseded" if self.because == "outdated" else "Merged with its duplicate"
        change_set.retire(old, reason if source is target else f"{reason}, on Page:{target.page.id}", successor=new)
        only_relations_left = all(map(is_relation, source.document.facts()))
        if source is not target and not only_relations_left and f"Page:{target.page.id}" not in source.page.content:
            _relate(change_set, source, "related", target.page.id, new)


class Connect(Edit):
    """A relation, which borrows the source of the statement that bears it out. It may replace that statement."""

    basis: str
    page: str
    relation: Relation
    target: str
    replaces_basis: bool = False

    def check(self, checker: "PlanChecker") -> Self:
        page_id, target = checker.related_page_ids(self.page, self.target)
        existing = checker.open_pages[page_id].statements
        if not self.replaces_basis and any(f"Page:{self.target}" in statement.text for statement in existing):
            raise InvalidEditError("the page has that link already")
        checker.needs_consent |= checker.statement(self.basis).by_hand
        return self.model_copy(update={"page": page_id, "target": target})

    def apply(self, applier: "PlanApplier") -> None:
        change_set, basis = applier.change_set, applier.statements[self.basis]
        relation = _relate(change_set, change_set.editor(self.page), self.relation, self.target, basis)
        if self.replaces_basis and relation is not basis:
            lifecycle.redate(relation, max(relation.said_at, basis.said_at))
            change_set.retire(basis, "Superseded", successor=relation)


class Retire(Edit):
    """A statement goes to the timeline, and nothing takes its place."""

    statement: str

    def check(self, checker: "PlanChecker") -> Self:
        checker.needs_consent |= checker.statement(self.statement).by_hand
        _require_single(checker, self.statement)
        return self

    def apply(self, applier: "PlanApplier") -> None:
        applier.change_set.retire(applier.statements[self.statement], "No longer holds")


class Requote(Edit):
    """A statement goes to the timeline, and its source's own sentence takes its place."""

    statement: str

    def check(self, checker: "PlanChecker") -> Self:
        if checker.statement(self.statement).by_hand:
            raise InvalidEditError("what a person wrote may not be reworded")
        return self

    def apply(self, applier: "PlanApplier") -> None:
        change_set, old = applier.change_set, applier.statements[self.statement]
        editor = change_set.editor(old.page_id)
        source = min(live_evidence(change_set, old) or editor.evidence_of([old]), key=lambda item: item.change)
        text, evidence = quoted_statement_text(change_set.session, source), [Evidence(**source.model_dump())]
        if task := read_task(old.text):
            text = str(Task(text, task.progress))
        if existing := editor.document.find(hash_text(text)):
            new, block = change_set.adopt(editor, existing.block), None
        else:
            new = lifecycle.create(editor, text, evidence)
            block = editor.block_for(new, editor.bullet_at(old.block_hash))
        lifecycle.redate(new, max(new.said_at, old.said_at))
        change_set.retire(old, "Replaced by its source's own words", successor=new, replacement=block)


def _require_single(checker: "PlanChecker", handle: str) -> None:
    page = checker.open_pages[checker.briefed[handle].page_id]
    if sum(statement.by_hand and statement.handle == handle for statement in page.statements) > 1:
        raise InvalidEditError("those words stand more than once on the page, so only a person can tell which is meant")


def _relate(change_set: ChangeSet, editor: PageEditor, relation: Relation, target: str, basis: Statement) -> Statement:
    text = f"{relation} Page:{target}"
    if not editor.document.find(hash_text(text)):
        if sources := editor.evidence_of([basis])[:1]:
            editor.inherited.add(sources[0].transcript_id)
            return change_set.add(editor, RELATIONS, text, [Evidence(**sources[0].model_dump())])
        editor.document.add(compose.statement_block(text, []), RELATIONS)  # handwritten, like its basis
    placed = editor.document.find(hash_text(text))
    assert placed
    return change_set.adopt(editor, placed.block)


def _drop_repeats(editor: PageEditor, statement: Statement) -> None:
    """Remove the repeats of a statement's block, keeping the first under each heading."""
    repeats, is_first = [], True
    for index, piece in enumerate(editor.document.pieces()):
        if piece.is_block and piece.hash == statement.block_hash:
            repeats += [] if is_first else [index]
            is_first = False
        is_first |= bool(piece.level)
    for index in reversed(repeats):
        editor.document.splice(index, index + 1, [])
