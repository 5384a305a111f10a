"""Saving content that a person or their agent wrote: the page's statements are found again in the new text."""

from collections import defaultdict
from difflib import SequenceMatcher

from sqlmodel import col, select

from wikifold.markdown.blocks import Piece
from wikifold.markdown.document import Document
from wikifold.markdown.links import Citation
from wikifold.store.tables import Evidence, Mention, Page, Statement
from wikifold.wiki import lifecycle
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.pages.summaries import repair_summary


def replace_content(editor: PageEditor, content: str) -> None:
    """Replace a page's content, and match its statements to the new blocks by hash, then by citation.

    A statement that matches neither way was deleted, and stays so.
    """
    before = {placed.block.hash: placed.block for placed in editor.document.facts()}
    editor.replace_document(content)
    after = {placed.block.hash: placed.block for placed in editor.document.facts()}
    appeared = [block for block_hash, block in after.items() if block_hash not in before]
    gone: dict[str, list[Statement]] = defaultdict(list)
    for statement in editor.statements:
        if statement.block_hash not in after:
            gone[statement.block_hash].append(statement)

    restored = restore_pasted(editor, appeared)
    appeared = [block for block in appeared if block.hash not in restored]
    rewordings = _match_by_citation([before[block_hash] for block_hash in gone], appeared)
    pasted = _find_pasted_elsewhere(editor, [before[block_hash] for block_hash in gone if block_hash not in rewordings])
    for block_hash, statements in gone.items():
        for statement in statements:
            if block_hash in rewordings:
                lifecycle.reword_by_hand(editor, statement, rewordings[block_hash])
            elif block_hash in pasted:
                lifecycle.move_by_hand(editor, statement, pasted[block_hash])
            else:
                lifecycle.remove(editor, statement)
    editor.date_blocks({block.hash: editor.change.at.isoformat() for block in appeared})
    repair_summary(editor)


def restore_pasted(editor: PageEditor, blocks: list[Piece]) -> set[str]:
    """Restore deleted statements that a person has pasted back, on their own page or another.

    Returns the hashes of the blocks that restored one.
    """
    hashes, restored = {block.hash for block in blocks}, set()
    cited = {citation.transcript_id for block in blocks for citation in block.all_citations}
    sourced = select(Statement).join(Evidence).where(col(Evidence.transcript_id).in_(cited))
    for statement in editor.session.exec(sourced.where(Statement.state == "removed")).all() if cited else ():
        if statement.wiki_id != editor.page.wiki_id or hashes.isdisjoint((statement.block_hash, statement.text_hash)):
            continue
        lifecycle.paste_back(editor, statement, hashes)
        restored.add(statement.block_hash)
    return restored


def _find_pasted_elsewhere(editor: PageEditor, blocks: list[Piece]) -> dict[str, str]:
    """For each block that was copied to another page before it was cut here, by its hash, that page's id."""
    cited = {citation.transcript_id for block in blocks for citation in block.all_citations}
    others = select(Page).where(col(Page.id).in_(select(Mention.page_id).where(col(Mention.transcript_id).in_(cited))))
    pasted: dict[str, str] = {}
    for page in editor.session.exec(others.where(Page.id != editor.page.id, LISTED)).all() if cited else ():
        block_hashes = {placed.block.hash for placed in Document(page.content).facts()}
        if page.wiki_id == editor.page.wiki_id:
            pasted |= {block.hash: page.id for block in blocks if block.hash in block_hashes}
    return pasted


def _match_by_citation(gone: list[Piece], appeared: list[Piece]) -> dict[str, Piece]:
    """For each block that was reworded, by its old hash, the block that it became."""
    citing: dict[Citation, list[Piece]] = defaultdict(list)
    for block in appeared:
        for citation in block.all_citations:
            citing[citation].append(block)
    pairs = {(old, new) for old in gone for citation in old.all_citations for new in citing[citation][:50]}
    # One message often yields several statements, so the most similar pair is matched first and uses up the citation.
    unclaimed = {block.hash: list(block.all_citations) for block in appeared}
    matches: dict[str, Piece] = {}
    for old, new in sorted(pairs, key=lambda pair: (-_similarity(*pair), pair[0].hash, pair[1].hash)):
        shared = [citation for citation in set(old.all_citations) if citation in unclaimed[new.hash]]
        if shared and old.hash not in matches:
            matches[old.hash] = new
            for citation in shared:
                unclaimed[new.hash].remove(citation)
    return matches


def _similarity(old: Piece, new: Piece) -> float:
    return SequenceMatcher(None, old.text.split(), new.text.split()).quick_ratio()
