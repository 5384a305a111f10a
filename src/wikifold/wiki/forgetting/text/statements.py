"""Rewords or deletes the statements that hold the words, in every state, and repairs their timelines."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlmodel import col, select

from wikifold.base.text import one_line
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.citations import split_citations
from wikifold.store.tables import Change, Statement, TimelineEntry
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet, timeline_text
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import Eraser
from wikifold.wiki.pages.editor import direct_predecessors
from wikifold.wiki.pages.rewriting import JournaledState, changes_touching, rewrite_journals

_REASON_PREFIX = re.compile(r"[^:\n]{1,80}: ")  # as in "Superseded: "


class StatementEraser:
    def __init__(self, change_set: ChangeSet, eraser: Eraser, page_ids: Collection[str], report: ForgottenText) -> None:
        self._change_set, self._session, self._eraser, self._report = change_set, change_set.session, eraser, report
        query = select(Statement).where(col(Statement.page_id).in_(page_ids)).order_by(col(Statement.change))
        self._statements = self._session.exec(query).all()
        self._changes = changes_touching(self._session, page_ids)
        self._old_texts = {statement.id: statement.text for statement in self._statements}
        self.dropped: dict[str, Statement] = {}

    def reword(self, targets: Collection[str]) -> None:
        """Reword or drop each statement.

        Call this before the pages are edited, since it decides what becomes of blocks that statements share.
        """
        eraser = self._eraser
        shown: dict[tuple[str, str], list[Statement]] = defaultdict(list)
        for statement in self._statements:
            if statement.state == "current":
                shown[statement.page_id, statement.block_hash].append(statement)
        staying = {
            statement.block_hash for sharing in shown.values() for statement in sharing if statement.id not in targets
        }
        removed = [statement for statement in self._statements if statement.id in targets]
        for text_hash in {
            *(statement.text_hash for statement in removed),
            *(statement.block_hash for statement in removed),
        } - staying:
            eraser.force_wording(text_hash)
        own_wordings = {statement.text_hash for statement in self._statements}
        for text_hash in _past_blocks(self._changes, targets) - staying - own_wordings:
            eraser.force_wording(text_hash)

        for statement in self._statements:
            text = "" if statement.id in targets else eraser.wording(statement.text)
            self._report.count("statements", text != statement.text)
            if not text:
                self.dropped[statement.id] = statement
            elif text != statement.text:
                lifecycle.reword(statement, text)
        for (page_id, block_hash), sharing in shown.items():
            self._take_apart(page_id, block_hash, sharing)

    def lost_texts(self, page_id: str, targets: Collection[str]) -> tuple[list[str], list[str]]:
        """The old texts of a page's changed statements, and of those among them that were removed whole."""
        changed = [statement for statement in self._changed_statements() if statement.page_id == page_id]
        return [self._old_texts[statement.id] for statement in changed], [
            statement.text for statement in changed if statement.id in targets
        ]

    def update_block_hashes(self) -> None:
        """Update block hashes and delete dropped statements.

        Call this once the pages and their revisions are edited.
        """
        present = {page_id: editor.fact_hashes() for page_id, editor in self._change_set.editors.items()}
        for statement in self._statements:
            lifecycle.tie(statement, self._new_block_hash(statement.id, statement.block_hash))
            if statement.state == "current" and statement.block_hash not in present[statement.page_id]:
                self.dropped[statement.id] = statement
        # What a dropped statement had replaced is no truer for that, so it stays superseded.
        for statement in direct_predecessors(self._session, self.dropped):
            if statement.id not in self.dropped:
                was_shown = self.dropped[statement.successor_id or ""].state == "current"
                lifecycle.set_successor([statement], self._surviving_successor(statement.successor_id))
                if was_shown and statement.state == "superseded":
                    self._report.add("left_superseded", f"Page:{statement.page_id}", statement.text)
        rewrite_journals(self._changes, self._rewrite_state)
        for statement in self.dropped.values():
            lifecycle.delete(self._change_set.editor(statement.page_id), statement)

    def repair_timeline(self, entries_with_words: Sequence[TimelineEntry]) -> None:
        changed = [statement.id for statement in self._changed_statements()]
        of_changed = self._session.exec(select(TimelineEntry).where(col(TimelineEntry.statement_id).in_(changed)))
        texts = {statement.id: statement.text for statement in self._statements}
        for entry in {entry.id: entry for entry in [*entries_with_words, *of_changed]}.values():
            event = "" if entry.statement_id in self.dropped else self._erase_event(entry, texts)
            self._report.count("timeline entries", event != entry.event)
            if event:
                entry.event = event
            else:
                self._session.delete(entry)

    def _changed_statements(self) -> list[Statement]:
        return list(filter(self._is_changed, self._statements))

    def _is_changed(self, statement: Statement) -> bool:
        return statement.id in self.dropped or statement.text != self._old_texts[statement.id]

    def _take_apart(self, page_id: str, block_hash: str, sharing: list[Statement]) -> None:
        """Split a consolidated paragraph that is affected into what is left of its statements."""
        editor = self._change_set.editor(page_id)
        placed = editor.document.find(block_hash)
        is_consolidated = any(hash_text(self._old_texts[statement.id]) != block_hash for statement in sharing)
        if not (placed and is_consolidated) or any(statement.by_hand for statement in sharing):
            return
        if any(map(self._is_changed, sharing)) or self._eraser.spans(placed.block.text):
            remaining = {statement.text_hash: statement for statement in sharing if statement.id not in self.dropped}
            self._eraser.split_paragraphs[block_hash] = [
                editor.block_for(statement) for statement in remaining.values()
            ]

    def _new_block_hash(self, statement_id: str, block_hash: str) -> str:
        if block_hash in self._eraser.split_paragraphs and (statement := self._session.get(Statement, statement_id)):
            return statement.text_hash
        return self._eraser.hashes.get(block_hash, block_hash) or ""

    def _surviving_successor(self, statement_id: str | None) -> str | None:
        while statement_id in self.dropped:
            statement_id = self.dropped[statement_id].successor_id
        return statement_id

    def _rewrite_state(self, statement_id: str, state: JournaledState) -> JournaledState:
        block_hash = self._new_block_hash(statement_id, state["block_hash"])
        return state | {"block_hash": block_hash, "successor_id": self._surviving_successor(state["successor_id"])}

    def _erase_event(self, entry: TimelineEntry, texts: dict[str, str]) -> str:
        eraser = self._eraser
        prefix = match[0] if not entry.by_hand and (match := _REASON_PREFIX.match(entry.event)) else ""
        words, _ = split_citations(entry.event[len(prefix) :])
        citations = eraser.relabel(entry.event[len(prefix) + len(words) :])
        if entry.statement_id in texts and one_line(words) == one_line(self._old_texts[entry.statement_id]):
            wording = texts[entry.statement_id]
        else:
            wording = eraser.wording(words.strip())
        if wording == words.strip():
            return prefix + words + citations
        return wording and prefix + (timeline_text(wording).rstrip() if prefix else wording) + citations


def _past_blocks(changes: Sequence[Change], statement_ids: Collection[str]) -> set[str]:
    """The hash of every block that has ever stood for these statements."""
    journals = (change.journal.get("statements", {}) for change in changes)
    states = (state for journal in journals for key in statement_ids for state in journal.get(key, ()))
    return {state["block_hash"] for state in states if state}
