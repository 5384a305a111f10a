"""Edits for a librarian that can't reword. Each keeps an old statement's own words, with the evidence that they had."""

from typing import TYPE_CHECKING, Self

from wikifold.markdown.blocks import hash_text
from wikifold.plans.edits.base import Edit
from wikifold.store.tables import Evidence, Statement
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet

if TYPE_CHECKING:
    from wikifold.plans.applier import PlanApplier
    from wikifold.plans.checker import PlanChecker


class KeepPart(Edit):
    """The part that still holds of a statement which this plan supersedes, or marks as earlier."""

    statement: str
    text: str

    def check(self, checker: "PlanChecker") -> Self:
        whole = checker.briefed[self.statement].text
        return self.model_copy(update={"text": checker.wording.statement(self.text, whole)})

    @property
    def handles(self) -> list[str]:
        return [self.statement]

    def apply(self, applier: "PlanApplier") -> None:
        change_set, old = applier.change_set, applier.statements[self.statement]
        successor = applier.current_version(old)
        if successor and successor is not old and not applier.editor(old.page_id).document.find(hash_text(self.text)):
            part = _copy(change_set, old, self.text)
            editor = applier.editor(old.page_id)
            editor.document.add(editor.block_for(part), after=successor.block_hash)


class MarkEarlier(Edit):
    """A statement may have been overtaken by another. It is marked so, and stands just below that one."""

    statement: str
    text: str  # with its mark
    below: str
    keeps_place: bool = True  # the other comes to it; otherwise it goes to the other

    def check(self, checker: "PlanChecker") -> Self:
        whole, below = checker.statement(self.statement).text, checker.latest_handle(self.below)
        checker.statement(below)
        return self.model_copy(update={"text": checker.wording.statement(self.text, whole), "below": below})

    @property
    def handles(self) -> list[str]:
        return [self.statement, self.below]

    def apply(self, applier: "PlanApplier") -> None:
        change_set, statements = applier.change_set, applier.current_statements(self.handles)
        editor = applier.editor(applier.statements[self.statement].page_id)
        if len(statements) < len(self.handles) or editor.document.find(hash_text(self.text)):
            return
        old, new = statements
        if self.keeps_place:
            change_set.move(new, editor, change_set.placed(old).topic, after=old)
        if new.page_id == old.page_id:
            change_set.move(old, editor, change_set.placed(new).topic, after=new)
        marked = _copy(change_set, old, self.text)
        block = editor.block_for(marked, editor.bullet_at(old.block_hash))
        change_set.retire(old, "Marked as earlier", successor=marked, replacement=block)


def _copy(change_set: ChangeSet, old: Statement, text: str) -> Statement:
    editor = change_set.editor(old.page_id)
    copy = lifecycle.create(editor, text, [Evidence(**source.model_dump()) for source in editor.evidence_of([old])])
    lifecycle.set_kind(copy, old.kind)
    lifecycle.mark_quoted(copy, quoted=True)
    return copy
