"""Writes an export's `index.md` and `log.md`, and takes the generated page list out of an index."""

import re
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import groupby

from pydantic import BaseModel

from wikifold.base.clock import day, localize, zone_label
from wikifold.base.text import Description, Name, PageText
from wikifold.markdown.compose import escape
from wikifold.store.schedules import Zone
from wikifold.store.tables import Change
from wikifold.wiki.files.directory import DirectoryEntry
from wikifold.wiki.files.flavours import LIST_START
from wikifold.wiki.files.link_syntax import with_line_feeds
from wikifold.wiki.files.schema_v3 import heading_of, with_fence_closed

LOGGED_CHANGES = 1_000

_LIST_END = "<!-- end of page list -->"
_LISTING = re.compile(f"\n*{LIST_START}.*?(?:{_LIST_END}|\\Z)", re.DOTALL)
_LIST_LINE = re.compile(r"## |[-*+] +\[\[")  # a formatter may have changed the bullets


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
