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


def file_source(work: ImportTransaction, upload: Upload, path: str) -> None:
    """In transactions of its own, once the import's has ended."""
    report, name = work.report, path.rpartition("/")[2]
    earlier = upload.manifest.sources[path].transcripts if path in upload.manifest.sources else []
    with upload.open(path) as data:
        source = report.sources[path] = RawFile(hash=file_hash(data.read()))
        if earlier and _are_forgotten(work, earlier):
            report.notices.append(f"{path}: it was forgotten, so its edit was not filed. Delete it, or rename it.")
            return
        if earlier:
            data.seek(0)
            _correct(work, path, earlier, _without_ids(data, name))
        data.seek(0)
        imported = import_files(work.ctx, report.wiki_id, [(path, data)])
    filed = [one.transcript_id for one in imported.transcripts if one.transcript_id]
    source.transcripts = filed if imported.transcripts else earlier  # a damaged file still holds what it did
    report.notices += [*imported.problems, *imported.notices]
    work.counts["transcripts"] += sum(imported.counts[arrival] for arrival in ("new", "extended", "edited"))
    refused = (one.title for one in imported.transcripts if one.arrival == "skipped")
    report.notices += [f"{path}: {title!r} had been forgotten, so it was not filed." for title in refused]


def _are_forgotten(work: ImportTransaction, transcript_ids: list[str]) -> bool:
    buried = select(Tombstone.transcript_id).filter_by(wiki_id=work.report.wiki_id).distinct()
    with work.ctx.services.database.reading() as session:
        return set(session.exec(buried)).issuperset(transcript_ids)


def _without_ids(data: IO[bytes], name: str) -> list[Conversation]:
    """In the order in which they are stored. Those that have an id are known by it, however they are edited."""
    from wikifold.features.importers.files import read_stream  # the readers are not loaded until a file comes

    with closing(ImportQueue(ImportFilter())) as backlog:
        backlog.gather(one for one in read_stream(data, name, name) if isinstance(one, Conversation))
        found = (Conversation.model_validate_json(body) for batch in backlog.batches() for body in batch)
        return [one for one in found if not one.external_id]


def _correct(work: ImportTransaction, path: str, earlier: list[str], conversations: list[Conversation]) -> None:
    """Pairs the conversations that are new to the file with the transcripts that it no longer holds, in order."""
    ctx = work.ctx
    with ctx.services.database.writing() as session:
        wiki = open_wiki(session, ctx, work.report.wiki_id, write=True)
        query = select(Transcript).filter_by(wiki_id=wiki.id, external_id=None).where(col(Transcript.id).in_(earlier))
        found = {one.id: one for one in session.exec(query)}
        before = {found[key].content_hash: found[key] for key in earlier if key in found}
        after = {chains_of(wiki.id, one.messages)[-1]: one for one in conversations}
        gone = [one for key, one in before.items() if key not in after]
        for stored, edited in zip(gone, (one for key, one in after.items() if key not in before), strict=False):
            is_note = len(edited.messages) == 1 and not path.lower().endswith((".json", ".jsonl"))
            edited.provenance = Provenance(is_note=is_note)  # its place is known here, and not only its name
            if is_new_version(session, stored, with_local_dates(edited, wiki.zone)):
                origin = stored.origin or digest(stored.id)
                arrival = replace_messages(
                    session, wiki, ctx.author, stored, edited.messages, origin, edited.occurred_at
                )
                work.counts["transcripts"] += arrival != "unchanged"
    ctx.services.wake(work.report.wiki_id)
