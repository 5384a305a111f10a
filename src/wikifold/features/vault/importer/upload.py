"""An uploaded zip, read before the wiki is locked. Nothing is extracted, so no member's name is used as a path."""

import io
import stat
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO, TypeVar

from pydantic import BaseModel, ValidationError

from wikifold.base import limits
from wikifold.base.decoding import decoded, describe_guess, read_text, require_intact
from wikifold.base.errors import InvalidInputError, UnreadableError
from wikifold.base.folders import READ_ERRORS, open_zip
from wikifold.base.redaction import count_redactions, redact
from wikifold.base.text import plural, shorten, storable
from wikifold.wiki.files import manifest
from wikifold.wiki.files.manifest import (
    FOLDER_TYPES,
    MANIFEST,
    OWN_FOLDER,
    PUSH,
    RAW,
    REGISTRY,
    WIKI_RECORD,
    Flavour,
    FolderManifest,
    Push,
    file_hash,
    pushed_path,
    record_path,
)
from wikifold.wiki.files.pages import NoteFile, read_note
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.root import RegistryEntry, WikiRecord, read_registry
from wikifold.wiki.files.transcripts import TranscriptRecord, is_transcript_file, read_transcript

_Read = TypeVar("_Read")
_Model = TypeVar("_Model", bound=BaseModel)

# A page's file has its timeline too, and links that are longer than ours.
_PAGE_BYTES = 16 * limits.PAGE_CHARACTERS
_OPENING_BYTES = 20_000
_TRANSCRIPT_BYTES = 16 * limits.BODY_BYTES


@dataclass
class PageFile:
    path: str
    hash: str
    read: Callable[[], NoteFile]

    @cached_property
    def note(self) -> NoteFile:
        return self.read()


class Upload:
    """The files of an uploaded zip, by kind. What cannot be read is noted in `problems` and skipped."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.problems: list[str] = []
        self.notices: list[str] = []
        self.hashes: dict[str, str] = {}
        self._archive = archive
        self._members = _without_outer_folder(self._safe_members())
        self.push = self._read_model(PUSH, Push)
        self.manifest = self._read_model(MANIFEST, FolderManifest) or FolderManifest()
        if self.push and self.problems:
            raise InvalidInputError(self.problems[0])
        self.wiki = self._read_model(WIKI_RECORD, WikiRecord)
        self.keys = {entry.path: key for key, entry in self.manifest.files.items()}
        self.flavour: Flavour = self.manifest.flavour if self.manifest.wiki_id else manifest.flavour_of(self._members)
        self.pages: list[PageFile] = []
        self.transcripts: dict[str, TranscriptRecord] = {}
        self.sources: list[str] = []
        self.index: str | None = None
        self.entities: list[RegistryEntry] = []
        self.has_registry = False
        self._classify_files()

    @property
    def is_partial(self) -> bool:
        return self.push is not None and not self.push.whole

    @cached_property
    def missing(self) -> set[str]:
        """The keys of the manifest's entries whose files have gone."""
        if self.push:
            return self.manifest.files.keys() & self.push.missing
        return {key for path, key in self.keys.items() if path not in self._members}

    def record(self, page_id: str) -> PageRecord | None:
        record = self._read_model(record_path(page_id), PageRecord)
        return record if record and record.id == page_id else None

    def last_pushed(self, page_id: str) -> NoteFile | None:
        path = pushed_path(page_id)
        return read_note(redact(text)) if path in self._members and (text := self._read_text(path)) else None

    def open(self, path: str) -> IO[bytes]:
        return self._archive.open(self._members[path])

    def _safe_members(self) -> dict[str, zipfile.ZipInfo]:
        members = {}
        for member in self._archive.infolist():
            path = _name_of(member).replace("\\", "/")
            parts = [part for part in path.split("/") if part not in ("", ".")]
            if ".." in parts or path.startswith("/") or path[1:3] == ":/":
                self.problems.append(f"{shorten(path, 200)}: it lies outside the folder, so it was left out.")
            elif stat.S_ISLNK(member.external_attr >> 16):
                self.notices.append(f"{path}: it is a symbolic link, so it was left out.")
            elif parts and not path.endswith("/") and parts[0] != "__MACOSX" and parts[-1] != ".DS_Store":
                members["/".join(parts)] = member
        return members

    def _classify_files(self) -> None:
        settings = self._read(manifest.TEMPLATE_SETTINGS, bytes) if manifest.TEMPLATE_SETTINGS in self._members else b""
        templates = manifest.template_folder(settings or b"")
        has_raw = self.flavour != "markdown" or bool(self.manifest.wiki_id)
        source_count, attachments = 0, 0
        # A shared title leads to the oldest page, and in Obsidian to the file nearest the top, so that comes first.
        for path in sorted(self._members, key=lambda path: (path.count("/"), path)):
            entry = self.manifest.files.get(self.keys.get(path, ""))
            kind = entry.kind if entry else None
            if path.startswith(".") or manifest.is_ignored(path) or kind in ("log", "graph"):
                continue
            if kind is None and (notice := manifest.conflict_notice(path)):
                self.notices.append(notice)
            elif kind == "index" or (path == "index.md" and self.flavour == "wikifold"):
                self.index = self._read_text(path)
            elif kind == "registry" or (path == REGISTRY and self.flavour in ("wiki-kb", "wikifold")):
                self._add_entities(path)
            elif kind == "transcript" or (kind is None and has_raw and path.lower().startswith(RAW)):
                source_count += not self._add_raw(path)
            elif entry and entry.rendered and self._read(path, file_hash, _PAGE_BYTES) == entry.rendered:
                # The file is just as Wikifold wrote it, so it is read only if its record can't be.
                self.pages.append(PageFile(path, entry.rendered, partial(self._read_generated_note, path)))
            elif kind == "page" or manifest.is_page(path, self.flavour, templates):
                self._add_page(path)
            else:
                attachments += not manifest.is_markdown(path) and not path.endswith(".json")
        if source_count and not self.push:
            self.notices.append(
                f"{RAW} has {plural(source_count, 'file')} of source material. `wikifold add` can file them."
            )
        if attachments:
            self.notices.append(f"Left out {plural(attachments, 'file')}, such as images, that are not Markdown.")

    def _add_page(self, path: str) -> None:
        # A transcript that has been moved out of `raw/` must still be one, or forgetting would pass it by.
        text = self._read(path, lambda data: None if _is_transcript(data) else self._decode(path, data), _PAGE_BYTES)
        if text is None:
            if path in self.hashes and self._read(path, _is_transcript):
                self._add_raw(path)
            return
        redacted = redact(text)
        note = read_note(redacted)
        if note.invalid_keys and "\n<<<<<<< " in text and "\n>>>>>>> " in text:  # its id and revision can't be told
            self.problems.append(f"{path}: it has git's conflict markers, so it was left out. Resolve the conflict.")
            return
        if redacted != text:
            note.invalid_keys = read_note(text).invalid_keys  # a redaction marker must not count as invalid YAML
            if (secrets := count_redactions(redacted) - count_redactions(text)) > 0:
                self.notices.append(f"{path}: {plural(secrets, 'secret')} did not go into the wiki.")
        if note.invalid_keys:
            keys = shorten(", ".join(note.invalid_keys), 100)
            self.notices.append(f"{path}: its front matter is not valid YAML ({keys}), so that was taken as text.")
        self.pages.append(PageFile(path, self.hashes[path], lambda: note))

    def _read_generated_note(self, path: str) -> NoteFile:
        return read_note(redact(self._read(path, _decode_generated) or ""))

    def _add_raw(self, path: str) -> bool:
        """Add a file as a transcript or as source material. Returns whether it is a transcript that Wikifold wrote."""
        is_own = False
        with suppress(*READ_ERRORS), self.open(path) as data:
            is_own = _is_transcript(data.read(_OPENING_BYTES))
        if is_own:
            record = self._read(path, lambda data: read_transcript(_decode_generated(data)), _TRANSCRIPT_BYTES)
            self.transcripts |= {path: record} if record else {}
            return True
        self.sources.append(path)
        return False

    def _add_entities(self, path: str) -> None:
        registry = self._read(path, lambda data: read_registry(self._decode(path, data)))
        entities, invalid = registry or ([], 0)
        self.has_registry = registry is not None
        self.entities += entities
        if invalid:
            self.problems.append(f"{path}: {invalid:,} of its entities have no name, or one that is too long.")

    def _read_text(self, path: str) -> str | None:
        return self._read(path, partial(self._decode, path), _PAGE_BYTES)

    def _decode(self, path: str, data: bytes) -> str:
        text, encoding = read_text(data)
        if guess := describe_guess(encoding):
            self.notices.append(f"{path}: {guess}")
        return storable(text)

    def _read_model(self, path: str, model: type[_Model]) -> _Model | None:
        return self._read(path, model.model_validate_json) if path in self._members else None

    def _read(self, path: str, read: Callable[[bytes], _Read], limit: int = limits.RECORD_CHARACTERS) -> _Read | None:
        member = self._members[path]
        try:
            if member.file_size > limit:
                raise UnreadableError(f"it is larger than the limit of {limit // 10**6:,} MB. Split it into several.")
            data = self._archive.read(member)
            self.hashes[path] = file_hash(data)
            return read(data)
        except UnreadableError as error:
            self.problems.append(f"{path}: {error}")
        except ValidationError as error:
            self.problems.append(f"{path}: it is damaged ({InvalidInputError.of(error.errors())}).")
        except READ_ERRORS as error:
            self.problems.append(f"{path}: it can't be read: {error}.")
        return None


@contextmanager
def open_upload(data: IO[bytes]) -> Iterator[Upload]:
    try:
        archive = open_zip(data)
    except READ_ERRORS:
        raise InvalidInputError("That is not a zip, or it is damaged. Zip the folder and send that.") from None
    except UnreadableError as error:
        raise InvalidInputError(f"The zip was not read: {error}") from None
    with archive:
        yield Upload(archive)


def _decode_generated(data: bytes) -> str:
    """Decode a file that Wikifold wrote. Its messages may hold control characters, which would pass for binary."""
    stream = decoded(io.BytesIO(data), code_pages=False, may_be_binary=False)
    return storable(require_intact(stream.read(), stream.encoding))


def _is_transcript(data: bytes) -> bool:
    """Whether a file is an exported transcript, even if it has been saved again as UTF-16."""
    return is_transcript_file(data[:_OPENING_BYTES].replace(b"\x00", b"").lstrip(b"\xff\xfe"))


def _name_of(member: zipfile.ZipInfo) -> str:
    """A zip member's name. macOS and Linux write UTF-8 without setting the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _without_outer_folder(members: dict[str, zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    tops = {path.partition("/")[0] for path in members}
    if len(tops) != 1 or tops & {*members, *FOLDER_TYPES, OWN_FOLDER}:
        return members
    return {path.partition("/")[2]: member for path, member in members.items()}
