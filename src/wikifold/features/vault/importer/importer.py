"""The steps of an import, which are also those of a sync's push, all in one transaction."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from posixpath import basename

from wikifold.base.clock import now
from wikifold.base.errors import UnreadableError
from wikifold.base.text import digest, name_key, new_id
from wikifold.features.vault.counts import is_mass_deletion
from wikifold.features.vault.importer.forgotten import is_stray_copy, remove_phrases
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.old_notes import OldNotes
from wikifold.features.vault.importer.pages import (
    NewPageFile,
    PageFileEdit,
    PageUpdate,
    create_page,
    describe_new_page,
    report_files,
    revive_pages,
)
from wikifold.features.vault.importer.restoring import restore_export, with_local_ids
from wikifold.features.vault.importer.root import import_entities, import_index
from wikifold.features.vault.importer.transaction import EXPORTS, FileOrigin, ImportTransaction
from wikifold.features.vault.importer.transcripts import correct_transcript
from wikifold.features.vault.importer.upload import PageFile, Upload
from wikifold.features.vault.importer.versions import VersionReader
from wikifold.store.tables import Page, Transcript
from wikifold.wiki.files.links import DirectoryEntry, LinkResolver, PageDirectory, read_directory
from wikifold.wiki.files.manifest import FileEntry, RawFile, stem_of
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.schema_v3 import count_timelines

# In a sync each edited file is a change of its own, to be undone by itself, unless it looks like one sweeping edit.
_MAX_SEPARATE_EDITS = 20


class FolderImporter:
    def __init__(self, transaction: ImportTransaction, upload: Upload, folder: str) -> None:
        self._transaction, self._upload, self._report = transaction, upload, transaction.report
        self._is_sync = upload.push is not None
        self._tracked = _tracked_pages(upload)
        self._records = {key: record for key in self._tracked.values() if (record := upload.record(key))}
        self._ids = IdMap(transaction, upload, self._tracked.values(), self._records)
        remove_phrases(transaction, upload, self._records.values(), self._ids.phrases)
        origins = transaction.origins()
        self._export_origins = origins.get(EXPORTS, {})
        self._folder = digest("folder", folder)
        self._earlier_imports = _earlier_imports(transaction, upload, origins, self._folder)
        self._folder_origins = origins.get(self._folder, {})
        # A note that appears in a synced folder has just been typed, whatever day it is about.
        self._old_notes = OldNotes(transaction, origins, trusts_dates=not upload.is_partial)
        self._unconfirmed = set(upload.manifest.unconfirmed)
        self._restored: set[str] = set()
        self._page_ids: dict[str, str] = {}  # by path

    def run(self) -> None:
        transaction = self._transaction
        transaction.reason = "Added files of a synced folder" if self._is_sync else "Imported a folder"
        if not self._is_sync:
            self._revive_deleted_pages()
        self._restored = (
            restore_export(transaction, self._upload, self._ids, self._records, self._export_origins)
            | transaction.revived
        )
        self._directory = directory = read_directory(transaction.session, transaction.wiki.id)
        new_pages, edits = self._classify_pages(directory)
        resolver = self._build_resolver(directory, new_pages)
        reader = VersionReader(resolver, self._ids, self._upload.flavour)
        self._create_pages(new_pages, reader, resolver)
        if self._is_sync:
            transaction.end_change()
        self._apply_edits(edits, reader)
        transaction.reason = "Edited a synced folder" if self._is_sync else transaction.reason
        self._import_root_files(resolver, new_pages)
        transaction.end_change()
        if self._upload.is_partial:
            self._delete_missing()
        if self._is_sync:
            self._correct_transcripts()
            self._report.renamed = {old: new for old, new in self._ids.local.items() if old != new}

    def _revive_deleted_pages(self) -> None:
        """Bring back the deleted pages whose files are being imported."""
        files = {}
        for file in self._upload.pages:
            if key := self._tracked.get(file.path):
                files[self._ids(key)] = file
            elif origin := self._earlier_imports.get(file.path):
                files[origin.page_id] = file
        for page_id in revive_pages(self._transaction, files):
            self._export_origins[digest(page_id)] = FileOrigin(page_id, "", 0, None, undone=True)

    def _classify_pages(self, directory: PageDirectory) -> tuple[list[NewPageFile], list[PageFileEdit]]:
        transaction, upload = self._transaction, self._upload
        new_pages, edits, outdated = [], [], []
        claimed = {*map(self._ids, self._tracked.values()), *(upload.manifest.files.keys() - upload.missing)}
        arrived_at = now()
        for number, file in enumerate(upload.pages):
            key, origin = self._tracked.get(file.path), self._earlier_imports.get(file.path)
            if self._is_sync and not key and (page_id := file.note.page_id) and is_stray_copy(transaction, file.note):
                edits.append(PageFileEdit(file, page_id, revision=file.note.revision, is_stray=True))
                continue
            if origin and not key:
                # In a sync, a new file where a deleted page's was is a new page.
                is_free = origin.page_id not in claimed and (origin.page_id in directory.pages or not self._is_sync)
                origin = origin if is_free else None
            page_id = self._ids(key) if key else origin.page_id if origin else new_id()
            self._page_ids[file.path] = page_id
            claimed.add(page_id)
            exists = page_id in directory.pages or ((key or origin) and transaction.session.get(Page, page_id))
            if not exists:
                new_page = describe_new_page(file, page_id, upload.flavour, arrived_at + timedelta(microseconds=number))
                new_pages.append(self._old_notes.clean_new_page(new_page, self._folder_origins.get(digest(file.path))))
            elif edit := self._as_edit(file, page_id, key, origin):
                if origin and not (key and file.note.revision):  # or else a sync has rewritten it since
                    self._old_notes.clean(file, origin.as_of)
                edits.append(edit)
            else:
                transaction.counts["unchanged"] += page_id not in self._restored
                if page := directory.pages.get(page_id):
                    if not self._is_sync and page_id not in self._restored and self._is_outdated(key, origin, page):
                        outdated.append(file.path)
                    is_as_imported = not key and origin and origin.revision == page.revision
                    self._track(file, page_id, page.title, page.type, page.revision if is_as_imported else None)
        report_files(
            transaction, outdated, "have been edited or archived in the wiki since, and stay so. Undo takes that back"
        )
        return new_pages, edits

    def _is_outdated(self, key: str | None, origin: FileOrigin | None, page: DirectoryEntry) -> bool:
        """Whether a page has changed since its file was exported from this wiki, or imported into it."""
        if key and self._upload.manifest.wiki_id == self._transaction.wiki.id:
            return key in self._records and self._records[key].revision < page.revision
        last = self._export_origins.get(digest(page.id)) if key else origin
        return last is not None and last.revision < page.revision

    def _as_edit(self, file: PageFile, page_id: str, key: str | None, origin: FileOrigin | None) -> PageFileEdit | None:
        entry = self._upload.manifest.files.get(key or "")
        base_record = self._records.get(key or "")
        # A sync that was cut short has left the folder's record behind the edit that the wiki accepted.
        if self._is_sync and file.path in self._unconfirmed:
            candidates = (origin, self._folder_origins.get(digest(_push_origin_name(page_id))))
            pushed_revision = max(
                (
                    candidate.revision
                    for candidate in candidates
                    if candidate and candidate.page_id == page_id and not candidate.undone
                ),
                default=0,
            )
            if pushed_revision > (base_record.revision if base_record else 0):
                return PageFileEdit(file, page_id, revision=pushed_revision)
        if entry and (entry.hash, entry.path) == (file.hash, file.path):
            return None
        if (
            entry
            and entry.revision
            and not file.note.page_id
            and (not entry.unstamped or count_timelines(file.note.body))
        ):
            self._restamp(file, page_id, base_record)
        if origin and origin.content_hash == file.hash and not (key and self._is_sync):
            return None
        if key is None:
            return PageFileEdit(file, page_id, revision=origin.revision if origin else None)
        # An editor that had the file open may save an older version over the one that was last written.
        is_this_wikis = self._upload.manifest.wiki_id == self._transaction.wiki.id or (not entry and key == page_id)
        file_revision = file.note.revision or (
            entry.unstamped if entry and entry.revision and not file.note.page_id else None
        )
        is_stale = is_this_wikis and file_revision and file_revision != (entry and entry.revision)
        record = None if is_stale else base_record
        return PageFileEdit(
            file,
            page_id,
            record=record and with_local_ids(record, self._ids),
            revision=origin.revision if origin and not entry else file_revision if is_this_wikis else None,
            moved_from=entry.path if entry and entry.path != file.path else None,
            returned=entry is None,
            typed_aliases=entry.aliases if entry else [],
        )

    def _restamp(self, file: PageFile, page_id: str, record: PageRecord | None) -> None:
        """Give a file that was pasted over without its front matter its page's id and fields again.

        It still has the title and timeline that Wikifold wrote into it.
        """
        note = file.note
        if record and not (note.title or note.tags or note.properties):
            note.tags, note.shelf, note.properties = record.tags, record.shelf, record.properties
        if record:
            note.aliases = [*record.aliases, *note.aliases]
        note.page_id = page_id

    def _build_resolver(self, directory: PageDirectory, new_pages: list[NewPageFile]) -> LinkResolver:
        """A link resolver for the folder as it is now, since an editor that moves a file updates the links to it."""
        ids, entry = self._ids, FileEntry.model_construct
        files = {ids(key): file_entry for key, file_entry in self._upload.manifest.files.items()}
        files |= {
            ids(transcript.id): entry(path=path, kind="transcript")
            for path, transcript in self._upload.transcripts.items()
            if ids(transcript.id) not in files
        }
        pages = directory.pages | {new_page.head.id: new_page.head for new_page in new_pages}
        for path, page_id in self._page_ids.items():
            title = files[page_id].title if page_id in files else pages[page_id].title if page_id in pages else ""
            files[page_id] = entry(path=path, title=title)
        aliases = {name_key(alias): new_page.head.id for new_page in reversed(new_pages) for alias in new_page.aliases}
        names = aliases | directory.names(*(new_page.head for new_page in new_pages))
        merged = {old: new for old, new in directory.merged.items() if old not in files}
        resolver = LinkResolver(self._transaction.wiki.id, files, names, merged)
        resolver.transcript_ids, resolver.new_pages = ids, {new_page.head.id for new_page in new_pages}
        return resolver

    def _create_pages(self, new_pages: list[NewPageFile], reader: VersionReader, resolver: LinkResolver) -> None:
        transaction, versions = self._transaction, []
        for new_page in new_pages:
            with self._reporting_errors(new_page.file):
                versions.append((new_page, reader.read(new_page.file.note, new_page.file.path)))
        resolver.new_pages = ()
        with transaction.session.no_autoflush:
            for new_page, version in versions:
                create_page(transaction, new_page, version, resolver.new_names.get(new_page.head.id, []))
                self._remember(new_page.file, new_page.head.id, 1)
                is_cleaned = new_page.file.path in self._old_notes.cleaned
                is_as_written = not (version.needs_rewrite or new_page.file.note.page_id or is_cleaned)
                self._track(
                    new_page.file,
                    new_page.head.id,
                    stem_of(new_page.file.path) if is_cleaned else new_page.head.title,
                    new_page.head.type,
                    1 if is_as_written else None,
                )
                if new_page.file.note.updated:
                    transaction.dates[new_page.head.id] = new_page.file.note.updated

    def _apply_edits(self, edits: list[PageFileEdit], reader: VersionReader) -> None:
        transaction = self._transaction
        is_separate = self._is_sync and len(edits) <= _MAX_SEPARATE_EDITS
        for edit in edits:
            if self._is_sync:
                transaction.reason = (
                    f"Edited Page:{edit.page_id} in a synced folder" if is_separate else "Edited a synced folder"
                )
            file, entry = edit.file, self._upload.manifest.files.get(self._tracked.get(edit.file.path, ""))
            if edit.is_stray or edit.page_id in self._directory.merged:  # the page may have been edited just now
                transaction.end_change()
            with self._reporting_errors(file):
                if edit.record and (pushed := self._upload.last_pushed(edit.page_id)):
                    pushed_version = reader.read(pushed, file.path, edit.record)
                    edit.record = edit.record.model_copy(
                        update={"content": pushed_version.content, "properties": pushed_version.properties}
                    )
                update = PageUpdate(transaction, reader, edit)
                update.as_written &= file.path not in self._old_notes.cleaned
                page, changed = update.page, update.apply()
                transaction.counts["updated" if changed else "unchanged"] += edit.page_id not in self._restored
                if edit.is_stray:
                    self._report.spent.append(file.path)
                    transaction.end_change()
                    continue
                revision = page.revision + changed
                if changed and not (self._is_sync and file.path in self._tracked):
                    base = revision if update.as_written else edit.revision or 0
                    self._remember(file, page.id, base)
                elif changed and update.as_written:
                    transaction.remember(self._folder, _push_origin_name(page.id), "", page.id, revision)
                # A title that was changed inside the file is yet to reach the file's name.
                named_after = entry if entry and not edit.moved_from else page
                title = stem_of(file.path) if update.has_a_forgotten_name else named_after.title
                self._track(file, edit.page_id, title, named_after.type, revision if update.as_written else None)
                if is_separate or page.id != edit.page_id:
                    transaction.end_change()

    def _import_root_files(self, resolver: LinkResolver, new_pages: list[NewPageFile]) -> None:
        transaction, upload = self._transaction, self._upload
        files = upload.manifest.files
        index = files.get("index") or FileEntry(path="index.md")
        if upload.index is not None and index.hash != upload.hashes[index.path]:
            import_index(transaction, upload, upload.index, resolver, self._ids)
        if (registry := files.get("registry")) and upload.has_registry:
            self._report.files["registry"] = FileEntry(
                path=registry.path, kind="registry", hash=upload.hashes[registry.path]
            )
        # An export's entities came with their pages, and an old registry must not bring back forgotten names.
        entities_hash = digest(*(entity.model_dump_json() for entity in upload.entities))
        earlier = self._folder_origins.get(digest("entities"))
        if upload.entities and not (earlier and not earlier.undone and earlier.content_hash == entities_hash):
            is_foreign = upload.flavour == "wiki-kb" and "registry" not in files
            is_edited = upload.is_partial and not transaction.has_forgotten_since(upload.manifest.change_id)
            pages = {entry.path: key for key, entry in resolver.files.items() if entry.kind == "page"}
            new_paths = {new_page.file.path for new_page in new_pages}
            new_paths |= {""} if len(new_pages) == len(upload.pages) and not upload.is_partial else set()
            entities = [
                entity for entity in upload.entities if is_foreign or is_edited or (entity.path or "") in new_paths
            ]
            if import_entities(transaction, entities, pages):
                transaction.remember(self._folder, "entities", entities_hash)

    def _delete_missing(self) -> None:
        transaction, manifest = self._transaction, self._upload.manifest
        pages = self._directory.pages
        gone = sorted((self._upload.missing & pages.keys()) - set(self._page_ids.values()))
        is_confirmed = self._upload.push and self._upload.push.confirmed
        if not is_confirmed and is_mass_deletion(gone, manifest.files, manifest.deleted_at):
            self._report.notices.append(
                f"No page was deleted, as so many files are missing ({len(gone):,}); they were written again. "
                "If you meant it, delete them again and run `wikifold sync --yes`."
            )
            return
        for page_id in gone:
            record = self._upload.record(page_id)
            if record is None or record.revision != pages[page_id].revision:
                path = manifest.files[page_id].path
                self._report.conflicts.append(f"{path}: it was deleted here but changed in the wiki, so it is back.")
                continue
            transaction.reason = f"Deleted Page:{page_id} in a synced folder"
            transaction.change_set.editor(page_id).update(status="deleted")
            transaction.end_change()
            transaction.counts["deleted"] += 1

    def _correct_transcripts(self) -> None:
        transaction, upload = self._transaction, self._upload
        for path, record in upload.transcripts.items():
            stored = transaction.session.get(Transcript, self._ids(record.id))
            entry = upload.manifest.files.get(record.id)
            if stored is None:
                self._report.spent.append(path)
            elif record.is_annotated:
                self._report.problems.append(
                    f"{path}: only the words of its messages can be edited. Move the rest out."
                )
            elif entry is None or entry.path == path or record.id in upload.missing:
                if entry and entry.hash != upload.hashes[path]:
                    correct_transcript(transaction, stored, record)
                fields = {"title": stored.label, "type": stored.status, "hash": upload.hashes[path]}
                self._report.files[stored.id] = FileEntry(path=path, kind="transcript", **fields)
            else:
                self._report.sources[path] = RawFile(hash=upload.hashes[path], transcripts=[stored.id])

    def _remember(self, file: PageFile, page_id: str, revision: int) -> None:
        written_by = self._old_notes.cleaned.get(file.path)
        self._transaction.remember(self._folder, file.path, file.hash, page_id, revision, written_by)

    def _track(self, file: PageFile, page_id: str, title: str, page_type: str, as_written: int | None) -> None:
        if not self._is_sync:
            return
        old = self._upload.manifest.files.get(self._tracked.get(file.path, ""))
        if old and (old.path, old.hash) == (file.path, file.hash) and file.path not in self._unconfirmed:
            return
        stamp = file.note.revision or 0
        self._report.files[page_id] = FileEntry(
            path=file.path, title=title, type=page_type, revision=stamp, hash=file.hash
        )
        if not stamp:
            self._report.files[page_id].aliases = [digest(name_key(alias)) for alias in file.note.aliases]
        if as_written and bool(file.note.page_id) == bool(stamp):
            self._report.as_written[page_id] = as_written

    @contextmanager
    def _reporting_errors(self, file: PageFile) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            self._report.problems.append(f"{file.path}: {error}")


def _push_origin_name(page_id: str) -> str:
    """The name of a synced edit's origin. The file's path would make an older copy of the folder seem newer."""
    return f"/pushed/{page_id}"


# Matches files to pages: by where the folder last had them, by the ids in them, or by an earlier import.


def _tracked_pages(upload: Upload) -> dict[str, str]:
    """Map each file's path to the id that the folder knows its page by. A copy of a file is another page."""
    entries = {key: entry for key, entry in upload.manifest.files.items() if entry.kind == "page"}
    page_ids = {file.path: upload.keys[file.path] for file in upload.pages if file.path in upload.keys}
    moves = _moves_among_names_in_use(upload, entries)
    moved = set(moves.values())
    page_ids = {path: key for path, key in page_ids.items() if key not in moved} | moves
    missing = upload.missing
    claimed = (upload.manifest.files.keys() - missing) | moved
    unmatched = [file for file in upload.pages if file.path not in page_ids]
    for file in unmatched:
        if file.note.page_id and file.note.page_id not in claimed:
            page_ids[file.path] = file.note.page_id
            claimed.add(file.note.page_id)
    # A person's own file has no id in it. It has moved if its content, or else its name, turns up elsewhere.
    for identify in (_hash_of, _name_of):
        gone = defaultdict(list)
        for key in sorted((missing & entries.keys()) - claimed):
            gone[identify(entries[key])].append(key)
        for file in unmatched:
            if file.path not in page_ids and not file.note.page_id and gone[identify(file)]:
                page_ids[file.path] = gone[identify(file)].pop()
                claimed.add(page_ids[file.path])
    return page_ids


def _moves_among_names_in_use(upload: Upload, entries: dict[str, FileEntry]) -> dict[str, str]:
    """Page ids by new path, for files that were renamed while another file took or gave up one of the two names."""
    hashes = {entry.path: entry.hash for entry in entries.values()}
    ids_in_files = {file.path: file.note.page_id for file in upload.pages if file.hash != hashes.get(file.path)}
    vacated = {key for key, entry in entries.items() if ids_in_files.get(entry.path, key) != key} | upload.missing
    new_paths = {key: path for path, key in reversed(ids_in_files.items()) if key and key in vacated and key in entries}
    # A file that was saved over another's is an edit of that page, which would otherwise be left without a file.
    while blocked := [key for key, path in new_paths.items() if upload.keys.get(path, key) not in new_paths]:
        for key in blocked:
            del new_paths[key]
    return {path: key for key, path in new_paths.items()}


def _earlier_imports(
    transaction: ImportTransaction, upload: Upload, origins: dict[str, dict[str, FileOrigin]], folder: str
) -> dict[str, FileOrigin]:
    """Map each file's path to the result of its last import from this folder.

    Two vaults may each have a `README.md`, so a path alone says nothing. A folder that has been moved or copied is
    known by its files being mostly as they were, and a file by its content. Their origins then move with them.
    """
    files = {digest(file.path): file for file in upload.pages}

    def live_origins(key: str) -> dict[str, FileOrigin]:
        return {name: origin for name, origin in origins.get(key, {}).items() if origin.page_id and not origin.undone}

    def similarity(key: str) -> int:
        matches = [
            origin.content_hash == files[name].hash for name, origin in live_origins(key).items() if name in files
        ]
        return sum(matches) if 2 * sum(matches) >= len(matches) else 0

    if folder not in origins and not upload.is_partial:
        best_match = max(origins.keys() - {EXPORTS}, key=similarity, default=None)
        if best_match and similarity(best_match):
            origins[folder] = origins[best_match]
            transaction.move_origins({"folder": best_match}, {"folder": folder})
    imported = live_origins(folder)
    gone = (
        {}
        if upload.is_partial
        else {origin.content_hash: name for name, origin in imported.items() if name not in files}
    )
    for name, file in files.items():
        if name not in origins.get(folder, ()) and (former := gone.pop(file.hash, None)):
            imported[name] = imported[former]
            transaction.move_origins({"folder": folder, "file": former}, {"file": name})
    return {file.path: imported[name] for name, file in files.items() if name in imported}


def _hash_of(file: FileEntry | PageFile) -> str:
    return file.hash


def _name_of(file: FileEntry | PageFile) -> str:
    return name_key(basename(file.path))
