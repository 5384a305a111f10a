"""One view of the files in a folder or a zip, so that a reader can look at a file's neighbours in either."""

import gzip
import io
import lzma
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from wikifold.base import limits
from wikifold.base.errors import ReadProblem, UnreadableError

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


def _from_zip(archive: zipfile.ZipFile, file: File) -> Folder:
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


# Zips and compressed files, opened within limits that are shared by everything nested in them.


if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ArchiveFormat = Literal["zip", "gzip", "zstd"]

# zipfile raises NotImplementedError for a method that it lacks, and ValueError for impossible offsets and names.
READ_ERRORS = (
    *(OSError, EOFError, ValueError, NotImplementedError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
)

_SIGNATURES: dict[bytes, ArchiveFormat] = {
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
}
_CHUNK_BYTES = 1024 * 1024
_ENCRYPTED = 0x1


@dataclass
class UnpackBudget:
    """What an outermost archive may still unpack."""

    limit: int
    size: int = 0
    files: int = 0
    depth: int = 0

    def spend(self, size: int, files: int = 0) -> None:
        self.size += size
        self.files += files
        if self.size > self.limit:
            raise UnreadableError(
                f"it unpacks to more than its limit of {self.limit // 10**6:,} MB. If you trust it, unpack it yourself."
            )
        if self.files > limits.ARCHIVE_FILES:
            raise UnreadableError(f"it holds more than the limit of {limits.ARCHIVE_FILES:,} files.")


def archive_format_of(file: File) -> ArchiveFormat | None:
    with file.open() as data:
        start = data.read(4)
    packing = next((packing for signature, packing in _SIGNATURES.items() if start.startswith(signature)), None)
    # Office documents and e-books are zips too.
    return None if packing == "zip" and not file.named and file.suffix not in ("", ".zip") else packing


@contextmanager
def unpack(
    file: File, packing: ArchiveFormat, budget: UnpackBudget | None
) -> Iterator[tuple[Folder | File, UnpackBudget]]:
    """Open an archive. Yields a zip's folder or the file that was compressed, and the budget that is left."""
    with ExitStack() as stack:
        data = stack.enter_context(file.open())
        budget = budget or _budget_for(data)
        if budget.depth == limits.ARCHIVE_DEPTH:
            raise UnreadableError(f"archives may be nested only {limits.ARCHIVE_DEPTH} deep. Unpack the outer ones.")
        contents: Folder | File
        if packing == "zip":
            if budget.depth:  # seeking back in a compressed member reads it again from its start
                data = stack.enter_context(_temporary_copy(data, None))
            contents = _from_zip(stack.enter_context(open_zip(data, budget)), file)
        else:
            with gzip.GzipFile(fileobj=data) if packing == "gzip" else zstd.ZstdFile(data) as packed:
                unpacked = stack.enter_context(_temporary_copy(packed, budget))
            name = file.name[: -len(file.suffix)] if file.suffix in (".gz", ".zst", ".zstd") else file.name
            contents = replace(file, name=name, open=lambda: borrow(unpacked))
        budget.depth += 1
        try:
            yield contents, budget
        finally:
            budget.depth -= 1


def open_zip(data: IO[bytes], budget: UnpackBudget | None = None) -> zipfile.ZipFile:
    """Open a zip, unless it is too large unpacked or has a password. Closing it leaves the stream open."""
    budget = budget or _budget_for(data)
    archive = zipfile.ZipFile(data)
    members = archive.infolist()
    # zipfile never gives more than a member's declared size, so this check can be trusted.
    budget.spend(sum(member.file_size for member in members), len(members))
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise UnreadableError("it is protected by a password. Unpack it first.")
    return archive


def _budget_for(data: IO[bytes]) -> UnpackBudget:
    size = data.seek(0, os.SEEK_END)
    data.seek(0)
    return UnpackBudget(max(limits.UNPACKED_BYTES, size * limits.UNPACKED_RATIO))


def borrow(data: IO[bytes]) -> IO[bytes]:
    """The stream from its start, in a form that can be closed without closing it."""
    data.seek(0)
    return io.BufferedReader(_BorrowedStream(data))


class _BorrowedStream(io.RawIOBase):
    def __init__(self, data: IO[bytes]) -> None:
        self._data = data

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._data.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        chunk = self._data.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)


@contextmanager
def _temporary_copy(data: IO[bytes] | io.BufferedIOBase, budget: UnpackBudget | None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        while chunk := data.read(_CHUNK_BYTES):
            if budget:
                budget.spend(len(chunk))
            copy.write(chunk)
        yield copy
