"""Loads what an export's records hold beside their pages' text: statements, evidence, timelines and derivations."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from sqlmodel import col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import id_from, new_id
from wikifold.store.paging import batches
from wikifold.store.tables import Derivation, Evidence, Message, Statement, TimelineEntry, evidence_from
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.files.records import PageRecord, StatementRecord
from wikifold.wiki.grounding import find_quote
from wikifold.wiki.pages.editor import PageEditor, current_statements

# By a transcript's id and a number. A file can cite any id, so it must find only this wiki's messages.
MessageFinder = Callable[[str, int], Message | None]

_QUOTED_CHARACTERS = 500


class RecordLoader:
    """Loads records whose pages are open in the change set, and already have their text."""

    def __init__(self, change_set: ChangeSet, records: Sequence[PageRecord], find_message: MessageFinder) -> None:
        self._change_set, self._session, self._wiki_id = change_set, change_set.session, change_set.change.wiki_id
        self._records, self._find_message = records, find_message
        statements = [statement for record in records for statement in record.all_statements]
        own_ids = {statement.id for statement in statements}
        # A successor may be on a page that an earlier import has brought.
        referenced_ids = own_ids | {
            other for statement in statements for other in (statement.successor_id, statement.disputes_id) if other
        }
        derived = {key: id_from(self._wiki_id, key) for key in referenced_ids}
        self._stored = self._read_statements([*derived, *derived.values()])
        local_ids = {key: key if key in self._stored else derived_id for key, derived_id in derived.items()}
        self._local_ids = {key: local for key, local in local_ids.items() if key in own_ids or local in self._stored}
        self._moved: dict[str, list[str]] = defaultdict(list)  # statements, by the page that they have come to
        self._cited: dict[str, set[tuple[str, int]]] = defaultdict(set)  # messages, by statement
        # Forgetting goes by the order in which statements and evidence came. All of it came before this wiki began.
        numbers = [statement.change for statement in statements]
        numbers += (source.change for statement in statements for source in statement.evidence)
        self._change_offset = max(numbers, default=0) + 1

    def run(self) -> None:
        editors = [self._change_set.editor(record.id) for record in self._records]
        with self._session.no_autoflush:
            for record, editor in zip(self._records, editors, strict=True):
                present = editor.fact_hashes() if record.statements else set()
                for statement in record.statements:
                    self._load_statement(editor, statement, present)
                editor.inherited |= record.transcript_ids
            self._load_successors()
            for page_id, statement_ids in self._moved.items():
                self._session.flush()
                lifecycle.move_timeline_entries(self._session, statement_ids, page_id)
            for record, editor in zip(self._records, editors, strict=True):
                self._load_timeline_and_derivations(editor, record)
        if self._local_ids:
            self._reject_cycles()
        for editor in (editor for editor in editors if not editor.is_new):
            present = editor.fact_hashes()
            for stored in current_statements(self._session, editor.page.id):
                if stored.block_hash not in present:
                    lifecycle.remove(editor, stored)

    def _load_statement(self, editor: PageEditor, record: StatementRecord, present: set[str]) -> None:
        statement_id = self._local_ids[record.id]
        stored, is_on_page = self._stored.get(statement_id), record.block_hash in present
        if stored:
            agrees = is_on_page if record.state == "current" else stored.block_hash not in present
            if stored.state != "undone" and not agrees:
                return  # this wiki has changed the statement differently
            if stored.page_id != editor.page.id:
                self._moved[editor.page.id].append(statement_id)
            self._cited[statement_id] |= {(row.transcript_id, row.message) for row in editor.evidence_of([stored])}
        evidence = self._find_new_evidence(record, self._cited[statement_id])
        fields = record.model_dump(exclude={"evidence"}) | {
            "id": statement_id,
            "successor_id": self._local_ids.get(record.successor_id or ""),
            "disputes_id": self._local_ids.get(record.disputes_id or ""),
            "state": "removed" if record.state == "current" and not is_on_page else record.state,
            # Without a source in this wiki, it stands on the word of whoever imported it.
            "by_hand": record.by_hand or not self._cited[statement_id],
            "change": stored.change if stored else record.change - self._change_offset,
        }
        self._stored[statement_id] = statement = lifecycle.load(editor, fields, stored)
        for source, change in evidence:
            lifecycle.add_evidence(self._session, statement, [source], change - self._change_offset)

    def _find_new_evidence(self, record: StatementRecord, cited: set[tuple[str, int]]) -> list[tuple[Evidence, int]]:
        """The record's quotes that stand in messages not yet `cited`, each with its change. Adds those to `cited`."""
        found = []
        for source in record.evidence:
            key = source.transcript_id, source.message
            message = None if key in cited else self._find_message(*key)
            if message and (quote := find_quote(source.quote, message.content)):
                cited.add(key)
                evidence = evidence_from(message, source.quote if source.quote in message.content else quote)
                evidence.as_of = source.as_of
                found.append((evidence, source.change))
        return found

    def _load_successors(self) -> None:
        """Load the superseding statements that were on deleted pages. One new deleted page holds them all."""
        successors = {successor.id: successor for record in self._records for successor in record.successors}
        missing = [successor for successor in successors.values() if self._local_ids[successor.id] not in self._stored]
        if not missing:
            return
        editor = self._change_set.add_page(new_id(), "Statements of deleted pages", status="deleted")
        for successor in missing:
            self._load_statement(editor, successor, {successor.block_hash})
            editor.inherited |= {source.transcript_id for source in successor.evidence}
        self._session.flush()
        for successor in missing:
            if successor.state == "current":
                self._change_set.put_back(self._stored[self._local_ids[successor.id]])

    def _load_timeline_and_derivations(self, editor: PageEditor, record: PageRecord) -> None:
        session, page_id = self._session, editor.page.id
        common: dict[str, Any] = {"page_id": page_id, "change": editor.change.number}
        entries, derivations = set(), set()
        if not editor.is_new or page_id in self._moved:
            entries = {(row.at, row.event) for row in session.exec(select(TimelineEntry).filter_by(page_id=page_id))}
            derivations = {(row.kind, row.value, row.transcript_id) for row in editor.derivations()}
        for entry in record.timeline:
            if (entry.at, entry.event) not in entries:
                entry.statement_id = self._local_ids.get(entry.statement_id or "")
                session.add(TimelineEntry(**dict(entry) | common))
        for derivation in record.derivations:
            if (derivation.kind, derivation.value, derivation.transcript_id) not in derivations:
                session.add(Derivation(**dict(derivation) | common))

    def _reject_cycles(self) -> None:
        """Refuse statements that supersede each other in a cycle, as following their successors would never end."""
        query = select(Statement.id, Statement.successor_id).filter_by(wiki_id=self._wiki_id, state="superseded")
        try:
            TopologicalSorter({key: [successor] for key, successor in self._session.exec(query)}).prepare()
        except CycleError:
            raise InvalidInputError(
                "The export's statements supersede each other in a circle, so nothing was imported. Export it again."
            ) from None

    def _read_statements(self, ids: Collection[str]) -> dict[str, Statement]:
        queries = (select(Statement).where(col(Statement.id).in_(batch)) for batch in batches(ids))
        statements = (statement for query in queries for statement in self._session.exec(query))
        return {statement.id: statement for statement in statements if statement.wiki_id == self._wiki_id}


def load_from_citations(editor: PageEditor, find_message: MessageFinder) -> None:
    """Rebuild the statements and evidence of an exported page that has lost its record, from its citations."""
    seen = set()
    for block in (placed.block for placed in editor.document.facts()):
        cited = (find_message(citation.transcript_id, citation.message) for citation in dict.fromkeys(block.citations))
        evidence = [
            evidence_from(message, find_quote(block.text, message.content) or message.content[:_QUOTED_CHARACTERS])
            for message in filter(None, cited)
        ]
        if evidence and block.hash not in seen:
            seen.add(block.hash)
            lifecycle.adopt(editor, block, evidence)
