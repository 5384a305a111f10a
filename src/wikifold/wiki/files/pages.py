"""A page's file: written in wiki-kb's Schema v3, and read as that or as any other Markdown note."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, tzinfo
from typing import Any, get_args

from wikifold.base import limits
from wikifold.base.clock import day, stored_in_zone
from wikifold.base.text import ID_PATTERN, one_line, shorten
from wikifold.base.vocabulary import PageStatus, PageType
from wikifold.markdown.blocks import parse
from wikifold.markdown.compose import map_prose
from wikifold.wiki.files.links import MAY_HOLD_CODE, REF, LinkResolver, with_line_feeds
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.schema_v3 import (
    read_properties,
    split_front_matter,
    to_schema_v3,
    write_front_matter,
    write_timeline,
)

MAX_TAGS = 50

# Wikifold's keys take this prefix when a person's front matter has the plain key for a purpose of its own.
_PREFIX = "wikifold_"
_OWN_SOURCE = re.compile(rf"(?i:raw)/.*{ID_PATTERN}\.md")
_INLINE_TAG = re.compile(r"#(?<!\S#)(?=[\d/_-]*[^\W\d_])([\w/-]{1,100})(?![\w/-])")
_WIKILINK = re.compile(r"\[\[[^\[\]\n]{1,600}\]\]")


@dataclass
class NoteFile:
    """A parsed Markdown file. A field that the file does not set is None."""

    body: str
    page_id: str | None = None
    revision: int | None = None
    title: str | None = None
    type: PageType | None = None
    status: PageStatus | None = None
    shelf: str | None = None
    tags: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    created: datetime | None = None
    updated: datetime | None = None
    written: datetime | None = None  # its latest date, without a zone if the file gives none
    properties: str = ""
    invalid_keys: list[str] = field(default_factory=list)


def body_of(record: PageRecord) -> str:
    """The part of a page's file that follows the front matter, still with Wikifold's own links."""
    return f"{to_schema_v3(with_line_feeds(record.content), record.title)}\n\n{write_timeline(record.events)}"


def write_page(record: PageRecord, resolver: LinkResolver, zone: tzinfo) -> str:
    path = resolver.files[record.id].path
    cited = dict.fromkeys(ref[2] for ref in REF.finditer(record.content) if ref[1] == "Transcript")
    fields: dict[str, Any] = {
        "title": record.title,
        "created": stored_in_zone(record.created_at, zone).date(),
        "updated": stored_in_zone(record.updated_at, zone).date(),
        "type": record.type,
        "tags": record.tags,
        "sources": [resolver.files[transcript_id].path for transcript_id in cited if transcript_id in resolver.files],
        "status": record.status,
    }
    fields |= {name: value for name, value in (("aliases", record.aliases), ("shelf", record.shelf)) if value}
    user_properties = read_properties(record.properties)[0] if record.properties else {}
    fields = {
        _PREFIX * (name in user_properties) + name: value
        for name, value in fields.items()
        if not (name in user_properties and name in ("created", "updated", "sources"))
    }
    fields |= {f"{_PREFIX}id": record.id, f"{_PREFIX}revision": record.revision}
    front_matter = write_front_matter(fields, resolver.properties_to_folder(record.properties, path))
    return front_matter + resolver.to_folder(body_of(record), path)


def read_note(text: str) -> NoteFile:
    """Parse a file. A key becomes one of Wikifold's fields only if its value fits; otherwise it stays a property."""
    properties, body, invalid_keys = split_front_matter(text)
    note = NoteFile(body, invalid_keys=invalid_keys)
    if not properties:
        return note
    keys = {name.lower(): name for name in properties}
    sources = {name: prop.source for name, prop in properties.items()}

    def take(name: str, read: Any, *, keep: bool = False) -> Any:
        key = keys.get(_PREFIX + name) or keys.get(name, "")
        if key not in properties or (value := read(properties[key].value)) is None:
            return None
        if not keep:
            sources[key] = properties.pop(key).comments
        return value

    note.page_id = take(
        f"{_PREFIX}id", lambda value: value if re.fullmatch(ID_PATTERN, _parse_text(value) or "") else None
    )
    note.revision = take(
        f"{_PREFIX}revision", lambda value: int(value) if re.fullmatch(r"\d{1,9}", _parse_text(value) or "") else None
    )
    note.title = (
        take("title", _parse_name)
        or shorten(take("title", _parse_text, keep=True) or "", limits.NAME_CHARACTERS)
        or None
    )
    note.type = take("type", lambda value: _parse_choice(PageType, value))
    note.status = take("status", lambda value: _parse_choice(PageStatus, value))
    note.shelf = take("shelf", _parse_name)
    note.tags = take("tags", _parse_tags) or (take("tags", _parse_names, keep=True) or [])[:MAX_TAGS]
    note.aliases = take("aliases", _parse_names) or take("alias", _parse_names) or []
    dates = (take(name, _parse_datetime, keep=True) for name in ("updated", "last_modified", "date", "created"))
    note.written = next(filter(None, dates), None)
    note.created = take("created", _parse_day) or take("created", _parse_aware_datetime, keep=True)
    note.updated = take("updated", _parse_day) or take("updated", _parse_aware_datetime, keep=True)
    note.updated = note.updated or take("last_modified", _parse_aware_datetime, keep=True)
    take("sources", lambda value: value == [] or (note.page_id and _are_own_sources(value)) or None)
    note.properties = "".join(sources.values())
    return note


def inline_tags(content: str) -> list[str]:
    """The Obsidian tags in a text, such as `#tag` and `#a/b`, outside code and links."""
    if not _INLINE_TAG.search(content):
        return []
    tags: list[str] = []

    def collect(prose: str) -> str:
        tags.extend(_INLINE_TAG.findall(_WIKILINK.sub("", prose)))
        return prose

    for piece in parse(content):
        if piece.kind not in ("fence", "code") and "#" in piece.source:
            map_prose(piece.source, collect) if MAY_HOLD_CODE.search(piece.source) else collect(piece.source)
    return sorted(set(tags))


def _parse_text(value: object) -> str | None:
    return one_line(value) if isinstance(value, str) else None


def _parse_name(value: object) -> str | None:
    text = _parse_text(value)
    return text if text is not None and len(text) <= limits.NAME_CHARACTERS else None


def _parse_choice(vocabulary: object, value: object) -> str | None:
    word = (_parse_text(value) or "").lower()
    return word if word in get_args(vocabulary) else None


def _parse_names(value: object) -> list[str] | None:
    names = [
        _parse_name(item)
        for item in (value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [None])
    ]
    return None if None in names else list(dict.fromkeys(filter(None, names)))


def _parse_tags(value: object) -> list[str] | None:
    """Tags from a list, or from one line with commas or else spaces between them."""
    names = _parse_names(value.split() if isinstance(value, str) and "," not in value else value)
    if names is None or len(names) > MAX_TAGS:
        return None
    return list(dict.fromkeys(name.removeprefix("#") or name for name in names))


def _parse_datetime(value: object) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(_parse_text(value) or "")
        return moment if 1000 < moment.year <= 9000 else None
    return None


def _parse_aware_datetime(value: object) -> datetime | None:
    moment = _parse_datetime(value)
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


def _parse_day(value: object) -> datetime | None:
    """The value if it is a bare date, the only kind that is written back unchanged."""
    moment = _parse_aware_datetime(value)
    return moment if moment and moment.time() == time() and value == day(moment) else None


def _are_own_sources(value: object) -> bool:
    return isinstance(value, list) and all(_OWN_SOURCE.fullmatch(_parse_text(item) or "") for item in value)
