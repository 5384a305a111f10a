"""A folder's manifest, and the messages of a sync. Neither side trusts the paths that the other names."""

import hashlib
from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from wikifold.base.text import ID_PATTERN, Text
from wikifold.wiki.files.flavours import OWN_FOLDER, Flavour

MANIFEST = f"{OWN_FOLDER}/manifest.json"
WIKI_RECORD = f"{OWN_FOLDER}/wiki.json"
# These two exist only inside a sync's zip, never on disk.
PUSH = f"{OWN_FOLDER}/push.json"
NEWS = f"{OWN_FOLDER}/news.json"

Kind = Literal["page", "transcript", "index", "log", "graph", "registry"]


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
