"""A synced folder's state: its manifest, how its files differ from that, and the outcome of one run."""

import mimetypes
import re
from dataclasses import dataclass, field
from typing import IO, Any, Protocol

from pydantic import BaseModel, Field, ValidationError

from wikifold.base.errors import InvalidInputError
from wikifold.client.sync.disk import Disk, Listing
from wikifold.client.sync.packing import read_files
from wikifold.wiki.files import flavours
from wikifold.wiki.files.manifest import MANIFEST, FileEntry, FolderManifest, LogEntry, file_hash

_LOG_LINE = re.compile(rb"^(?:# Log|## [\d-]{10}|- \d\d:\d\d [\w:+-]+, .*|`wikifold log` has .*)\r?$", re.MULTILINE)
# What editors and browsers leave beside a file.
_TEMPORARY_FILE = re.compile(r"(?:~|#|\.(?:bak|tmp|swp|orig|part|crdownload))$|/~\$", re.IGNORECASE)
_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf", "application/vnd.", "application/msword")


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

    has_templates = flavours.TEMPLATE_SETTINGS in listing.files
    settings = dict(read_files(disk, [flavours.TEMPLATE_SETTINGS] * has_templates, problems))
    templates = flavours.template_folder(settings.get(flavours.TEMPLATE_SETTINGS, b""))
    untracked = sorted(listing.files.keys() - keys.keys())
    raw = {path for path in untracked if path.lower().startswith(flavours.RAW)}
    raw |= manifest.sources.keys() & untracked
    scan.new = [path for path in untracked if path not in raw and flavours.is_page(path, manifest.flavour, templates)]
    sources = (path for path in sorted(raw) if not (mimetypes.guess_type(path)[0] or "").startswith(_MEDIA))
    for path, data in read_files(disk, (path for path in sources if not _TEMPORARY_FILE.search(path)), problems):
        if path not in manifest.sources or manifest.sources[path].hash != file_hash(data):
            scan.new.append(path)
    return scan
