"""Export and sync. A sync first pushes what has changed in the folder, and then pulls as an export does."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, ForbiddenError
from wikifold.client.sync.disk import Disk
from wikifold.client.sync.packing import contents, packed
from wikifold.client.sync.pulling import Puller
from wikifold.client.sync.state import Connection, FolderScan, SyncOutcome, read_manifest, save_manifest, survey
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
        self._survey: FolderScan = survey(disk, self.manifest, listing, outcome.problems)
        self._wanted = {*self._survey.missing, *self._survey.spoilt}
        self._as_written: dict[str, int] = {}
        self._pushed: dict[str, bytes] = {}

    def export(self) -> SyncOutcome:
        self.manifest.wiki_id = self._wiki_id
        with self._saving():
            puller = Puller(self._disk, self.manifest, self.outcome, confirmed=self._confirmed)
            puller.pull(self._service, self._survey.listing, self._wanted, {})
        edited = (self.manifest.files[key].path for key in self._survey.edited if key in self.manifest.files)
        failed = self._failed()
        unreported = (path for path in edited if _lead(path) not in failed)
        self.outcome.notices += (f"{path}: it has been edited, and was left as it is." for path in unreported)
        return self.outcome

    def sync(self) -> SyncOutcome:
        if self.manifest.flavour == "wikifold" and not self.manifest.files:
            self._adopt_root_files()
        puller = Puller(self._disk, self.manifest, self.outcome, confirmed=self._confirmed)
        with self._saving():
            if self.manifest.wiki_id == self._wiki_id and self.manifest.change_id:
                try:
                    with self._unless_forbidden():
                        self._push(puller, whole=False)
                    self._pull(puller)
                    return self.outcome
                except ConflictError:  # the wiki has been restored to an earlier state
                    self.outcome.notices.append("The folder was ahead of the wiki, so all of it was taken in again.")
            self._push(puller, whole=True)
            self._pull(puller)
        return self.outcome

    def drift(self) -> list[str]:
        """How the two differ. Nothing is changed."""
        found, files = self._survey, self.manifest.files
        drift = [f"{path}: new here" for path in found.new]
        drift += (f"{files[key].path}: edited here" for key in (*found.edited, *found.spoilt))
        drift += (f"{files[key].path}: missing here" for key in found.missing)
        if self.manifest.wiki_id not in (None, self._wiki_id):
            return [*drift, "The folder was last synced with another wiki"]
        self.manifest.wiki_id, self._wanted = self._wiki_id, set()
        theirs = SyncOutcome(wiki_id=self._wiki_id)
        try:
            self._pull(Puller(self._disk, self.manifest, theirs, dry_run=True))
        except ConflictError:
            return [*drift, "The folder holds changes that the wiki lacks"]
        known = {entry.path for entry in files.values()}
        drift += (f"{path}: {'changed' if path in known else 'new'} in the wiki" for path in theirs.written)
        return drift + [f"{path}: gone from the wiki" for path in theirs.removed]

    def _adopt_root_files(self) -> None:
        """An export that has lost its manifest would otherwise keep a stale index beside the new one."""
        found = dict(contents(self._disk, ROOT_FILES.values(), []))
        if LIST_START.encode() in found.get(ROOT_FILES["index"], b""):
            for kind, path in ROOT_FILES.items():
                if path in found:
                    # Without a hash, what a person wrote in the index counts as an edit.
                    content_hash = "" if kind == "index" else file_hash(found[path])
                    self.manifest.files[kind] = FileEntry(path=path, kind=kind, hash=content_hash)

    def _push(self, puller: Puller, *, whole: bool) -> None:
        manifest, found, outcome = self.manifest, self._survey, self.outcome
        files, present = manifest.files, found.listing.files
        changed = [key for key in files if key not in self._wanted] if whole else found.edited
        # The wiki may have taken an edit of these that has since been taken back, so that the file looks unchanged.
        unsure = set(manifest.unconfirmed)
        again = (key for key, entry in files.items() if entry.path in unsure and key not in self._wanted)
        keys = [key for key in dict.fromkeys([*changed, *again]) if files[key].kind in _EDITABLE]
        missing = [key for key in found.missing if files[key].kind in ("page", "transcript")]
        paths = [*(files[key].path for key in keys), *found.new]
        paths += [REGISTRY] * (whole and REGISTRY not in paths)
        paths += [WIKI_RECORD, *map(record_path, (*keys, *missing)), *map(pushed_path, keys)]
        paths = [path for path in paths if path in present]
        manifest.wiki_id = manifest.wiki_id or self._wiki_id
        if keys or missing or found.new:
            own = [
                (MANIFEST, manifest.as_json()),
                (PUSH, Push(whole=whole, missing=missing, confirmed=self._confirmed).model_dump_json().encode()),
            ]
            manifest.unconfirmed = [*(files[key].path for key in keys if files[key].kind == "page"), *found.new]
            save_manifest(self._disk, manifest)
            typed = set(found.edited)
            edited = dict(contents(self._disk, (files[key].path for key in keys if key in typed), []))
            rest = contents(self._disk, (path for path in paths if path not in edited), outcome.problems)
            with packed(chain(own, edited.items(), rest)) as data:
                reply = self._service.upload(
                    f"/wikis/{self._wiki_id}/folder/uploads", data, folder=ascii(str(self._disk.root))
                )
            taken = ImportReport.model_validate(reply)
            self._note(taken, puller)
            self._pushed = {key: edited[one.path] for key, one in taken.files.items() if one.path in edited}
        if whole:
            manifest.wiki_id, manifest.change_id = self._wiki_id, None
            # The wiki may lack what it could not read, and the pull would take that for its having been deleted.
            failed = self._failed()
            manifest.files = {key: one for key, one in files.items() if _lead(one.path) not in failed}

    def _failed(self) -> set[str]:
        return set(map(_lead, self.outcome.problems))

    def _note(self, taken: ImportReport, puller: Puller) -> None:
        manifest, outcome = self.manifest, self.outcome
        outcome.counts, outcome.conflicts = taken.counts, taken.conflicts
        if deleted := taken.counts.get("deleted"):
            manifest.deleted_at = [] if self._confirmed else recent(manifest.deleted_at) + [now()] * deleted
        outcome.problems += taken.problems
        outcome.notices += taken.notices
        for old in taken.renamed.keys() & manifest.files.keys():
            manifest.files[taken.renamed[old]] = manifest.files.pop(old)
            self._disk.remove(record_path(old))
        for source in manifest.sources.values():
            source.transcripts = [taken.renamed.get(one, one) for one in source.transcripts]
        for key, entry in taken.files.items():
            if earlier := manifest.files.get(key):
                outcome.paths[key] = [earlier.path]
                if not earlier.rendered:  # it has missed a pull
                    taken.as_written.pop(key, None)
            is_unstamped = key in taken.as_written and not entry.revision
            entry.unstamped = taken.as_written[key] if is_unstamped else earlier.unstamped if earlier else 0
        manifest.files |= taken.files
        manifest.sources |= taken.sources
        self._wanted |= taken.files.keys()
        self._as_written = taken.as_written
        puller.spent = [path for path in taken.spent if path in self._survey.listing.files]

    def _pull(self, puller: Puller) -> None:
        puller.pull(self._service, self._survey.listing, self._wanted, self._as_written)
        self.manifest.unconfirmed = []
        for key, data in self._pushed.items():
            if (entry := self.manifest.files.get(key)) and entry.kind == "page" and not entry.rendered:
                self._disk.replace(pushed_path(key), data)

    @contextmanager
    def _unless_forbidden(self) -> Iterator[None]:
        """A reader's folder must still be kept up to date, and lose what is forgotten."""
        try:
            yield
        except ForbiddenError as refusal:
            self.outcome.problems.append(f"What was changed here was not taken in. {refusal}")

    @contextmanager
    def _saving(self) -> Iterator[None]:
        """Whatever was done is noted, even if the rest was cut short."""
        try:
            yield
        finally:
            if self.manifest.files:
                save_manifest(self._disk, self.manifest)


def _lead(text: str) -> str:
    """What a path has in common with a problem that opens with it."""
    return text.partition(": ")[0]
