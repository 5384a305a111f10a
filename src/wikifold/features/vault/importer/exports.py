"""The first step of an import: restoring whatever an export has that the wiki lacks."""

from collections.abc import Mapping

from wikifold.features.vault.importer.forgotten import left_out_notices
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.restoring import PageRestorer, records_to_restore
from wikifold.features.vault.importer.root import import_entities, import_wiki_record
from wikifold.features.vault.importer.transaction import FileOrigin, ImportTransaction
from wikifold.features.vault.importer.transcripts import restore_transcripts
from wikifold.features.vault.importer.upload import Upload
from wikifold.store.tables import Transcript
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.report import Forgotten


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
        is_safe = transaction.counts["new"] == len(all_records) or not transaction.wiki.last_forgetting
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
