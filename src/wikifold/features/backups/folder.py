"""The folder that backups go to. It may hold other people's files too, and those are never touched."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from wikifold.base.errors import InvalidInputError
from wikifold.base.settings import Settings
from wikifold.base.text import new_id
from wikifold.features.backups.archive import BackupCounts, BackupManifest, Occasion, read_manifest

_SUFFIX = ".tar.zst"
_WORKSPACE_PREFIX = ".wikifold-unfinished-"
_GRACE_SECONDS = 60  # a workspace this young may not have taken its lock yet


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
                backups.append((path, read_manifest(path)))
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
