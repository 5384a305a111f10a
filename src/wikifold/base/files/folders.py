"""One view of the files in a folder or a zip, so that a reader can look at a file's neighbours in either."""

import os
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from wikifold.base.files.problems import ReadProblem

_IGNORED_NAMES = ("__macosx", "node_modules", "thumbs.db", "desktop.ini")
_MAX_DEPTH = 100


@dataclass(eq=False)
class File:
    where: str  # its location, as reports give it
    name: str
    open: Callable[[], IO[bytes]]
    folder: "Folder"
    named: bool = False  # asked for by name, not met in a folder or zip
    path: Path | None = None  # on this machine, through any archives; an upload has none
    taken: bool = False  # already read, together with a neighbour

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def matches(self, *patterns: str) -> bool:
        return any(fnmatchcase(self.name.lower(), pattern) for pattern in patterns)


@dataclass(eq=False)
class Folder:
    name: str = ""
    parent: "Folder | None" = None
    files: dict[str, File] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    # What readers have worked out about this folder, so that they do it once and not for each file.
    memo: dict[str, object] = field(default_factory=dict)

    def add(
        self, where: str, name: str, open_: Callable[[], IO[bytes]], *, named: bool = False, path: Path | None = None
    ) -> File:
        self.files[name] = File(where, name, open_, self, named, path)
        return self.files[name]

    def find(self, pattern: str) -> File | None:
        """The first file whose name, in lower case, matches."""
        if pattern not in self.memo:
            self.memo[pattern] = next((file for file in self.files.values() if file.matches(pattern)), None)
        cached = self.memo[pattern]
        return cached if isinstance(cached, File) else None

    def below(self, names: tuple[str, ...]) -> "Folder":
        folder = self
        for name in names:
            folder = folder.folders.setdefault(name, Folder(name, folder))
        return folder

    def walk(self) -> Iterator[File]:
        yield from (file for _, file in sorted(self.files.items()))
        for _, folder in sorted(self.folders.items()):
            yield from folder.walk()


def from_disk(path: Path) -> tuple[Folder, list[ReadProblem]]:
    """The folder, and what in it could not be listed. Links to folders are not followed."""
    root = _folder_with_parent(path)
    errors: list[OSError] = []
    for directory, folders, names in os.walk(path, onerror=errors.append):
        parts = Path(directory).relative_to(path).parts
        folders[:] = [name for name in folders if not _is_ignored(name) and len(parts) < _MAX_DEPTH]
        folder = root.below(parts)
        for file in (Path(directory, name) for name in names if not _is_ignored(name)):
            if file.is_file():  # a pipe would never end
                _add_from_disk(folder, file)
    return root, [ReadProblem(str(error.filename), f"{error.strerror}.") for error in errors]


def file_on_disk(path: Path) -> File:
    return _add_from_disk(_folder_with_parent(path.parent), path, named=True)


def from_zip(archive: zipfile.ZipFile, file: File) -> Folder:
    """A zip's contents as a folder. Nothing is extracted, so a member's name is never used as a path."""
    root = Folder()
    for member in archive.infolist():
        parts = tuple(part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".", ".."))
        if parts and not member.is_dir() and not any(map(_is_ignored, parts)):
            folder = root.below(parts[:-1][-_MAX_DEPTH:])
            inner = "/".join(parts)
            folder.add(
                f"{file.where}/{inner}", parts[-1], partial(archive.open, member), path=file.path and file.path / inner
            )
    return root


def _folder_with_parent(path: Path) -> Folder:
    """An empty folder whose parent holds the lists that name the people in one channel of a Slack export."""
    path = path.absolute()
    parent = Folder(path.parent.name)
    for name in ("users.json", "channels.json", "groups.json", "mpims.json"):
        if os.access(path.parent / name, os.R_OK):
            _add_from_disk(parent, path.parent / name)
    return Folder(path.name, parent)


def _add_from_disk(folder: Folder, path: Path, *, named: bool = False) -> File:
    return folder.add(str(path), path.name, lambda: path.open("rb"), named=named, path=path)


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or name.lower() in _IGNORED_NAMES
