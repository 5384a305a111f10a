"""The files at a folder's root: `index.md`, `log.md` and `registry.json`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from itertools import groupby
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlmodel import Session, col, select

from wikifold.base.clock import day, localize, zone_label
from wikifold.base.text import Description, Line, Name, PageText, Text, name_key
from wikifold.markdown.compose import escape
from wikifold.store.schedules import Zone
from wikifold.store.tables import Change, Derivation, Page
from wikifold.wiki.entities.registry import entities_of
from wikifold.wiki.files.links import DirectoryEntry, with_line_feeds
from wikifold.wiki.files.manifest import LIST_START, FileEntry
from wikifold.wiki.files.schema_v3 import heading_of, with_fence_closed

LOGGED_CHANGES = 1_000

_LIST_END = "<!-- end of page list -->"
_LISTING = re.compile(f"\n*{LIST_START}.*?(?:{_LIST_END}|\\Z)", re.DOTALL)
_LIST_LINE = re.compile(r"## |[-*+] +\[\[")  # a formatter may have changed the bullets


# Writes an export's `index.md` and `log.md`, and takes the generated page list out of an index.


class WikiRecord(BaseModel):
    name: Name
    description: Description = ""
    guide: Description = ""
    time_zone: Zone = ""
    content: PageText = ""


def write_index(wiki: WikiRecord, pages: Iterable[DirectoryEntry]) -> str:
    """The text of `index.md`, still with Wikifold's own links."""
    content = with_fence_closed(with_line_feeds(wiki.content))
    parts = [
        *([] if heading_of(content) else [f"# {escape(wiki.name)}"]),
        content,
        LIST_START,
        escape(wiki.description),
    ]
    ordered = sorted(pages, key=lambda page: (page.status == "archived", page.shelf, page.title_key, page.id))
    for shelf, shelved in groupby(ordered, lambda page: "Archived" if page.status == "archived" else page.shelf):
        lines = (f"- Page:{page.id}{page.summary and ': '}{escape(page.summary)}" for page in shelved)
        parts += [f"## {escape(shelf or 'Pages')}", "\n".join(lines)]
    return "\n\n".join(filter(None, [*parts, _LIST_END])) + "\n"


def without_listing(index: str, description: str) -> str:
    """An index without its generated page list. What a person typed between the markers stays in its place."""

    def keep_typed_lines(listing: re.Match[str]) -> str:
        generated = ("", LIST_START, _LIST_END, escape(description))
        lines = [line for line in listing[0].split("\n") if line not in generated and not _LIST_LINE.match(line)]
        return "\n\n" + "\n".join(lines) if lines else ""

    return _LISTING.sub(keep_typed_lines, index)


def write_log(changes: Sequence[Change], zone: tzinfo) -> str:
    """The text of `log.md`, still with Wikifold's own links. `changes` are the latest, newest first."""
    parts = ["# Log"]
    timed = ((localize(change.at, zone), change) for change in changes)
    for date, of_the_day in groupby(timed, lambda pair: day(pair[0])):
        lines = (
            f"- {at:%H:%M} {zone_label(at, zone)}, {escape(change.author)}: "
            f"{change.reason}{' (undone)' * bool(change.undone_by)}"
            for at, change in of_the_day
        )
        parts += [f"## {date}", "\n".join(lines)]
    if changes and changes[-1].number > 1:
        parts.append(f"`wikifold log` has the {changes[-1].number - 1:,} before these.")
    return "\n\n".join(parts) + "\n"


# Reads and writes `registry.json`, the list of entities, in wiki-kb's format.


class RegistryEntry(BaseModel):
    name: Name = Field(validation_alias=AliasChoices("canonical_name", "name"))
    aliases: list[Line] | None = None
    type: Text | None = None
    path: Text | None = Field(default=None, validation_alias=AliasChoices("primary_page", "page_path", "page"))


class _Registry(BaseModel):
    entities: Annotated[dict[str, Any] | list[Any], Field(union_mode="left_to_right")]


_ENTRY_ADAPTER = TypeAdapter(RegistryEntry)


def write_registry(session: Session, wiki_id: str, files: Mapping[str, FileEntry]) -> str:
    entities: dict[str, object] = {}
    index: dict[str, str] = {}
    unsourced = _names_of_deleted_pages(session, wiki_id)
    for entity in entities_of(session, wiki_id):
        key, page = f"ent_{entity.entity_id}", files.get(entity.page_id or "")
        if not (names := [name for name in entity.names if page or name_key(name) not in unsourced]):
            continue
        entities[key] = {
            "id": key,
            "canonical_name": names[0],
            "aliases": names[1:],
            "type": entity.type,
            "primary_page": page.path if page else "",
        }
        index |= {name.lower(): key for name in names}
    stats = {"total_entities": len(entities), "total_aliases": len(index)}
    return to_json({"entities": entities, "alias_index": index, "stats": stats}, indent=2).decode() + "\n"


def _names_of_deleted_pages(session: Session, wiki_id: str) -> set[str]:
    """The keys of the titles and aliases that filing gave to pages which are now deleted.

    No record says which transcripts these names came from, so a copy of the wiki could never forget them.
    """
    query = select(Derivation.value).join(Page).where(Page.wiki_id == wiki_id, Page.status == "deleted")
    return set(map(name_key, session.exec(query.where(col(Derivation.kind).in_(("alias", "title"))))))


def read_registry(text: str) -> tuple[list[RegistryEntry], int]:
    """A registry's entities, and how many more could not be read. Raises ValueError if the text is no registry."""
    entities = _Registry.model_validate_json(text).entities
    entries, invalid = [], 0
    for entity in entities.values() if isinstance(entities, dict) else entities:
        try:
            entries.append(_ENTRY_ADAPTER.validate_python(entity))
        except ValidationError:
            invalid += 1
    return entries, invalid
