"""File names that every platform takes, and that a wikilink can name. A page's is its title, as Obsidian expects."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import count
from posixpath import basename, dirname, join, splitext

from wikifold.base.text import name_key, one_line
from wikifold.wiki.files.flavours import FOLDER_TYPES, RAW, REGISTRY, TYPE_FOLDERS
from wikifold.wiki.files.manifest import FileEntry, Kind

ROOT_FILES: dict[Kind, str] = {"index": "index.md", "log": "log.md", "graph": "graph.json", "registry": REGISTRY}

_NAME_BYTES = 120  # leaves room for a suffix, and for the folder's own path within Windows' 260 characters
_SLUG_BYTES = 40
_SHARP = re.compile(r"(?<=\b[A-Za-z])#(?!\w)")
_FORBIDDEN = re.compile(r'[:*?"<>|#^\[\]`%]')
_RESERVED = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]|node_modules|__macosx) *(?=\.|$)", re.I
)
_FOLDERS: dict[str, str] = {str(page_type): folder for page_type, folder in TYPE_FOLDERS.items()}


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
