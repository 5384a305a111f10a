"""A page as its file now has it, in Wikifold's own terms."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from wikifold.base import limits
from wikifold.base.files.problems import UnreadableError
from wikifold.base.text import one_line
from wikifold.features.vault.importer.ids import Ids
from wikifold.features.vault.importer.merging import without_forgotten
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.wiki.files.flavours import Flavour
from wikifold.wiki.files.link_syntax import REF, with_line_feeds
from wikifold.wiki.files.links import LinkResolver
from wikifold.wiki.files.pages import NoteFile, body_of
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.shape import unshaped
from wikifold.wiki.files.timeline import TimelineLine, count_timelines, split_timeline, write_timeline
from wikifold.wiki.forgetting.stale import StaleCopy
from wikifold.wiki.pages.editor import PageEditor


@dataclass
class Version:
    content: str
    heading: str  # the title above the content, in a file that Wikifold wrote
    events: list[TimelineLine]
    properties: str
    held_forgotten: bool
    tidied: bool  # it is not quite as it was typed, so the file is to be written again


class VersionReader:
    def __init__(self, atlas: LinkResolver, ids: Ids, flavour: Flavour) -> None:
        self._atlas, self._ids, self._flavour = atlas, ids, flavour

    def read(
        self,
        note: NoteFile,
        path: str,
        base: PageRecord | None = None,
        in_wiki: str = "",
        copy: StaleCopy | None = None,
    ) -> Version:
        """With a `copy`, the note's own fields lose their forgotten words too."""
        text, properties = self._inward(note, path, base)
        known = with_line_feeds(base.content) if base else ""
        content, events, rest = self._split(note, text, known)
        heading = ""
        if note.page_id:
            content, heading = unshaped(content, known)
            content += "\n" * bool(content)
        if rest:  # typed below the timeline, as the end of a file is the easiest place to type
            content = f"{content.rstrip()}\n\n{rest}\n".lstrip("\n")
        kept = without_forgotten(copy.content(content) if copy else content, self._ids.forgotten, known, in_wiki)
        if len(kept) > limits.PAGE_CHARACTERS:
            raise UnreadableError(f"it is longer than the limit of {limits.PAGE_CHARACTERS:,} characters. Split it.")
        remembered = [event for event in events if self._ids.forgotten.isdisjoint(_cited(event))]
        if copy and base:
            heading, properties = copy.name(heading) or "", copy.properties(properties)
            remembered = [one._replace(event=text) for one in remembered if (text := copy.event(one.event))]
            note.title = note.title and copy.name(note.title)
            note.shelf = base.shelf if note.shelf and not copy.name(note.shelf) else note.shelf
            note.tags, note.aliases = copy.names(note.tags), copy.names(note.aliases)
        held_forgotten = kept != content or remembered != events or bool(copy and copy.left_out)
        return Version(
            kept, heading, remembered, properties, held_forgotten, held_forgotten or bool(note.page_id and rest)
        )

    def _inward(self, note: NoteFile, path: str, base: PageRecord | None) -> tuple[str, str]:
        atlas, properties = self._atlas, note.properties
        atlas.inward(properties, path)  # for the names that it gives to new pages
        body = self._ids.in_text(note.body)
        if base is None or not note.page_id:
            return atlas.inward(body, path), properties
        is_as_written = properties == atlas.outward_properties(base.properties, path)
        return atlas.inward_again(body, path, body_of(base)), base.properties if is_as_written else properties

    def _split(self, note: NoteFile, text: str, known: str) -> tuple[str, list[TimelineLine], str]:
        """In anyone else's note, a heading called Timeline is just content."""
        if note.page_id:
            return split_timeline(text) if count_timelines(text) > count_timelines(known) else (text, [], "")
        if self._flavour == "wiki-kb" or (note.title and note.type):
            content, events, rest = split_timeline(text, rule=self._flavour != "wiki-kb")
            if content != text and (events or not rest) and content.count("```") % 2 == 0:
                return content.rstrip() + "\n", events, rest
        return text, [], ""


def new_events(events: list[TimelineLine], known: list[TimelineLine]) -> list[TimelineLine]:
    """Those that the timeline lacks. What it has is compared as a file would give it back."""
    left = Counter(map(_key, split_timeline(write_timeline(known))[1]))
    fresh = []
    for event in events:
        left[_key(event)] -= 1
        fresh += [event] if left[_key(event)] < 0 else []
    return fresh


def append_events(work: ImportTransaction, editor: PageEditor, events: list[TimelineLine]) -> None:
    for day, event, transcript_id, message in sorted(events, key=lambda one: one.day):
        entry = editor.note(event, datetime.fromisoformat(f"{day}-01"[:10]).replace(tzinfo=UTC))
        entry.day, entry.by_hand = day, True
        if transcript_id and work.has_transcript(transcript_id):
            entry.transcript_id, entry.message = transcript_id, message


def _cited(event: TimelineLine) -> set[str | None]:
    return {event.transcript_id, *(ref[2] for ref in REF.finditer(event.event))}


def _key(event: TimelineLine) -> TimelineLine:
    return event._replace(event=one_line(event.event))
