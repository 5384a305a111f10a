"""A folder's layout: which files are pages, their names, and the manifest."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import PurePath
from posixpath import basename, dirname, join, splitext
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from wikifold.base.text import ID_PATTERN, Text, name_key, one_line
from wikifold.base.vocabulary import PageType

Flavour = Literal["wikifold", "wiki-kb", "alexandria", "markdown"]

OWN_FOLDER = ".wikifold"
KEPT = f"{OWN_FOLDER}/kept"  # copies of files that a sync has rewritten or removed
RAW = "raw/"
TEMPLATE_SETTINGS = ".obsidian/templates.json"
ALEXANDRIA = ".alexandria.json"
REGISTRY = "registry.json"
LIST_START = "<!-- page list: generated, so edit outside these markers -->"
# Hidden files that are read all the same.
SETTINGS = (TEMPLATE_SETTINGS, ALEXANDRIA)

_TYPE_FOLDERS: dict[PageType, str] = {
    "person": "people",
    "project": "projects",
    "entity": "entities",
    "concept": "concepts",
    "meeting": "meetings",
    "idea": "ideas",
    "comparison": "comparisons",
    "query": "queries",
    "tool": "tools",
}
FOLDER_TYPES = {folder: page_type for page_type, folder in _TYPE_FOLDERS.items()}

_HOUSEKEEPING: dict[Flavour, tuple[str, ...]] = {
    "wikifold": ("index.md", "log.md"),
    "wiki-kb": ("index.md", "log.md", "schema.md", "resolver.md"),
}
_NON_PAGE_FOLDERS: dict[Flavour, tuple[str, ...]] = {
    "wikifold": (RAW,),
    "wiki-kb": (RAW, "src/", "logs/", "dream-reports/", "system/", "scripts/"),
    "alexandria": (RAW,),
}
_SYSTEM_FILES = ("__macosx", "node_modules", "thumbs.db", "desktop.ini")
_CONFLICT_COPY = re.compile(
    r"[Cc]onflicted copy (?:[^()/]{1,80} )?(?:\d{4}-\d\d-\d\d|\d{12})"  # Dropbox, Nextcloud, Obsidian Sync
    r"|(?:\.sync-|_)conflict-\d{8}-"  # Syncthing, ownCloud
)

MANIFEST = f"{OWN_FOLDER}/manifest.json"
WIKI_RECORD = f"{OWN_FOLDER}/wiki.json"
# These two exist only inside a sync's zip, never on disk.
PUSH = f"{OWN_FOLDER}/push.json"
NEWS = f"{OWN_FOLDER}/news.json"

Kind = Literal["page", "transcript", "index", "log", "graph", "registry"]

ROOT_FILES: dict[Kind, str] = {"index": "index.md", "log": "log.md", "graph": "graph.json", "registry": REGISTRY}

_NAME_BYTES = 120  # leaves room for a suffix, and for the folder's own path within Windows' 260 characters
_SLUG_BYTES = 40
_SHARP = re.compile(r"(?<=\b[A-Za-z])#(?!\w)")
_FORBIDDEN = re.compile(r'[:*?"<>|#^\[\]`%]')
_RESERVED = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]|node_modules|__macosx) *(?=\.|$)", re.I
)
_FOLDERS: dict[str, str] = {str(page_type): folder for page_type, folder in _TYPE_FOLDERS.items()}


# Which program made a folder, and so which of its files are pages. Only paths are looked at.


def flavour_of(paths: Collection[str]) -> Flavour:
    if ALEXANDRIA in paths:
        return "alexandria"
    if "SCHEMA.md" in paths and "RESOLVER.md" in paths:
        return "wiki-kb"
    if any(path.partition("/")[0] in FOLDER_TYPES for path in paths):
        if "SCHEMA.md" in paths or "RESOLVER.md" in paths:
            return "wiki-kb"
        if all(name in paths for name in ("index.md", "log.md", "graph.json", REGISTRY)):
            return "wikifold"
        if REGISTRY in paths or "graph.json" in paths:
            return "wiki-kb"
    return "wikifold" if f"{OWN_FOLDER}/manifest.json" in paths else "markdown"


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def is_page(path: str, flavour: Flavour, templates: str = "") -> bool:
    folded = path.lower()
    if not is_markdown(folded) or path.startswith(".") or (templates and folded.startswith(templates)):
        return False
    if flavour == "alexandria" and "/" not in path:
        return False
    return folded not in _HOUSEKEEPING.get(flavour, ()) and not folded.startswith(_NON_PAGE_FOLDERS.get(flavour, ()))


def is_ignored(path: str) -> bool:
    """Whether a path is ignored: system files, and hidden ones other than Wikifold's and the `SETTINGS`."""
    if path in SETTINGS or path in (".obsidian", OWN_FOLDER) or path.startswith(f"{OWN_FOLDER}/"):
        return False
    return any(part.startswith(".") or part.lower() in _SYSTEM_FILES for part in path.split("/"))


def conflict_notice(path: str) -> str | None:
    """A notice that a file is left out, if it is a cloud drive's copy of one that was edited in two places."""
    if "onflict" in path and _CONFLICT_COPY.search(path):
        return f"{path}: a cloud drive's conflict, so it was left out. Merge it, then delete it."
    return None


def template_folder(settings: bytes) -> str:
    """The path prefix of Obsidian's templates, in lower case, or "" if there is none."""
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        if folder := json.loads(settings)["folder"].strip("/").lower():
            return f"{folder}/"
    return ""


# A folder's manifest, and the messages of a sync. Neither side trusts the paths that the other names.


def record_path(page_id: str) -> str:
    return f"{OWN_FOLDER}/pages/{page_id}.json"


def pushed_path(page_id: str) -> str:
    """Where a file is kept as it was last pushed, if it was edited again before the merged page could be written."""
    return f"{OWN_FOLDER}/pushed/{page_id}.txt"


def file_hash(data: bytes) -> str:
    """A hash of a file's content that ignores line endings, since git changes them on Windows."""
    return hashlib.blake2b(data.replace(b"\r\n", b"\n"), digest_size=12).hexdigest()


def _require_inside_folder(path: str) -> str:
    parts = path.split("/")
    is_unsafe = "\\" in path or "\x00" in path or (":" in path and any(PurePath(part).drive for part in parts))
    if is_unsafe or any(not part or part.startswith(".") for part in parts):
        raise ValueError("must be a path inside the folder, with no hidden part")
    return path


Id = Annotated[str, Field(pattern=f"^{ID_PATTERN}$")]
Count = Annotated[int, Field(ge=0, lt=2**31 - 1)]
RelativePath = Annotated[Text, Field(max_length=4096), AfterValidator(_require_inside_folder)]
Key = Annotated[str, Field(pattern=f"^({ID_PATTERN}|index|log|graph|registry)$")]


class FileEntry(BaseModel):
    """A file that the folder and the wiki share."""

    path: RelativePath
    kind: Kind = "page"
    # Title and type as they were when the path was chosen. A transcript's `type` is its status.
    title: Text = ""
    type: Text = ""
    revision: Count = 0  # the revision in the file's front matter, if it has one
    unstamped: Count = 0  # the last revision that the file matched while it was a person's own and named none
    hash: str = ""  # of the file when the folder and the wiki last agreed
    rendered: str = ""  # of the file as the service would write it, which a person's own need not match
    written: str = ""  # of the file as a sync last wrote it, if that put a person's private text back in
    aliases: list[Text] = []  # hashes of the aliases that a person's own file names, to tell when one is deleted


class RawFile(BaseModel):
    """A file that a person put in `raw/`, and the transcripts that it gave."""

    hash: str
    transcripts: list[Id] = []


class FolderManifest(BaseModel):
    format: Literal[1] = 1
    wiki_id: Id | None = None
    change_id: Id | None = Field(default=None, description="The last change that the folder has.")
    flavour: Flavour = "markdown"
    files: dict[Key, FileEntry] = Field(default={}, description="By id, or for the four root files by kind.")
    sources: dict[RelativePath, RawFile] = {}
    unconfirmed: list[RelativePath] = Field(default=[], description="Files of a sync that was cut short.")
    held: list[Key] = Field(default=[], description="Pages that have left the wiki, whose files stay until confirmed.")
    deleted_at: list[AwareDatetime] = Field(default=[], description="When syncs lately deleted pages.")
    removed_at: list[AwareDatetime] = Field(default=[], description="When syncs lately removed pages' files.")

    def as_json(self) -> bytes:
        return self.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"


class Push(BaseModel):
    """Marks an upload as coming from a sync. Unless it is `whole`, only what has changed is in it."""

    whole: bool = False
    missing: list[Key] = Field(default=[], description="Entries whose files are gone.")
    confirmed: bool = Field(default=False, description="Delete their pages, however many they are.")


class Pull(BaseModel):
    manifest: FolderManifest = FolderManifest()
    wanted: list[Key] = Field(default=[], description="Entries to send though they have not changed.")
    taken: list[Text] = Field(default=[], description="The paths of other files, which must be left alone.")


class LogEntry(BaseModel):
    """A change, for a commit message."""

    author: str
    reason: str
    subjects: list[str]


class PhraseHash(BaseModel):
    """The fingerprint of a forgotten phrase, by which a folder finds it in a person's own files."""

    wiki_id: str
    hash: str
    words: int
    anchor: int


class PullReply(BaseModel):
    changes: list[LogEntry] = []
    forgotten: list[Id] = Field(default=[], description="Those of the folder's transcripts that are no more.")
    has_ever_forgotten: bool = False
    has_forgotten: bool = Field(default=False, description="Something was forgotten since the folder's last change.")
    phrases: list[PhraseHash] = []


class ImportReport(BaseModel):
    """What an import, or a sync's push, did."""

    wiki_id: str
    flavour: Flavour
    counts: dict[str, int] = Field(description="Pages that are new, updated, unchanged or deleted, and the like.")
    conflicts: list[str] = []
    problems: list[str] = Field(default=[], description="What could not be read.")
    notices: list[str] = []
    change_ids: list[str] = Field(default=[], description="Undoing these, last first, takes it back.")
    # For a sync alone.
    files: dict[Key, FileEntry] = Field(default={}, description="What became of each file that was read.")
    as_written: dict[Id, int] = Field(default={}, description="For a page now just as its file has it, the revision.")
    renamed: dict[Id, Id] = Field(default={}, description="Ids that are others in this wiki.")
    sources: dict[RelativePath, RawFile] = {}
    spent: list[RelativePath] = Field(default=[], description="Files that hold only what was forgotten.")


# File names that every platform takes, and that a wikilink can name. A page's is its title, as Obsidian expects.


def stem_of(path: str) -> str:
    return splitext(basename(path))[0]


def stem_for(title: str) -> str:
    text = _FORBIDDEN.sub(" ", _SHARP.sub(" sharp", re.sub(r"[/\\]", "-", unicodedata.normalize("NFC", title))))
    if not text.isprintable():  # macOS refuses what Unicode has not assigned, and ignores invisible characters
        text = "".join(filter(str.isprintable, text))
    stem = _truncate(one_line(text).lstrip(". "), _NAME_BYTES).rstrip(". ") or "Untitled"
    stem = re.sub(r"\.(md)$", r" \1", stem, flags=re.IGNORECASE)  # or `[[README.md]]` would lead to README
    return f"{reserved[1]}_{stem[reserved.end() :]}" if (reserved := _RESERVED.match(stem)) else stem


def transcript_path(transcript_id: str, title: str, day: str) -> str:
    """The path of a transcript's file. It holds the id, so that a citation still resolves once the file has gone."""
    slug = _truncate("-".join(re.findall(r"[^\W_]+", name_key(title))), _SLUG_BYTES).strip("-")
    return f"{RAW}{'-'.join(filter(None, [day, slug, transcript_id]))}.md"


def assign_paths(
    wanted: Mapping[str, FileEntry], tracked: Mapping[str, FileEntry], other_paths: Iterable[str]
) -> dict[str, FileEntry]:
    """Settle where each file goes. One that the folder holds stays put, unless its title or type gave it its place.

    Of namesakes, the first that is `wanted` gets the plain name. No new name is the same, whatever its case and
    folder, as that of any other file.
    """
    occupied = {*other_paths, *(entry.path for entry in tracked.values())}
    used = {_collision_key(path) for path in occupied}
    spellings = {
        name_key(folder): folder for folder in sorted({path.partition("/")[0] for path in occupied if "/" in path})
    }
    placed = {}
    for key, entry in wanted.items():
        old = tracked.get(key)
        path = _updated_path(key, old, entry) if old else entry.path
        if not (old and path == old.path):
            top, slash, rest = path.partition("/")
            path = spellings.get(name_key(top), top) + slash + rest if slash else path
            if not (old and _collision_key(path) == _collision_key(old.path)) or path in occupied:
                path = next(other for other in _candidate_paths(path, key) if _collision_key(other) not in used)
            used.add(_collision_key(path))
        placed[key] = entry.model_copy(update={"path": path})
    return placed


def page_path(title: str, page_type: str) -> str:
    return f"{_FOLDERS[page_type]}/{stem_for(title)}.md"


def _updated_path(key: str, old: FileEntry, new: FileEntry) -> str:
    if new.kind == "transcript" and old.title != new.title:
        # The name that it was given spells out its former title, which may have had words that are now forgotten.
        day = basename(old.path)[: len("2026-03-04")]
        return new.path if old.path == transcript_path(key, old.title, day) else old.path
    if new.kind != "page" or (old.title, old.type) == (new.title, new.type):
        return old.path
    folder, name = dirname(old.path), basename(old.path)
    if old.type != new.type and FOLDER_TYPES.get(folder.lower()) == old.type:
        folder = _FOLDERS[new.type]
    was_named_by_title = stem_for(stem_of(name).partition(f" ({key}")[0]) == stem_for(old.title)
    if was_named_by_title and stem_for(old.title) != stem_for(new.title):
        name = f"{stem_for(new.title)}.md"
    return join(folder, name)


def _candidate_paths(path: str, key: str) -> Iterable[str]:
    stem, suffix = splitext(path)
    qualifier = "wikifold" if key in ROOT_FILES else key
    yield path
    yield f"{stem} ({qualifier}){suffix}"
    yield from (f"{stem} ({qualifier} {number}){suffix}" for number in count(2))


def _collision_key(path: str) -> str:
    return name_key(path.rpartition("/")[2].upper())  # Windows compares in upper case, where ı and i are one letter


def _truncate(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
