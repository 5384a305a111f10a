"""Makes pages of files that the wiki has not seen."""

import re
from datetime import datetime
from posixpath import dirname
from typing import NamedTuple

from wikifold.base import limits
from wikifold.base.clock import UNDATED, believable, localize
from wikifold.base.redaction import redact
from wikifold.base.text import name_key, one_line, shorten
from wikifold.features.vault.importer.restoring import restore_from_citations
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.features.vault.importer.versions import Version, append_events
from wikifold.store.tables import Page
from wikifold.wiki.files.directory import DirectoryEntry
from wikifold.wiki.files.flavours import FOLDER_TYPES, Flavour
from wikifold.wiki.files.names import stem_of
from wikifold.wiki.files.pages import MOST_TAGS, inline_tags
from wikifold.wiki.files.shape import heading_of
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


def introduce(file: PageFile, page_id: str, flavour: Flavour, arrived_at: datetime) -> NewPageFile:
    """Its names come first, as all the others' links may need them."""
    note, folder = file.note, dirname(file.path)
    v2 = dict(_V2_FIELD.findall(note.body)) if flavour == "wiki-kb" else {}
    # Obsidian takes the file's name for the title. The others name files by a slug.
    heading = as_name(heading_of(note.body)) if flavour != "markdown" and not note.title else ""
    name = as_name(stem_of(file.path)) or "Untitled"
    title = note.title or heading or name
    top, _, below = folder.partition("/")
    is_archived = v2.get("status", "").strip() == "archived" or (flavour == "wiki-kb" and top == "_archive")
    is_layout = top in FOLDER_TYPES or (flavour, top) in (("alexandria", "wiki"), ("wiki-kb", "_archive"))
    head = DirectoryEntry(
        id=page_id,
        title=title,
        title_key=name_key(title),
        type=note.type or FOLDER_TYPES.get(top.lower(), "concept"),
        status=note.status or ("archived" if is_archived else "draft" if v2.get("status") == "draft" else "active"),
        shelf=note.shelf or as_name(below if is_layout else folder),
        summary="",
        created_at=note.created or note.updated or arrived_at,
        revision=0,
        merged_into=None,
    )
    more = map(as_name, _V2_NAMES.split(v2["aliases"])) if "aliases" in v2 else ()
    return NewPageFile(file, head, list(filter(None, [*note.aliases, *more, "" if note.page_id else name])))


def create_page(work: ImportTransaction, newcomer: NewPageFile, version: Version, more_names: list[str]) -> PageEditor:
    note, head, change_set = newcomer.file.note, newcomer.head, work.change_set
    page = Page(
        id=head.id,
        wiki_id=work.wiki.id,
        title=head.title,
        type=head.type,
        status=head.status,
        tags=distinct([*note.tags, *inline_tags(version.content)])[:MOST_TAGS],
        shelf=head.shelf,
        created_at=head.created_at,
        content=version.content,
    )
    editor = change_set.editors[page.id] = PageEditor(work.session, page, change_set.change)
    work.session.add(page)
    # A note's arrival says nothing of its age.
    written = believable(note.written and localize(note.written, work.wiki.zone), change_set.change.at) or UNDATED
    page.written_at = dict.fromkeys((placed.block.hash for placed in editor.document.placed()), written.isoformat())
    work.add_aliases(editor, distinct([head.title, *newcomer.aliases, *map(as_name, more_names)])[1:])
    if version.properties:
        work.set_properties(editor, version.properties)
    append_events(work, editor, version.events)
    if note.page_id:
        restore_from_citations(work, editor)
    work.counts["new"] += 1
    return editor


def distinct(names: list[str]) -> list[str]:
    """The first spelling of each."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return list(spellings.values())
