"""A folder on this computer, and its state. Nothing outside it is touched: symbolic links are never followed."""

import errno
import mimetypes
import os
import re
import secrets
import stat
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Protocol

from pydantic import BaseModel, Field, ValidationError

from wikifold.base.errors import InvalidInputError
from wikifold.wiki.files.manifest import (
    KEPT,
    MANIFEST,
    OWN_FOLDER,
    RAW,
    REGISTRY,
    TEMPLATE_SETTINGS,
    FileEntry,
    FolderManifest,
    LogEntry,
    conflict_notice,
    file_hash,
    is_ignored,
    is_markdown,
    is_page,
    template_folder,
)

_NO_LINKS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)

_IN_MEMORY_BYTES = 32 * 1024 * 1024

_LOG_LINE = re.compile(rb"^(?:# Log|## [\d-]{10}|- \d\d:\d\d [\w:+-]+, .*|`wikifold log` has .*)\r?$", re.MULTILINE)
# What editors and browsers leave beside a file.
_TEMPORARY_FILE = re.compile(r"(?:~|#|\.(?:bak|tmp|swp|orig|part|crdownload))$|/~\$", re.IGNORECASE)
_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf", "application/vnd.", "application/msword")


@dataclass
class Listing:
    files: dict[str, tuple[int, int]] = field(default_factory=dict)  # each file's modification time and size
    others: list[str] = field(default_factory=list)  # links, pipes and the like, whose names are taken all the same
    unlisted: list[str] = field(default_factory=list)  # folders that could not be looked into
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def lacks(self, path: str) -> bool:
        """Whether a file is known to be gone, and not just out of reach."""
        return path not in self.files and not any(
            f"{path}/".startswith(f"{other}/") for other in (*self.unlisted, *self.others)
        )


class Disk:
    """Access to a folder's files by relative paths with forward slashes.

    The paths are strings, as `Path` would double the time of a large sync.
    """

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._checked: set[str] = set()

    def scan(self) -> Listing:
        listing, pending = Listing(), [""]
        self._checked = set()
        while pending:
            folder = pending.pop()
            try:
                with os.scandir(f"{self.root}/{folder}") as entries:
                    for entry in entries:
                        self._add_to_listing(entry, folder + entry.name, listing, pending)
            except OSError as error:
                if not folder:
                    raise
                listing.unlisted.append(folder.rstrip("/"))
                listing.problems.append(f"{folder}: {error.strerror}.")
        return listing

    def read(self, path: str) -> bytes:
        self._check_folders(path, make=False)
        with os.fdopen(os.open(f"{self.root}/{path}", os.O_RDONLY | _NO_LINKS), "rb", buffering=0) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise OSError(errno.EINVAL, "It is not a plain file", path)
            return file.read()

    def read_if_there(self, path: str) -> bytes | None:
        try:
            return self.read(path)
        except FileNotFoundError:
            return None

    def create(self, path: str, data: bytes, mode: int = 0o666, *, durable: bool = False) -> None:
        """Create a file, raising FileExistsError rather than overwrite one. A `durable` file survives a power cut."""
        self._check_folders(path, make=True)
        full_path = f"{self.root}/{path}"
        with os.fdopen(os.open(full_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _NO_LINKS, mode), "wb") as file:
            try:
                file.write(data)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            except BaseException:  # half a file would pass for an edit
                Path(full_path).unlink()
                raise

    def replace(self, path: str, data: bytes, mode: int = 0o666) -> None:
        """Write a file atomically, so that no editor sees half of it. An existing file keeps its permissions."""
        folder, slash, _ = path.rpartition("/")
        temporary = f"{folder}{slash}.wikifold-{secrets.token_hex(6)}"
        self._check_folders(path, make=True)
        old_mode = None
        with suppress(FileNotFoundError):
            status = (self.root / path).lstat()
            old_mode = stat.S_IMODE(status.st_mode) if stat.S_ISREG(status.st_mode) else None
        self.create(temporary, data, old_mode or mode)
        if old_mode:  # the umask has narrowed them
            with suppress(OSError):  # some disks have none
                (self.root / temporary).chmod(old_mode)
        try:
            (self.root / temporary).replace(self.root / path)
        except OSError:
            (self.root / temporary).unlink()
            raise

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._check_folders(path, make=False)
            (self.root / path).unlink()

    def _add_to_listing(self, entry: os.DirEntry[str], path: str, listing: Listing, pending: list[str]) -> None:
        if is_ignored(path):
            return
        if not _is_portable(entry.name):
            listing.problems.append(f"{path!a}: its name has a backslash, or is not UTF-8. Rename it.")
        elif notice := conflict_notice(path):
            listing.others.append(path)
            listing.notices.append(notice)
        elif entry.is_dir(follow_symlinks=False):
            pending.append(f"{path}/")
        elif entry.is_file(follow_symlinks=False):
            with suppress(FileNotFoundError):  # removed since it was listed
                status = entry.stat(follow_symlinks=False)
                listing.files[path] = (status.st_mtime_ns, status.st_size)
        else:
            listing.others.append(path)
            listing.notices.append(f"{path}: it is a symbolic link or a device, so it was left out.")

    def _check_folders(self, path: str, *, make: bool) -> None:
        folder = path.rpartition("/")[0]
        if not folder or folder in self._checked:
            return
        self._check_folders(folder, make=make)
        full_path = self.root / folder
        if make and not os.path.lexists(full_path):
            full_path.mkdir()
        if not stat.S_ISDIR(full_path.lstat().st_mode) or not full_path.resolve().is_relative_to(self.root):
            raise OSError(errno.ENOTDIR, f"{folder} is a symbolic link or a file, not a folder", path)
        self._checked.add(folder)


def _is_portable(name: str) -> bool:
    return "\\" not in name and (name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name))


# Packs a folder's files for the service, which may be on another computer.


@contextmanager
def as_zip(files: Iterable[tuple[str, bytes]]) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as data:
        with zipfile.ZipFile(data, "w") as archive:
            for path, content in files:
                archive.writestr(zipfile.ZipInfo(f"folder/{path}"), content)
        yield data


def read_files(disk: Disk, paths: Iterable[str], problems: list[str]) -> Iterator[tuple[str, bytes]]:
    """Each path with its file's bytes. A file that can't be read is noted in `problems` and skipped."""
    for path in paths:
        try:
            yield path, disk.read(path)
        except OSError as error:
            problems.append(f"{path}: {error.strerror}.")


def files_for_import(disk: Disk, listing: Listing) -> Iterator[tuple[str, bytes]]:
    """The files to send for an import. Those that it doesn't read are sent empty: their names tell the flavour."""
    yield from read_files(disk, filter(_needs_content, listing.files), listing.problems)
    yield from ((path, b"") for path in listing.files if not _needs_content(path))


def _needs_content(path: str) -> bool:
    is_own = path.startswith((f"{OWN_FOLDER}/", REGISTRY.removesuffix(".json"))) and path.endswith(".json")
    return (is_own or is_markdown(path) or path == TEMPLATE_SETTINGS) and not path.startswith(f"{KEPT}/")


# A synced folder's state: its manifest, how its files differ from that, and the outcome of one run.


class Connection(Protocol):
    def upload(self, operation: str, body: IO[bytes], /, **arguments: Any) -> Any: ...

    def download(self, operation: str, body: bytes, into: IO[bytes], /, **arguments: Any) -> None: ...


class SyncOutcome(BaseModel):
    wiki_id: str
    counts: dict[str, int] = Field(default={}, description="What the folder's files did to the wiki.")
    written: list[str] = []
    removed: list[str] = []
    conflicts: list[str] = []
    problems: list[str] = []
    notices: list[str] = []
    # For git: the changes that the folder has caught up with, and the paths that each subject has had.
    changes: list[LogEntry] = Field(default=[], exclude=True)
    paths: dict[str, list[str]] = Field(default={}, exclude=True)


@dataclass
class FolderScan:
    """How the folder differs from its manifest."""

    listing: Listing
    edited: list[str] = field(default_factory=list)  # keys of the manifest, as are the next two
    missing: list[str] = field(default_factory=list)
    disposable: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)  # paths of pages, and of sources in `raw/`


def read_manifest(disk: Disk) -> FolderManifest | None:
    try:
        data = disk.read_if_there(MANIFEST)
        return None if data is None else FolderManifest.model_validate_json(data)
    except ValidationError as error:
        raise InvalidInputError(
            f"{disk.root / MANIFEST} is damaged ({InvalidInputError.of(error.errors()[:1])}), so nothing was done. "
            "Restore it, or delete it: no page is lost."
        ) from None


def save_manifest(disk: Disk, manifest: FolderManifest) -> None:
    if (data := manifest.as_json()) != disk.read_if_there(MANIFEST):
        disk.replace(MANIFEST, data)


def is_disposable(entry: FileEntry, data: bytes) -> bool:
    """Whether a file that has changed holds nothing that a person wrote, and so is just to be written again.

    An editor empties a file before it writes it, and a crash may leave it so. Obsidian rewrites the log's links.
    """
    return not data.strip() or (entry.kind == "log" and not _LOG_LINE.sub(b"", data).strip())


def scan_folder(disk: Disk, manifest: FolderManifest, listing: Listing, problems: list[str]) -> FolderScan:
    scan = FolderScan(listing)
    keys = {entry.path: key for key, entry in manifest.files.items()}
    scan.missing = [key for path, key in keys.items() if listing.lacks(path)]
    for path, data in read_files(disk, (path for path in keys if path in listing.files), problems):
        if file_hash(data) != manifest.files[keys[path]].hash:
            (scan.disposable if is_disposable(manifest.files[keys[path]], data) else scan.edited).append(keys[path])

    has_templates = TEMPLATE_SETTINGS in listing.files
    settings = dict(read_files(disk, [TEMPLATE_SETTINGS] * has_templates, problems))
    templates = template_folder(settings.get(TEMPLATE_SETTINGS, b""))
    untracked = sorted(listing.files.keys() - keys.keys())
    raw = {path for path in untracked if path.lower().startswith(RAW)}
    raw |= manifest.sources.keys() & untracked
    scan.new = [path for path in untracked if path not in raw and is_page(path, manifest.flavour, templates)]
    sources = (path for path in sorted(raw) if not (mimetypes.guess_type(path)[0] or "").startswith(_MEDIA))
    for path, data in read_files(disk, (path for path in sources if not _TEMPORARY_FILE.search(path)), problems):
        if path not in manifest.sources or manifest.sources[path].hash != file_hash(data):
            scan.new.append(path)
    return scan
