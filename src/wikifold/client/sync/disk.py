"""A folder on this computer. Nothing outside it is read or written: symbolic links are never followed."""

import errno
import os
import secrets
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wikifold.wiki.files.flavours import conflict_notice, is_ignored

_NO_LINKS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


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
