"""The backup file: a Zstandard-compressed tar of `manifest.json` and a SQLite database, whatever was backed up.

Its members are read as streams and never unpacked by name, so no path or link in an archive has any effect.
"""

import hashlib
import io
import os
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Literal

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, ValidationError

from wikifold.base.errors import InvalidInputError, TooLargeError
from wikifold.base.settings import Settings
from wikifold.base.text import new_id

_SUFFIX = ".tar.zst"
_WORKSPACE_PREFIX = ".wikifold-unfinished-"
_GRACE_SECONDS = 60  # a workspace this young may not have taken its lock yet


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


def _read_manifest(path: Path) -> BackupManifest:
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


# The folder that backups go to. It may hold other people's files too, and those are never touched.


class Backup(BaseModel):
    path: str
    bytes: int
    made_at: datetime
    occasion: Occasion
    counts: BackupCounts

    @classmethod
    def of(cls, path: Path, manifest: BackupManifest) -> "Backup":
        return cls(path=str(path), bytes=path.stat().st_size, **manifest.model_dump())


def backup_folder(settings: Settings, chosen: Path | None = None) -> Path:
    """Return the folder for backups. It is never under the home, where no file may keep forgotten text."""
    home = settings.home.resolve()
    folder = (chosen or settings.backup_dir or home.with_name(f"{home.name}-backups")).resolve()
    if folder.is_relative_to(home):
        raise InvalidInputError(
            f"Backups can't go in {folder}: it is inside the home, so they would be lost with it, and would keep "
            "forgotten words there. Choose a folder outside it."
        )
    return folder


def new_name(made_at: datetime, occasion: Occasion) -> str:
    # The random part keeps apart two that are made in one second.
    return f"wikifold-{made_at:%Y%m%dT%H%M%SZ}-{occasion}-{new_id()[:4]}{_SUFFIX}"


def backups_in(folder: Path) -> list[tuple[Path, BackupManifest]]:
    """List the backups in a folder, newest first."""
    backups = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(InvalidInputError, OSError):
            if path.is_file() and not path.is_symlink():
                backups.append((path, _read_manifest(path)))
    return sorted(backups, key=lambda pair: pair[1].made_at, reverse=True)


def prune(folder: Path, newest: BackupManifest, keep: int) -> list[Path]:
    """Delete this database's older backups until `keep` are left. A backup that was renamed is never deleted."""
    # A schedule must not delete what a person made, and nothing deletes the copy of what a restore replaced.
    occasions = {"scheduled", newest.occasion}
    older = [
        path
        for path, manifest in backups_in(folder)
        if (manifest.installation_id, manifest.source, manifest.name)
        == (newest.installation_id, newest.source, path.name)
        and manifest.occasion in occasions
        and manifest.made_at < newest.made_at  # or two that run at once could delete each other
    ]
    for path in older[keep - 1 :]:
        path.unlink(missing_ok=True)
    return older[keep - 1 :]


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """Yield a private temporary folder on the same disk as `folder`. Those that a crash left are deleted first."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for leftover in folder.glob(f"{_WORKSPACE_PREFIX}*"):
        with suppress(Timeout, OSError):
            if not leftover.is_symlink() and time.time() - leftover.stat().st_mtime > _GRACE_SECONDS:
                with FileLock(leftover / "in-use", blocking=False):
                    pass
                shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(prefix=_WORKSPACE_PREFIX, dir=folder) as name, FileLock(Path(name, "in-use")):
        yield Path(name)
