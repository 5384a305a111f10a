"""Export and sync. A sync first pushes what has changed in the folder, and then pulls as an export does."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain

from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, ForbiddenError, SetupError
from wikifold.base.redaction import redact
from wikifold.base.text import one_line, plural
from wikifold.client.sync.disk import (
    Connection,
    Disk,
    FolderScan,
    SyncOutcome,
    as_zip,
    read_files,
    read_manifest,
    save_manifest,
    scan_folder,
)
from wikifold.client.sync.kept_copies import kept_copies_in
from wikifold.client.sync.pull import Puller
from wikifold.features.vault.counts import recent
from wikifold.wiki.files.manifest import (
    LIST_START,
    MANIFEST,
    OWN_FOLDER,
    PUSH,
    REGISTRY,
    ROOT_FILES,
    WIKI_RECORD,
    FileEntry,
    FolderManifest,
    ImportReport,
    LogEntry,
    Push,
    file_hash,
    flavour_of,
    is_markdown,
    pushed_path,
    record_path,
)

_EDITABLE = ("page", "transcript", "index", "registry")

_IDENTITY = {"user.name": "Wikifold", "user.email": "wikifold@localhost"}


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


# Commits a synced folder's files, each change with its reason. A file with a secret in it is held back.


@dataclass
class CommitResult:
    commits: int = 0
    secrets: list[str] = field(default_factory=list)  # where they stand, but never what they are


class Repository:
    def __init__(self, disk: Disk) -> None:
        """Use the repository that the folder is in, unless that ignores it. Otherwise create one."""
        self._disk = disk
        self._options: list[str] = []
        try:
            is_covered = not self._git(
                "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"
            ).startswith("./\0")
        except SetupError:
            is_covered = False
        if not is_covered:
            self._git("init", "--quiet")
        for name, value in _IDENTITY.items():
            if not self._git("config", "--default", "", name).strip():
                self._options += ["-c", f"{name}={value}"]

    def commit(self, manifest: FolderManifest, outcome: SyncOutcome) -> CommitResult:
        """Commit the wiki's files only. Whatever else lies in the folder, or is staged, is left to its owner."""
        result = CommitResult()
        entries = {entry.path: entry for entry in manifest.files.values()}
        staged = self._list_paths("diff", "--cached", "--name-only", "--no-renames", "--relative")
        to_commit = set()
        for path in sorted(self._list_paths("ls-files", "--modified", "--others", "--exclude-standard") | staged):
            entry = entries.get(path)
            if not os.path.lexists(self._disk.root / path):
                to_commit |= (
                    {path} if is_markdown(path) or path.startswith(OWN_FOLDER) or path in outcome.removed else set()
                )
            elif entry or (path.startswith(f"{OWN_FOLDER}/") and not kept_copies_in([path])):
                with suppress(OSError):  # the sync has reported it
                    data = self._disk.read(path)
                    # A generated list sets a title beside a summary, which can look like a name and its secret.
                    is_generated_index = entry and entry.kind == "index" and file_hash(data) == entry.rendered
                    secret = None if is_generated_index else _find_secret(path, data)
                    result.secrets += [secret] if secret else []
                    to_commit |= set() if secret else {path}
        for paths, changes in _group_by_change(to_commit, outcome):
            result.commits += self._commit(paths, changes)
        return result

    def push(self) -> None:
        """Push to the branch's upstream, or the first time to the remote's branch of the same name."""
        self._git("-c", "push.autoSetupRemote=true", "push", "--quiet")

    def _commit(self, paths: set[str], changes: list[LogEntry]) -> bool:
        listed = "\0".join(sorted(paths)) + "\0"
        self._git("update-index", "--add", "--remove", "-z", "--stdin", stdin=listed)
        staged = self._list_paths("diff", "--cached", "--name-only", "--no-renames", "--no-relative")
        prefix = self._git("rev-parse", "--show-prefix").rstrip("\n")
        if not (changed := {path for path in paths if prefix + path in staged}):
            return False
        subject = changes[-1].reason if changes else f"Synced {plural(len(changed), 'file')} with the wiki"
        body = "".join(f"\n{one_line(change.author)}: {one_line(change.reason)}" for change in changes)
        # Naming the paths takes quadratic time, so that is done only to spare what someone else has staged.
        only = ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"] if len(changed) < len(staged) else []
        self._git("commit", "--quiet", f"--message={one_line(subject)}\n{body}", *only, stdin="\0".join(changed))
        return True

    def _list_paths(self, *arguments: str) -> set[str]:
        return set(self._git(*arguments, "-z").split("\0")[:-1])

    def _git(self, *arguments: str, stdin: str = "") -> str:
        command = ["git", "--literal-pathspecs", *self._options, *arguments]
        try:
            process = subprocess.run(
                command, cwd=self._disk.root, input=os.fsencode(stdin), capture_output=True, check=False
            )
        except FileNotFoundError:
            raise SetupError("--git needs git, which is not on the PATH. Install it.") from None
        if process.returncode:
            raise SetupError(f"git failed: {redact(one_line(process.stderr.decode(errors='replace')))}")
        return os.fsdecode(process.stdout)


def _group_by_change(to_commit: set[str], outcome: SyncOutcome) -> Iterator[tuple[set[str], list[LogEntry]]]:
    """Group paths into commits, each with the changes that its message names.

    Only a file's present state is at hand, so it goes with the last change to it, which names the earlier ones.
    """
    last = {subject: number for number, change in enumerate(outcome.changes) for subject in change.subjects}
    groups: list[tuple[set[str], list[LogEntry]]] = []
    waiting: list[LogEntry] = []
    for number, change in enumerate(outcome.changes):
        subjects = [subject for subject in change.subjects if last[subject] == number]
        paths = to_commit & {path for key in subjects for path in (*outcome.paths.get(key, ()), record_path(key))}
        waiting.append(change)
        if paths:
            groups.append((paths, waiting))
            to_commit, waiting = to_commit - paths, []
    if groups and not waiting:  # the index, the log and the manifest
        groups[-1][0].update(to_commit)
    elif to_commit:
        groups.append((to_commit, waiting))
    yield from groups


def _find_secret(path: str, data: bytes) -> str | None:
    text = data.replace(b"\x00", b"").decode(errors="replace")
    if path.endswith(".json"):
        with suppress(ValueError):
            return path if any(redact(string) != string for string in _strings_in(json.loads(text))) else None
    if (redacted := redact(text)) == text:
        return None
    line = os.path.commonprefix([text, redacted]).count("\n") + 1  # noqa: RUF071 (it is text, not a path)
    return f"{path}, line {line}"


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
