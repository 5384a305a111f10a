"""A wiki's files as a zip: all of them, or those that a folder lacks."""

import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import IO

from sqlalchemy import select
from sqlmodel import Session, col

from wikifold.accounts.access import open_wiki, role_in
from wikifold.base.clock import day, now
from wikifold.base.errors import ConflictError
from wikifold.services.context import RequestContext
from wikifold.store.paging import batches
from wikifold.store.tables import Change, Link, Message, Revision, Tombstone, Transcript, Wiki, in_zone
from wikifold.store.tables.copies import Origin
from wikifold.store.tables.wikis import WHOLE_WIKI, Fingerprint
from wikifold.wiki.files.links import LinkResolver, read_directory
from wikifold.wiki.files.manifest import (
    MANIFEST,
    NEWS,
    ROOT_FILES,
    WIKI_RECORD,
    FileEntry,
    FolderManifest,
    LogEntry,
    PhraseHash,
    Pull,
    PullReply,
    assign_paths,
    file_hash,
    page_path,
    record_path,
    stem_for,
    transcript_path,
)
from wikifold.wiki.files.pages import write_page
from wikifold.wiki.files.records import read_records, with_successors
from wikifold.wiki.files.root import LOGGED_CHANGES, WikiRecord, write_index, write_log, write_registry
from wikifold.wiki.files.transcripts import write_transcript
from wikifold.wiki.graph import whole_graph
from wikifold.wiki.transcripts.visibility import IS_VISIBLE, visible_messages

_CHANGES_REPORTED = 200


def export_wiki(ctx: RequestContext, wiki: str, into: IO[bytes], pull: Pull | None = None) -> str:
    """Write a wiki's zip, and return a file name for it.

    With `pull`, the zip holds only the files that may have changed. Its manifest always lists every file.
    """
    with ctx.services.database.reading() as session:
        wiki_row = open_wiki(session, ctx, wiki)
        export = _Export(session, wiki_row, pull or Pull(), may_edit=role_in(session, ctx, wiki_row.id) != "reader")
        # A pull's zip is unpacked at once, so it is not worth compressing hard.
        with zipfile.ZipFile(into, "w", zipfile.ZIP_DEFLATED, compresslevel=1 if pull else 6) as archive:
            written_at = now().timetuple()[:6]
            for path, data in export.files(with_news=pull is not None):
                member = zipfile.ZipInfo(path, written_at)
                member.external_attr = 0o100644 << 16
                archive.writestr(member, data, archive.compression, archive.compresslevel)
        return f"{stem_for(wiki_row.name)}.zip"


class _Export:
    def __init__(self, session: Session, wiki: Wiki, pull: Pull, *, may_edit: bool) -> None:
        self._session, self._wiki, self._pull, self._may_edit = session, wiki, pull, may_edit
        self._execute = session.connection().execute
        self._folder_files = pull.manifest.files
        self._since = self._last_synced_change()
        self._directory = read_directory(session, wiki.id)
        self._entries = assign_paths(self._wanted_entries(), self._folder_files, pull.taken)
        self._names = self._directory.names()
        self._resolver = LinkResolver(wiki.id, self._entries, self._names, self._directory.merged, pull.taken)

    def files(self, *, with_news: bool) -> Iterator[tuple[str, bytes]]:
        wiki, stale = self._wiki, self._stale_keys()
        copied_at = self._copied_at() if stale else {}
        pages = [key for key in self._directory.pages if key in stale]
        records = read_records(self._session, pages, self._directory.merged)
        for record in with_successors(self._session, wiki.id, records) if pages else ():
            record.copied_at = copied_at.get(record.id)
            self._entries[record.id].revision = record.revision
            yield self._add_file(record.id, write_page(record, self._resolver, self._wiki.zone))
            yield record_path(record.id), record.as_json()
        for ids in batches(
            [key for key, entry in self._entries.items() if entry.kind == "transcript" and key in stale]
        ):
            for transcript in self._execute(select(Transcript).where(col(Transcript.id).in_(ids))).mappings().all():
                query = select(Message).where(visible_messages(self._session, transcript["id"]))
                messages = self._execute(query.order_by(col(Message.position), col(Message.number))).mappings().all()
                yield self._add_file(transcript["id"], write_transcript(transcript, messages))
        latest = self._latest_changes(LOGGED_CHANGES if stale or self._since != wiki.change_count else 1)
        if stale or self._since != wiki.change_count:
            yield from self._root_files(latest)
        manifest = FolderManifest(wiki_id=wiki.id, change_id=latest[0].id, files=self._entries)
        yield MANIFEST, manifest.as_json()
        if with_news:
            reply = PullReply(
                changes=self._log_entries(latest),
                forgotten=self._forgotten_transcripts(),
                has_ever_forgotten=wiki.has_forgotten,
                has_forgotten=wiki.forgot_since(self._since),
                phrases=self._phrase_hashes(),
            )
            yield NEWS, reply.model_dump_json().encode()

    def _last_synced_change(self) -> int:
        """The number of the last change that the folder has."""
        manifest = self._pull.manifest
        if not manifest.change_id:
            return 0
        query = select(col(Change.number)).filter_by(id=manifest.change_id, wiki_id=self._wiki.id)
        number: int | None = self._execute(query).scalar()
        if number is None:
            raise ConflictError(
                "This folder holds changes that the wiki lacks, as after a restore, so it was left as it is. "
                "`wikifold sync` brings them into the wiki; or export to a new folder."
            )
        return number

    def _wanted_entries(self) -> dict[str, FileEntry]:
        entry = FileEntry.model_construct
        wanted = {str(kind): entry(path=name, kind=kind) for kind, name in ROOT_FILES.items()}
        wanted["index"].title = self._wiki.name
        for page in self._directory.pages.values():
            wanted[page.id] = entry(path=page_path(page.title, page.type), title=page.title, type=page.type)
        columns = (Transcript.id, Transcript.title, Transcript.opening, Transcript.said_at, Transcript.status)
        is_first = (col(Message.transcript_id) == Transcript.id) & (col(Message.number) == 1)
        query = select(*map(col, columns), col(Message.utc_offset)).outerjoin(Message, is_first)
        query = query.where(col(Transcript.wiki_id) == self._wiki.id, IS_VISIBLE)
        for row in self._execute(query.order_by(col(Transcript.said_at), col(Transcript.id))):
            label = row.title or row.opening
            path = transcript_path(row.id, label, day(in_zone(row.said_at, row.utc_offset or 0)))
            wanted[row.id] = entry(path=path, kind="transcript", title=label, type=row.status)
        return wanted

    def _stale_keys(self) -> set[str]:
        """The keys of the entries whose files may have changed."""
        entries, folder_files = self._entries, self._folder_files
        if not self._since or self._wiki.forgot_since(self._since):
            return set(entries)
        since = (col(Revision.wiki_id) == self._wiki.id, col(Revision.change) > self._since)
        stale = {*self._execute(select(col(Revision.subject_id)).where(*since)).scalars(), *self._pull.wanted}
        stale |= {
            key for key, entry in entries.items() if key not in folder_files or folder_files[key].type != entry.type
        }
        known_to_be_gone = set(self._pull.manifest.held)
        if any(
            key not in entries or (old.path, old.title) != (entries[key].path, entries[key].title)
            for key, old in folder_files.items()
            if key in entries or key not in known_to_be_gone
        ):
            stale |= self._directory.pages.keys()  # any may link to it, if only from its timeline
        elif changed := stale & self._directory.pages.keys():
            stale |= self._pages_linking_to(
                [*changed, *(f"[[{key}" for key, page in self._names.items() if page in changed)]
            )
        return stale & entries.keys()

    def _pages_linking_to(self, targets: Collection[str]) -> set[str]:
        query = select(col(Link.page_id)).where(col(Link.wiki_id) == self._wiki.id)
        queries = (query.where(col(Link.target).in_(batch)) for batch in batches(targets))
        return {page_id for batch in queries for page_id in self._execute(batch).scalars()}

    def _copied_at(self) -> dict[str, datetime | None]:
        query = select(col(Origin.page_id), col(Origin.as_of)).filter_by(wiki_id=self._wiki.id, folder="")
        return dict(self._execute(query.order_by(col(Origin.change))).all())

    def _root_files(self, latest: list[Change]) -> Iterator[tuple[str, bytes]]:
        wiki, entries = self._wiki, self._entries
        record = WikiRecord.model_construct(**wiki.model_dump(include=set(WikiRecord.model_fields)))
        yield WIKI_RECORD, record.model_dump_json(indent=1).encode() + b"\n"
        for key, text in (
            ("index", write_index(record, self._directory.pages.values())),
            ("log", write_log(latest, wiki.zone)),
        ):
            yield self._add_file(key, self._resolver.to_folder(text, entries[key].path))
        yield self._add_file("graph", whole_graph(self._session, wiki.id).model_dump_json(indent=1) + "\n")
        yield self._add_file("registry", write_registry(self._session, wiki.id, entries))

    def _add_file(self, key: str, text: str) -> tuple[str, bytes]:
        entry, data = self._entries[key], text.encode()
        entry.hash = entry.rendered = file_hash(data)
        return entry.path, data

    def _latest_changes(self, count: int) -> list[Change]:
        columns = (Change.number, Change.id, Change.at, Change.author, Change.reason, Change.undone_by)
        query = select(*map(col, columns)).filter_by(wiki_id=self._wiki.id).order_by(col(Change.number).desc())
        return list(self._execute(query.limit(count)).all())  # type: ignore[arg-type]  # rows, without the journals

    def _log_entries(self, latest: list[Change]) -> list[LogEntry]:
        changes = (
            [change for change in latest[:_CHANGES_REPORTED] if change.number > self._since] if self._since else []
        )
        subjects = defaultdict(list)
        if changes:
            query = select(col(Revision.change), col(Revision.subject_id)).filter_by(wiki_id=self._wiki.id)
            for number, subject in self._execute(query.where(col(Revision.change) >= changes[-1].number)):
                subjects[number].append("index" if subject == self._wiki.id else subject)
        return [
            LogEntry(author=change.author, reason=change.reason, subjects=subjects[change.number])
            for change in reversed(changes)
        ]

    def _phrase_hashes(self) -> list[PhraseHash]:
        """The hashes of forgotten phrases, for those who may edit.

        A hash lets a guess be tested, so a reader gets none. An editor can already test one by importing it.
        """
        if not (self._may_edit and self._wiki.has_forgotten):
            return []
        query = select(Fingerprint).filter_by(wiki_id=self._wiki.id, subject_id=WHOLE_WIKI)
        return [PhraseHash(**row) for row in self._execute(query).mappings()]

    def _forgotten_transcripts(self) -> list[str]:
        manifest = self._pull.manifest
        folder_ids = {*manifest.files, *(key for source in manifest.sources.values() for key in source.transcripts)}
        tombstones = select(col(Tombstone.transcript_id)).filter_by(wiki_id=self._wiki.id).distinct()
        return sorted(folder_ids.intersection(self._execute(tombstones).scalars()) - self._entries.keys())
