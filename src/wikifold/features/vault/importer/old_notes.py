"""Keeps forgotten phrases out of notes that were written before the forgetting, and are imported after it."""

from collections.abc import Mapping
from dataclasses import astuple
from datetime import datetime

from sqlmodel import col, select

from wikifold.base.clock import localize
from wikifold.base.text import name_key
from wikifold.features.vault.importer.forgotten import phrases_left_out_notice, remove_from_names
from wikifold.features.vault.importer.pages import NewPageFile
from wikifold.features.vault.importer.transaction import FileOrigin, ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.markdown.blocks import parse
from wikifold.store.paging import batches
from wikifold.store.tables.wikis import WHOLE_WIKI, Fingerprint
from wikifold.wiki.forgetting.fingerprints import PhraseFinder
from wikifold.wiki.forgetting.passages import sentence_hash, sentences_in
from wikifold.wiki.forgetting.text.eraser import eraser_of
from wikifold.wiki.forgetting.titles import UNTITLED
from wikifold.wiki.history.log import revision_of


class OldNotes:
    """Cleans the notes that `StaleCopy` can't, as their pages never had the phrases. New writing is left alone."""

    def __init__(
        self, transaction: ImportTransaction, origins: Mapping[str, Mapping[str, FileOrigin]], *, trusts_dates: bool
    ) -> None:
        self._transaction, self._trusts_dates = transaction, trusts_dates
        phrases = select(Fingerprint).filter_by(wiki_id=transaction.wiki.id, subject_id=WHOLE_WIKI)
        self._phrases = transaction.session.exec(phrases).all()
        self._finder = PhraseFinder(self._phrases)
        self._by_hash = {origin.content_hash: origin for files in origins.values() for origin in files.values()}
        self.cleaned: dict[str, datetime] = {}  # by path: a time by which the note had been written

    def clean_new_page(self, new_page: NewPageFile, origin: FileOrigin | None) -> NewPageFile:
        """The new page without what was forgotten since its note was written. `origin` is that of its path."""
        file, head = new_page.file, new_page.head
        if not _has_phrase(file, self._finder):
            return new_page
        written_by = self._written_by(file, origin if origin and origin.undone else self._by_hash.get(file.hash))
        if not (phrases := self.clean(file, written_by)):
            return new_page
        title = eraser_of(phrases).name(head.title) or UNTITLED
        shelf = "" if phrases.spans(head.shelf) else head.shelf
        aliases = [alias for alias in new_page.aliases if not phrases.spans(alias)]
        return NewPageFile(file, head._replace(title=title, title_key=name_key(title), shelf=shelf), aliases)

    def clean(self, file: PageFile, written_by: datetime | None) -> PhraseFinder | None:
        """Take the phrases that were forgotten since then out of a note. Returns them, if it had any."""
        phrases = PhraseFinder(phrase for phrase in self._phrases if written_by and phrase.at >= written_by)
        if not (written_by and _has_phrase(file, phrases)):
            return None
        note, eraser = file.note, eraser_of(phrases)
        note.body, note.title = eraser.markdown(note.body), note.title and eraser.name(note.title)
        remove_from_names(note, phrases)
        self.cleaned[file.path] = written_by
        self._transaction.report.notices.append(phrases_left_out_notice(file.path))
        return phrases

    def _written_by(self, file: PageFile, origin: FileOrigin | None) -> datetime | None:
        """The earliest of the note's date, its earlier import, and the forgetting of a sentence that it has."""
        session, wiki, note = self._transaction.session, self._transaction.wiki, file.note
        times = [localize(note.written, wiki.zone)] if note.written and self._trusts_dates else []
        if origin and (first := revision_of(session, origin.page_id, 1, None)):
            times.append(origin.as_of or first[1].at)
        hashes = {sentence_hash(wiki.id, words) for piece in parse(note.body) for words in sentences_in(piece)}
        lost = select(Fingerprint.at).filter_by(wiki_id=wiki.id)
        for batch in batches(hashes):
            times += session.exec(lost.where(col(Fingerprint.hash).in_(batch)))
        return min(times, default=None)


def _has_phrase(file: PageFile, phrases: PhraseFinder) -> bool:
    return bool(phrases) and eraser_of(phrases).is_in([file.path, *astuple(file.note)])
