"""The first step of an import: restoring whatever an export has that the wiki lacks."""

from collections.abc import Mapping

from wikifold.features.vault.importer.forgotten import what_went
from wikifold.features.vault.importer.ids import Ids
from wikifold.features.vault.importer.restoring import PageRestorer, news_among
from wikifold.features.vault.importer.root import take_entities, take_wiki_record
from wikifold.features.vault.importer.transaction import FolderImportResult, ImportTransaction
from wikifold.features.vault.importer.transcripts import restore_transcripts
from wikifold.features.vault.importer.upload import Upload
from wikifold.store.tables import Transcript
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.report import Forgotten


def restore_export(
    work: ImportTransaction,
    upload: Upload,
    ids: Ids,
    records: Mapping[str, PageRecord],
    origins: dict[str, FolderImportResult],
) -> set[str]:
    """Returns the pages that it restored. A sync's push has records only as the bases of its edits."""
    whole = [] if upload.is_partial else list(records.values())
    news = news_among(work, ids, whole, origins)
    transcripts = [one for path, one in upload.transcripts.items() if not (upload.is_partial and path in upload.keys)]
    to_forget = restore_transcripts(work, ids, transcripts, news)
    work.flush()
    if upload.wiki and not upload.is_partial and (upload.push or upload.manifest.wiki_id != work.wiki.id):
        take_wiki_record(work, upload.wiki, ids, {} if upload.push else origins)
    restored = {ids(record.id) for record in news}
    if news:
        PageRestorer(work, ids, news, origins).run()
        # Entities come with their pages, so that an old registry brings back no name that has been forgotten.
        pages = {path: ids(key) for path, key in upload.keys.items() if ids(key) in restored}
        is_safe = work.counts["new"] == len(whole) or not work.wiki.last_forgetting
        take_entities(work, [one for one in upload.entities if one.path in pages or (is_safe and not one.path)], pages)
        work.end_change()
    titles = {ids(record.id): record.title for record in news}
    for transcript_id in to_forget:
        transcript = work.session.get_one(Transcript, transcript_id)
        report = Forgotten(transcript_id=transcript_id, preview=False)
        forget(work.session, work.ctx.author, transcript, report)
        work.flush()
        work.has_forgotten = True
        work.report.notices += what_went(report, titles)
    return restored
