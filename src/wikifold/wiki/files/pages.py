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
from wikifold.wiki.files.front_matter import read_properties, split_front_matter, write_front_matter
from wikifold.wiki.files.link_syntax import MAY_HOLD_CODE, REF, with_line_feeds
from wikifold.wiki.files.links import LinkResolver
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.shape import shaped
from wikifold.wiki.files.timeline import write_timeline

MOST_TAGS = 50

# Ours stand under this prefix when a person's front matter has the plain key for a purpose of its own.
_OWN = "wikifold_"
_OWN_SOURCE = re.compile(rf"(?i:raw)/.*{ID_PATTERN}\.md")
_INLINE_TAG = re.compile(r"#(?<!\S#)(?=[\d/_-]*[^\W\d_])([\w/-]{1,100})(?![\w/-])")
_WIKILINK = re.compile(r"\[\[[^\[\]\n]{1,600}\]\]")


@dataclass
class NoteFile:
    """What a file says. A field that it does not set is None."""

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
    mended: list[str] = field(default_factory=list)


def body_of(record: PageRecord) -> str:
    """All that follows the front matter, with Wikifold's own links."""
    return f"{shaped(with_line_feeds(record.content), record.title)}\n\n{write_timeline(record.events)}"


def write_page(record: PageRecord, atlas: LinkResolver, zone: tzinfo) -> str:
    path = atlas.files[record.id].path
    cited = dict.fromkeys(ref[2] for ref in REF.finditer(record.content) if ref[1] == "Transcript")
    fields: dict[str, Any] = {
        "title": record.title,
        "created": stored_in_zone(record.created_at, zone).date(),
        "updated": stored_in_zone(record.updated_at, zone).date(),
        "type": record.type,
        "tags": record.tags,
        "sources": [atlas.files[one].path for one in cited if one in atlas.files],
        "status": record.status,
    }
    fields |= {name: value for name, value in (("aliases", record.aliases), ("shelf", record.shelf)) if value}
    theirs = read_properties(record.properties)[0] if record.properties else {}
    fields = {
        _OWN * (name in theirs) + name: value
        for name, value in fields.items()
        if not (name in theirs and name in ("created", "updated", "sources"))
    }
    fields |= {f"{_OWN}id": record.id, f"{_OWN}revision": record.revision}
    front_matter = write_front_matter(fields, atlas.outward_properties(record.properties, path))
    return front_matter + atlas.outward(body_of(record), path)


def read_note(text: str) -> NoteFile:
    """A key is taken for one of Wikifold's fields only if its value fits. Otherwise it stays a property."""
    properties, body, mended = split_front_matter(text)
    note = NoteFile(body, mended=mended)
    if not properties:
        return note
    keys = {name.lower(): name for name in properties}
    sources = {name: one.source for name, one in properties.items()}

    def take(name: str, read: Any, *, keep: bool = False) -> Any:
        key = keys.get(_OWN + name) or keys.get(name, "")
        if key not in properties or (value := read(properties[key].value)) is None:
            return None
        if not keep:
            sources[key] = properties.pop(key).comments
        return value

    note.page_id = take(f"{_OWN}id", lambda value: value if re.fullmatch(ID_PATTERN, _text(value) or "") else None)
    note.revision = take(
        f"{_OWN}revision", lambda value: int(value) if re.fullmatch(r"\d{1,9}", _text(value) or "") else None
    )
    note.title = take("title", _name) or shorten(take("title", _text, keep=True) or "", limits.NAME_CHARACTERS) or None
    note.type = take("type", lambda value: _one_of(PageType, value))
    note.status = take("status", lambda value: _one_of(PageStatus, value))
    note.shelf = take("shelf", _name)
    note.tags = take("tags", _tags) or (take("tags", _names, keep=True) or [])[:MOST_TAGS]
    note.aliases = take("aliases", _names) or take("alias", _names) or []
    dates = (take(name, _as_written, keep=True) for name in ("updated", "last_modified", "date", "created"))
    note.written = next(filter(None, dates), None)
    note.created = take("created", _day) or take("created", _moment, keep=True)
    note.updated = take("updated", _day) or take("updated", _moment, keep=True)
    note.updated = note.updated or take("last_modified", _moment, keep=True)
    take("sources", lambda value: value == [] or (note.page_id and _are_own_sources(value)) or None)
    note.properties = "".join(sources.values())
    return note


def inline_tags(content: str) -> list[str]:
    """Obsidian's `#tag` and `#a/b`, but not in code or in links."""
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


def _text(value: object) -> str | None:
    return one_line(value) if isinstance(value, str) else None


def _name(value: object) -> str | None:
    text = _text(value)
    return text if text is not None and len(text) <= limits.NAME_CHARACTERS else None


def _one_of(vocabulary: object, value: object) -> str | None:
    word = (_text(value) or "").lower()
    return word if word in get_args(vocabulary) else None


def _names(value: object) -> list[str] | None:
    names = [
        _name(item)
        for item in (value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [None])
    ]
    return None if None in names else list(dict.fromkeys(filter(None, names)))


def _tags(value: object) -> list[str] | None:
    """A list, or one line of them with commas or else spaces between."""
    names = _names(value.split() if isinstance(value, str) and "," not in value else value)
    if names is None or len(names) > MOST_TAGS:
        return None
    return list(dict.fromkeys(name.removeprefix("#") or name for name in names))


def _as_written(value: object) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(_text(value) or "")
        return moment if 1000 < moment.year <= 9000 else None
    return None


def _moment(value: object) -> datetime | None:
    moment = _as_written(value)
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


def _day(value: object) -> datetime | None:
    """Only a bare date is written back as it was."""
    moment = _moment(value)
    return moment if moment and moment.time() == time() and value == day(moment) else None


def _are_own_sources(value: object) -> bool:
    return isinstance(value, list) and all(_OWN_SOURCE.fullmatch(_text(item) or "") for item in value)
