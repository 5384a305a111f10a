"""Turns an edited file into a revision, merging it with what the wiki has done since the two last agreed."""

from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import dirname
from typing import Any
from unicodedata import normalize

from wikifold.base import limits
from wikifold.base.files.problems import UnreadableError
from wikifold.base.redaction import redact
from wikifold.base.text import digest, name_key
from wikifold.features.vault.importer.creating import as_name, unique_names
from wikifold.features.vault.importer.merging import merge_texts, shared_lines
from wikifold.features.vault.importer.reviving import was_emptied, was_erased
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.features.vault.importer.versions import VersionReader, append_events, new_events
from wikifold.markdown.compose import escape
from wikifold.store.properties import properties_of
from wikifold.store.tables import Page
from wikifold.wiki.files.flavours import FOLDER_TYPES
from wikifold.wiki.files.front_matter import read_properties
from wikifold.wiki.files.names import stem_for, stem_of
from wikifold.wiki.files.pages import MAX_TAGS, inline_tags
from wikifold.wiki.files.records import PageRecord, merged_into, read_records
from wikifold.wiki.files.schema_v3 import heading_of
from wikifold.wiki.files.timeline import TimelineLine
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.history.log import former_status, revision_of
from wikifold.wiki.pages.hand_edits import replace_content
from wikifold.wiki.pages.lookup import successor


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
        return self._stale_copy.name(as_name(stem_of(self._path))) is None

    def apply(self) -> bool:
        """Merge the file into its page. Returns False if the file has nothing new."""
        transaction, page, version = self._transaction, self.page, self._version
        content = version.content
        # An undo empties the page that it deletes, so an edit brings back the whole file, not just the edited lines.
        is_undone = was_emptied(page) and not was_erased(transaction, page)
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
        titles = [note.title, as_name(self._version.heading) if heading_changed else None]
        types = [note.type]
        stem = normalize("NFC", stem_of(self._path))  # macOS and some zips take the accents in names apart
        if moved_from and stem not in (normalize("NFC", stem_of(moved_from)), stem_for(base.title)):
            # A note whose name is a slug has its title elsewhere.
            titles.append(self._stale_copy.name(as_name(stem)) if note.page_id or not note.title else None)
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
        return [alias for alias in unique_names(note.aliases) if name_key(alias) not in existing]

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
        in_file = unique_names([*self._edit.file.note.tags, *inline])
        self.as_written &= current == base.tags
        kept = [tag for tag in current if tag in in_file or tag not in base.tags]
        return unique_names([*kept, *(tag for tag in in_file if tag not in base.tags)])[:MAX_TAGS]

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
