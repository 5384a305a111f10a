"""Keeps copies of a person's files before a sync rewrites or removes them, and clears forgotten words out of those."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from posixpath import splitext
from typing import TYPE_CHECKING

from wikifold.base.errors import UnreadableError
from wikifold.base.redaction import redact
from wikifold.base.redaction.private import drop_private
from wikifold.base.text import ID_PATTERN, plural
from wikifold.client.sync.disk import Disk, SyncOutcome, is_disposable
from wikifold.wiki.files.manifest import KEPT, OWN_FOLDER, FileEntry, PullReply, file_hash

if TYPE_CHECKING:
    from wikifold.wiki.forgetting.fingerprints import PhraseFinder

SECRETS = f"{OWN_FOLDER}/secrets.txt"
ORIGINALS = f"{KEPT}/originals"  # files that are wholly a person's
EDITED = f"{KEPT}/edited"  # files that Wikifold wrote and a person edited

_PRIVATE_MODE = 0o600
_STAMP_OR_CITATION = re.compile(rf"wikifold_id:|-{ID_PATTERN}\.md#m\d|Transcript:{ID_PATTERN}".encode())


def holds_wiki_text(entry: FileEntry, data: bytes) -> bool:
    """Whether a file has text that Wikifold wrote, which may have come from a conversation."""
    return entry.kind != "page" or bool(entry.revision or _STAMP_OR_CITATION.search(data.replace(b"\x00", b"")))


def unicode_text(data: bytes) -> str | None:
    """A file's text, or None if the file is damaged or its code page can only be guessed."""
    from wikifold.base import decoding  # slow to load, and seldom needed

    try:
        text, encoding = decoding.read_text(data)
    except UnreadableError:
        return None
    return text if decoding.is_unicode(encoding) else None


class KeptCopies:
    """The kept copies of one folder, during one pull."""

    def __init__(self, disk: Disk, reply: PullReply, outcome: SyncOutcome) -> None:
        self._disk, self._reply, self._outcome = disk, reply, outcome
        self._originals_kept = 0

    def keep(self, entry: FileEntry, data: bytes, *, stays: bool = False) -> None:
        """Copy a file before it is removed, or rewritten if it `stays`. If this raises, leave the file alone."""
        if file_hash(data) in (entry.rendered, entry.written if stays else "") or is_disposable(entry, data):
            return
        self._hide_from_git()
        self.save_secrets(entry.path, data, stays=stays)
        if not holds_wiki_text(entry, data):
            self._originals_kept += 1
            self._store(self._scrubbed_name(f"{ORIGINALS}/{entry.path}"), self._scrubbed(data))
        elif not self._reply.has_ever_forgotten:  # an editor may have saved it from before the forgetting
            self._store(f"{EDITED}/{entry.path}", data)

    def report(self) -> None:
        if self._originals_kept:
            self._outcome.notices.append(
                f"Kept a copy of {plural(self._originals_kept, 'file')} of yours in {ORIGINALS}."
            )

    def forget_in(self, path: str) -> None:
        """Clear a kept copy, or the list of secrets, of what the wiki has forgotten."""
        if path.startswith(f"{EDITED}/"):  # what a conversation gave it can't be told from the rest
            self._disk.remove(path)
            return
        data = self.scrub(path)
        if (name := self._scrubbed_name(path)) != path:
            self._store(name, data)
            self._disk.remove(path)

    def scrub(self, path: str) -> bytes:
        """Replace the forgotten phrases in a file, leaving its other bytes. Returns what it then holds."""
        data = self._disk.read(path)
        if (scrubbed := self._scrubbed(data)) != data:
            self._disk.replace(path, scrubbed)
        return scrubbed

    @cached_property
    def _finder(self) -> "PhraseFinder":
        from wikifold.store.tables.wikis import Fingerprint
        from wikifold.wiki.forgetting.fingerprints import PhraseFinder  # slow to load, and seldom needed

        return PhraseFinder(Fingerprint(**phrase.model_dump()) for phrase in self._reply.phrases)

    def _scrubbed(self, data: bytes) -> bytes:
        if not self._reply.phrases:
            return data
        from wikifold.base.decoding import edit_text

        return edit_text(data, self._finder.remove)

    def _scrubbed_name(self, path: str) -> str:
        if not (self._reply.phrases and path.startswith(f"{ORIGINALS}/")):
            return path
        stem, suffix = splitext(path.removeprefix(f"{ORIGINALS}/"))
        return f"{ORIGINALS}/{self._finder.remove(stem)}{suffix}"

    def _store(self, path: str, data: bytes) -> None:
        """Store a copy. None is overwritten: a later one of the same name is numbered."""
        stem, suffix = splitext(path)
        for name in (f"{stem} ({number}){suffix}" if number > 1 else path for number in count(1)):
            if (present := self._disk.read_if_there(name)) is None:
                self._disk.create(name, data, _PRIVATE_MODE, durable=True)
            if present in (None, data):
                return

    def _hide_from_git(self) -> None:
        self._disk.replace(f"{OWN_FOLDER}/.gitignore", b"secrets.txt\nkept/\n")

    def save_secrets(self, path: str, data: bytes, *, stays: bool = False) -> None:
        """Append a file's lines that hold secrets to `SECRETS`.

        The wiki never had them, and an edited file's copy does not outlast a forgetting.
        """
        text = unicode_text(data) or data.decode(errors="replace")
        text = drop_private(text) if stays else text
        if (redacted := redact(text)) == text:
            return
        safe_lines = set(redacted.splitlines())
        lines = "".join(f"{line}\n" for line in text.splitlines() if line not in safe_lines)
        self._hide_from_git()
        earlier = self._disk.read_if_there(SECRETS) or b""
        self._disk.replace(SECRETS, earlier + self._scrubbed(f"From {path}:\n{lines}\n".encode()), _PRIVATE_MODE)
        self._outcome.notices.append(f"{path}: its lines with secrets, which the wiki never had, are now in {SECRETS}.")


def kept_copies_in(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.startswith(f"{KEPT}/") or path == SECRETS]
