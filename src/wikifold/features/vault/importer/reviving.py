"""What an import does about pages that were deleted, merged, archived or edited since its files were written."""

from collections.abc import Mapping

from sqlmodel import col, select

from wikifold.base.text import plural
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import PageFile
from wikifold.markdown.document import Document
from wikifold.store.paging import batches
from wikifold.store.tables import Page, Revision
from wikifold.wiki.history.log import former_status
from wikifold.wiki.pages.lookup import successor

_PATHS_SHOWN = 3


def was_emptied(page: Page) -> bool:
    """Whether a page was deleted by an undo or a forgetting, which also take its text."""
    return page.status == "deleted" and not Document(page.content).facts()


def was_erased(transaction: ImportTransaction, page: Page) -> bool:
    """Whether forgetting has left nothing of a deleted page, not even of its last revision before the deletion."""
    if not (was_emptied(page) and transaction.has_forgotten_on(page.id, since=0)):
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
        if was_erased(transaction, page):
            erased.append(files[original.id].path)
        elif was_emptied(page) and page is original:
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
