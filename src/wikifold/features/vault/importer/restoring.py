"""Restores pages from an export's records, with their statements, evidence, timelines and all that forgetting needs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from sqlmodel import col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import digest, id_from
from wikifold.features.vault.importer.ids import Ids
from wikifold.features.vault.importer.merging import merge_texts, without_forgotten
from wikifold.features.vault.importer.transaction import EXPORTS, FolderImportResult, ImportTransaction
from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.paging import batches
from wikifold.store.tables import Derivation, Message, Page, Statement, TimelineEntry, evidence_from
from wikifold.wiki.change_set import follow_with_timeline
from wikifold.wiki.files.records import PageRecord, StatementRecord
from wikifold.wiki.forgetting.stale import StaleCopy
from wikifold.wiki.grounding import find_quote
from wikifold.wiki.history.log import revision_of
from wikifold.wiki.pages.editor import PageEditor, current_statements
from wikifold.wiki.pages.ordering import date_of

_FIELDS = ("title", "type", "status", "tags", "shelf")
_QUOTED_CHARACTERS = 500


def news_among(
    work: ImportTransaction, ids: Ids, records: Sequence[PageRecord], origins: dict[str, FolderImportResult]
) -> list[PageRecord]:
    """Those of pages that the wiki lacks, or has only an earlier state of."""
    query = select(Page.id, Page.updated_at, Page.merged_into).where(Page.wiki_id == work.wiki.id)
    pages = {key: (at, merged_into) for key, at, merged_into in work.session.exec(query)} if records else {}

    def is_news(record: PageRecord) -> bool:
        origin = origins.get(digest(ids(record.id)))
        if ids(record.id) not in pages or (origin and origin.undone):
            return True
        updated_at, merged_into = pages[ids(record.id)]
        is_later = not merged_into and record.updated_at > ((origin and origin.as_of) or updated_at)
        return is_later and not (origin and is_own_revision(record))

    def is_own_revision(record: PageRecord) -> bool:
        """A page that was once restored from an export may since have been exported itself."""
        found = revision_of(work.session, record.id, record.revision, None) if ids(record.id) == record.id else None
        return found is not None and found[1].at == record.updated_at

    return list(filter(is_news, records))


def localised(record: PageRecord, ids: Ids) -> PageRecord:
    """With this wiki's ids. Those in links are a part of their blocks, so hashes change with them."""
    record = record.model_copy(deep=True)
    content = ids.in_text(record.content)
    pairs = zip(parse(record.content), parse(content), strict=False) if content != record.content else ()
    hashes = {old.hash: new.hash for old, new in pairs}
    record.id, record.content = ids(record.id), content
    for statement in record.all_statements:
        if (text := ids.in_text(statement.text)) != statement.text:
            hashes[statement.text_hash], statement.text = hash_text(text), text
    for statement in record.all_statements:
        statement.text_hash = hashes.get(statement.text_hash, statement.text_hash)
        statement.block_hash = hashes.get(statement.block_hash, statement.block_hash)
        for item in statement.evidence:
            item.transcript_id = ids(item.transcript_id)
    for entry in record.timeline:
        entry.event, entry.transcript_id = ids.in_text(entry.event), entry.transcript_id and ids(entry.transcript_id)
    for derived in record.derivations:
        derived.value, derived.rests_on = ids.in_text(derived.value), [hashes.get(one, one) for one in derived.rests_on]
        derived.transcript_id = derived.transcript_id and ids(derived.transcript_id)
    record.written_at = {hashes.get(one, one): at for one, at in record.written_at.items()}
    return record


class PageRestorer:
    def __init__(
        self, work: ImportTransaction, ids: Ids, records: Sequence[PageRecord], origins: dict[str, FolderImportResult]
    ) -> None:
        records, self._forgotten = [localised(record, ids) for record in records], ids.forgotten
        self._work, self._session, self._records, self._origins = work, work.session, records, origins
        self._message = lru_cache(maxsize=4096)(self._read_message)
        statements = [statement for record in records for statement in record.all_statements]
        own = {one.id for one in statements}
        # A successor may be on a page that an earlier import has brought.
        named = own | {one.successor_id for one in statements if one.successor_id}
        derived = {one: id_from(work.wiki.id, one) for one in named}
        self._stored = self._read_statements([*derived, *derived.values()])
        self._ids = {one: one if one in self._stored else other for one, other in derived.items()}
        self._ids = {one: local for one, local in self._ids.items() if one in own or local in self._stored}
        self._moved: dict[str, list[str]] = defaultdict(list)  # statements, by the page that they have come to
        self._cited: dict[str, set[tuple[str, int]]] = defaultdict(set)
        # Forgetting goes by the order in which statements and evidence came. All of it came before this wiki began.
        numbers = (max([one.change, *(item.change for item in one.evidence)]) for one in statements)
        self._shift = max(numbers, default=0) + 1

    def run(self) -> None:
        parts = batches([record.id for record in self._records])
        pages = {
            page.id: page for ids in parts for page in self._session.exec(select(Page).where(col(Page.id).in_(ids)))
        }
        with self._session.no_autoflush:
            editors = [self._restore(record, pages.get(record.id)) for record in self._records]
            self._restore_successors()
            for page_id, statement_ids in self._moved.items():
                self._session.flush()
                follow_with_timeline(self._session, statement_ids, page_id)
            for record, editor in zip(self._records, editors, strict=True):
                self._restore_rest(editor, record)
        if self._ids:
            self._refuse_circles()
        for record, editor in zip(self._records, editors, strict=True):
            if not editor.is_new:
                self._end_lost_statements(editor)
            self._work.add_aliases(editor, record.aliases)

    def _restore(self, record: PageRecord, page: Page | None) -> PageEditor:
        work, change_set = self._work, self._work.change_set
        if page and page.status == "deleted":
            work.revived.add(page.id)
        work.counts["updated" if page else "new"] += record.id not in work.revived
        if page:
            editor, revision = self._update(record, page)
        else:
            fields = record.model_dump(include={*_FIELDS, "id", "content", "created_at"})
            page = Page(wiki_id=work.wiki.id, written_at=record.written_at, **fields)
            editor, revision = PageEditor(self._session, page, change_set.change), 1
            change_set.editors[page.id] = editor
            self._session.add(page)
            work.dates[page.id] = record.updated_at
        work.remember(EXPORTS, page.id, "", page.id, revision, record.updated_at)
        if record.properties:
            work.set_properties(editor, record.properties)
        present = {placed.block.hash for placed in editor.document.facts()} if record.statements else set()
        for statement in record.statements:
            self._restore_statement(editor, statement, present)
        editor.inherited |= record.transcript_ids
        editor.touch()
        return editor

    def _update(self, record: PageRecord, page: Page) -> tuple[PageEditor, int]:
        """Merged against the state that the two last shared. Returns the revision to merge against next time."""
        editor, origin = self._work.change_set.editor(page.id), self._origins.get(digest(page.id))
        shared_at = record.copied_at or record.updated_at
        found = revision_of(self._session, page.id, origin.revision if origin else None, shared_at)
        base: dict[str, Any] = page.model_dump() if found is None or (origin and origin.undone) else found[0].snapshot
        content, fields = record.content, {name: getattr(record, name) for name in _FIELDS}
        if found and self._work.has_forgotten_on(page.id, since=found[1].number):
            content = StaleCopy(self._session, self._work.wiki, page, found[0].number).content(content)
            content, fields = without_forgotten(content, self._forgotten, in_wiki=page.content), {}
        merged = merge_texts(base["content"], content, page.content)
        editor.replace_document(merged.text)
        page.written_at = page.written_at | record.written_at
        page.sqlmodel_update({name: value for name, value in fields.items() if getattr(page, name) == base[name]})
        if merged.clashed:
            self._work.report.conflicts.append(f"Page:{page.id} was edited on both sides, and now shows both versions.")
        return editor, page.revision + 1 if merged.as_in_file or not found else found[0].number

    def _restore_statement(self, editor: PageEditor, one: StatementRecord, present: set[str]) -> None:
        statement_id = self._ids[one.id]
        stored = self._stored.get(statement_id)
        fields = one.model_dump(exclude={"id", "evidence", "change"})
        fields |= {"page_id": editor.page.id, "successor_id": self._ids.get(one.successor_id or "")}
        stands = one.block_hash in present
        if (
            stored
            and stored.state != "undone"
            and not (stands if one.state == "current" else stored.block_hash not in present)
        ):
            return  # this wiki has gone another way with it
        if one.state == "current" and not stands:
            fields["state"] = "removed"
        fields["ended_change"] = None if fields["state"] == "current" else editor.change.number
        statement = stored or Statement(
            id=statement_id, wiki_id=editor.page.wiki_id, change=one.change - self._shift, **fields
        )
        if statement.page_id != editor.page.id:
            self._moved[editor.page.id].append(statement_id)
        had = self._cited[statement_id]
        had |= {(item.transcript_id, item.message) for item in editor.evidence_of([stored])} if stored else set()
        for item in one.evidence:
            message = self._message(item.transcript_id, item.message)
            if (
                message
                and (item.transcript_id, item.message) not in had
                and (quote := find_quote(item.quote, message.content))
            ):
                had.add((item.transcript_id, item.message))
                evidence = evidence_from(message, item.quote if item.quote in message.content else quote)
                evidence.statement_id, evidence.change = statement_id, item.change - self._shift
                self._session.add(evidence)
        # Without a source in this wiki, it stands on the word of whoever imported it.
        statement.sqlmodel_update(fields | {"by_hand": one.by_hand or not had})
        self._session.add(statement)
        self._stored[statement_id] = statement

    def _restore_successors(self) -> None:
        """One deleted page holds them, in place of those that they were on."""
        work = self._work
        successors = {one.id: one for record in self._records for one in record.successors}
        if not (lacking := [one for one in successors.values() if self._ids[one.id] not in self._stored]):
            return
        page = Page(wiki_id=work.wiki.id, title="Statements of deleted pages", status="deleted")
        editor = work.change_set.editors[page.id] = PageEditor(self._session, page, work.change_set.change)
        self._session.add(page)
        for one in lacking:
            self._restore_statement(editor, one, {one.block_hash})
            editor.inherited |= {item.transcript_id for item in one.evidence}
        self._session.flush()
        for one in lacking:
            if one.state == "current":
                work.change_set.put_back(self._stored[self._ids[one.id]])

    def _restore_rest(self, editor: PageEditor, record: PageRecord) -> None:
        place: dict[str, Any] = {"page_id": editor.page.id, "change": editor.change.number}
        entries, derivations = set(), set()
        if not editor.is_new or editor.page.id in self._moved:
            own = self._session.exec(select(TimelineEntry).where(TimelineEntry.page_id == editor.page.id))
            entries = {(entry.at, entry.event) for entry in own}
            derived = self._session.exec(select(Derivation).where(Derivation.page_id == editor.page.id))
            derivations = {(one.kind, one.value, one.transcript_id) for one in derived}
        for entry in record.timeline:
            if (entry.at, entry.event) not in entries:
                entry.statement_id = self._ids.get(entry.statement_id or "")
                self._session.add(TimelineEntry(**dict(entry) | place))
        for one in record.derivations:
            if (one.kind, one.value, one.transcript_id) not in derivations:
                self._session.add(Derivation(**dict(one) | place))

    def _refuse_circles(self) -> None:
        """Following such a one's successors would never end."""
        query = select(Statement.id, Statement.successor_id).filter_by(wiki_id=self._work.wiki.id, state="superseded")
        try:
            TopologicalSorter({key: [successor] for key, successor in self._session.exec(query)}).prepare()
        except CycleError:
            raise InvalidInputError(
                "The export's statements supersede each other in a circle, so nothing was imported. Export it again."
            ) from None

    def _end_lost_statements(self, editor: PageEditor) -> None:
        present = {placed.block.hash for placed in editor.document.facts()}
        for statement in current_statements(self._session, editor.page.id):
            if statement.block_hash not in present:
                editor.end(statement, "removed")

    def _read_message(self, transcript_id: str, number: int) -> Message | None:
        return message_in(self._work, transcript_id, number)

    def _read_statements(self, ids: Collection[str]) -> dict[str, Statement]:
        queries = (select(Statement).where(col(Statement.id).in_(batch)) for batch in batches(ids))
        found = (statement for query in queries for statement in self._session.exec(query))
        return {statement.id: statement for statement in found if statement.wiki_id == self._work.wiki.id}


def message_in(work: ImportTransaction, transcript_id: str, number: int) -> Message | None:
    """A file can cite any id, but only this wiki's messages may be quoted."""
    return work.session.get(Message, (transcript_id, number)) if work.has_transcript(transcript_id) else None


def restore_from_citations(work: ImportTransaction, editor: PageEditor) -> None:
    """For an exported page that has lost its record. Its citations still say what came from where."""
    seen = set()
    for block in (placed.block for placed in editor.document.facts()):
        cited = (message_in(work, one.transcript_id, one.message) for one in dict.fromkeys(block.citations))
        if (messages := list(filter(None, cited))) and block.hash not in seen:
            seen.add(block.hash)
            statement = Statement(
                wiki_id=work.wiki.id,
                page_id=editor.page.id,
                block_hash=block.hash,
                text=block.text,
                text_hash=hash_text(block.text),
                said_at=date_of(messages),
                change=editor.change.number,
            )
            work.session.add(statement)
            for message in messages:
                quote = find_quote(block.text, message.content) or message.content[:_QUOTED_CHARACTERS]
                evidence = evidence_from(message, quote)
                evidence.statement_id, evidence.change = statement.id, statement.change
                work.session.add(evidence)
