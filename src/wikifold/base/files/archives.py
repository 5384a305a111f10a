"""Zips and compressed files, opened within limits that are shared by everything nested in them."""

import gzip
import io
import lzma
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any, Literal

from wikifold.base import limits
from wikifold.base.files.folders import File, Folder, from_zip
from wikifold.base.files.problems import UnreadableError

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
            contents = from_zip(stack.enter_context(open_zip(data, budget)), file)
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
