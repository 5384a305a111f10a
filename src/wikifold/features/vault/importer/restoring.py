"""Restores what an export has that the wiki lacks: transcripts, entities, and pages with statements and evidence."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from sqlmodel import col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import digest, id_from
from wikifold.features.vault.importer.forgotten import left_out_notices
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.merging import merge_texts, without_forgotten
from wikifold.features.vault.importer.root import import_entities, import_wiki_record
from wikifold.features.vault.importer.transaction import EXPORTS, FileOrigin, ImportTransaction
from wikifold.features.vault.importer.transcripts import restore_transcripts
from wikifold.features.vault.importer.upload import Upload
from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.paging import batches
from wikifold.store.tables import Derivation, Message, Page, Statement, TimelineEntry, Transcript, evidence_from
from wikifold.wiki.change_set import move_timeline_entries
from wikifold.wiki.files.records import PageRecord, StatementRecord
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.stale import StaleCopy
from wikifold.wiki.grounding import find_quote
from wikifold.wiki.history.log import revision_of
from wikifold.wiki.pages.editor import PageEditor, current_statements
from wikifold.wiki.pages.ordering import date_of

_FIELDS = ("title", "type", "status", "tags", "shelf")
_QUOTED_CHARACTERS = 500


def records_to_restore(
    transaction: ImportTransaction, ids: IdMap, records: Sequence[PageRecord], origins: dict[str, FileOrigin]
) -> list[PageRecord]:
    """The records of the pages that the wiki lacks, or has only an earlier state of."""
    query = select(Page.id, Page.updated_at, Page.merged_into).where(Page.wiki_id == transaction.wiki.id)
    pages = {key: (at, merged_into) for key, at, merged_into in transaction.session.exec(query)} if records else {}

    def needs_restoring(record: PageRecord) -> bool:
        origin = origins.get(digest(ids(record.id)))
        if ids(record.id) not in pages or (origin and origin.undone):
            return True
        updated_at, merged_into = pages[ids(record.id)]
        is_later = not merged_into and record.updated_at > ((origin and origin.as_of) or updated_at)
        return is_later and not (origin and is_own_revision(record))

    def is_own_revision(record: PageRecord) -> bool:
        """Whether a record is a revision of this very page, which was restored and has since been exported itself."""
        revision = (
            revision_of(transaction.session, record.id, record.revision, None) if ids(record.id) == record.id else None
        )
        return revision is not None and revision[1].at == record.updated_at

    return list(filter(needs_restoring, records))


def with_local_ids(record: PageRecord, ids: IdMap) -> PageRecord:
    """A copy of a record with this wiki's ids. Ids in links are part of their blocks, so the hashes change too."""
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
        for evidence_record in statement.evidence:
            evidence_record.transcript_id = ids(evidence_record.transcript_id)
    for entry in record.timeline:
        entry.event, entry.transcript_id = ids.in_text(entry.event), entry.transcript_id and ids(entry.transcript_id)
    for derivation in record.derivations:
        derivation.value, derivation.rests_on = (
            ids.in_text(derivation.value),
            [hashes.get(block_hash, block_hash) for block_hash in derivation.rests_on],
        )
        derivation.transcript_id = derivation.transcript_id and ids(derivation.transcript_id)
    record.written_at = {hashes.get(block_hash, block_hash): at for block_hash, at in record.written_at.items()}
    return record


class PageRestorer:
    def __init__(
        self,
        transaction: ImportTransaction,
        ids: IdMap,
        records: Sequence[PageRecord],
        origins: dict[str, FileOrigin],
    ) -> None:
        records, self._forgotten = [with_local_ids(record, ids) for record in records], ids.forgotten
        self._transaction, self._session, self._records, self._origins = (
            transaction,
            transaction.session,
            records,
            origins,
        )
        self._message = lru_cache(maxsize=4096)(self._read_message)
        statements = [statement for record in records for statement in record.all_statements]
        own_ids = {statement.id for statement in statements}
        # A successor may be on a page that an earlier import has brought.
        referenced_ids = own_ids | {statement.successor_id for statement in statements if statement.successor_id}
        derived = {statement_id: id_from(transaction.wiki.id, statement_id) for statement_id in referenced_ids}
        self._stored = self._read_statements([*derived, *derived.values()])
        self._statement_ids = {
            statement_id: statement_id if statement_id in self._stored else derived_id
            for statement_id, derived_id in derived.items()
        }
        self._statement_ids = {
            statement_id: local
            for statement_id, local in self._statement_ids.items()
            if statement_id in own_ids or local in self._stored
        }
        self._moved: dict[str, list[str]] = defaultdict(list)  # statements, by the page that they have come to
        self._cited: dict[str, set[tuple[str, int]]] = defaultdict(set)
        # Forgetting goes by the order in which statements and evidence came. All of it came before this wiki began.
        numbers = (
            max([statement.change, *(evidence_record.change for evidence_record in statement.evidence)])
            for statement in statements
        )
        self._change_offset = max(numbers, default=0) + 1

    def run(self) -> None:
        id_batches = batches([record.id for record in self._records])
        pages = {
            page.id: page
            for ids in id_batches
            for page in self._session.exec(select(Page).where(col(Page.id).in_(ids)))
        }
        with self._session.no_autoflush:
            editors = [self._restore_page(record, pages.get(record.id)) for record in self._records]
            self._restore_successors()
            for page_id, statement_ids in self._moved.items():
                self._session.flush()
                move_timeline_entries(self._session, statement_ids, page_id)
            for record, editor in zip(self._records, editors, strict=True):
                self._restore_timeline_and_derivations(editor, record)
        if self._statement_ids:
            self._reject_cycles()
        for record, editor in zip(self._records, editors, strict=True):
            if not editor.is_new:
                self._end_lost_statements(editor)
            self._transaction.add_aliases(editor, record.aliases)

    def _restore_page(self, record: PageRecord, page: Page | None) -> PageEditor:
        transaction, change_set = self._transaction, self._transaction.change_set
        if page and page.status == "deleted":
            transaction.revived.add(page.id)
        transaction.counts["updated" if page else "new"] += record.id not in transaction.revived
        if page:
            editor, revision = self._update_page(record, page)
        else:
            fields = record.model_dump(include={*_FIELDS, "id", "content", "created_at"})
            page = Page(wiki_id=transaction.wiki.id, written_at=record.written_at, **fields)
            editor, revision = PageEditor(self._session, page, change_set.change), 1
            change_set.editors[page.id] = editor
            self._session.add(page)
            transaction.dates[page.id] = record.updated_at
        transaction.remember(EXPORTS, page.id, "", page.id, revision, record.updated_at)
        if record.properties:
            transaction.set_properties(editor, record.properties)
        present = {placed.block.hash for placed in editor.document.facts()} if record.statements else set()
        for statement in record.statements:
            self._restore_statement(editor, statement, present)
        editor.inherited |= record.transcript_ids
        editor.touch()
        return editor

    def _update_page(self, record: PageRecord, page: Page) -> tuple[PageEditor, int]:
        """Merge a record into its page, against the state that the two last shared.

        Returns the page's editor, and the revision to merge against next time.
        """
        editor, origin = self._transaction.change_set.editor(page.id), self._origins.get(digest(page.id))
        shared_at = record.copied_at or record.updated_at
        shared_revision = revision_of(self._session, page.id, origin.revision if origin else None, shared_at)
        base: dict[str, Any] = (
            page.model_dump() if shared_revision is None or (origin and origin.undone) else shared_revision[0].snapshot
        )
        content, fields = record.content, {name: getattr(record, name) for name in _FIELDS}
        if shared_revision and self._transaction.has_forgotten_on(page.id, since=shared_revision[1].number):
            content = StaleCopy(self._session, self._transaction.wiki, page, shared_revision[0].number).content(content)
            content, fields = without_forgotten(content, self._forgotten, in_wiki=page.content), {}
        merged = merge_texts(base["content"], content, page.content)
        editor.replace_document(merged.text)
        page.written_at = page.written_at | record.written_at
        page.sqlmodel_update({name: value for name, value in fields.items() if getattr(page, name) == base[name]})
        if merged.has_conflict:
            self._transaction.report.conflicts.append(
                f"Page:{page.id} was edited on both sides, and now shows both versions."
            )
        return editor, page.revision + 1 if merged.as_in_file or not shared_revision else shared_revision[0].number

    def _restore_statement(self, editor: PageEditor, record: StatementRecord, present: set[str]) -> None:
        statement_id = self._statement_ids[record.id]
        stored = self._stored.get(statement_id)
        fields = record.model_dump(exclude={"id", "evidence", "change"})
        fields |= {"page_id": editor.page.id, "successor_id": self._statement_ids.get(record.successor_id or "")}
        is_on_page = record.block_hash in present
        if (
            stored
            and stored.state != "undone"
            and not (is_on_page if record.state == "current" else stored.block_hash not in present)
        ):
            return  # this wiki has changed the statement differently
        if record.state == "current" and not is_on_page:
            fields["state"] = "removed"
        fields["ended_change"] = None if fields["state"] == "current" else editor.change.number
        statement = stored or Statement(
            id=statement_id, wiki_id=editor.page.wiki_id, change=record.change - self._change_offset, **fields
        )
        if statement.page_id != editor.page.id:
            self._moved[editor.page.id].append(statement_id)
        cited = self._cited[statement_id]
        cited |= (
            {
                (evidence_record.transcript_id, evidence_record.message)
                for evidence_record in editor.evidence_of([stored])
            }
            if stored
            else set()
        )
        for evidence_record in record.evidence:
            message = self._message(evidence_record.transcript_id, evidence_record.message)
            if (
                message
                and (evidence_record.transcript_id, evidence_record.message) not in cited
                and (quote := find_quote(evidence_record.quote, message.content))
            ):
                cited.add((evidence_record.transcript_id, evidence_record.message))
                evidence = evidence_from(
                    message, evidence_record.quote if evidence_record.quote in message.content else quote
                )
                evidence.statement_id, evidence.change = statement_id, evidence_record.change - self._change_offset
                self._session.add(evidence)
        # Without a source in this wiki, it stands on the word of whoever imported it.
        statement.sqlmodel_update(fields | {"by_hand": record.by_hand or not cited})
        self._session.add(statement)
        self._stored[statement_id] = statement

    def _restore_successors(self) -> None:
        """Restore the superseding statements that were on deleted pages. One new deleted page holds them all."""
        transaction = self._transaction
        successors = {successor.id: successor for record in self._records for successor in record.successors}
        if not (
            missing := [
                successor for successor in successors.values() if self._statement_ids[successor.id] not in self._stored
            ]
        ):
            return
        page = Page(wiki_id=transaction.wiki.id, title="Statements of deleted pages", status="deleted")
        editor = transaction.change_set.editors[page.id] = PageEditor(
            self._session, page, transaction.change_set.change
        )
        self._session.add(page)
        for successor in missing:
            self._restore_statement(editor, successor, {successor.block_hash})
            editor.inherited |= {evidence_record.transcript_id for evidence_record in successor.evidence}
        self._session.flush()
        for successor in missing:
            if successor.state == "current":
                transaction.change_set.put_back(self._stored[self._statement_ids[successor.id]])

    def _restore_timeline_and_derivations(self, editor: PageEditor, record: PageRecord) -> None:
        common: dict[str, Any] = {"page_id": editor.page.id, "change": editor.change.number}
        entries, derivations = set(), set()
        if not editor.is_new or editor.page.id in self._moved:
            stored_entries = self._session.exec(select(TimelineEntry).where(TimelineEntry.page_id == editor.page.id))
            entries = {(entry.at, entry.event) for entry in stored_entries}
            stored_derivations = self._session.exec(select(Derivation).where(Derivation.page_id == editor.page.id))
            derivations = {
                (derivation.kind, derivation.value, derivation.transcript_id) for derivation in stored_derivations
            }
        for entry in record.timeline:
            if (entry.at, entry.event) not in entries:
                entry.statement_id = self._statement_ids.get(entry.statement_id or "")
                self._session.add(TimelineEntry(**dict(entry) | common))
        for derivation in record.derivations:
            if (derivation.kind, derivation.value, derivation.transcript_id) not in derivations:
                self._session.add(Derivation(**dict(derivation) | common))

    def _reject_cycles(self) -> None:
        """Refuse statements that supersede each other in a cycle, as following their successors would never end."""
        query = select(Statement.id, Statement.successor_id).filter_by(
            wiki_id=self._transaction.wiki.id, state="superseded"
        )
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
        return message_in(self._transaction, transcript_id, number)

    def _read_statements(self, ids: Collection[str]) -> dict[str, Statement]:
        queries = (select(Statement).where(col(Statement.id).in_(batch)) for batch in batches(ids))
        statements = (statement for query in queries for statement in self._session.exec(query))
        return {statement.id: statement for statement in statements if statement.wiki_id == self._transaction.wiki.id}


def message_in(transaction: ImportTransaction, transcript_id: str, number: int) -> Message | None:
    """A message, if it is this wiki's. A file can cite any id, but only this wiki's messages may be quoted."""
    return (
        transaction.session.get(Message, (transcript_id, number)) if transaction.has_transcript(transcript_id) else None
    )


def restore_from_citations(transaction: ImportTransaction, editor: PageEditor) -> None:
    """Rebuild the statements and evidence of an exported page that has lost its record, from its citations."""
    seen = set()
    for block in (placed.block for placed in editor.document.facts()):
        cited = (
            message_in(transaction, citation.transcript_id, citation.message)
            for citation in dict.fromkeys(block.citations)
        )
        if (messages := list(filter(None, cited))) and block.hash not in seen:
            seen.add(block.hash)
            statement = Statement(
                wiki_id=transaction.wiki.id,
                page_id=editor.page.id,
                block_hash=block.hash,
                text=block.text,
                text_hash=hash_text(block.text),
                said_at=date_of(messages),
                change=editor.change.number,
            )
            transaction.session.add(statement)
            for message in messages:
                quote = find_quote(block.text, message.content) or message.content[:_QUOTED_CHARACTERS]
                evidence = evidence_from(message, quote)
                evidence.statement_id, evidence.change = statement.id, statement.change
                transaction.session.add(evidence)


def restore_export(
    transaction: ImportTransaction,
    upload: Upload,
    ids: IdMap,
    records: Mapping[str, PageRecord],
    origins: dict[str, FileOrigin],
) -> set[str]:
    """Restore an export's transcripts, pages and entities, and return the ids of the restored pages.

    A sync's push has records only as the bases of its edits, so none of those is restored.
    """
    all_records = [] if upload.is_partial else list(records.values())
    to_restore = records_to_restore(transaction, ids, all_records, origins)
    transcripts = [
        transcript for path, transcript in upload.transcripts.items() if not (upload.is_partial and path in upload.keys)
    ]
    to_forget = restore_transcripts(transaction, ids, transcripts, to_restore)
    transaction.flush()
    if upload.wiki and not upload.is_partial and (upload.push or upload.manifest.wiki_id != transaction.wiki.id):
        import_wiki_record(transaction, upload.wiki, ids, {} if upload.push else origins)
    restored = {ids(record.id) for record in to_restore}
    if to_restore:
        PageRestorer(transaction, ids, to_restore, origins).run()
        # Entities come with their pages, so that an old registry brings back no name that has been forgotten.
        pages = {path: ids(key) for path, key in upload.keys.items() if ids(key) in restored}
        is_safe = transaction.counts["new"] == len(all_records) or not transaction.wiki.has_forgotten
        import_entities(
            transaction,
            [entity for entity in upload.entities if entity.path in pages or (is_safe and not entity.path)],
            pages,
        )
        transaction.end_change()
    titles = {ids(record.id): record.title for record in to_restore}
    for transcript_id in to_forget:
        transcript = transaction.session.get_one(Transcript, transcript_id)
        report = Forgotten(transcript_id=transcript_id, preview=False)
        forget(transaction.session, transaction.ctx.author, transcript, report)
        transaction.flush()
        transaction.has_forgotten = True
        transaction.report.notices += left_out_notices(report, titles)
    return restored
