"""Reads a page's file into Wikifold's terms: content with its own links, timeline entries and properties."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from wikifold.base import limits
from wikifold.base.files.problems import UnreadableError
from wikifold.base.text import one_line
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.merging import without_forgotten
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.wiki.files.flavours import Flavour
from wikifold.wiki.files.link_syntax import REF, with_line_feeds
from wikifold.wiki.files.links import LinkResolver
from wikifold.wiki.files.pages import NoteFile, body_of
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.schema_v3 import from_schema_v3
from wikifold.wiki.files.timeline import TimelineLine, count_timelines, split_timeline, write_timeline
from wikifold.wiki.forgetting.stale import StaleCopy
from wikifold.wiki.pages.editor import PageEditor


@dataclass
class FileVersion:
    content: str
    heading: str  # the title above the content, in a file that Wikifold wrote
    events: list[TimelineLine]
    properties: str
    had_forgotten_text: bool
    needs_rewrite: bool  # it is not quite as it was typed, so the file is to be written again


class VersionReader:
    def __init__(self, resolver: LinkResolver, ids: IdMap, flavour: Flavour) -> None:
        self._resolver, self._ids, self._flavour = resolver, ids, flavour

    def read(
        self,
        note: NoteFile,
        path: str,
        base: PageRecord | None = None,
        in_wiki: str = "",
        stale_copy: StaleCopy | None = None,
    ) -> FileVersion:
        """The version of a page that a note holds. With a `stale_copy`, the note's fields lose forgotten words too."""
        text, properties = self._translate_links(note, path, base)
        base_content = with_line_feeds(base.content) if base else ""
        content, events, rest = self._split_off_timeline(note, text, base_content)
        heading = ""
        if note.page_id:
            content, heading = from_schema_v3(content, base_content)
            content += "\n" * bool(content)
        if rest:  # typed below the timeline, as the end of a file is the easiest place to type
            content = f"{content.rstrip()}\n\n{rest}\n".lstrip("\n")
        kept = without_forgotten(
            stale_copy.content(content) if stale_copy else content, self._ids.forgotten, base_content, in_wiki
        )
        if len(kept) > limits.PAGE_CHARACTERS:
            raise UnreadableError(f"it is longer than the limit of {limits.PAGE_CHARACTERS:,} characters. Split it.")
        kept_events = [event for event in events if self._ids.forgotten.isdisjoint(_cited_ids(event))]
        if stale_copy and base:
            heading, properties = stale_copy.name(heading) or "", stale_copy.properties(properties)
            kept_events = [line._replace(event=text) for line in kept_events if (text := stale_copy.event(line.event))]
            note.title = note.title and stale_copy.name(note.title)
            note.shelf = base.shelf if note.shelf and not stale_copy.name(note.shelf) else note.shelf
            note.tags, note.aliases = stale_copy.names(note.tags), stale_copy.names(note.aliases)
        had_forgotten_text = kept != content or kept_events != events or bool(stale_copy and stale_copy.left_out)
        return FileVersion(
            kept,
            heading,
            kept_events,
            properties,
            had_forgotten_text,
            had_forgotten_text or bool(note.page_id and rest),
        )

    def _translate_links(self, note: NoteFile, path: str, base: PageRecord | None) -> tuple[str, str]:
        resolver, properties = self._resolver, note.properties
        resolver.to_wiki(properties, path)  # for the names that it gives to new pages
        body = self._ids.in_text(note.body)
        if base is None or not note.page_id:
            return resolver.to_wiki(body, path), properties
        is_as_written = properties == resolver.properties_to_folder(base.properties, path)
        return resolver.to_wiki_edited(body, path, body_of(base)), base.properties if is_as_written else properties

    def _split_off_timeline(self, note: NoteFile, text: str, base_content: str) -> tuple[str, list[TimelineLine], str]:
        """The content, the timeline's entries and what follows. In other notes, a Timeline heading is just content."""
        if note.page_id:
            return split_timeline(text) if count_timelines(text) > count_timelines(base_content) else (text, [], "")
        if self._flavour == "wiki-kb" or (note.title and note.type):
            content, events, rest = split_timeline(text, rule=self._flavour != "wiki-kb")
            if content != text and (events or not rest) and content.count("```") % 2 == 0:
                return content.rstrip() + "\n", events, rest
        return text, [], ""


def new_events(events: list[TimelineLine], timeline: list[TimelineLine]) -> list[TimelineLine]:
    """The events that `timeline` lacks. Its entries are compared as they would be read back from a file."""
    unmatched = Counter(map(_comparison_key, split_timeline(write_timeline(timeline))[1]))
    added = []
    for event in events:
        unmatched[_comparison_key(event)] -= 1
        added += [event] if unmatched[_comparison_key(event)] < 0 else []
    return added


def append_events(transaction: ImportTransaction, editor: PageEditor, events: list[TimelineLine]) -> None:
    for day, event, transcript_id, message in sorted(events, key=lambda line: line.day):
        at = datetime.fromisoformat(f"{day}-01"[:10]).replace(tzinfo=UTC)
        if transcript_id and transaction.has_transcript(transcript_id):
            editor.note_by_hand(event, at, transcript_id, message, day=day)
        else:
            editor.note_by_hand(event, at, day=day)


def _cited_ids(event: TimelineLine) -> set[str | None]:
    return {event.transcript_id, *(ref[2] for ref in REF.finditer(event.event))}


def _comparison_key(event: TimelineLine) -> TimelineLine:
    return event._replace(event=one_line(event.event))
