"""Restores what an export has that the wiki lacks: transcripts, entities, and pages with statements and evidence."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from sqlmodel import col, select

from wikifold.base.text import digest
from wikifold.features.vault.importer.forgotten import left_out_notices
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.root import import_entities, import_wiki_record
from wikifold.features.vault.importer.transaction import EXPORTS, FileOrigin, ImportTransaction
from wikifold.features.vault.importer.transcripts import restore_transcripts
from wikifold.features.vault.importer.upload import Upload
from wikifold.features.vault.importer.versions import merge_texts, without_forgotten
from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.paging import batches
from wikifold.store.tables import Page, Transcript
from wikifold.wiki.files.loading import RecordLoader
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.stale import StaleCopy
from wikifold.wiki.history.log import revision_of
from wikifold.wiki.pages.editor import PageEditor

_FIELDS = ("title", "type", "status", "tags", "shelf")


def _records_to_restore(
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


def _restore_pages(
    transaction: ImportTransaction, ids: IdMap, records: Sequence[PageRecord], origins: dict[str, FileOrigin]
) -> None:
    session, change_set = transaction.session, transaction.change_set
    records = [with_local_ids(record, ids) for record in records]
    loader = RecordLoader(change_set, records, lru_cache(maxsize=4096)(transaction.find_message))
    queries = (select(Page).where(col(Page.id).in_(batch)) for batch in batches([record.id for record in records]))
    pages = {page.id: page for query in queries for page in session.exec(query)}
    with session.no_autoflush:
        for record in records:
            if page := pages.get(record.id):
                if page.status == "deleted":
                    transaction.revived.add(page.id)
                editor = change_set.editor(page.id)
                revision = _merge_record(transaction, editor, record, origins.get(digest(page.id)), ids.forgotten)
            else:
                fields = record.model_dump(include={*_FIELDS, "content", "created_at"})
                editor, revision = change_set.add_page(record.id, **fields), 1
                transaction.dates[record.id] = record.updated_at
            transaction.counts["updated" if page else "new"] += record.id not in transaction.revived
            transaction.remember(EXPORTS, record.id, "", record.id, revision, record.updated_at)
            editor.date_blocks(record.written_at)
            if record.properties:
                editor.set_properties(record.properties)
            editor.touch()
    loader.run()
    for record in records:
        change_set.editor(record.id).add_aliases(record.aliases)


def _merge_record(
    transaction: ImportTransaction,
    editor: PageEditor,
    record: PageRecord,
    origin: FileOrigin | None,
    forgotten: set[str],
) -> int:
    """Merge a record into its page, against the state that the two last shared.

    Returns the revision to merge against next time.
    """
    session, page = transaction.session, editor.page
    shared = revision_of(session, page.id, origin.revision if origin else None, record.copied_at or record.updated_at)
    base = page.model_dump() if shared is None or (origin and origin.undone) else shared[0].snapshot
    content = record.content
    fields = {name: getattr(record, name) for name in _FIELDS if getattr(page, name) == base[name]}
    if shared and transaction.has_forgotten_on(page.id, since=shared[1].number):
        content = StaleCopy(session, transaction.wiki, page, shared[0].number).content(content)
        content, fields = without_forgotten(content, forgotten, in_wiki=page.content), {}
    merged = merge_texts(base["content"], content, page.content)
    editor.replace_document(merged.text)
    editor.update(**fields)
    if merged.has_conflict:
        transaction.report.conflicts.append(f"Page:{page.id} was edited on both sides, and now shows both versions.")
    return page.revision + 1 if merged.as_in_file or not shared else shared[0].number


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
    to_restore = _records_to_restore(transaction, ids, all_records, origins)
    transcripts = [
        transcript for path, transcript in upload.transcripts.items() if not (upload.is_partial and path in upload.keys)
    ]
    to_forget = restore_transcripts(transaction, ids, transcripts, to_restore)
    transaction.flush()
    if upload.wiki and not upload.is_partial and (upload.push or upload.manifest.wiki_id != transaction.wiki.id):
        import_wiki_record(transaction, upload.wiki, ids, {} if upload.push else origins)
    restored = {ids(record.id) for record in to_restore}
    if to_restore:
        _restore_pages(transaction, ids, to_restore, origins)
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
