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
from wikifold.client.sync.keeping import kept_among
from wikifold.client.sync.state import SyncOutcome
from wikifold.wiki.files.flavours import OWN_FOLDER, is_markdown
from wikifold.wiki.files.manifest import FolderManifest, LogEntry, file_hash, record_path

_IDENTITY = {"user.name": "Wikifold", "user.email": "wikifold@localhost"}


@dataclass
class Committed:
    commits: int = 0
    secrets: list[str] = field(default_factory=list)  # where they stand, but never what they are


class Repository:
    def __init__(self, disk: Disk) -> None:
        """The one that the folder is in and that does not ignore it, or else a new one."""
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

    def commit(self, manifest: FolderManifest, outcome: SyncOutcome) -> Committed:
        """Only the wiki's own files: whatever else lies in the folder, or is staged, is its owner's affair."""
        done = Committed()
        entries = {entry.path: entry for entry in manifest.files.values()}
        staged = self._names("diff", "--cached", "--name-only", "--no-renames", "--relative")
        due = set()
        for path in sorted(self._names("ls-files", "--modified", "--others", "--exclude-standard") | staged):
            entry = entries.get(path)
            if not os.path.lexists(self._disk.root / path):
                due |= {path} if is_markdown(path) or path.startswith(OWN_FOLDER) or path in outcome.removed else set()
            elif entry or (path.startswith(f"{OWN_FOLDER}/") and not kept_among([path])):
                with suppress(OSError):  # the sync has reported it
                    data = self._disk.read(path)
                    # A generated list sets a title beside a summary, which can look like a name and its secret.
                    is_list = entry and entry.kind == "index" and file_hash(data) == entry.rendered
                    found = None if is_list else _secret_in(path, data)
                    done.secrets += [found] if found else []
                    due |= set() if found else {path}
        for paths, changes in _by_change(due, outcome):
            done.commits += self._commit(paths, changes)
        return done

    def push(self) -> None:
        """To the branch's upstream, or the first time to the remote's branch of the same name."""
        self._git("-c", "push.autoSetupRemote=true", "push", "--quiet")

    def _commit(self, paths: set[str], changes: list[LogEntry]) -> bool:
        listed = "\0".join(sorted(paths)) + "\0"
        self._git("update-index", "--add", "--remove", "-z", "--stdin", given=listed)
        staged = self._names("diff", "--cached", "--name-only", "--no-renames", "--no-relative")
        prefix = self._git("rev-parse", "--show-prefix").rstrip("\n")
        if not (own := {path for path in paths if prefix + path in staged}):
            return False
        subject = changes[-1].reason if changes else f"Synced {plural(len(own), 'file')} with the wiki"
        body = "".join(f"\n{one_line(change.author)}: {one_line(change.reason)}" for change in changes)
        # Naming the paths takes quadratic time, so that is done only to spare what someone else has staged.
        only = ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"] if len(own) < len(staged) else []
        self._git("commit", "--quiet", f"--message={one_line(subject)}\n{body}", *only, given="\0".join(own))
        return True

    def _names(self, *arguments: str) -> set[str]:
        return set(self._git(*arguments, "-z").split("\0")[:-1])

    def _git(self, *arguments: str, given: str = "") -> str:
        command = ["git", "--literal-pathspecs", *self._options, *arguments]
        try:
            ran = subprocess.run(
                command, cwd=self._disk.root, input=os.fsencode(given), capture_output=True, check=False
            )
        except FileNotFoundError:
            raise SetupError("--git needs git, which is not on the PATH. Install it.") from None
        if ran.returncode:
            raise SetupError(f"git failed: {redact(one_line(ran.stderr.decode(errors='replace')))}")
        return os.fsdecode(ran.stdout)


def _by_change(due: set[str], outcome: SyncOutcome) -> Iterator[tuple[set[str], list[LogEntry]]]:
    """Only a file's present state is at hand, so it goes with the last change to it, which names the earlier ones."""
    last = {subject: number for number, change in enumerate(outcome.changes) for subject in change.subjects}
    groups: list[tuple[set[str], list[LogEntry]]] = []
    waiting: list[LogEntry] = []
    for number, change in enumerate(outcome.changes):
        subjects = [subject for subject in change.subjects if last[subject] == number]
        paths = due & {path for key in subjects for path in (*outcome.paths.get(key, ()), record_path(key))}
        waiting.append(change)
        if paths:
            groups.append((paths, waiting))
            due, waiting = due - paths, []
    if groups and not waiting:  # the index, the log and the manifest
        groups[-1][0].update(due)
    elif due:
        groups.append((due, waiting))
    yield from groups


def _secret_in(path: str, data: bytes) -> str | None:
    text = data.replace(b"\x00", b"").decode(errors="replace")
    if path.endswith(".json"):
        with suppress(ValueError):
            return path if any(redact(one) != one for one in _texts(json.loads(text))) else None
    if (safe := redact(text)) == text:
        return None
    line = os.path.commonprefix([text, safe]).count("\n") + 1  # noqa: RUF071 (it is text, not a path)
    return f"{path}, line {line}"


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
