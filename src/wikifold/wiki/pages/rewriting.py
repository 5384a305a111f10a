"""Changes words wherever a page has them, in its past too, and keeps the hashes of its blocks in step."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlmodel import col, select

from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.tables import Change, Derivation, Revision, Statement, TimelineEntry
from wikifold.store.tables.vault import Properties
from wikifold.wiki import lifecycle
from wikifold.wiki.pages.editor import PageEditor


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
    revisions = session.exec(select(Revision).where(Revision.subject_id == page.id)).all()
    for revision in revisions:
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
    for derivation in session.exec(select(Derivation).where(Derivation.page_id == page.id)).all():
        derivation.rests_on = [hashes.get(wording, wording) for wording in derivation.rests_on]
        if derivation.kind in ("summary", "heading"):
            derivation.value = rewrite(derivation.value)
    page.written_at = {hashes.get(block_hash, block_hash): at for block_hash, at in page.written_at.items()}
    changes = select(Change).where(
        Change.wiki_id == page.wiki_id, col(Change.number).in_([revision.change for revision in revisions])
    )
    for change in session.exec(changes).all():
        if journal := change.journal.get("statements"):
            states = {key: [_rehash(state, hashes) for state in pair] for key, pair in journal.items()}
            change.journal = change.journal | {"statements": states}
    return True


def _rehash(state: dict[str, Any] | None, hashes: Mapping[str, str]) -> dict[str, Any] | None:
    return state and state | {"block_hash": hashes.get(state["block_hash"], state["block_hash"])}
