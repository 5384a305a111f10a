"""Files that a person puts in `raw/`. A new one is filed as `wikifold add` would file it, and an edit corrects it."""

from contextlib import closing
from typing import IO

from sqlmodel import col, select

from wikifold.accounts.access import open_wiki
from wikifold.base.text import digest
from wikifold.features.importers.backlog import ImportFilter, ImportQueue
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import Upload
from wikifold.operations.imports import import_files
from wikifold.store.tables import Tombstone, Transcript
from wikifold.wiki.files.manifest import RawFile, file_hash
from wikifold.wiki.transcripts.conversation import Conversation, Provenance
from wikifold.wiki.transcripts.dating import with_local_dates
from wikifold.wiki.transcripts.fingerprints import chains_of
from wikifold.wiki.transcripts.intake import replace_messages
from wikifold.wiki.transcripts.recognition import is_new_version


def file_source(transaction: ImportTransaction, upload: Upload, path: str) -> None:
    """File one source file, in database transactions of its own. Call it once the import's transaction has ended."""
    report, name = transaction.report, path.rpartition("/")[2]
    earlier_ids = upload.manifest.sources[path].transcripts if path in upload.manifest.sources else []
    with upload.open(path) as data:
        source = report.sources[path] = RawFile(hash=file_hash(data.read()))
        if earlier_ids and _are_forgotten(transaction, earlier_ids):
            report.notices.append(f"{path}: it was forgotten, so its edit was not filed. Delete it, or rename it.")
            return
        if earlier_ids:
            data.seek(0)
            _apply_edits(transaction, path, earlier_ids, _conversations_without_ids(data, name))
        data.seek(0)
        imported = import_files(transaction.ctx, report.wiki_id, [(path, data)])
    filed_ids = [stored.transcript_id for stored in imported.transcripts if stored.transcript_id]
    source.transcripts = filed_ids if imported.transcripts else earlier_ids  # a damaged file still holds what it did
    report.notices += [*imported.problems, *imported.notices]
    transaction.counts["transcripts"] += sum(imported.counts[arrival] for arrival in ("new", "extended", "edited"))
    skipped_titles = (stored.title for stored in imported.transcripts if stored.arrival == "skipped")
    report.notices += [f"{path}: {title!r} had been forgotten, so it was not filed." for title in skipped_titles]


def _are_forgotten(transaction: ImportTransaction, transcript_ids: list[str]) -> bool:
    forgotten = select(Tombstone.transcript_id).filter_by(wiki_id=transaction.report.wiki_id).distinct()
    with transaction.ctx.services.database.reading() as session:
        return set(session.exec(forgotten)).issuperset(transcript_ids)


def _conversations_without_ids(data: IO[bytes], name: str) -> list[Conversation]:
    """A file's conversations that have no external id, in the order in which they are stored.

    Those that have an id are recognised by it, however they are edited.
    """
    from wikifold.features.importers.files import read_stream  # the readers are not loaded until a file comes

    with closing(ImportQueue(ImportFilter())) as queue:
        queue.gather(item for item in read_stream(data, name, name) if isinstance(item, Conversation))
        conversations = (Conversation.model_validate_json(body) for batch in queue.batches() for body in batch)
        return [conversation for conversation in conversations if not conversation.external_id]


def _apply_edits(
    transaction: ImportTransaction, path: str, earlier_ids: list[str], conversations: list[Conversation]
) -> None:
    """Pairs the conversations that are new to the file with the transcripts that it no longer holds, in order."""
    ctx = transaction.ctx
    with ctx.services.database.writing() as session:
        wiki = open_wiki(session, ctx, transaction.report.wiki_id, write=True)
        query = (
            select(Transcript).filter_by(wiki_id=wiki.id, external_id=None).where(col(Transcript.id).in_(earlier_ids))
        )
        by_id = {transcript.id: transcript for transcript in session.exec(query)}
        before = {by_id[key].content_hash: by_id[key] for key in earlier_ids if key in by_id}
        after = {chains_of(wiki.id, conversation.messages)[-1]: conversation for conversation in conversations}
        gone = [transcript for key, transcript in before.items() if key not in after]
        for stored, edited in zip(
            gone, (conversation for key, conversation in after.items() if key not in before), strict=False
        ):
            is_note = len(edited.messages) == 1 and not path.lower().endswith((".json", ".jsonl"))
            edited.provenance = Provenance(is_note=is_note)  # here the file's path is known, not only its name
            if is_new_version(session, stored, with_local_dates(edited, wiki.zone)):
                origin = stored.origin or digest(stored.id)
                arrival = replace_messages(
                    session, wiki, ctx.author, stored, edited.messages, origin, edited.occurred_at
                )
                transaction.counts["transcripts"] += arrival != "unchanged"
    ctx.services.wake(transaction.report.wiki_id)
