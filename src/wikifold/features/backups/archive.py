"""The backup file: a Zstandard-compressed tar of `manifest.json` and a SQLite database, whatever was backed up.

Its members are read as streams and never unpacked by name, so no path or link in an archive has any effect.
"""

import hashlib
import io
import os
import shutil
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from wikifold.base.errors import InvalidInputError, TooLargeError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Occasion = Literal["manual", "scheduled", "before-restore"]

DATABASE = "wikifold.db"
_MANIFEST = "manifest.json"
_FORMAT = 1
_MANIFEST_BYTES = 64 * 1024
_CHUNK = 1024 * 1024


class BackupCounts(BaseModel):
    users: int
    wikis: int
    pages: int
    transcripts: int
    pending: int


class _Versioned(BaseModel):
    format: int = _FORMAT


class BackupManifest(_Versioned):
    name: str  # the file's, when it was made
    made_at: AwareDatetime
    occasion: Occasion
    version: str  # of Wikifold
    installation_id: str
    source: str = ""  # a digest of where the database was, which tells a restored copy's backups from the original's
    gave_way_to: AwareDatetime | None = None  # for a "before-restore" backup: when the restored backup was made
    counts: BackupCounts
    sha256: str  # of the database


def pack(path: Path, manifest: BackupManifest, database: Path) -> None:
    """Write a new file that only its owner can read, and wait until it is on the disk."""
    manifest_json = manifest.model_dump_json(indent=2).encode()
    options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        with (
            zstd.ZstdFile(file, "w", options=options) as packed,
            tarfile.TarFile(fileobj=packed, mode="w", copybufsize=_CHUNK) as tar,
            database.open("rb") as data,
        ):
            tar.addfile(_new_member(_MANIFEST, len(manifest_json), manifest), io.BytesIO(manifest_json))
            tar.addfile(_new_member(DATABASE, database.stat().st_size, manifest), data)
        file.flush()
        os.fsync(file.fileno())


def read_manifest(path: Path) -> BackupManifest:
    """Read a backup's manifest. This is quick, as it is at the start of the file."""
    with _open_archive(path) as (manifest, _):
        return manifest


def unpack(path: Path, database: Path | None) -> BackupManifest:
    """Read a whole backup and check it against its manifest. Its database is written to `database`, if given."""
    with _open_archive(path) as (manifest, tar):
        size, data = _next_member(tar, DATABASE)
        if database and size > shutil.disk_usage(database.parent).free:
            raise TooLargeError(f"{path} unpacks to {size / 1e6:,.0f} MB, and {database.parent.parent} has less free.")
        checksum = hashlib.sha256()
        with (database or Path(os.devnull)).open("wb") as copy:
            while chunk := data.read(_CHUNK):
                checksum.update(chunk)
                copy.write(chunk)
        tar.fileobj.read(_CHUNK)  # on to Zstandard's own checksum, which covers the manifest too
        if checksum.hexdigest() != manifest.sha256:
            raise damaged(path, "its database does not match its checksum")
    return manifest


def damaged(path: Path, reason: str) -> InvalidInputError:
    return InvalidInputError(f"{path} is damaged, or is not a Wikifold backup: {reason}.")


@contextmanager
def _open_archive(path: Path) -> Iterator[tuple[BackupManifest, tarfile.TarFile]]:
    try:
        with zstd.ZstdFile(path) as packed, tarfile.TarFile(fileobj=packed) as tar:
            manifest_json = _next_member(tar, _MANIFEST)[1].read(_MANIFEST_BYTES)
            if _Versioned.model_validate_json(manifest_json).format > _FORMAT:
                raise too_new(path)
            yield BackupManifest.model_validate_json(manifest_json), tar
    except ValidationError:
        raise damaged(path, "its manifest can't be read") from None
    except EOFError:
        raise damaged(path, "it is cut short") from None
    except (zstd.ZstdError, tarfile.TarError) as error:
        raise damaged(path, str(error)) from None


def too_new(path: Path) -> InvalidInputError:
    return InvalidInputError(f"{path} was made by a newer Wikifold. Upgrade this one, then restore it.")


def _next_member(tar: tarfile.TarFile, name: str) -> tuple[int, IO[bytes]]:
    member = tar.next()
    if not (member and member.name == name and member.isreg() and (data := tar.extractfile(member))):
        raise tarfile.ReadError(f"it has no file called {name} where one belongs")
    return member.size, data


def _new_member(name: str, size: int, manifest: BackupManifest) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, 0o600, int(manifest.made_at.timestamp())
    return member
