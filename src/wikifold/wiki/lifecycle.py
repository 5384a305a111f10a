"""The life cycle of a statement: every way in which its row can change. No other module may write one.

    create ─> current ─┬─ supersede ─> superseded ── restore ────┐
                 ^     ├─ remove ────> removed ───── paste_back ─┤
                 │     └─ undo ──────> undone ────── revert ─────┤
                 └───────────────────────────────────────────────┘

Only forgetting calls `delete`. These functions keep `PageEditor.statements` in step, and leave the page's blocks to
their callers: `ChangeSet`, hand edits, undo and forgetting.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlmodel import Session, col, select, update

from wikifold.base.vocabulary import StatementKind
from wikifold.markdown.blocks import Piece, hash_text
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Evidence, Statement, TimelineEntry
from wikifold.wiki.pages.editor import PageEditor, predecessors, written_at
from wikifold.wiki.pages.ordering import date_of

_WITH_CHECKBOX = ("task", "question")

# Beginning


def create(editor: PageEditor, text: str, evidence: Sequence[Evidence] = ()) -> Statement:
    """Make a current statement, tied to a block of its own wording."""
    page, text_hash = editor.page, hash_text(text)
    statement = Statement(
        wiki_id=page.wiki_id,
        page_id=page.id,
        block_hash=text_hash,
        text=text,
        text_hash=text_hash,
        change=editor.change.number,
    )
    if evidence:
        statement.said_at = date_of(evidence)
    _follow_checkbox(statement, text)
    editor.session.add(statement)
    add_evidence(editor.session, statement, evidence, editor.change.number)
    editor.hold(statement)
    return statement


def adopt(editor: PageEditor, block: Piece, evidence: Sequence[Evidence] = ()) -> Statement:
    """Make the statement of a block that is on its page already. Without evidence, it is a person's word."""
    statement = create(editor, block.text, evidence)
    statement.block_hash = block.hash  # a block's hash covers its comments too
    if not evidence:
        statement.said_at, statement.by_hand = written_at(editor.page, block.hash).astimezone(UTC), True
    return statement


def load(editor: PageEditor, fields: Mapping[str, Any], stored: Statement | None) -> Statement:
    """Make a statement on this page as an export has it, or bring the `stored` one up to that."""
    ended_change = None if fields["state"] == "current" else editor.change.number
    values = {**fields, "wiki_id": editor.page.wiki_id, "page_id": editor.page.id, "ended_change": ended_change}
    statement = stored.sqlmodel_update(values) if stored else Statement(**values)
    if statement.progress is None and not statement.reworded:  # version 0.1 exported no kinds
        _follow_checkbox(statement, statement.text)
    editor.session.add(statement)
    return statement


# Kinds and disputes


def set_kind(statement: Statement, kind: StatementKind) -> None:
    """Say what kind a statement is. Only one with a checkbox is a task or a question, and it is nothing else."""
    if (kind in _WITH_CHECKBOX) == (statement.progress is not None):
        statement.kind = kind


def dispute(session: Session, statement: Statement, other: Statement) -> None:
    """Record that two statements may conflict.

    A row names one rival, so if the first has one the second records it. If both have, both are marked already.
    """
    if statement.disputes_id == other.id or other.disputes_id == statement.id:
        return
    for side, rival in ((statement, other), (other, statement)):
        named = session.get(Statement, side.disputes_id) if side.disputes_id else None
        if named is None or named.state != "current":
            side.disputes_id = rival.id
            return


def end_dispute(statement: Statement, other: Statement) -> None:
    """Record that a person has found that two statements don't conflict."""
    for side, rival in ((statement, other), (other, statement)):
        if side.disputes_id == rival.id:
            side.disputes_id = None


def _follow_checkbox(statement: Statement, text: str) -> None:
    """Take a statement's progress from the text that now stands for it."""
    task = read_task(text)
    statement.progress = task.progress if task else None
    if bool(task) != (statement.kind in _WITH_CHECKBOX):
        statement.kind = "task" if task else "fact"


# Evidence and dates


def confirm(editor: PageEditor, statement: Statement, evidence: Sequence[Evidence]) -> None:
    """Give a statement more evidence, and the date of that if it is later."""
    add_evidence(editor.session, statement, evidence, editor.change.number)
    statement.said_at = max(statement.said_at, date_of(evidence))


def add_evidence(session: Session, statement: Statement, evidence: Iterable[Evidence], change: int) -> None:
    """Give a statement evidence that came with this change, and leave its date as it is."""
    for source in evidence:
        source.statement_id, source.change = statement.id, change
        session.add(source)


def drop_evidence(session: Session, evidence: Iterable[Evidence]) -> None:
    """Delete evidence row by row, which the journal needs in order to bring it back."""
    for source in evidence:
        session.delete(source)


def redate(statement: Statement, said_at: datetime) -> None:
    statement.said_at = said_at


def keep_newest(session: Session, statement: Statement) -> None:
    """Date a statement no earlier than any that it superseded, so that later comparisons agree with the page."""
    statement.said_at = max(version.said_at for version in [statement, *predecessors(session, statement)])


# Wording


def reword(statement: Statement, text: str) -> None:
    """Change a statement's filed wording. It stays tied to the block that it had."""
    statement.text, statement.text_hash = text, hash_text(text)
    if not statement.reworded:
        _follow_checkbox(statement, text)


def requote(statement: Statement, quote: str) -> None:
    """Put a source's words in place of a wording that must go, whoever wrote that."""
    statement.by_hand = statement.reworded = False
    reword(statement, quote)


def reword_by_hand(editor: PageEditor, statement: Statement, block: Piece) -> None:
    """Tie a statement to a person's rewording of its block. It then dates from their edit."""
    statement.block_hash = block.hash
    statement.by_hand = statement.reworded = True
    _follow_checkbox(statement, block.text)
    statement.said_at = max(statement.said_at, editor.change.at)


def mark_quoted(statement: Statement, *, quoted: bool) -> None:
    """Record whether a statement is only the local librarian's quote, which a model may yet refile."""
    statement.quoted = quoted


# Place


def tie(statement: Statement, block_hash: str | None = None) -> None:
    """Tie a statement to a block: by default, one of its own wording."""
    statement.block_hash = statement.text_hash if block_hash is None else block_hash


def move(statements: Sequence[Statement], source: PageEditor, target: PageEditor) -> None:
    """Move statements to another page, along with their predecessors and timeline entries."""
    for statement in statements:
        source.release(statement)
        if statement.state == "current":
            target.hold(statement)
    while statements:
        ids = [statement.id for statement in statements]
        for statement in statements:
            statement.page_id = target.page.id
        move_timeline_entries(target.session, ids, target.page.id)
        target.inherited.update(evidence.transcript_id for evidence in target.evidence_of(statements))
        earlier = select(Statement).where(col(Statement.successor_id).in_(ids), Statement.page_id == source.page.id)
        statements = target.session.exec(earlier).all()


def move_by_hand(editor: PageEditor, statement: Statement, page_id: str) -> None:
    """Follow a block that a person has cut here after pasting it on another page. Its history stays here."""
    editor.release(statement)
    statement.page_id = page_id


def move_timeline_entries(session: Session, statement_ids: Collection[str], page_id: str) -> None:
    session.exec(
        update(TimelineEntry).where(col(TimelineEntry.statement_id).in_(statement_ids)).values(page_id=page_id)
    )


# Leaving a page


def supersede(editor: PageEditor, statement: Statement, successor: Statement | None) -> None:
    """End a statement in favour of another, or of none if it is withdrawn."""
    statement.state, statement.ended_change = "superseded", editor.change.number
    set_successor([statement], successor.id if successor else None)
    editor.release(statement)


def set_successor(statements: Iterable[Statement], successor_id: str | None) -> None:
    """Give superseded statements another successor, when theirs leaves the chain."""
    for statement in statements:
        statement.successor_id = successor_id


def remove(editor: PageEditor, statement: Statement) -> None:
    """End a statement whose block a person has deleted."""
    statement.state, statement.ended_change = "removed", editor.change.number
    editor.release(statement)


def undo(editor: PageEditor, statement: Statement) -> None:
    """Take a statement back as if it had never been filed. Its row stays, in case that is undone too."""
    if statement.state == "current":
        editor.release(statement)
    statement.state, statement.successor_id = "undone", None


def delete(editor: PageEditor, statement: Statement) -> None:
    """Delete a statement for good, with its evidence."""
    if statement.state == "current":
        editor.release(statement)
    editor.session.delete(statement)


# Coming back


def restore(editor: PageEditor, statement: Statement, block_hash: str | None = None) -> None:
    """Make a statement current again, on this page and tied to this block: by default, one of its own wording."""
    statement.state, statement.successor_id, statement.ended_change = "current", None, None
    statement.page_id = editor.page.id
    tie(statement, block_hash)
    editor.hold(statement)


def paste_back(editor: PageEditor, statement: Statement, pasted: Collection[str]) -> None:
    """Restore a removed statement whose block or filed wording is among the hashes of the blocks that were pasted."""
    if statement.block_hash in pasted:
        restore(editor, statement, statement.block_hash)
    else:  # it is back as it was filed, not as it was reworded or consolidated
        statement.by_hand &= not statement.reworded
        statement.reworded = False
        _follow_checkbox(statement, statement.text)
        restore(editor, statement)


def revert(statement: Statement, journaled: Mapping[str, Any]) -> None:
    """Give fields the values that a change's journal has for them. Call it before its page's editor is opened."""
    for field, value in journaled.items():
        setattr(statement, field, datetime.fromisoformat(value) if field == "said_at" else value)
