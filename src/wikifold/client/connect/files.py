"""Editing files that belong to somebody else: a preview first, then an atomic write that keeps how they were saved."""

import contextlib
import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

from wikifold.base.errors import ConflictError, ForbiddenError, InvalidInputError
from wikifold.client.guidance import Skill, skills, snippet

_BOM = "\ufeff"
_CONTEXT_CHARACTERS = 16

_STAMP = "<!-- wikifold {}: `wikifold skills` updates or removes this unless it has been edited -->\n"
_STAMP_PATTERN = _STAMP.format("(?P<checksum>[0-9a-f]{8})").replace("\n", r"\r?\n")
_END = "<!-- end of wikifold -->"
_SKILL = re.compile(rf"(?P<text>.*)\n{_STAMP_PATTERN}\s*", re.DOTALL)
_SECTION = re.compile(rf"(?P<gap>\n?){_STAMP_PATTERN}(?P<text>.*?){_END}\r?\n?", re.DOTALL)


@dataclass(frozen=True)
class Preview:
    path: str
    action: str  # create, update, delete or unchanged
    diff: str


@dataclass(frozen=True)
class FileEdit:
    """An edit of one file. `change` maps its text, empty if it is missing, to the new text, or None to delete it."""

    path: Path
    change: Callable[[str], str | None]
    private: bool = False  # a new file is for its owner's eyes only
    secret: bool = False  # the preview must not show the text

    def preview(self) -> Preview:
        before, after = self._before_and_after()
        if before == after:
            return Preview(str(self.path), "unchanged", "")
        action = "create" if before is None else "delete" if after is None else "update"
        return Preview(str(self.path), action, "" if self.secret else _diff(before or "", after or ""))

    def apply(self) -> None:
        """Make the edit. The file is read again, since a running client may have saved it during the preview."""
        before, after = self._before_and_after()
        if before == after:
            return
        if after is None:
            self.path.unlink()
        else:
            write_atomically(self.path.resolve(), after, private=self.private)

    def _before_and_after(self) -> tuple[str | None, str | None]:
        before = _read(self.path)
        text = (before or "").removeprefix(_BOM)
        # Mixed line endings are left as they are, because converting them could not be undone.
        crlf = 0 < text.count("\r\n") == text.count("\n")
        try:
            after = self.change(text.replace("\r\n", "\n") if crlf else text)
        except (InvalidInputError, ConflictError) as error:
            raise type(error)(f"{self.path} was left as it is: {error}") from None
        if after is not None:
            after = _BOM * (before or "").startswith(_BOM) + (after.replace("\n", "\r\n") if crlf else after)
        if before is None:
            return None, after or None
        if after != before:
            _require_replaceable(self.path)
        return before, after


def write_atomically(path: Path, text: str, *, private: bool) -> None:
    """Write a file so that no reader sees a part of it. An existing file keeps its mode and owner."""
    for folder in reversed([folder for folder in path.parents if not folder.exists()]):
        folder.mkdir(mode=0o700 if private else 0o777, exist_ok=True)  # `parents=True` would not give them the mode
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    old = path.stat() if path.exists() else None
    mode = 0o600 if private or old else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode())
            if old:  # there is something to lose in a power failure; a new spool entry has no time for this
                file.flush()
                os.fsync(file.fileno())
        if old:
            if (old.st_uid, old.st_gid) != (temporary.stat().st_uid, temporary.stat().st_gid):
                shutil.chown(temporary, old.st_uid, old.st_gid)
            temporary.chmod(stat.S_IMODE(old.st_mode))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _read(path: Path) -> str | None:
    try:
        text = path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InvalidInputError(f"{path} was left as it is: it is not UTF-8 text. Save it as UTF-8 and try again.")
    return text


def _require_replaceable(path: Path) -> None:
    """Refuse a file that is read-only or hard-linked: replacing it would bypass the one and break the other."""
    status = path.stat()
    if not (status.st_mode & stat.S_IWUSR and os.access(path.resolve().parent, os.W_OK)):
        raise ForbiddenError(f"{path} is read-only. Make it and its folder writable, or edit it by hand.")
    if status.st_nlink > 1:
        raise ForbiddenError(f"{path} has other hard links, which replacing it would break. Edit it by hand.")


def _diff(before: str, after: str) -> str:
    """A diff of only the lines that change, since their neighbours may hold other servers' keys."""
    old, new = before.splitlines(), after.splitlines()
    lines = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            removed, added = _without_shared_ends("\n".join(old[old_start:old_end]), "\n".join(new[new_start:new_end]))
            lines.append(f"@@ line {new_start + 1}")
            lines += [f"- {line}" for line in removed.split("\n") if old_end > old_start]
            lines += [f"+ {line}" for line in added.split("\n") if new_end > new_start]
    return "\n".join(line.rstrip() for line in lines)


def _without_shared_ends(old: str, new: str) -> tuple[str, str]:
    """Two texts with a long common start and end cut off, for a config that is all on one line."""
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    head, tail = (count if count > _CONTEXT_CHARACTERS else 0 for count in (start, end))
    old, new = ("…" * bool(head) + text[head : len(text) - tail] + "…" * bool(tail) for text in (old, new))
    return old, new


def _shared_length(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


# Installing the skills and the AGENTS.md section. A checksum tells our own text from what somebody wrote or edited.


def skill_edits(folder: Path, *, remove: bool) -> list[FileEdit]:
    return [_skill_edit(folder, skill, remove) for skill in skills().values()]


def remove_empty_folders(folder: Path) -> None:
    for name in skills():
        with contextlib.suppress(OSError):
            (folder / name).rmdir()


def snippet_edit(path: Path, wiki: str | None, *, remove: bool) -> FileEdit:
    body = snippet(wiki)
    section = f"{_STAMP.format(_checksum(body))}{body}{_END}\n"

    def change(text: str) -> str | None:
        match = _SECTION.search(text)
        if (match or _END in text or re.search(_STAMP_PATTERN, text)) and not _is_unedited(match):
            raise ConflictError("its Wikifold section has been edited. Delete the section to have it replaced.")
        if not match:
            return text if remove else f"{text}\n{section}" if text else section
        before, after = text[: match.start()], text[match.end() :]
        if not remove:
            return before + match["gap"] + section + after
        rest = before + match["gap"] * bool(after and not before.endswith("\n")) + after
        return rest if rest or path.is_symlink() else None

    return FileEdit(path, change)


def _skill_edit(folder: Path, skill: Skill, remove: bool) -> FileEdit:
    def change(text: str) -> str | None:
        # Other wiki tools have skills by the same names.
        if text and not _is_unedited(_SKILL.fullmatch(text)):
            raise ConflictError("it is another tool's skill, or has been edited. Move it away to have it replaced.")
        return None if remove else f"{skill.text}\n{_STAMP.format(_checksum(skill.text))}"

    return FileEdit(folder / skill.name / "SKILL.md", change)


def _is_unedited(match: re.Match[str] | None) -> bool:
    return match is not None and match["checksum"] == _checksum(match["text"])


def _checksum(text: str) -> str:
    """A checksum of a text's words alone, since formatters wrap lines anew."""
    return f"{zlib.crc32(' '.join(text.split()).encode()):08x}"
