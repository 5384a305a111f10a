"""Makes a revision of an edited file, by merging it with whatever the wiki has done since the two last agreed."""

from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import dirname
from typing import Any
from unicodedata import normalize

from wikifold.base import limits
from wikifold.base.files.problems import UnreadableError
from wikifold.base.redaction import redact
from wikifold.base.text import digest, name_key
from wikifold.features.vault.importer.creating import as_name, distinct
from wikifold.features.vault.importer.merging import merge_texts, shared_lines
from wikifold.features.vault.importer.reviving import was_emptied
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.features.vault.importer.versions import VersionReader, append_events, new_events
from wikifold.markdown.compose import escape
from wikifold.store.properties import properties_of
from wikifold.store.tables import Page
from wikifold.wiki.files.flavours import FOLDER_TYPES
from wikifold.wiki.files.front_matter import read_properties
from wikifold.wiki.files.names import stem_for, stem_of
from wikifold.wiki.files.pages import MOST_TAGS, inline_tags
from wikifold.wiki.files.records import PageRecord, merged_into, read_records
from wikifold.wiki.files.shape import heading_of
from wikifold.wiki.files.timeline import TimelineLine
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.history.log import revision_of
from wikifold.wiki.pages.hand_edits import replace_content
from wikifold.wiki.pages.lookup import successor
from wikifold.wiki.pages.status import former_status


@dataclass
class Edit:
    file: PageFile
    page_id: str
    record: PageRecord | None = None  # the state that the file was edited from
    revision: int | None = None  # or else the number of that state
    moved_from: str | None = None
    returned: bool = False  # the file has been put back, so a deleted page comes back with it
    is_stray: bool = False  # saved under a name that the page has since lost, so the page has another file
    typed_aliases: Sequence[str] = ()  # see `Entry.aliases`


class PageUpdate:
    def __init__(self, work: ImportTransaction, reader: VersionReader, edit: Edit) -> None:
        self._work, self._edit, self._path = work, edit, edit.file.path
        own = work.session.get_one(Page, edit.page_id)
        self.page = successor(work.session, own)
        self._was_merged = own is not self.page
        (self._now,) = read_records(work.session, [self.page.id], merged_into(work.session, self.page.id))
        base = edit.record or self._past(own, edit.revision)
        self._copy = StaleCopy(
            work.session, work.wiki, own, edit.revision or (edit.record.revision if edit.record else None)
        )
        self._version = reader.read(edit.file.note, self._path, base, self.page.content, self._copy)
        self._base = base.model_copy(update={"content": self._copy.content(base.content)})
        self.as_written = not (self._version.tidied or self._was_merged or self._copy.is_stale)

    @property
    def has_a_forgotten_name(self) -> bool:
        """Whether its file is named after words that the page has had to forget."""
        return self._copy.name(as_name(stem_of(self._path))) is None

    def apply(self) -> bool:
        """False if the file has nothing new."""
        work, page, version = self._work, self.page, self._version
        content = version.content
        # An undo took its text as it deleted it. The edit brings back the whole file, and not just the edited lines.
        is_undone = was_emptied(page) and not work.has_forgotten_on(page.id, since=0)
        is_wanted = self._edit.returned or content.strip() != self._base.content.strip()
        merged = merge_texts(page.content if is_undone and is_wanted else self._base.content, content, page.content)
        if len(merged.text) > limits.PAGE_CHARACTERS:
            raise UnreadableError(f"the page would pass the limit of {limits.PAGE_CHARACTERS:,} characters.")
        self.as_written &= merged.as_in_file
        if version.held_forgotten:
            work.report.notices.append(f"{self._path}: {LEFT_OUT}")
        if merged.clashed:
            self._conflict("it was edited in the wiki too, and now shows both versions. Delete one.")
        fields, aliases = ({}, []) if self._was_merged else self._fields()
        properties, events = self._properties(), self._events()
        dropped = set() if self._was_merged or self._copy.is_stale else self._dropped_aliases()
        has_news = fields or aliases or dropped or events or merged.text != page.content
        has_news = has_news or properties != self._now.properties
        if page.status == "deleted" and (has_news or (self._edit.returned and merged.text.strip())):
            fields["status"] = self._edit.file.note.status or former_status(work.session, page)
            if not self._edit.returned:
                self._conflict("it was deleted in the wiki but edited here, so the page is back.")
        elif not has_news:
            return False

        editor = work.change_set.editor(page.id)
        if title := fields.pop("title", None):
            editor.rename(title)
        page.sqlmodel_update(fields)
        if merged.text != page.content:
            replace_content(editor, redact(merged.text))  # a secret may be whole only now
            self.as_written &= editor.document.render() == merged.text
        work.add_aliases(editor, aliases)
        work.remove_aliases(editor, dropped)
        if properties != self._now.properties:
            work.set_properties(editor, properties)
        append_events(work, editor, events)
        return True

    def _past(self, page: Page, number: int | None) -> PageRecord:
        """An earlier revision. Forgetting may have taken words from it that the file still has."""
        session = self._work.session
        found = revision_of(session, page.id, number, None) if number else None
        if found is None:
            return self._now.model_copy(update={"content": shared_lines(self._now.content, self._edit.file.note.body)})
        revision, change = found
        properties = properties_of(session, [page.id], change.number).get(page.id, "")
        return self._now.model_copy(update=revision.snapshot | {"properties": properties})

    def _fields(self) -> tuple[dict[str, Any], list[str]]:
        note, base, page, moved_from = self._edit.file.note, self._base, self.page, self._edit.moved_from
        is_reheaded = self._version.heading != heading_of(f"# {escape(base.title)}")
        titles = [note.title, as_name(self._version.heading) if is_reheaded else None]
        types = [note.type]
        stem = normalize("NFC", stem_of(self._path))  # macOS and some zips take the accents in names apart
        if moved_from and stem not in (normalize("NFC", stem_of(moved_from)), stem_for(base.title)):
            # A note whose name is a slug has its title elsewhere.
            titles.append(self._copy.name(as_name(stem)) if note.page_id or not note.title else None)
        if moved_from and dirname(moved_from) != dirname(self._path):
            types.append(FOLDER_TYPES.get(dirname(self._path).lower()))
        given: dict[str, Sequence[str | None]] = {
            "title": titles,
            "type": types,
            "status": [note.status],
            "shelf": [note.shelf or ("" if note.page_id else None)],
        }
        fields: dict[str, Any] = {}
        aliases = self._aliases()
        for name, values in given.items():
            old, standing = getattr(base, name), getattr(page, name)
            value = next((one for one in values if one != old and (one or (one == "" and name == "shelf"))), old)
            if value in (old, standing):
                self.as_written &= value == standing
                continue
            if standing in (old, "deleted"):
                fields[name] = value
                self.as_written &= not (note.page_id and name in ("title", "type"))
            else:
                aliases += [value] if name == "title" else []
                self._conflict(f"its {name} is {standing!r} in the wiki, and was {value!r} here. The wiki's stands.")
        if (tags := self._tags()) != page.tags:
            fields["tags"] = tags
        return fields, aliases

    def _aliases(self) -> list[str]:
        """Those that are new."""
        note, base, standing = self._edit.file.note, self._base, self._now.aliases
        known = {name_key(name) for name in (self.page.title, *base.aliases, *standing)}
        return [alias for alias in distinct(note.aliases) if name_key(alias) not in known]

    def _dropped_aliases(self) -> set[str]:
        """The keys of those that the file had and no longer has. Broken front matter may only seem to lack them."""
        note = self._edit.file.note
        if not self._edit.record or note.mended:
            return set()
        had = {name_key(alias) for alias in self._base.aliases if alias in self._now.aliases}
        if not note.page_id:  # a person's own file never showed the names that the wiki gave its page
            had = {key for key in had if digest(key) in self._edit.typed_aliases}
        return had - {name_key(name) for name in (note.title or "", stem_of(self._path), *note.aliases)}

    def _tags(self) -> list[str]:
        base, standing = self._base, self.page.tags
        passed_over = set(inline_tags(base.content)).difference(base.tags)
        inline = [tag for tag in inline_tags(self._version.content) if tag not in passed_over]
        typed = distinct([*self._edit.file.note.tags, *inline])
        self.as_written &= standing == base.tags
        kept = [tag for tag in standing if tag in typed or tag not in base.tags]
        return distinct([*kept, *(tag for tag in typed if tag not in base.tags)])[:MOST_TAGS]

    def _properties(self) -> str:
        base, typed, standing = self._base.properties, self._version.properties, self._now.properties
        if standing == base and not self._was_merged:
            return typed
        self.as_written &= typed == standing
        if typed == base:
            return standing
        old, yours, theirs = (
            {key: one.source for key, one in read_properties(text)[0].items()} for text in (base, typed, standing)
        )
        for key in [key for key in {**old, **yours} if old.get(key) != yours.get(key)]:
            if theirs.get(key) not in (old.get(key), yours.get(key)):
                self._conflict(f"its {key!r} was changed in another folder too. This one stands; undo has the other.")
            theirs[key] = yours.get(key, "")
        return "".join(theirs.values())

    def _events(self) -> list[TimelineLine]:
        typed, shown, standing = self._version.events, self._base.events, self._now.events
        fresh = new_events(new_events(typed, shown), standing)
        lacking = len(shown) - (len(typed) - len(new_events(typed, shown)))
        self.as_written &= shown == standing and not lacking
        if lacking and self._edit.record and self._edit.file.note.page_id and not self._version.held_forgotten:
            notice = "a timeline is append-only, so changed or deleted entries are back. Only forgetting erases."
            self._work.report.notices.append(f"{self._path}: {notice}")
        return fresh

    def _conflict(self, what: str) -> None:
        self.as_written = False
        self._work.report.conflicts.append(f"{self._path}: {what}")
