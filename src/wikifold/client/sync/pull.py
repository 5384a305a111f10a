"""Brings a folder up to date with its wiki. A file is overwritten or removed only if it is as the two last agreed."""

import json
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from urllib.parse import unquote

from wikifold.base.clock import now
from wikifold.base.redaction.private import private_spans
from wikifold.base.text import plural
from wikifold.client.sync.disk import Connection, Disk, Listing, SyncOutcome, is_disposable, save_manifest
from wikifold.client.sync.kept_copies import KeptCopies, holds_wiki_text, kept_copies_in, unicode_text
from wikifold.features.vault.counts import is_mass_deletion, recent
from wikifold.wiki.files.manifest import (
    MANIFEST,
    NEWS,
    RAW,
    WIKI_RECORD,
    FileEntry,
    FolderManifest,
    Pull,
    PullReply,
    file_hash,
    pushed_path,
    record_path,
)
from wikifold.wiki.files.private_text import with_private_text

_SHOWN_FIELDS = ("title", "type", "status", "tags", "shelf", "content", "properties", "aliases", "timeline")
_ADVICE = {
    "page": "`wikifold sync` merges it.",
    "index": "`wikifold sync` merges it.",
    "transcript": "`wikifold sync` imports it.",
}


class Puller:
    def __init__(
        self,
        disk: Disk,
        manifest: FolderManifest,
        outcome: SyncOutcome,
        *,
        dry_run: bool = False,
        confirmed: bool = False,
    ) -> None:
        self._disk, self._manifest, self._outcome, self._dry_run = disk, manifest, outcome, dry_run
        self._confirmed = confirmed
        self.spent: list[str] = []  # files that a push has found to hold forgotten words, and nothing else new
        self._reply = PullReply()
        self._kept_copies = KeptCopies(disk, self._reply, outcome)
        self._is_complete = True
        self._former_names: set[str] = set()  # of the files that this pull moves

    def pull(
        self, service: Connection, listing: Listing, wanted: Collection[str], as_written: Mapping[str, int]
    ) -> None:
        """Fetch and write the wiki's changes. `as_written` has the revisions that a person's files already match."""
        manifest = self._manifest
        tracked = {entry.path for entry in manifest.files.values()}
        others = (path for path in (*listing.files, *listing.others, *listing.unlisted) if path not in tracked)
        outdated = [key for key, entry in manifest.files.items() if not entry.rendered]
        request = Pull.model_construct(
            manifest=manifest, wanted=[*wanted, *outdated], taken=[path for path in others if not path.startswith(".")]
        )
        with tempfile.TemporaryFile() as data:
            body = request.model_dump_json(exclude_defaults=True, exclude=_UNSENT_FIELDS).encode()
            service.download("get_folder_news", body, data, wiki=manifest.wiki_id)
            with zipfile.ZipFile(data) as archive:
                wiki_manifest, reply = (
                    FolderManifest.model_validate_json(archive.read(MANIFEST)),
                    PullReply.model_validate_json(archive.read(NEWS)),
                )
                self._outcome.changes = reply.changes
                self._reply, self._kept_copies = reply, KeptCopies(self._disk, reply, self._outcome)
                while self.spent:
                    self._remove_forgotten_file(self.spent.pop())
                moved = (
                    old.path
                    for key, old in manifest.files.items()
                    if old.path != wiki_manifest.files.get(key, old).path
                )
                self._former_names = {PurePosixPath(path).stem.casefold() for path in moved}
                self._record_new_files(wiki_manifest)
                for key, new in wiki_manifest.files.items():
                    if new.rendered:
                        with self._reporting_errors(new.path):
                            self._update_file(key, new, archive, as_written.get(key))
        self._remove_gone_files(manifest.files.keys() - wiki_manifest.files.keys(), listing)
        self._remove_forgotten_sources(listing, set(reply.forgotten))
        if reply.has_forgotten and not self._dry_run:
            self._scrub_forgotten(listing)
        self._kept_copies.report()
        if (reply.forgotten or (reply.has_forgotten and manifest.change_id)) and (self._disk.root / ".git").exists():
            self._outcome.notices.append("What was forgotten has left the folder, but not git's history.")
        if self._is_complete or not manifest.change_id:
            manifest.change_id = wiki_manifest.change_id

    def _remove_forgotten_file(self, path: str) -> None:
        with self._reporting_errors(path):
            if (on_disk := self._disk.read_if_there(path)) is not None:
                if not path.lower().startswith(RAW):  # a secret that was typed into a page's file is the person's
                    self._kept_copies.save_secrets(path, on_disk)
                self._remove(path)

    def _record_new_files(self, wiki_manifest: FolderManifest) -> None:
        """List new files before they are written. After a crash they would otherwise be taken for somebody else's."""
        tracked = self._manifest.files
        new = {
            key: entry.model_copy(update={"rendered": ""})
            for key, entry in wiki_manifest.files.items()
            if key not in tracked
        }
        if new and not self._dry_run:
            save_manifest(self._disk, self._manifest.model_copy(update={"files": tracked | new}))

    def _update_file(self, key: str, new: FileEntry, archive: zipfile.ZipFile, as_written: int | None) -> None:
        disk, files = self._disk, self._manifest.files
        old = files.get(key)
        on_disk = disk.read_if_there(old.path) if old else None
        if old and not old.revision and key in self._manifest.held and self._is_back_as_it_was(key, archive):
            as_written = new.revision
        if as_written and on_disk and self._former_names:
            text = unquote(on_disk.decode(errors="replace")).casefold()
            as_written = None if any(name in text for name in self._former_names) else as_written  # it may link to one
        if old and on_disk is not None and old.path == new.path and _is_current(old, new, on_disk, as_written):
            new.hash, new.revision, new.written, new.aliases = old.hash, old.revision, old.written, old.aliases
        elif old and on_disk and not _is_untouched(old, on_disk):
            self._is_complete &= old.kind not in _ADVICE
            old.rendered = ""
            advice = _ADVICE.get(old.kind, "Wikifold generates it: move it away, and it is written again.")
            self._outcome.problems.append(f"{old.path}: it has been edited, so it was left as it is. {advice}")
            return
        elif not (old and old.path == new.path and on_disk is not None and file_hash(on_disk) == new.hash):
            if old and on_disk and self._has_guessed_encoding(old, on_disk):
                old.rendered = ""
                self._outcome.problems.append(
                    f"{old.path}: it is not UTF-8, so the wiki's version was not written over it. Save it as UTF-8."
                )
                return
            self._write(old, new, on_disk, archive.read(new.path))
        if old:
            new.unstamped = old.unstamped
        if not self._dry_run:
            files[key] = new
            if record := record_path(key) if new.kind == "page" else WIKI_RECORD if new.kind == "index" else None:
                self._write_record(record, archive.read(record))
            if old and not old.rendered:
                disk.remove(pushed_path(key))
        self._outcome.paths.setdefault(key, []).extend([new.path, *([old.path] if old else [])])

    def _is_back_as_it_was(self, key: str, archive: zipfile.ZipFile) -> bool:
        """Whether a page has returned to the wiki unchanged, so that a person's own file still stands for it."""
        try:
            before, after = json.loads(self._disk.read(record_path(key))), json.loads(archive.read(record_path(key)))
        except (OSError, ValueError):
            return False
        return isinstance(before, dict) and all(before.get(name) == after.get(name) for name in _SHOWN_FIELDS)

    def _has_guessed_encoding(self, old: FileEntry, on_disk: bytes) -> bool:
        """Whether the wiki's text of this file rests on a guess at its encoding."""
        is_own = file_hash(on_disk) != old.rendered and not is_disposable(old, on_disk)
        return is_own and not self._may_hold_forgotten(old, on_disk) and unicode_text(on_disk) is None

    def _may_hold_forgotten(self, old: FileEntry, on_disk: bytes) -> bool:
        return self._reply.has_forgotten and holds_wiki_text(old, on_disk)

    def _write(self, old: FileEntry | None, new: FileEntry, on_disk: bytes | None, data: bytes) -> None:
        disk = self._disk
        is_moving = old is not None and on_disk is not None and old.path != new.path
        if not self._dry_run:
            if old and on_disk is not None:
                self._kept_copies.keep(old, on_disk, stays=True)
                text = unicode_text(on_disk) if file_hash(on_disk) != old.rendered else None
                if old.kind in ("page", "index") and text and private_spans(text):
                    data = with_private_text(text, data.decode()).encode()
                    new.hash = new.written = file_hash(data)
                data = data.replace(b"\n", b"\r\n") if b"\r\n" in on_disk else data
            if old and is_moving and old.path.casefold() == new.path.casefold():
                disk.remove(old.path)  # on macOS and Windows they are one file
                disk.create(new.path, data)
            elif on_disk is None or is_moving:
                disk.create(new.path, data)
                disk.remove(old.path) if old and is_moving else None
            else:
                disk.replace(new.path, data)
        self._outcome.written.append(new.path)
        self._outcome.removed += [old.path] if old and is_moving else []

    def _write_record(self, path: str, data: bytes) -> None:
        on_disk = self._disk.read_if_there(path)
        if on_disk is None:
            self._disk.create(path, data)
        elif on_disk != data:
            self._disk.replace(path, data)

    def _remove_gone_files(self, gone: set[str], listing: Listing) -> None:
        """Remove the files of what has left the wiki, but hold back those of a mass deletion."""
        manifest = self._manifest
        manifest.removed_at = recent(manifest.removed_at) if gone else manifest.removed_at
        pages = [key for key in sorted(gone) if self._can_hold_back(manifest.files[key], listing)]
        held = set(manifest.held).intersection(pages)
        newly_gone = [key for key in pages if key not in held]
        if self._confirmed or self._dry_run:
            held, manifest.removed_at = set(), []
        elif is_mass_deletion(newly_gone, manifest.files, manifest.removed_at) and (
            len(newly_gone) > 1 or manifest.removed_at
        ):
            held.update(newly_gone)
        elif newly_gone:
            manifest.removed_at += [now()] * len(newly_gone)
        manifest.held = sorted(held)
        for key in sorted(gone - held):
            with self._reporting_errors(manifest.files[key].path):
                self._remove_entry(key, is_forgotten=key in self._reply.forgotten)
        if held:
            self._outcome.problems.append(
                f"Kept {plural(len(held), 'file')}, such as {manifest.files[manifest.held[0]].path}, because so many "
                "pages have left the wiki. To remove the files too, run this again with --yes. "
                "To bring the pages back, run `wikifold import` on this folder."
            )

    def _can_hold_back(self, old: FileEntry, listing: Listing) -> bool:
        """Whether a file's removal may be held back. Forgotten words leave without a question."""
        if old.kind == "page" and old.path in listing.files:
            with suppress(OSError):  # removing it reports that
                return not self._may_hold_forgotten(old, self._disk.read(old.path))
        return False

    def _remove_entry(self, key: str, *, is_forgotten: bool) -> None:
        old = self._manifest.files[key]
        on_disk = self._disk.read_if_there(old.path)
        if on_disk and not (is_forgotten or _is_untouched(old, on_disk)):
            self._is_complete = False
            self._outcome.problems.append(f"{old.path}: it is gone from the wiki but has been edited, so it stays.")
            return
        if on_disk is not None:
            if not self._dry_run and not is_forgotten:
                self._kept_copies.keep(old, on_disk)
            self._remove(old.path)
        self._outcome.paths.setdefault(key, []).append(old.path)
        if not self._dry_run:
            self._disk.remove(record_path(key))
            self._disk.remove(pushed_path(key))
            del self._manifest.files[key]

    def _remove_forgotten_sources(self, listing: Listing, forgotten: set[str]) -> None:
        """A file that a person put in `raw/` goes once all that was in it is forgotten."""
        sources = self._manifest.sources
        for path, source in list(sources.items()):
            if listing.lacks(path):
                del sources[path]
            elif not forgotten.isdisjoint(source.transcripts):
                with self._reporting_errors(path):
                    remaining = [
                        transcript_id for transcript_id in source.transcripts if transcript_id not in forgotten
                    ]
                    if not remaining and file_hash(self._disk.read(path)) == source.hash:
                        self._remove(path)
                        del sources[path]
                    else:
                        source.transcripts = remaining
                        self._outcome.notices.append(
                            f"{path}: it holds a forgotten conversation among others, so it stays. Delete it yourself."
                        )

    def _remove(self, path: str) -> None:
        if not self._dry_run:
            self._disk.remove(path)
        self._outcome.removed.append(path)

    def _scrub_forgotten(self, listing: Listing) -> None:
        """Clear forgotten words out of the kept copies, and out of a person's files that this pull left standing."""
        manifest = self._manifest
        outdated = [key for key, entry in manifest.files.items() if not entry.rendered or key in manifest.held]
        records = (path for key in outdated for path in (record_path(key), pushed_path(key)) if path in listing.files)
        for path in (*kept_copies_in(listing.files), *records):
            with self._reporting_errors(path):
                self._kept_copies.forget_in(path)
        user_files = {entry.path: entry for entry in manifest.files.values() if entry.hash != entry.rendered}
        for path, entry in (user_files | manifest.sources).items() if self._reply.phrases else ():
            with self._reporting_errors(path):
                if (on_disk := self._disk.read_if_there(path)) and (
                    scrubbed := self._kept_copies.scrub(path)
                ) != on_disk:
                    entry.hash = file_hash(scrubbed) if entry.hash == file_hash(on_disk) else entry.hash
                    self._outcome.written.append(path)

    @contextmanager
    def _reporting_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._is_complete = False
            self._outcome.problems.append(f"{path}: {error.strerror}.")


_UNSENT_FIELDS = {
    "manifest": {"files": {"__all__": {"hash", "rendered", "revision", "unstamped", "written", "aliases"}}}
}


def _is_current(old: FileEntry, new: FileEntry, on_disk: bytes, as_written: int | None) -> bool:
    """Whether a file matches what the wiki has, or did until an edit that the next sync will push."""
    is_intact = file_hash(on_disk) == old.hash or not is_disposable(old, on_disk)
    return is_intact and (old.rendered == new.rendered or as_written == new.revision)


def _is_untouched(old: FileEntry, on_disk: bytes) -> bool:
    return file_hash(on_disk) == old.hash or is_disposable(old, on_disk)
