"""Turns an import's files into new pages, and into revisions of those that the wiki has."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from posixpath import dirname
from typing import Any, NamedTuple
from unicodedata import normalize

from sqlmodel import col, select

from wikifold.base import limits
from wikifold.base.clock import UNDATED, localize, plausible_time
from wikifold.base.errors import UnreadableError
from wikifold.base.redaction import redact
from wikifold.base.text import digest, name_key, one_line, plural, shorten
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.features.vault.importer.versions import (
    FileVersion,
    VersionReader,
    append_events,
    merge_texts,
    new_events,
    shared_lines,
)
from wikifold.markdown.compose import escape
from wikifold.markdown.document import Document
from wikifold.store.paging import batches
from wikifold.store.tables import Page, Revision
from wikifold.wiki.files.links import DirectoryEntry
from wikifold.wiki.files.loading import load_from_citations
from wikifold.wiki.files.manifest import FOLDER_TYPES, Flavour, stem_for, stem_of
from wikifold.wiki.files.pages import MAX_TAGS, inline_tags
from wikifold.wiki.files.records import PageRecord, merged_into, read_records
from wikifold.wiki.files.schema_v3 import TimelineLine, heading_of, read_properties
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.history.log import former_status, revision_of
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.hand_edits import replace_content
from wikifold.wiki.pages.lookup import properties_of, successor

# wiki-kb's v2 pages have these in a quotation under the title.
_V2_FIELD = re.compile(r"^> *\*\*(aliases|status)\*\*: *(.+)$", re.MULTILINE)
_V2_NAMES = re.compile(r"[,，、]")

_PATHS_SHOWN = 3


# Makes pages of files that the wiki has not seen.


class NewPageFile(NamedTuple):
    file: PageFile
    head: DirectoryEntry
    aliases: list[str]


def _as_name(text: str) -> str:
    return shorten(redact(one_line(text)), limits.NAME_CHARACTERS)


def describe_new_page(file: PageFile, page_id: str, flavour: Flavour, arrived_at: datetime) -> NewPageFile:
    """Work out a new page's title, type and aliases. They are needed first, for the other files' links."""
    note, folder = file.note, dirname(file.path)
    v2_fields = dict(_V2_FIELD.findall(note.body)) if flavour == "wiki-kb" else {}
    # Obsidian takes the file's name for the title. The others name files by a slug.
    heading = _as_name(heading_of(note.body)) if flavour != "markdown" and not note.title else ""
    name = _as_name(stem_of(file.path)) or "Untitled"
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
        shelf=note.shelf or _as_name(subfolder if is_layout else folder),
        summary="",
        created_at=note.created or note.updated or arrived_at,
        revision=0,
        merged_into=None,
    )
    v2_aliases = map(_as_name, _V2_NAMES.split(v2_fields["aliases"])) if "aliases" in v2_fields else ()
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
        tags=_unique_names([*note.tags, *inline_tags(version.content)])[:MAX_TAGS],
        shelf=entry.shelf,
        created_at=entry.created_at,
        content=version.content,
    )
    # A note's arrival says nothing of its age.
    written_at = (
        plausible_time(note.written and localize(note.written, transaction.wiki.zone), change_set.change.at) or UNDATED
    )
    editor.date_blocks({placed.block.hash: written_at.isoformat() for placed in editor.document.placed()})
    editor.add_aliases(_unique_names([entry.title, *new_page.aliases, *map(_as_name, more_names)])[1:])
    if version.properties:
        editor.set_properties(version.properties)
    append_events(transaction, editor, version.events, exported=bool(note.page_id))
    if note.page_id:
        load_from_citations(editor, transaction.find_message)
    transaction.counts["new"] += 1
    return editor


def _unique_names(names: list[str]) -> list[str]:
    """The names without duplicates, keeping the first spelling of each."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return list(spellings.values())


# Turns an edited file into a revision, merging it with what the wiki has done since the two last agreed.


@dataclass
class PageFileEdit:
    file: PageFile
    page_id: str
    record: PageRecord | None = None  # the state that the file was edited from
    revision: int | None = None  # or else the number of that state
    moved_from: str | None = None
    returned: bool = False  # the file has been put back, so a deleted page comes back with it
    is_stray: bool = False  # saved under a name that the page has since lost, so the page has another file
    typed_aliases: Sequence[str] = ()  # see `FileEntry.aliases`


class PageUpdate:
    def __init__(self, transaction: ImportTransaction, reader: VersionReader, edit: PageFileEdit) -> None:
        self._transaction, self._edit, self._path = transaction, edit, edit.file.path
        original = transaction.session.get_one(Page, edit.page_id)
        self.page = successor(transaction.session, original)
        self._was_merged = original is not self.page
        (self._current,) = read_records(
            transaction.session, [self.page.id], merged_into(transaction.session, self.page.id)
        )
        base = edit.record or self._earlier_record(original, edit.revision)
        self._stale_copy = StaleCopy(
            transaction.session,
            transaction.wiki,
            original,
            edit.revision or (edit.record.revision if edit.record else None),
        )
        self._version = reader.read(edit.file.note, self._path, base, self.page.content, self._stale_copy)
        self._base = base.model_copy(update={"content": self._stale_copy.content(base.content)})
        self.as_written = not (self._version.needs_rewrite or self._was_merged or self._stale_copy.is_stale)

    @property
    def has_a_forgotten_name(self) -> bool:
        """Whether the file's name holds words that were forgotten from the page."""
        return self._stale_copy.name(_as_name(stem_of(self._path))) is None

    def apply(self) -> bool:
        """Merge the file into its page. Returns False if the file has nothing new."""
        transaction, page, version = self._transaction, self.page, self._version
        content = version.content
        # An undo empties the page that it deletes, so an edit brings back the whole file, not just the edited lines.
        is_undone = _was_emptied(page) and not _was_erased(transaction, page)
        is_wanted = self._edit.returned or content.strip() != self._base.content.strip()
        merged = merge_texts(page.content if is_undone and is_wanted else self._base.content, content, page.content)
        if len(merged.text) > limits.PAGE_CHARACTERS:
            raise UnreadableError(f"the page would pass the limit of {limits.PAGE_CHARACTERS:,} characters.")
        self.as_written &= merged.as_in_file
        if version.had_forgotten_text:
            transaction.report.notices.append(f"{self._path}: {LEFT_OUT}")
        if merged.has_conflict:
            self._report_conflict("it was edited in the wiki too, and now shows both versions. Delete one.")
        fields, aliases = ({}, []) if self._was_merged else self._changed_fields()
        properties, events = self._merged_properties(), self._new_events()
        dropped = set() if self._was_merged or self._stale_copy.is_stale else self._dropped_aliases()
        has_changes = fields or aliases or dropped or events or merged.text != page.content
        has_changes = has_changes or properties != self._current.properties
        if page.status == "deleted" and (has_changes or (self._edit.returned and merged.text.strip())):
            fields["status"] = self._edit.file.note.status or former_status(transaction.session, page)
            if not self._edit.returned:
                self._report_conflict("it was deleted in the wiki but edited here, so the page is back.")
        elif not has_changes:
            return False

        editor = transaction.change_set.editor(page.id)
        if title := fields.pop("title", None):
            editor.rename(title)
        editor.update(**fields)
        if merged.text != page.content:
            replace_content(editor, redact(merged.text))  # a secret may be whole only now
            self.as_written &= editor.document.render() == merged.text
        editor.add_aliases(aliases)
        editor.remove_aliases(dropped)
        if properties != self._current.properties:
            editor.set_properties(properties)
        append_events(transaction, editor, events)
        return True

    def _earlier_record(self, page: Page, number: int | None) -> PageRecord:
        """The page's record at an earlier revision. Forgetting may have taken words from it that the file still has."""
        session = self._transaction.session
        revision_and_change = revision_of(session, page.id, number, None) if number else None
        if revision_and_change is None:
            return self._current.model_copy(
                update={"content": shared_lines(self._current.content, self._edit.file.note.body)}
            )
        revision, change = revision_and_change
        properties = properties_of(session, [page.id], change.number).get(page.id, "")
        return self._current.model_copy(update=revision.snapshot | {"properties": properties})

    def _changed_fields(self) -> tuple[dict[str, Any], list[str]]:
        note, base, page, moved_from = self._edit.file.note, self._base, self.page, self._edit.moved_from
        heading_changed = self._version.heading != heading_of(f"# {escape(base.title)}")
        titles = [note.title, _as_name(self._version.heading) if heading_changed else None]
        types = [note.type]
        stem = normalize("NFC", stem_of(self._path))  # macOS and some zips take the accents in names apart
        if moved_from and stem not in (normalize("NFC", stem_of(moved_from)), stem_for(base.title)):
            # A note whose name is a slug has its title elsewhere.
            titles.append(self._stale_copy.name(_as_name(stem)) if note.page_id or not note.title else None)
        if moved_from and dirname(moved_from) != dirname(self._path):
            types.append(FOLDER_TYPES.get(dirname(self._path).lower()))
        candidates: dict[str, Sequence[str | None]] = {
            "title": titles,
            "type": types,
            "status": [note.status],
            "shelf": [note.shelf or ("" if note.page_id else None)],
        }
        fields: dict[str, Any] = {}
        aliases = self._new_aliases()
        for name, values in candidates.items():
            old, current = getattr(base, name), getattr(page, name)
            value = next(
                (
                    candidate
                    for candidate in values
                    if candidate != old and (candidate or (candidate == "" and name == "shelf"))
                ),
                old,
            )
            if value in (old, current):
                self.as_written &= value == current
                continue
            if current in (old, "deleted"):
                fields[name] = value
                self.as_written &= not (note.page_id and name in ("title", "type"))
            else:
                aliases += [value] if name == "title" else []
                self._report_conflict(
                    f"its {name} is {current!r} in the wiki, and was {value!r} here. The wiki's stands."
                )
        if (tags := self._merged_tags()) != page.tags:
            fields["tags"] = tags
        return fields, aliases

    def _new_aliases(self) -> list[str]:
        """The file's aliases that the page does not have, and did not have when the file was written."""
        note, base, current = self._edit.file.note, self._base, self._current.aliases
        existing = {name_key(name) for name in (self.page.title, *base.aliases, *current)}
        return [alias for alias in _unique_names(note.aliases) if name_key(alias) not in existing]

    def _dropped_aliases(self) -> set[str]:
        """The keys of the aliases deleted from the file. Broken front matter may only seem to lack them."""
        note = self._edit.file.note
        if not self._edit.record or note.invalid_keys:
            return set()
        previous = {name_key(alias) for alias in self._base.aliases if alias in self._current.aliases}
        if not note.page_id:  # a person's own file never showed the names that the wiki gave its page
            previous = {key for key in previous if digest(key) in self._edit.typed_aliases}
        return previous - {name_key(name) for name in (note.title or "", stem_of(self._path), *note.aliases)}

    def _merged_tags(self) -> list[str]:
        base, current = self._base, self.page.tags
        ignored = set(inline_tags(base.content)).difference(base.tags)
        inline = [tag for tag in inline_tags(self._version.content) if tag not in ignored]
        in_file = _unique_names([*self._edit.file.note.tags, *inline])
        self.as_written &= current == base.tags
        kept = [tag for tag in current if tag in in_file or tag not in base.tags]
        return _unique_names([*kept, *(tag for tag in in_file if tag not in base.tags)])[:MAX_TAGS]

    def _merged_properties(self) -> str:
        base, in_file, current = self._base.properties, self._version.properties, self._current.properties
        if current == base and not self._was_merged:
            return in_file
        self.as_written &= in_file == current
        if in_file == base:
            return current
        old, yours, theirs = (
            {key: prop.source for key, prop in read_properties(text)[0].items()} for text in (base, in_file, current)
        )
        for key in [key for key in {**old, **yours} if old.get(key) != yours.get(key)]:
            if theirs.get(key) not in (old.get(key), yours.get(key)):
                self._report_conflict(
                    f"its {key!r} was changed in another folder too. This one stands; undo has the other."
                )
            theirs[key] = yours.get(key, "")
        return "".join(theirs.values())

    def _new_events(self) -> list[TimelineLine]:
        in_file, base, current = self._version.events, self._base.events, self._current.events
        added = new_events(new_events(in_file, base), current)
        missing = len(base) - (len(in_file) - len(new_events(in_file, base)))
        self.as_written &= base == current and not missing
        if missing and self._edit.record and self._edit.file.note.page_id and not self._version.had_forgotten_text:
            notice = "a timeline is append-only, so changed or deleted entries are back. Only forgetting erases."
            self._transaction.report.notices.append(f"{self._path}: {notice}")
        return added

    def _report_conflict(self, message: str) -> None:
        self.as_written = False
        self._transaction.report.conflicts.append(f"{self._path}: {message}")


# What an import does about pages that were deleted, merged, archived or edited since its files were written.


def _was_emptied(page: Page) -> bool:
    """Whether a page was deleted by an undo or a forgetting, which also take its text."""
    return page.status == "deleted" and not Document(page.content).facts()


def _was_erased(transaction: ImportTransaction, page: Page) -> bool:
    """Whether forgetting has left nothing of a deleted page, not even of its last revision before the deletion."""
    if not (_was_emptied(page) and transaction.has_forgotten_on(page.id, since=0)):
        return False
    is_live = Revision.snapshot["status"].as_string() != "deleted"
    revisions = select(Revision).where(Revision.subject_id == page.id, is_live).order_by(col(Revision.change).desc())
    last = transaction.session.exec(revisions.limit(1)).first()
    return last is None or not Document(last.snapshot["content"]).facts()


def revive_pages(transaction: ImportTransaction, files: Mapping[str, PageFile]) -> set[str]:
    """Bring back the deleted ones among these pages, given by id with their files.

    Returns those that an undo has emptied, which only their files can fill again.
    """
    query = select(Page).filter_by(wiki_id=transaction.wiki.id)
    query = query.where((col(Page.status) == "deleted") | col(Page.merged_into).is_not(None))
    emptied, merged, erased = set(), [], []
    for original in [
        page for ids in batches(files) for page in transaction.session.exec(query.where(col(Page.id).in_(ids)))
    ]:
        page = successor(transaction.session, original)
        if page is not original:
            merged.append(files[original.id].path)
        if _was_erased(transaction, page):
            erased.append(files[original.id].path)
        elif _was_emptied(page) and page is original:
            emptied.add(page.id)
        elif page.status == "deleted":
            status = files[original.id].note.status or former_status(transaction.session, page)
            transaction.change_set.editor(page.id).update(status=status)
            transaction.revived.add(page.id)
    transaction.flush()
    report_files(
        transaction, merged, "had been merged into other pages, which hold their text. Undo the merge to part them"
    )
    report_files(transaction, erased, "had been forgotten on purpose, and stay so")
    return emptied


def report_files(transaction: ImportTransaction, paths: list[str], predicate: str) -> None:
    if paths:
        examples = ", ".join(sorted(paths)[:_PATHS_SHOWN]) + ", …" * (len(paths) > _PATHS_SHOWN)
        transaction.report.notices.append(f"The pages of {plural(len(paths), 'file')} ({examples}) {predicate}.")
