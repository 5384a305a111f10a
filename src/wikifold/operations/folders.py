"""Operations on Markdown folders: importing one, which arrives as a zip, and getting a wiki's latest change."""

from typing import IO

from pydantic import BaseModel
from sqlmodel import select

from wikifold.accounts.access import WikiName, open_wiki
from wikifold.base.errors import ConflictError
from wikifold.features.vault.importer.importer import FolderImporter
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import open_upload
from wikifold.operations.raw_files import file_source
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import RequestContext
from wikifold.store.tables import Change
from wikifold.wiki.date_repair import repair_unchecked_dates
from wikifold.wiki.files.manifest import ImportReport

_COUNT_NAMES = ("new", "restored", "updated", "unchanged", "deleted", "transcripts", "entities")
_MAX_LISTED = 1_000


class Position(BaseModel):
    change_id: str


def get_position(ctx: RequestContext, wiki: WikiName) -> Position:
    """A wiki's latest change. This is cheap, so a synced folder polls it."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        return Position(
            change_id=session.exec(select(Change.id).filter_by(wiki_id=row.id, number=row.change_count)).one()
        )


def editable_wiki_id(ctx: RequestContext, wiki: str) -> str:
    """The id of a wiki that the caller may edit, so that an upload can be refused before its body is read."""
    with ctx.services.database.writing() as session:
        return open_wiki(session, ctx, wiki, write=True).id


def import_folder(ctx: RequestContext, wiki: str, data: IO[bytes], folder: str = "") -> ImportReport:
    """Import a zipped Markdown folder. This blocks.

    `folder` tells this folder from others that have files of the same names. It is never opened.
    """
    with open_upload(data) as upload:
        with ctx.services.database.writing() as session:
            row = open_wiki(session, ctx, wiki, write=True)
            position = select(Change.number).filter_by(wiki_id=row.id, id=upload.manifest.change_id)
            if upload.is_partial and session.exec(position).first() is None:
                raise ConflictError("This folder holds changes that the wiki lacks. Send all of it.")
            flavour = "wikifold" if upload.manifest.files else upload.flavour
            transaction = ImportTransaction(session, ctx, row, ImportReport(wiki_id=row.id, flavour=flavour, counts={}))
            FolderImporter(transaction, upload, folder).run()
        if transaction.has_forgotten:
            finish_cleanups(ctx.services)
        if not row.dates_checked:
            repair_unchecked_dates(ctx.services.database)
        ctx.services.wake(row.id)
        for path in upload.sources if upload.push else ():
            file_source(transaction, upload, path)
    report = transaction.report
    transaction.counts["restored"] = len(transaction.revived)
    report.counts = {name: transaction.counts[name] for name in _COUNT_NAMES}
    if not upload.push:
        report.files = {}
    report.problems = [*upload.problems, *report.problems][:_MAX_LISTED]
    report.notices = [*upload.notices, *report.notices][:_MAX_LISTED]
    return report
