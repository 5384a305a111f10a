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

Packing = Literal["zip", "gzip", "zstd"]

# zipfile raises NotImplementedError for a method that it lacks, and ValueError for impossible offsets and names.
READ_ERRORS = (
    *(OSError, EOFError, ValueError, NotImplementedError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
)

_SIGNATURES: dict[bytes, Packing] = {
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
}
_CHUNK = 1024 * 1024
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


def packing_of(file: File) -> Packing | None:
    with file.open() as data:
        start = data.read(4)
    packing = next((packing for sign, packing in _SIGNATURES.items() if start.startswith(sign)), None)
    # Office documents and e-books are zips too.
    return None if packing == "zip" and not file.named and file.suffix not in ("", ".zip") else packing


@contextmanager
def unpack(
    file: File, packing: Packing, allowance: UnpackBudget | None
) -> Iterator[tuple[Folder | File, UnpackBudget]]:
    """A zip's folder, or the file that was compressed."""
    with ExitStack() as stack:
        data = stack.enter_context(file.open())
        allowance = allowance or _allowance_for(data)
        if allowance.depth == limits.ARCHIVE_DEPTH:
            raise UnreadableError(f"archives may be nested only {limits.ARCHIVE_DEPTH} deep. Unpack the outer ones.")
        inside: Folder | File
        if packing == "zip":
            if allowance.depth:  # seeking back in a compressed member reads it again from its start
                data = stack.enter_context(_copy(data, None))
            inside = from_zip(stack.enter_context(open_zip(data, allowance)), file)
        else:
            with gzip.GzipFile(fileobj=data) if packing == "gzip" else zstd.ZstdFile(data) as packed:
                plain = stack.enter_context(_copy(packed, allowance))
            name = file.name[: -len(file.suffix)] if file.suffix in (".gz", ".zst", ".zstd") else file.name
            inside = replace(file, name=name, open=lambda: borrow(plain))
        allowance.depth += 1
        try:
            yield inside, allowance
        finally:
            allowance.depth -= 1


def open_zip(data: IO[bytes], allowance: UnpackBudget | None = None) -> zipfile.ZipFile:
    """Refuses one that is too large unpacked, or has a password. Closing it leaves the stream open."""
    allowance = allowance or _allowance_for(data)
    archive = zipfile.ZipFile(data)
    members = archive.infolist()
    # zipfile never gives more than a member's declared size, so this check can be trusted.
    allowance.spend(sum(member.file_size for member in members), len(members))
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise UnreadableError("it is protected by a password. Unpack it first.")
    return archive


def _allowance_for(data: IO[bytes]) -> UnpackBudget:
    size = data.seek(0, os.SEEK_END)
    data.seek(0)
    return UnpackBudget(max(limits.UNPACKED_BYTES, size * limits.UNPACKED_RATIO))


def borrow(data: IO[bytes]) -> IO[bytes]:
    """The stream from its start, in a form that can be closed without closing it."""
    data.seek(0)
    return io.BufferedReader(_Borrowed(data))


class _Borrowed(io.RawIOBase):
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
def _copy(data: IO[bytes] | io.BufferedIOBase, allowance: UnpackBudget | None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        while chunk := data.read(_CHUNK):
            if allowance:
                allowance.spend(len(chunk))
            copy.write(chunk)
        yield copy
