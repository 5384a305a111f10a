"""Makes pages of files that the wiki has not seen."""

import re
from datetime import datetime
from posixpath import dirname
from typing import NamedTuple

from wikifold.base import limits
from wikifold.base.clock import UNDATED, localize, plausible_time
from wikifold.base.redaction import redact
from wikifold.base.text import name_key, one_line, shorten
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.features.vault.importer.versions import FileVersion, append_events
from wikifold.wiki.files.directory import DirectoryEntry
from wikifold.wiki.files.flavours import FOLDER_TYPES, Flavour
from wikifold.wiki.files.loading import load_from_citations
from wikifold.wiki.files.names import stem_of
from wikifold.wiki.files.pages import MAX_TAGS, inline_tags
from wikifold.wiki.files.schema_v3 import heading_of
from wikifold.wiki.pages.editor import PageEditor

# wiki-kb's v2 pages have these in a quotation under the title.
_V2_FIELD = re.compile(r"^> *\*\*(aliases|status)\*\*: *(.+)$", re.MULTILINE)
_V2_NAMES = re.compile(r"[,，、]")


class NewPageFile(NamedTuple):
    file: PageFile
    head: DirectoryEntry
    aliases: list[str]


def as_name(text: str) -> str:
    return shorten(redact(one_line(text)), limits.NAME_CHARACTERS)


def describe_new_page(file: PageFile, page_id: str, flavour: Flavour, arrived_at: datetime) -> NewPageFile:
    """Work out a new page's title, type and aliases. They are needed first, for the other files' links."""
    note, folder = file.note, dirname(file.path)
    v2_fields = dict(_V2_FIELD.findall(note.body)) if flavour == "wiki-kb" else {}
    # Obsidian takes the file's name for the title. The others name files by a slug.
    heading = as_name(heading_of(note.body)) if flavour != "markdown" and not note.title else ""
    name = as_name(stem_of(file.path)) or "Untitled"
    title = note.title or heading or name
    top, _, subfolder = folder.partition("/")
    is_archived = v2_fields.get("status", "").strip() == "archived" or (flavour == "wiki-kb" and top == "_archive")
    is_layout = top in FOLDER_TYPES or (flavour, top) in (("alexandria", "wiki"), ("wiki-kb", "_archive"))
    entry = DirectoryEntry(
        id=page_id,
        title=title,
        title_key=name_key(title),
        type=note.type or FOLDER_TYPES.get(top.lower(), "concept"),
        status=note.status
        or ("archived" if is_archived else "draft" if v2_fields.get("status") == "draft" else "active"),
        shelf=note.shelf or as_name(subfolder if is_layout else folder),
        summary="",
        created_at=note.created or note.updated or arrived_at,
        revision=0,
        merged_into=None,
    )
    v2_aliases = map(as_name, _V2_NAMES.split(v2_fields["aliases"])) if "aliases" in v2_fields else ()
    return NewPageFile(file, entry, list(filter(None, [*note.aliases, *v2_aliases, "" if note.page_id else name])))


def create_page(
    transaction: ImportTransaction, new_page: NewPageFile, version: FileVersion, more_names: list[str]
) -> PageEditor:
    note, entry, change_set = new_page.file.note, new_page.head, transaction.change_set
    editor = change_set.add_page(
        entry.id,
        entry.title,
        type=entry.type,
        status=entry.status,
        tags=unique_names([*note.tags, *inline_tags(version.content)])[:MAX_TAGS],
        shelf=entry.shelf,
        created_at=entry.created_at,
        content=version.content,
    )
    # A note's arrival says nothing of its age.
    written_at = (
        plausible_time(note.written and localize(note.written, transaction.wiki.zone), change_set.change.at) or UNDATED
    )
    editor.date_blocks({placed.block.hash: written_at.isoformat() for placed in editor.document.placed()})
    editor.add_aliases(unique_names([entry.title, *new_page.aliases, *map(as_name, more_names)])[1:])
    if version.properties:
        editor.set_properties(version.properties)
    append_events(transaction, editor, version.events)
    if note.page_id:
        load_from_citations(editor, transaction.find_message)
    transaction.counts["new"] += 1
    return editor


def unique_names(names: list[str]) -> list[str]:
    """The names without duplicates, keeping the first spelling of each."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return list(spellings.values())
