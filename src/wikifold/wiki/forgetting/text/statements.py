"""Rewords or deletes the statements that hold the words, in every state, and mends their timelines."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlmodel import col, select

from wikifold.base.text import one_line
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.citations import split_citations
from wikifold.store.tables import Statement, TimelineEntry
from wikifold.wiki.change_set import ChangeSet, inline
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import Eraser
from wikifold.wiki.forgetting.text.journals import State, changes_touching, past_blocks, rewrite_states

_WHY = re.compile(r"[^:\n]{1,80}: ")  # as in "Superseded: "


class StatementEraser:
    def __init__(self, change_set: ChangeSet, eraser: Eraser, page_ids: Collection[str], report: ForgottenText) -> None:
        self._change_set, self._session, self._eraser, self._report = change_set, change_set.session, eraser, report
        query = select(Statement).where(col(Statement.page_id).in_(page_ids)).order_by(col(Statement.change))
        self._statements = self._session.exec(query).all()
        self._changes = changes_touching(self._session, page_ids)
        self._old_texts = {statement.id: statement.text for statement in self._statements}
        self.dropped: dict[str, Statement] = {}

    def reword(self, targets: Collection[str]) -> None:
        """Call this before the pages are edited, since it decides what becomes of blocks that statements share."""
        eraser = self._eraser
        shown: dict[tuple[str, str], list[Statement]] = defaultdict(list)
        for statement in self._statements:
            if statement.state == "current":
                shown[statement.page_id, statement.block_hash].append(statement)
        staying = {one.block_hash for sharing in shown.values() for one in sharing if one.id not in targets}
        doomed = [statement for statement in self._statements if statement.id in targets]
        for text_hash in {*(one.text_hash for one in doomed), *(one.block_hash for one in doomed)} - staying:
            eraser.dictate(text_hash)
        own_wordings = {statement.text_hash for statement in self._statements}
        for text_hash in past_blocks(self._changes, targets) - staying - own_wordings:
            eraser.dictate(text_hash)

        for statement in self._statements:
            text = "" if statement.id in targets else eraser.wording(statement.text)
            self._report.count("statements", text != statement.text)
            if not text:
                self.dropped[statement.id] = statement
            elif text != statement.text:
                statement.text, statement.text_hash = text, hash_text(text)
        for (page_id, block_hash), sharing in shown.items():
            self._take_apart(page_id, block_hash, sharing)

    def lost_texts(self, page_id: str, targets: Collection[str]) -> tuple[list[str], list[str]]:
        """What a page's statements said, of all that have changed, and of those that went as a whole."""
        changed = [one for one in self._changed() if one.page_id == page_id]
        return [self._old_texts[one.id] for one in changed], [one.text for one in changed if one.id in targets]

    def follow_blocks(self) -> None:
        """Call this once the pages and their revisions are edited."""
        present = {key: {one.block.hash for one in e.document.facts()} for key, e in self._change_set.editors.items()}
        for statement in self._statements:
            statement.block_hash = self._block_hash(statement.id, statement.block_hash)
            if statement.state == "current" and statement.block_hash not in present[statement.page_id]:
                self.dropped[statement.id] = statement
        # What a dropped statement had replaced is no truer for that, so it stays superseded.
        earlier = select(Statement).where(col(Statement.successor_id).in_(self.dropped))
        for statement in self._session.exec(earlier).all():
            if statement.id not in self.dropped:
                was_shown = self.dropped[statement.successor_id or ""].state == "current"
                statement.successor_id = self._successor(statement.successor_id)
                if was_shown and statement.state == "superseded":
                    self._report.add("left_superseded", f"Page:{statement.page_id}", statement.text)
        rewrite_states(self._changes, self._state)
        for statement in self.dropped.values():
            self._change_set.editor(statement.page_id).release(statement)
            self._session.delete(statement)

    def mend_timeline(self, holding: Sequence[TimelineEntry]) -> None:
        changed = [statement.id for statement in self._changed()]
        theirs = self._session.exec(select(TimelineEntry).where(col(TimelineEntry.statement_id).in_(changed)))
        texts = {statement.id: statement.text for statement in self._statements}
        for entry in {entry.id: entry for entry in [*holding, *theirs]}.values():
            event = "" if entry.statement_id in self.dropped else self._event(entry, texts)
            self._report.count("timeline entries", event != entry.event)
            if event:
                entry.event = event
            else:
                self._session.delete(entry)

    def _changed(self) -> list[Statement]:
        return [one for one in self._statements if one.id in self.dropped or one.text != self._old_texts[one.id]]

    def _take_apart(self, page_id: str, block_hash: str, sharing: list[Statement]) -> None:
        """A consolidated paragraph falls back into what is left of its statements."""
        editor = self._change_set.editor(page_id)
        placed = editor.document.find(block_hash)
        is_consolidated = any(hash_text(self._old_texts[one.id]) != block_hash for one in sharing)
        if not (placed and is_consolidated) or any(statement.by_hand for statement in sharing):
            return
        is_changed = any(one.id in self.dropped or one.text != self._old_texts[one.id] for one in sharing)
        if is_changed or self._eraser.spans(placed.block.text):
            left = {one.text_hash: one for one in sharing if one.id not in self.dropped}
            self._eraser.taken_apart[block_hash] = [editor.block_for(statement) for statement in left.values()]

    def _block_hash(self, statement_id: str, block_hash: str) -> str:
        if block_hash in self._eraser.taken_apart and (statement := self._session.get(Statement, statement_id)):
            return statement.text_hash
        return self._eraser.hashes.get(block_hash, block_hash) or ""

    def _successor(self, statement_id: str | None) -> str | None:
        while statement_id in self.dropped:
            statement_id = self.dropped[statement_id].successor_id
        return statement_id

    def _state(self, statement_id: str, state: State) -> State:
        block_hash = self._block_hash(statement_id, state["block_hash"])
        return state | {"block_hash": block_hash, "successor_id": self._successor(state["successor_id"])}

    def _event(self, entry: TimelineEntry, texts: dict[str, str]) -> str:
        eraser = self._eraser
        why = match[0] if not entry.by_hand and (match := _WHY.match(entry.event)) else ""
        words, _ = split_citations(entry.event[len(why) :])
        citations = eraser.relabel(entry.event[len(why) + len(words) :])
        if entry.statement_id in texts and one_line(words) == one_line(self._old_texts[entry.statement_id]):
            left = texts[entry.statement_id]
        else:
            left = eraser.wording(words.strip())
        if left == words.strip():
            return why + words + citations
        return left and why + (inline(left).rstrip() if why else left) + citations
