"""Commits a synced folder's files, each change with its reason. A file with a secret in it is held back."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from wikifold.base.errors import SetupError
from wikifold.base.redaction import redact
from wikifold.base.text import one_line, plural
from wikifold.client.sync.disk import Disk
from wikifold.client.sync.kept_copies import kept_copies_in
from wikifold.client.sync.state import SyncOutcome
from wikifold.wiki.files.flavours import OWN_FOLDER, is_markdown
from wikifold.wiki.files.manifest import FolderManifest, LogEntry, file_hash, record_path

_IDENTITY = {"user.name": "Wikifold", "user.email": "wikifold@localhost"}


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
