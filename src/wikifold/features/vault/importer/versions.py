"""Reads a page's file into Wikifold's terms: content with its own links, timeline entries and properties."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from wikifold.base import limits
from wikifold.base.diff import Matcher
from wikifold.base.errors import UnreadableError
from wikifold.base.redaction import redact
from wikifold.base.text import one_line
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.merge import hunks, merge, with_endings_of
from wikifold.wiki.files.links import REF, LinkResolver, with_line_feeds
from wikifold.wiki.files.manifest import Flavour
from wikifold.wiki.files.pages import NoteFile, body_of
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.schema_v3 import TimelineLine, count_timelines, from_schema_v3, split_timeline, write_timeline
from wikifold.wiki.forgetting.stale import StaleCopy
from wikifold.wiki.forgetting.statements import without_citations_of
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.timeline import reads_as_filing

CONFLICT = "**Conflict:** this was edited in a file too, where it read:"

_SPACED_LINE = re.compile(r"\n+.+")  # with the line breaks before it, since blank lines line up with any others
_WORDED_LINE = re.compile(r"(?!\s*(?:```|~~~))\W*\w")  # unrelated edits share rules and code fences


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
    written = split_timeline(write_timeline(timeline))[1]
    # A filing's words follow the page's statements, so an earlier copy of the file may have others.
    gone = _unmatched(written, events, _comparison_key)
    return _unmatched(_unmatched(events, written, _comparison_key), gone, _filing_key)


def _unmatched(
    events: list[TimelineLine], others: list[TimelineLine], key: Callable[[TimelineLine], TimelineLine]
) -> list[TimelineLine]:
    remaining = Counter(map(key, others))
    unmatched = []
    for event in events:
        remaining[key(event)] -= 1
        unmatched += [event] if remaining[key(event)] < 0 else []
    return unmatched


def append_events(
    transaction: ImportTransaction, editor: PageEditor, events: list[TimelineLine], *, exported: bool = False
) -> None:
    """Add a file's entries. In an `exported` file some are filings', which must go when their source is forgotten."""
    for day, event, transcript_id, message in sorted(events, key=lambda line: line.day):
        at = datetime.fromisoformat(f"{day}-01"[:10]).replace(tzinfo=UTC)
        if transcript_id and transaction.has_transcript(transcript_id):
            if exported and not message and reads_as_filing(event):
                editor.note(event, at, source=transcript_id)
            else:
                editor.note_by_hand(event, at, transcript_id, message, day=day)
        else:
            editor.note_by_hand(event, at, day=day)


def _cited_ids(event: TimelineLine) -> set[str | None]:
    return {event.transcript_id, *(ref[2] for ref in REF.finditer(event.event))}


def _comparison_key(event: TimelineLine) -> TimelineLine:
    return event._replace(event=one_line(event.event))


def _filing_key(event: TimelineLine) -> TimelineLine:
    is_filing = event.transcript_id and not event.message and reads_as_filing(event.event)
    return event._replace(event="") if is_filing else event


# Merges a file's version of a text with the wiki's. Where they conflict, the page shows both.


class MergedText(NamedTuple):
    text: str
    has_conflict: bool = False
    as_in_file: bool = True  # the wiki had nothing to add


def merge_texts(base: str, in_file: str, in_wiki: str) -> MergedText:
    """A three-way merge. Line endings and trailing line breaks are the wiki's, since editors change them unasked."""
    old, yours, theirs = (with_line_feeds(text).rstrip("\n") for text in (base, in_file, in_wiki))
    ending = with_line_feeds(in_wiki)[len(theirs) :]
    if yours not in (old, theirs):  # the file was redacted, perhaps by stricter rules than the other two
        old, theirs = (redact(text).rstrip("\n") for text in (old, theirs))
    if yours in (old, theirs):
        return MergedText(in_wiki, as_in_file=yours == theirs)
    old = _with_shared_edits(old, yours, theirs)
    wiki_lines = {line.lstrip("> ") for line in theirs.split("\n")}
    has_conflict = False

    def resolve_conflict(before: Sequence[str], typed: list[str], saved: list[str]) -> list[str]:
        # Only what the person wrote is quoted. The rest of their version may be what the wiki has since forgotten.
        nonlocal has_conflict
        base_lines = set(before)
        added = [
            line
            for line in typed
            if not line.strip() or (line not in base_lines and line.lstrip("> ") not in wiki_lines)
        ]
        if not any(map(str.strip, added)):
            deleted = base_lines.difference(typed, [""])
            return [line for line in saved if line not in deleted]
        has_conflict = True
        return [*saved, "", f"> {CONFLICT}", ">", *(f"> {line}".rstrip() for line in added), ""]

    text = yours if old == theirs else merge(old, yours, theirs, resolve_conflict).rstrip("\n")
    ending = ending if theirs else "\n" * bool(text)
    restored = with_endings_of(in_wiki, text + ending) if "\r" in in_wiki else text + ending
    return MergedText(restored, has_conflict, text == yours)


def _with_shared_edits(base_text: str, in_file: str, in_wiki: str) -> str:
    """The base with the lines that both sides have gained, which a merge would otherwise add twice.

    An editor that saves over a rewritten file sends the edits of its earlier saves again, and may have typed on.
    """
    spaced = [_SPACED_LINE.findall("\n\n" + text) for text in (base_text, in_file, in_wiki)]
    base, yours, theirs = ([line.lstrip("\n") for line in lines] for lines in spaced)
    spaced_base, spaced_yours, spaced_theirs = spaced
    twins = {  # the index in `theirs` of each of your lines that the wiki has, or has the first words of
        own: other
        for _, start, end, other_start, other_end in Matcher(yours, theirs).get_opcodes()
        for own, other in zip(range(start, end), range(other_start, other_end), strict=False)
        if yours[own] == theirs[other] or yours[own].startswith(theirs[other] + " ")
    }
    # Lines of the base that the wiki has replaced with nothing but yours.
    replaced, your_lines = set[int](), set(yours)
    for hunk in hunks(base, theirs):
        if hunk.new and your_lines.issuperset(hunk.new):
            replaced.update(range(hunk.start, hunk.end))
    lines: list[str] = []
    follows_shared = False
    for code, start, end, own_start, own_end in Matcher(base, yours).get_opcodes():
        before = "\n".join(base[start:end])
        shared = [twins[own] for own in range(own_start, own_end) if own in twins]
        # A line that the wiki has only shortened was not typed on.
        if code != "equal" and any(_WORDED_LINE.match(theirs[i]) and theirs[i] not in before for i in shared):
            lines += (spaced_base[index] for index in range(start, end) if index not in replaced)
            lines += (spaced_theirs[index] for index in shared)
            follows_shared = True
        elif (
            follows_shared and code == "equal"
        ):  # the next line of the base is spaced from the shared ones as you have it
            lines += [spaced_yours[own_start], *spaced_base[start + 1 : end]]
            follows_shared = False
        else:
            lines += spaced_base[start:end]
    return "".join(lines).removeprefix("\n").removeprefix("\n")


def shared_lines(text: str, other: str) -> str:
    """A base for two texts whose real one is unknown. Merged against it, all that either has is kept."""
    lines = set(other.split("\n"))
    return "\n".join(line for line in text.split("\n") if line in lines)


def without_forgotten(text: str, forgotten: Collection[str], base: str = "", in_wiki: str = "") -> str:
    """Drops the blocks that cite a forgotten transcript.

    One that the wiki has kept, or that a person has reworded since `base`, only loses that citation.
    """
    if not forgotten or "Transcript:" not in text:
        return text
    document = Document(text)
    before, after, kept = ({piece.hash: piece for piece in parse(source)} for source in (base, text, in_wiki))
    reworded = {citation for key, piece in before.items() if key not in after for citation in piece.all_citations}
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if lost := {citation.transcript_id for citation in piece.all_citations}.intersection(forgotten):
            is_reworded = piece.hash not in before and not reworded.isdisjoint(piece.all_citations)
            remaining = [piece] if is_reworded or piece.hash in kept else []
            for transcript_id in lost:
                remaining = [
                    part for kept_piece in remaining for part in without_citations_of(kept_piece, transcript_id)
                ]
            document.splice(index, index + 1, remaining)
    return document.render()
