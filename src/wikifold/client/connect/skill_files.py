"""Installing the skills and the AGENTS.md section. A checksum tells our own text from what somebody wrote or edited."""

import contextlib
import re
import zlib
from pathlib import Path

from wikifold.base.errors import ConflictError
from wikifold.client.connect.files import FileEdit
from wikifold.client.guidance import Skill, skills, snippet

_STAMP = "<!-- wikifold {}: `wikifold skills` updates or removes this unless it has been edited -->\n"
_STAMP_PATTERN = _STAMP.format("(?P<checksum>[0-9a-f]{8})").replace("\n", r"\r?\n")
_END = "<!-- end of wikifold -->"
_SKILL = re.compile(rf"(?P<text>.*)\n{_STAMP_PATTERN}\s*", re.DOTALL)
_SECTION = re.compile(rf"(?P<gap>\n?){_STAMP_PATTERN}(?P<text>.*?){_END}\r?\n?", re.DOTALL)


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
