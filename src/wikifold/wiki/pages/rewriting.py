"""Changes words wherever a page has them, in its past too, and keeps the hashes of its blocks in step."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from sqlmodel import Session, col, select

from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.tables import Change, Revision, Statement, TimelineEntry
from wikifold.store.tables.copies import Properties
from wikifold.wiki import lifecycle
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN, history_of
from wikifold.wiki.pages.editor import PageEditor

JournaledState = dict[str, Any]


def rewrite_page(editor: PageEditor, rewrite: Callable[[str], str]) -> bool:
    """Apply `rewrite` to all of a page's texts. False if it changed nothing.

    `rewrite` must leave each block a block. The caller saves the page.
    """
    session, page = editor.session, editor.page
    hashes: dict[str, str] = {}
    changed = False

    def rewritten(text: str) -> str:
        nonlocal changed
        if (new := rewrite(text)) != text:
            changed = True
            hashes.update((before.hash, after.hash) for before, after in zip(parse(text), parse(new), strict=False))
        return new

    editor.replace_document(rewritten(editor.document.render()))
    for revision in history_of(session, page.id):
        revision.snapshot = revision.snapshot | {"content": rewritten(revision.snapshot["content"])}
    for entry in session.exec(select(TimelineEntry).where(TimelineEntry.page_id == page.id)).all():
        entry.event = rewritten(entry.event)
    for properties in session.exec(select(Properties).where(Properties.page_id == page.id)).all():
        properties.text = rewritten(properties.text)
    editor.properties = rewrite(editor.properties)
    if not changed:
        return False

    for statement in session.exec(select(Statement).where(Statement.page_id == page.id)).all():
        if (text := rewrite(statement.text)) != statement.text:
            hashes[statement.text_hash] = hash_text(text)
            lifecycle.reword(statement, text)
        lifecycle.tie(statement, hashes.get(statement.block_hash, statement.block_hash))
    for derivation in editor.derivations():
        if derivation.kind in ("summary", "heading"):
            derivation.value = rewrite(derivation.value)
        derivation.rests_on = rehashed(derivation.rests_on, hashes)
    rehash_dates(editor, hashes)
    rewrite_journals(
        changes_touching(session, [page.id]),
        lambda _, state: state | {"block_hash": hashes.get(state["block_hash"], state["block_hash"])},
    )
    return True


def rehashed(old_hashes: Collection[str], hashes: Mapping[str, str | None]) -> list[str]:
    """What these hashes have become. `hashes` has the new one of each that changed, or None if its words went."""
    return [new for old in old_hashes if (new := hashes.get(old, old))]


def rehash_dates(editor: PageEditor, hashes: Mapping[str, str | None]) -> None:
    """Keep the dates of a person's blocks as their hashes change."""
    page = editor.page
    page.written_at = {new: at for old, at in page.written_at.items() if (new := hashes.get(old, old))}


def changes_touching(session: Session, subject_ids: Collection[str]) -> list[Change]:
    query = select(Change).join(Revision, REVISION_CHANGE_JOIN).where(col(Revision.subject_id).in_(subject_ids))
    return list({change.number: change for change in session.exec(query)}.values())


def rewrite_journals(changes: Sequence[Change], rewrite: Callable[[str, JournaledState], JournaledState]) -> None:
    """Pass each statement's id and journaled states through `rewrite`, so that the changes can still be undone."""
    for change in changes:
        if statements := change.journal.get("statements"):
            states = {key: [state and rewrite(key, state) for state in pair] for key, pair in statements.items()}
            change.journal = change.journal | {"statements": states}
