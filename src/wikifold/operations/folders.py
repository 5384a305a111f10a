"""Operations on Markdown folders: importing one, which arrives as a zip, and getting a wiki's latest change."""

from contextlib import closing
from typing import IO

from pydantic import BaseModel
from sqlmodel import col, select

from wikifold.accounts.access import WikiName, open_wiki
from wikifold.base.errors import ConflictError
from wikifold.base.text import digest
from wikifold.features.importers.backlog import ImportFilter, ImportQueue
from wikifold.features.vault.importer.importer import FolderImporter
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import Upload, open_upload
from wikifold.operations.imports import import_files
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import RequestContext
from wikifold.store.tables import Change, Tombstone, Transcript
from wikifold.wiki.date_repair import repair_unchecked_dates
from wikifold.wiki.files.manifest import ImportReport, RawFile, file_hash
from wikifold.wiki.transcripts.conversation import Conversation, Provenance, chains_of, with_local_dates
from wikifold.wiki.transcripts.intake import replace_messages
from wikifold.wiki.transcripts.recognition import is_new_version

_COUNT_NAMES = ("new", "restored", "updated", "unchanged", "deleted", "transcripts", "entities")
_MAX_LISTED = 1_000


class Position(BaseModel):
    change_id: str


def get_position(ctx: RequestContext, wiki: WikiName) -> Position:
    """A wiki's latest change. This is cheap, so a synced folder polls it."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        return Position(
            change_id=session.exec(select(Change.id).filter_by(wiki_id=row.id, number=row.change_count)).one()
        )


def editable_wiki_id(ctx: RequestContext, wiki: str) -> str:
    """The id of a wiki that the caller may edit, so that an upload can be refused before its body is read."""
    with ctx.services.database.writing() as session:
        return open_wiki(session, ctx, wiki, write=True).id


def import_folder(ctx: RequestContext, wiki: str, data: IO[bytes], folder: str = "") -> ImportReport:
    """Import a zipped Markdown folder. This blocks.

    `folder` tells this folder from others that have files of the same names. It is never opened.
    """
    with open_upload(data) as upload:
        with ctx.services.database.writing() as session:
            row = open_wiki(session, ctx, wiki, write=True)
            position = select(Change.number).filter_by(wiki_id=row.id, id=upload.manifest.change_id)
            if upload.is_partial and session.exec(position).first() is None:
                raise ConflictError("This folder holds changes that the wiki lacks. Send all of it.")
            flavour = "wikifold" if upload.manifest.files else upload.flavour
            transaction = ImportTransaction(session, ctx, row, ImportReport(wiki_id=row.id, flavour=flavour, counts={}))
            FolderImporter(transaction, upload, folder).run()
        if transaction.has_forgotten:
            finish_cleanups(ctx.services)
        if not row.dates_checked:
            repair_unchecked_dates(ctx.services.database)
        ctx.services.wake(row.id)
        for path in upload.sources if upload.push else ():
            _file_source(transaction, upload, path)
    report = transaction.report
    transaction.counts["restored"] = len(transaction.revived)
    report.counts = {name: transaction.counts[name] for name in _COUNT_NAMES}
    if not upload.push:
        report.files = {}
    report.problems = [*upload.problems, *report.problems][:_MAX_LISTED]
    report.notices = [*upload.notices, *report.notices][:_MAX_LISTED]
    return report


# Files that a person puts in `raw/`. A new one is filed as `wikifold add` would file it, and an edit corrects it.


def _file_source(transaction: ImportTransaction, upload: Upload, path: str) -> None:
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
