"""Export and sync. A sync first pushes what has changed in the folder, and then pulls as an export does."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, ForbiddenError
from wikifold.client.sync.disk import Disk
from wikifold.client.sync.packing import as_zip, read_files
from wikifold.client.sync.pull import Puller
from wikifold.client.sync.state import Connection, FolderScan, SyncOutcome, read_manifest, save_manifest, scan_folder
from wikifold.features.vault.deletions import recent
from wikifold.wiki.files.flavours import LIST_START, REGISTRY, flavour_of
from wikifold.wiki.files.manifest import (
    MANIFEST,
    PUSH,
    WIKI_RECORD,
    FileEntry,
    FolderManifest,
    ImportReport,
    Push,
    file_hash,
    pushed_path,
    record_path,
)
from wikifold.wiki.files.names import ROOT_FILES

_EDITABLE = ("page", "transcript", "index", "registry")


class SyncedFolder:
    """One run on one folder. Unless it is `confirmed`, a mass deletion on either side is not passed on."""

    def __init__(self, disk: Disk, service: Connection, wiki_id: str, *, confirmed: bool = False) -> None:
        self._disk, self._service, self._wiki_id, self._confirmed = disk, service, wiki_id, confirmed
        self.outcome = outcome = SyncOutcome(wiki_id=wiki_id)
        listing = disk.scan()
        self.manifest = read_manifest(disk) or FolderManifest(flavour=flavour_of(listing.files))
        outcome.problems, outcome.notices = listing.problems, listing.notices
        self._scan: FolderScan = scan_folder(disk, self.manifest, listing, outcome.problems)
        self._wanted = {*self._scan.missing, *self._scan.disposable}
        self._as_written: dict[str, int] = {}
        self._pushed: dict[str, bytes] = {}

    def export(self) -> SyncOutcome:
        self.manifest.wiki_id = self._wiki_id
        with self._saving_manifest():
            puller = Puller(self._disk, self.manifest, self.outcome, confirmed=self._confirmed)
            puller.pull(self._service, self._scan.listing, self._wanted, {})
        edited = (self.manifest.files[key].path for key in self._scan.edited if key in self.manifest.files)
        failed = self._failed_paths()
        unreported = (path for path in edited if _path_prefix(path) not in failed)
        self.outcome.notices += (f"{path}: it has been edited, and was left as it is." for path in unreported)
        return self.outcome

    def sync(self) -> SyncOutcome:
        if self.manifest.flavour == "wikifold" and not self.manifest.files:
            self._adopt_root_files()
        puller = Puller(self._disk, self.manifest, self.outcome, confirmed=self._confirmed)
        with self._saving_manifest():
            if self.manifest.wiki_id == self._wiki_id and self.manifest.change_id:
                try:
                    with self._unless_forbidden():
                        self._push(puller, whole=False)
                    self._pull(puller)
                    return self.outcome
                except ConflictError:  # the wiki has been restored to an earlier state
                    self.outcome.notices.append("The folder was ahead of the wiki, so all of it was imported again.")
            self._push(puller, whole=True)
            self._pull(puller)
        return self.outcome

    def drift(self) -> list[str]:
        """Describe how the folder and the wiki differ, changing neither."""
        scan, files = self._scan, self.manifest.files
        drift = [f"{path}: new here" for path in scan.new]
        drift += (f"{files[key].path}: edited here" for key in (*scan.edited, *scan.disposable))
        drift += (f"{files[key].path}: missing here" for key in scan.missing)
        if self.manifest.wiki_id not in (None, self._wiki_id):
            return [*drift, "The folder was last synced with another wiki"]
        self.manifest.wiki_id, self._wanted = self._wiki_id, set()
        incoming = SyncOutcome(wiki_id=self._wiki_id)
        try:
            self._pull(Puller(self._disk, self.manifest, incoming, dry_run=True))
        except ConflictError:
            return [*drift, "The folder holds changes that the wiki lacks"]
        tracked = {entry.path for entry in files.values()}
        drift += (f"{path}: {'changed' if path in tracked else 'new'} in the wiki" for path in incoming.written)
        return drift + [f"{path}: gone from the wiki" for path in incoming.removed]

    def _adopt_root_files(self) -> None:
        """Track the root files of an export that lost its manifest, or its stale index would stay beside a new one."""
        root_files = dict(read_files(self._disk, ROOT_FILES.values(), []))
        if LIST_START.encode() in root_files.get(ROOT_FILES["index"], b""):
            for kind, path in ROOT_FILES.items():
                if path in root_files:
                    # Without a hash, what a person wrote in the index counts as an edit.
                    content_hash = "" if kind == "index" else file_hash(root_files[path])
                    self.manifest.files[kind] = FileEntry(path=path, kind=kind, hash=content_hash)

    def _push(self, puller: Puller, *, whole: bool) -> None:
        manifest, scan, outcome = self.manifest, self._scan, self.outcome
        files, present = manifest.files, scan.listing.files
        changed = [key for key in files if key not in self._wanted] if whole else scan.edited
        # The wiki may have accepted an edit of these files that was since reverted, so that they look unchanged.
        unconfirmed = set(manifest.unconfirmed)
        to_resend = (key for key, entry in files.items() if entry.path in unconfirmed and key not in self._wanted)
        keys = [key for key in dict.fromkeys([*changed, *to_resend]) if files[key].kind in _EDITABLE]
        missing = [key for key in scan.missing if files[key].kind in ("page", "transcript")]
        paths = [*(files[key].path for key in keys), *scan.new]
        paths += [REGISTRY] * (whole and REGISTRY not in paths)
        paths += [WIKI_RECORD, *map(record_path, (*keys, *missing)), *map(pushed_path, keys)]
        paths = [path for path in paths if path in present]
        manifest.wiki_id = manifest.wiki_id or self._wiki_id
        if keys or missing or scan.new:
            control_files = [
                (MANIFEST, manifest.as_json()),
                (PUSH, Push(whole=whole, missing=missing, confirmed=self._confirmed).model_dump_json().encode()),
            ]
            manifest.unconfirmed = [*(files[key].path for key in keys if files[key].kind == "page"), *scan.new]
            save_manifest(self._disk, manifest)
            edited_keys = set(scan.edited)
            edited = dict(read_files(self._disk, (files[key].path for key in keys if key in edited_keys), []))
            rest = read_files(self._disk, (path for path in paths if path not in edited), outcome.problems)
            with as_zip(chain(control_files, edited.items(), rest)) as data:
                reply = self._service.upload(
                    "import_folder", data, wiki=self._wiki_id, folder=ascii(str(self._disk.root))
                )
            report = ImportReport.model_validate(reply)
            self._apply_report(report, puller)
            self._pushed = {key: edited[entry.path] for key, entry in report.files.items() if entry.path in edited}
        if whole:
            manifest.wiki_id, manifest.change_id = self._wiki_id, None
            # The wiki may lack what it could not read, and the pull would take that for its having been deleted.
            failed = self._failed_paths()
            manifest.files = {key: entry for key, entry in files.items() if _path_prefix(entry.path) not in failed}

    def _failed_paths(self) -> set[str]:
        return set(map(_path_prefix, self.outcome.problems))

    def _apply_report(self, report: ImportReport, puller: Puller) -> None:
        manifest, outcome = self.manifest, self.outcome
        outcome.counts, outcome.conflicts = report.counts, report.conflicts
        if deleted := report.counts.get("deleted"):
            manifest.deleted_at = [] if self._confirmed else recent(manifest.deleted_at) + [now()] * deleted
        outcome.problems += report.problems
        outcome.notices += report.notices
        for old in report.renamed.keys() & manifest.files.keys():
            manifest.files[report.renamed[old]] = manifest.files.pop(old)
            self._disk.remove(record_path(old))
        for source in manifest.sources.values():
            source.transcripts = [
                report.renamed.get(transcript_id, transcript_id) for transcript_id in source.transcripts
            ]
        for key, entry in report.files.items():
            if earlier := manifest.files.get(key):
                outcome.paths[key] = [earlier.path]
                if not earlier.rendered:  # it has missed a pull
                    report.as_written.pop(key, None)
            is_unstamped = key in report.as_written and not entry.revision
            entry.unstamped = report.as_written[key] if is_unstamped else earlier.unstamped if earlier else 0
        manifest.files |= report.files
        manifest.sources |= report.sources
        self._wanted |= report.files.keys()
        self._as_written = report.as_written
        puller.spent = [path for path in report.spent if path in self._scan.listing.files]

    def _pull(self, puller: Puller) -> None:
        puller.pull(self._service, self._scan.listing, self._wanted, self._as_written)
        self.manifest.unconfirmed = []
        for key, data in self._pushed.items():
            if (entry := self.manifest.files.get(key)) and entry.kind == "page" and not entry.rendered:
                self._disk.replace(pushed_path(key), data)

    @contextmanager
    def _unless_forbidden(self) -> Iterator[None]:
        """Report a forbidden push and go on: a reader's folder must still be updated, and lose what is forgotten."""
        try:
            yield
        except ForbiddenError as error:
            self.outcome.problems.append(f"What was changed here was not imported. {error}")

    @contextmanager
    def _saving_manifest(self) -> Iterator[None]:
        """Save the manifest afterwards, so that what was done is recorded even if the rest was cut short."""
        try:
            yield
        finally:
            if self.manifest.files:
                save_manifest(self._disk, self.manifest)


def _path_prefix(text: str) -> str:
    """The text before the first ": ", which is the same for a path and for a problem that opens with it."""
    return text.partition(": ")[0]
