"""Which program made a folder, and so which of its files are pages. Only paths are looked at."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Literal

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

TYPE_FOLDERS: dict[PageType, str] = {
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
FOLDER_TYPES = {folder: page_type for page_type, folder in TYPE_FOLDERS.items()}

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
