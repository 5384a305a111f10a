"""The steps of an import, which are also those of a sync's push, all in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from wikifold.base.clock import now
from wikifold.base.files.problems import UnreadableError
from wikifold.base.text import digest, name_key, new_id
from wikifold.features.vault.deletions import is_mass_deletion
from wikifold.features.vault.importer import matching
from wikifold.features.vault.importer.creating import NewPageFile, create_page, introduce
from wikifold.features.vault.importer.editing import Edit, PageUpdate
from wikifold.features.vault.importer.exports import restore_export
from wikifold.features.vault.importer.forgotten import is_stray_copy, remove_phrases
from wikifold.features.vault.importer.ids import Ids
from wikifold.features.vault.importer.restoring import localised
from wikifold.features.vault.importer.reviving import note_files, revive_pages
from wikifold.features.vault.importer.root import take_entities, take_index
from wikifold.features.vault.importer.transaction import EXPORTS, FolderImportResult, ImportTransaction
from wikifold.features.vault.importer.transcripts import correct_transcript
from wikifold.features.vault.importer.upload import PageFile, Upload
from wikifold.features.vault.importer.versions import VersionReader
from wikifold.store.tables import Page, Transcript
from wikifold.wiki.files.directory import DirectoryEntry, PageDirectory, read_directory
from wikifold.wiki.files.links import LinkResolver
from wikifold.wiki.files.manifest import FileEntry, RawFile
from wikifold.wiki.files.names import stem_of
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.timeline import count_timelines

# In a sync each edited file is a change of its own, to be undone by itself, unless it looks like one sweeping edit.
_MOST_SEPARATE_EDITS = 20


class FolderImporter:
    def __init__(self, work: ImportTransaction, upload: Upload, folder: str) -> None:
        self._work, self._upload, self._report = work, upload, work.report
        self._is_sync = upload.push is not None
        self._tracked = matching.tracked_pages(upload)
        self._records = {key: record for key in self._tracked.values() if (record := upload.record(key))}
        self._ids = Ids(work, upload, self._tracked.values(), self._records)
        remove_phrases(work, upload, self._records.values(), self._ids.phrases)
        origins = work.origins()
        self._exports = origins.get(EXPORTS, {})
        self._folder = digest("folder", folder)
        self._earlier = matching.earlier_imports(work, upload, origins, self._folder)
        self._known = origins.get(self._folder, {})
        self._unconfirmed = set(upload.manifest.unconfirmed)
        self._restored: set[str] = set()
        self._page_ids: dict[str, str] = {}  # by path

    def run(self) -> None:
        work = self._work
        work.reason = "Added files of a synced folder" if self._is_sync else "Imported a folder"
        if not self._is_sync:
            self._revive()
        self._restored = restore_export(work, self._upload, self._ids, self._records, self._exports) | work.revived
        self._directory = directory = read_directory(work.session, work.wiki.id)
        newcomers, edits = self._sort_pages(directory)
        atlas = self._atlas(directory, newcomers)
        reader = VersionReader(atlas, self._ids, self._upload.flavour)
        self._create(newcomers, reader, atlas)
        if self._is_sync:
            work.end_change()
        self._edit(edits, reader)
        work.reason = "Edited a synced folder" if self._is_sync else work.reason
        self._take_root_files(atlas, newcomers)
        work.end_change()
        if self._upload.is_partial:
            self._delete_missing()
        if self._is_sync:
            self._correct_transcripts()
            self._report.renamed = {old: new for old, new in self._ids.local.items() if old != new}

    def _revive(self) -> None:
        """Importing a file asks for its page, even if that has been deleted since."""
        files = {}
        for file in self._upload.pages:
            if key := self._tracked.get(file.path):
                files[self._ids(key)] = file
            elif origin := self._earlier.get(file.path):
                files[origin.page_id] = file
        for page_id in revive_pages(self._work, files):
            self._exports[digest(page_id)] = FolderImportResult(page_id, "", 0, None, undone=True)

    def _sort_pages(self, directory: PageDirectory) -> tuple[list[NewPageFile], list[Edit]]:
        work, upload = self._work, self._upload
        newcomers, edits, outdated = [], [], []
        claimed = {*map(self._ids, self._tracked.values()), *(upload.manifest.files.keys() - upload.missing)}
        arrived_at = now()
        for number, file in enumerate(upload.pages):
            key, origin = self._tracked.get(file.path), self._earlier.get(file.path)
            if self._is_sync and not key and (page_id := file.note.page_id) and is_stray_copy(work, file.note):
                edits.append(Edit(file, page_id, revision=file.note.revision, is_stray=True))
                continue
            if origin and not key:
                # In a sync, a new file where a deleted page's was is a new page.
                is_free = origin.page_id not in claimed and (origin.page_id in directory.pages or not self._is_sync)
                origin = origin if is_free else None
            page_id = self._ids(key) if key else origin.page_id if origin else new_id()
            self._page_ids[file.path] = page_id
            claimed.add(page_id)
            is_known = page_id in directory.pages or ((key or origin) and work.session.get(Page, page_id))
            if not is_known:
                newcomers.append(introduce(file, page_id, upload.flavour, arrived_at + timedelta(microseconds=number)))
            elif edit := self._as_edit(file, page_id, key, origin):
                edits.append(edit)
            else:
                work.counts["unchanged"] += page_id not in self._restored
                if head := directory.pages.get(page_id):
                    if not self._is_sync and page_id not in self._restored and self._is_outdated(key, origin, head):
                        outdated.append(file.path)
                    is_as_imported = not key and origin and origin.revision == head.revision
                    self._track(file, page_id, head.title, head.type, head.revision if is_as_imported else None)
        note_files(work, outdated, "have been edited or archived in the wiki since, and stay so. Undo takes that back")
        return newcomers, edits

    def _is_outdated(self, key: str | None, origin: FolderImportResult | None, head: DirectoryEntry) -> bool:
        """Whether a page has changed since its file was exported from this wiki, or imported into it."""
        if key and self._upload.manifest.wiki_id == self._work.wiki.id:
            return key in self._records and self._records[key].revision < head.revision
        last = self._exports.get(digest(head.id)) if key else origin
        return last is not None and last.revision < head.revision

    def _as_edit(self, file: PageFile, page_id: str, key: str | None, origin: FolderImportResult | None) -> Edit | None:
        entry = self._upload.manifest.files.get(key or "")
        held = self._records.get(key or "")
        # A sync that was cut short has left the folder's record behind the edit that the wiki took.
        if self._is_sync and file.path in self._unconfirmed:
            candidates = (origin, self._known.get(digest(_pushed(page_id))))
            taken = max(
                (one.revision for one in candidates if one and one.page_id == page_id and not one.undone), default=0
            )
            if taken > (held.revision if held else 0):
                return Edit(file, page_id, revision=taken)
        if entry and (entry.hash, entry.path) == (file.hash, file.path):
            return None
        if (
            entry
            and entry.revision
            and not file.note.page_id
            and (not entry.unstamped or count_timelines(file.note.body))
        ):
            self._restamp(file, page_id, held)
        if origin and origin.content_hash == file.hash and not (key and self._is_sync):
            return None
        if key is None:
            return Edit(file, page_id, revision=origin.revision if origin else None)
        # An editor that had the file open may save an older version over the one that was last written.
        is_this_wikis = self._upload.manifest.wiki_id == self._work.wiki.id or (not entry and key == page_id)
        named = file.note.revision or (entry.unstamped if entry and entry.revision and not file.note.page_id else None)
        is_stale = is_this_wikis and named and named != (entry and entry.revision)
        record = None if is_stale else held
        return Edit(
            file,
            page_id,
            record=record and localised(record, self._ids),
            revision=origin.revision if origin and not entry else named if is_this_wikis else None,
            moved_from=entry.path if entry and entry.path != file.path else None,
            returned=entry is None,
            typed_aliases=entry.aliases if entry else [],
        )

    def _restamp(self, file: PageFile, page_id: str, record: PageRecord | None) -> None:
        """A file that was pasted over without its front matter still has the title and timeline that it was given."""
        note = file.note
        if record and not (note.title or note.tags or note.properties):
            note.tags, note.shelf, note.properties = record.tags, record.shelf, record.properties
        if record:
            note.aliases = [*record.aliases, *note.aliases]
        note.page_id = page_id

    def _atlas(self, directory: PageDirectory, newcomers: list[NewPageFile]) -> LinkResolver:
        """Of the folder as it is now, since an editor that moves a file mends the links to it."""
        ids, entry = self._ids, FileEntry.model_construct
        files = {ids(key): one for key, one in self._upload.manifest.files.items()}
        files |= {
            ids(one.id): entry(path=path, kind="transcript")
            for path, one in self._upload.transcripts.items()
            if ids(one.id) not in files
        }
        heads = directory.pages | {one.head.id: one.head for one in newcomers}
        for path, page_id in self._page_ids.items():
            title = files[page_id].title if page_id in files else heads[page_id].title if page_id in heads else ""
            files[page_id] = entry(path=path, title=title)
        aliases = {name_key(alias): one.head.id for one in reversed(newcomers) for alias in one.aliases}
        names = aliases | directory.names(*(one.head for one in newcomers))
        merged = {old: new for old, new in directory.merged.items() if old not in files}
        atlas = LinkResolver(self._work.wiki.id, files, names, merged)
        atlas.transcript_ids, atlas.new_pages = ids, {one.head.id for one in newcomers}
        return atlas

    def _create(self, newcomers: list[NewPageFile], reader: VersionReader, atlas: LinkResolver) -> None:
        work, versions = self._work, []
        for one in newcomers:
            with self._reading(one.file):
                versions.append((one, reader.read(one.file.note, one.file.path)))
        atlas.new_pages = ()
        with work.session.no_autoflush:
            for one, version in versions:
                create_page(work, one, version, atlas.new_names.get(one.head.id, []))
                work.remember(self._folder, one.file.path, one.file.hash, one.head.id, 1)
                is_as_written = not (version.tidied or one.file.note.page_id)
                self._track(one.file, one.head.id, one.head.title, one.head.type, 1 if is_as_written else None)
                if one.file.note.updated:
                    work.dates[one.head.id] = one.file.note.updated

    def _edit(self, edits: list[Edit], reader: VersionReader) -> None:
        work = self._work
        apart = self._is_sync and len(edits) <= _MOST_SEPARATE_EDITS
        for edit in edits:
            if self._is_sync:
                work.reason = f"Edited Page:{edit.page_id} in a synced folder" if apart else "Edited a synced folder"
            file, entry = edit.file, self._upload.manifest.files.get(self._tracked.get(edit.file.path, ""))
            if edit.is_stray or edit.page_id in self._directory.merged:  # the page may have been edited just now
                work.end_change()
            with self._reading(file):
                if edit.record and (pushed := self._upload.last_pushed(edit.page_id)):
                    sent = reader.read(pushed, file.path, edit.record)
                    edit.record = edit.record.model_copy(
                        update={"content": sent.content, "properties": sent.properties}
                    )
                update = PageUpdate(work, reader, edit)
                page, changed = update.page, update.apply()
                work.counts["updated" if changed else "unchanged"] += edit.page_id not in self._restored
                if edit.is_stray:
                    self._report.spent.append(file.path)
                    work.end_change()
                    continue
                revision = page.revision + changed
                if changed and not (self._is_sync and file.path in self._tracked):
                    base = revision if update.as_written else edit.revision or 0
                    work.remember(self._folder, file.path, file.hash, page.id, base)
                elif changed and update.as_written:
                    work.remember(self._folder, _pushed(page.id), "", page.id, revision)
                # A title that was changed inside the file is yet to reach the file's name.
                placed = entry if entry and not edit.moved_from else page
                title = stem_of(file.path) if update.has_a_forgotten_name else placed.title
                self._track(file, edit.page_id, title, placed.type, revision if update.as_written else None)
                if apart or page.id != edit.page_id:
                    work.end_change()

    def _take_root_files(self, atlas: LinkResolver, newcomers: list[NewPageFile]) -> None:
        work, upload = self._work, self._upload
        files = upload.manifest.files
        index = files.get("index") or FileEntry(path="index.md")
        if upload.index is not None and index.hash != upload.hashes[index.path]:
            take_index(work, upload, upload.index, atlas, self._ids)
        if (registry := files.get("registry")) and upload.has_registry:
            self._report.files["registry"] = FileEntry(
                path=registry.path, kind="registry", hash=upload.hashes[registry.path]
            )
        # An export's entities came with their pages, and an old registry must not bring back forgotten names.
        mark = digest(*(one.model_dump_json() for one in upload.entities))
        earlier = self._known.get(digest("entities"))
        if upload.entities and not (earlier and not earlier.undone and earlier.content_hash == mark):
            is_foreign = upload.flavour == "wiki-kb" and "registry" not in files
            is_edited = upload.is_partial and not work.has_forgotten_since(upload.manifest.change_id)
            pages = {entry.path: key for key, entry in atlas.files.items() if entry.kind == "page"}
            fresh = {one.file.path for one in newcomers}
            fresh |= {""} if len(newcomers) == len(upload.pages) and not upload.is_partial else set()
            entities = [one for one in upload.entities if is_foreign or is_edited or (one.path or "") in fresh]
            if take_entities(work, entities, pages):
                work.remember(self._folder, "entities", mark)

    def _delete_missing(self) -> None:
        work, manifest = self._work, self._upload.manifest
        heads = self._directory.pages
        gone = sorted((self._upload.missing & heads.keys()) - set(self._page_ids.values()))
        is_confirmed = self._upload.push and self._upload.push.confirmed
        if not is_confirmed and is_mass_deletion(gone, manifest.files, manifest.deleted_at):
            self._report.notices.append(
                f"No page was deleted, as so many files are missing ({len(gone):,}); they were written again. "
                "If you meant it, delete them again and run `wikifold sync --yes`."
            )
            return
        for page_id in gone:
            record = self._upload.record(page_id)
            if record is None or record.revision != heads[page_id].revision:
                path = manifest.files[page_id].path
                self._report.conflicts.append(f"{path}: it was deleted here but changed in the wiki, so it is back.")
                continue
            work.reason = f"Deleted Page:{page_id} in a synced folder"
            work.change_set.editor(page_id).page.status = "deleted"
            work.end_change()
            work.counts["deleted"] += 1

    def _correct_transcripts(self) -> None:
        work, upload = self._work, self._upload
        for path, one in upload.transcripts.items():
            stored = work.session.get(Transcript, self._ids(one.id))
            entry = upload.manifest.files.get(one.id)
            if stored is None:
                self._report.spent.append(path)
            elif one.is_annotated:
                self._report.problems.append(
                    f"{path}: only the words of its messages can be edited. Move the rest out."
                )
            elif entry is None or entry.path == path or one.id in upload.missing:
                if entry and entry.hash != upload.hashes[path]:
                    correct_transcript(work, stored, one)
                placed = {"title": stored.label, "type": stored.status, "hash": upload.hashes[path]}
                self._report.files[stored.id] = FileEntry(path=path, kind="transcript", **placed)
            else:
                self._report.sources[path] = RawFile(hash=upload.hashes[path], transcripts=[stored.id])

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
    def _reading(self, file: PageFile) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            self._report.problems.append(f"{file.path}: {error}")


def _pushed(page_id: str) -> str:
    """Names a synced edit's origin. Under the file's path, it would make an older copy of the folder seem newer."""
    return f"/pushed/{page_id}"
