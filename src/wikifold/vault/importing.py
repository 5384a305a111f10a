"""Importing a Markdown folder, which arrives as a zip."""

from typing import IO

from sqlmodel import select

from wikifold.accounts.access import open_wiki
from wikifold.core import Call
from wikifold.errors import ConflictError
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.librarian.date_repair import repair_unchecked_dates
from wikifold.store.tables import Change
from wikifold.vault.manifest import Taken
from wikifold.vault.taking.sources import file_source
from wikifold.vault.taking.taking import Taking
from wikifold.vault.taking.upload import opened
from wikifold.vault.taking.work import Work

_COUNTED = ("new", "restored", "updated", "unchanged", "deleted", "transcripts", "entities")
_LISTED = 1_000


def editable_wiki_id(call: Call, wiki: str) -> str:
    """So that an upload can be refused before its body is read."""
    with call.core.database.writing() as session:
        return open_wiki(session, call, wiki, write=True).id


def import_folder(call: Call, wiki: str, data: IO[bytes], folder: str = "") -> Taken:
    """`folder` tells this one from others that have files of the same names. It is never opened. This blocks."""
    with opened(data) as upload:
        with call.core.database.writing() as session:
            row = open_wiki(session, call, wiki, write=True)
            position = select(Change.number).filter_by(wiki_id=row.id, id=upload.manifest.change_id)
            if upload.is_partial and session.exec(position).first() is None:
                raise ConflictError("This folder holds changes that the wiki lacks. Send all of it.")
            flavour = "wikifold" if upload.manifest.files else upload.flavour
            work = Work(session, call, row, Taken(wiki_id=row.id, flavour=flavour, counts={}))
            Taking(work, upload, folder).run()
        if work.has_forgotten:
            finish_cleanups(call.core)
        if not row.dates_checked:
            repair_unchecked_dates(call.core.database)
        call.core.wake(row.id)
        for path in upload.sources if upload.push else ():
            file_source(work, upload, path)
    report = work.report
    work.counts["restored"] = len(work.revived)
    report.counts = {name: work.counts[name] for name in _COUNTED}
    if not upload.push:
        report.files = {}
    report.problems = [*upload.problems, *report.problems][:_LISTED]
    report.notices = [*upload.notices, *report.notices][:_LISTED]
    return report
