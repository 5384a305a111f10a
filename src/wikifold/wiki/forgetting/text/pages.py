"""Erases the words from pages, their earlier revisions and their statements."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlmodel import col, delete, select

from wikifold.base.text import name_key, one_line
from wikifold.markdown.blocks import Piece, hash_text
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain, split_citations
from wikifold.store.tables import Alias, Change, Statement, TimelineEntry
from wikifold.store.tables.dream import Audited
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet, timeline_text
from wikifold.wiki.forgetting.fingerprints import has_lost_stem, source_stems_of, stems_of
from wikifold.wiki.forgetting.pages import clean_summary
from wikifold.wiki.forgetting.passages import remember_passages
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import Eraser
from wikifold.wiki.forgetting.titles import UNTITLED, LostWords, is_made_from, title_from_content, vacate_topics
from wikifold.wiki.history.log import history_of
from wikifold.wiki.pages.editor import SNAPSHOT_FIELDS, PageEditor, direct_predecessors, is_by_hand
from wikifold.wiki.pages.rewriting import JournaledState, changes_touching, rehash_dates, rehashed, rewrite_journals
from wikifold.wiki.pages.summaries import DerivedSummary, librarians_summary, replace_summary

_LONGEST_ABBREVIATION = 2

_REASON_PREFIX = re.compile(r"[^:\n]{1,80}: ")  # as in "Superseded: "


class PageEraser:
    def __init__(self, editor: PageEditor, eraser: Eraser, report: ForgottenText, *, shows_words: bool) -> None:
        """The report includes the erased words only if `shows_words` is set."""
        self._editor, self._session, self._page = editor, editor.session, editor.page
        self._eraser, self._report, self._shows_words = eraser, report, shows_words
        self._derivations = editor.derivations()
        self._lost_summaries: set[str] = set()  # derived summaries that have the words, or owe some to lost text
        self._lost_texts: list[str] = []
        self._remaining_stems: set[str] = set()  # the stems of the facts that remain
        self._fallback_title = UNTITLED
        self._blocks = [placed.block for placed in editor.document.placed()]  # as they were
        self._former_summary = librarians_summary(editor)
        self.lost_names: set[str] = set()  # keys of names that give away a statement that was removed whole
        self.is_retitled = False

    def run(self, changed: list[str], passages: list[str]) -> None:
        """Erase the page.

        Its summary may owe words to the `changed` statements, and its names too to `passages` that were removed whole.
        """
        editor, page = self._editor, self._page
        before = page.model_dump(include=SNAPSHOT_FIELDS)
        has_derived_title = not is_by_hand(self._session, page.id, "title", page.title)
        remaining = Document(self._eraser.markdown(page.content)).facts()
        self._remaining_stems = stems_of(placed.block.text for placed in remaining)
        trimmed_title = self._find_lost_names(stems_of(map(plain, passages))) if passages else ""
        self._lost_texts = [*changed, *passages]
        self._find_lost_summaries(stems_of(map(plain, self._lost_texts)))
        titles = [
            trimmed_title,
            *(derivation.value for derivation in reversed(self._derivations) if derivation.kind == "title"),
        ]
        self._fallback_title = next(filter(None, map(self._erase_title, titles)), "")
        if remaining and not self._fallback_title and not self._erase_title(page.title):
            named = [placed for placed in remaining if self._erase_name(plain(placed.topic))] or [
                replace(placed, topic="") for placed in remaining
            ]
            self._fallback_title = self._erase_name(title_from_content(self._session, page.id, named))
        self._fallback_title = self._fallback_title or UNTITLED

        after = self._erase_state(before)
        counted = dict(self._report.places)
        is_in_copies = self._eraser.is_in([page.summary, *((row.value, row.previous) for row in self._derivations)])
        self._erase_revisions(before, after)
        self._erase_derivations()
        self._count_changes(before, after)
        self._report.count("pages", is_in_copies and self._report.places == counted)  # or it would be rolled back
        editor.replace_document(after["content"])
        page.sqlmodel_update({name: after[name] for name in ("title", "shelf", "tags")})
        rehash_dates(editor, self._eraser.hashes)
        self.is_retitled = after["title"] != before["title"]
        is_emptied = self._blocks and not any(editor.document.placed()) and page.status != "deleted"
        if is_emptied and (has_derived_title or not self._erase_name(before["title"])):
            page.status = "deleted"
        self._session.exec(delete(Audited).where(col(Audited.page_id) == page.id))
        was_deleted = page.status == "deleted" != before["status"]
        (self._report.pages_deleted if was_deleted else self._report.pages_changed).append(page.id)

    def renew_summary(self) -> None:
        """Rebuild the librarian's summary from what still holds. Call this once the statements are settled."""
        if (former := self._former_summary) and former.text in self._lost_summaries:
            rests_on = frozenset(self._eraser.hashes.get(text_hash, text_hash) or "" for text_hash in former.rests_on)
            text = self._eraser.blank(self._eraser.relink(former.text))
            replace_summary(self._editor, DerivedSummary(text, rests_on), self._lost_texts)

    def report_blocks(self) -> None:
        where, content = f"Page:{self._page.id}", self._editor.document.render()
        report_blocks(self._report, where, self._blocks, content, self._eraser, shows_words=self._shows_words)

    def _erase_name(self, name: str) -> str:
        return "" if name_key(name) in self.lost_names else self._eraser.name(name)

    def _erase_title(self, title: str) -> str:
        """A title without the words. Empty if the rest names nothing, like the "Dr" of "Dr Lima"."""
        rest = self._erase_name(title)
        if rest == title:
            return title
        is_derived = any(derivation.kind == "title" and derivation.value == title for derivation in self._derivations)
        is_unrelated = is_derived and self._remaining_stems and self._remaining_stems.isdisjoint(stems_of([rest]))
        return "" if is_unrelated or len(rest.encode()) <= _LONGEST_ABBREVIATION else rest

    def _find_lost_summaries(self, lost_stems: set[str]) -> None:
        remaining_stems = self._remaining_stems | stems_of([self._erase_name(self._page.title)])
        summaries = (derivation.value for derivation in self._derivations if derivation.kind == "summary")
        self._lost_summaries = {
            text for text in summaries if self._eraser.spans(text) or has_lost_stem(text, lost_stems, remaining_stems)
        }

    def _find_lost_names(self, lost_stems: set[str]) -> str:
        """Find the names that owe words to the lost stems. If the title is one, returns what is left of it."""
        kept_stems, title = (self._remaining_stems | source_stems_of(self._session, self._page.id), self._page.title)
        names = (derivation.value for derivation in self._derivations if derivation.kind != "summary")
        self.lost_names = {name_key(name) for name in names if has_lost_stem(name, lost_stems, kept_stems)}
        if has_lost_stem(title, lost_stems, kept_stems) and any(is_made_from(title, name) for name in self.lost_names):
            self.lost_names.add(name_key(title))
        lost_aliases = col(Alias.page_id) == self._page.id, col(Alias.key).in_(self.lost_names)
        self._session.exec(delete(Alias).where(*lost_aliases))
        lost_words = LostWords(kept_stems)
        lost_words.add(title, forgotten_stems=lost_stems)
        return lost_words.trimmed(title, []) if self._remaining_stems and name_key(title) in self.lost_names else ""

    def _erase_state(self, state: dict[str, Any]) -> dict[str, Any]:
        return state | {
            "title": self._erase_title(state["title"]) or self._fallback_title,
            "shelf": self._erase_name(state["shelf"]),
            "tags": [tag for tag in state["tags"] if self._erase_name(tag) == tag],
            "content": self._erase_content(state["content"]),
        }

    def _erase_content(self, content: str) -> str:
        document = Document(content)
        if self._lost_summaries and (summary := document.summary()):
            rest = clean_summary(summary, self._lost_summaries, self._derivations, self._remaining_stems)
            if rest != summary:
                document.set_summary(rest)
        self._eraser.edit(document)
        if self.lost_names:
            vacate_topics(document, lambda topic: name_key(plain(topic)) in self.lost_names)
        return document.render()

    def _erase_revisions(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        old_states, new_states = [before], [after]
        for revision in history_of(self._session, self._page.id):
            old_states.append(revision.snapshot)
            new_states.append(self._erase_state(revision.snapshot))
            self._report.count("earlier revisions", new_states[-1] != old_states[-1])
            revision.snapshot = new_states[-1]
        remember_passages(self._session, self._editor.change, self._page.id, old_states, new_states)

    def _erase_derivations(self) -> None:
        """Erase the derivations. Each must still equal what the page shows, or that would count as written by hand."""
        for derivation in self._derivations:
            if derivation.kind == "summary":
                value = "" if derivation.value in self._lost_summaries else derivation.value
            elif derivation.kind == "title":
                value = self._erase_title(derivation.value) or self._fallback_title
            else:
                value = self._erase_name(derivation.value)
            if not value:
                self._session.delete(derivation)
                continue
            derivation.value, derivation.previous = value, self._erase_name(derivation.previous)
            rests_on = rehashed(derivation.rests_on, self._eraser.hashes)
            derivation.rests_on = [wording for wording in rests_on if wording not in self._eraser.split_paragraphs]

    def _count_changes(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        report = self._report
        for name, place in (("content", "pages"), ("title", "page titles"), ("shelf", "shelves"), ("tags", "tags")):
            report.count(place, before[name] != after[name])
        if before["title"] != after["title"]:
            report.add("reworded", f"Page:{self._page.id}", f"Title: {after['title']}")


def report_blocks(
    report: ForgottenText, where: str, before: list[Piece], content: str, eraser: Eraser, *, shows_words: bool
) -> None:
    old, new = (
        {block.hash for block in before},
        {placed.block.hash: placed.block for placed in Document(content).placed()},
    )
    for block in before:
        if block.hash not in new and not eraser.hashes.get(block.hash):
            report.add("removed", where, block.text if shows_words else "")
    for block in new.values():
        if block.hash not in old:
            report.add("reworded", where, block.text)


# Rewords or deletes the statements that hold the words, in every state, and repairs their timelines.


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
        if entry.statement_id in texts and one_line(words) == one_line(
            timeline_text(self._old_texts[entry.statement_id])
        ):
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
