"""Which pages a mirror has yet to send. Each step is written down first, so a run can stop anywhere."""

from collections.abc import Collection
from typing import Any

from sqlmodel import Session, col, func, select, update

from wikifold.store.paging import batches
from wikifold.store.tables import Mention, Page, Revision, Wiki
from wikifold.store.tables.copies import Mirror, MirroredPage
from wikifold.wiki.pages.lookup import LISTED, PAGES_WITHOUT_CONTENT, pages_linking_to

_MOST_TRACED = 200  # following the links of more pages would keep other writers waiting


def mark_changes(session: Session, mirror: Mirror) -> None:
    """Mark as due the pages that may have changed since the last run. Fingerprints then tell which really have."""
    wiki = session.get_one(Wiki, mirror.wiki_id)
    last_seen, mirror.change = mirror.change, wiki.change_count
    if last_seen == wiki.change_count:
        return
    changed = session.exec(
        PAGES_WITHOUT_CONTENT.where(Page.wiki_id == wiki.id, Page.change > last_seen).limit(_MOST_TRACED)
    ).all()
    # Forgetting also rewrites timelines and names, and deletes pages.
    if not last_seen or wiki.forgot_since(last_seen) or len(changed) == _MOST_TRACED:
        _mark_all(session, mirror)
        return
    # Links show the title of what they lead to.
    linking = {other.id for page in changed for other in pages_linking_to(session, page)}
    retitled = select(Revision.subject_id).where(
        Revision.wiki_id == wiki.id, Revision.change > last_seen, Revision.kind == "transcript"
    )
    citing = session.exec(select(Mention.page_id).where(col(Mention.transcript_id).in_(retitled)))
    successors = {page.merged_into for page in changed if page.merged_into}
    mark_due(session, mirror.id, {*(page.id for page in changed), *linking, *citing, *successors})


def mark_due(session: Session, mirror_id: str, page_ids: Collection[str]) -> None:
    for batch in batches(sorted(page_ids)):
        rows = rows_of(session, mirror_id, col(MirroredPage.page_id).in_(batch))
        for page_id in batch:
            row = rows.get(page_id) or MirroredPage(mirror_id=mirror_id, page_id=page_id)
            row.due = True
            session.add(row)


def retry_refused(session: Session, mirror: Mirror) -> None:
    mark_due(session, mirror.id, rows_of(session, mirror.id, MirroredPage.problem != ""))


def retry_loose_links(session: Session, mirror: Mirror) -> bool:
    """Mark as due the pages that were sent with unresolved links. False if there are none.

    Call this once every page has a copy, so that none is written more than twice.
    """
    loose = (col(MirroredPage.mirror_id) == mirror.id, col(MirroredPage.loose_links))
    return bool(session.exec(update(MirroredPage).where(*loose).values(due=True, loose_links=False)).rowcount)


def reconcile(session: Session, mirror: Mirror, remote_ids: dict[str, str]) -> None:
    """Trust the remote's list of which copies exist: a copy that was never recorded is adopted, not made again."""
    rows = rows_of(session, mirror.id)
    for page_id in rows.keys() | remote_ids.keys():
        row = rows.get(page_id) or MirroredPage(mirror_id=mirror.id, page_id=page_id)
        if row.remote_id != remote_ids.get(page_id, ""):
            # A copy that isn't listed may be in the trash, with its words.
            row.remote_id, row.fingerprint, row.due = remote_ids.get(page_id, row.remote_id), "", True
            session.add(row)
    mirror.unsure = False


def force_resync(session: Session, mirror: Mirror, *, moved: bool = False) -> None:
    """Have the next run check the remote, and write every page again."""
    mirror.unsure, mirror.change = True, 0
    reset: dict[str, Any] = {"fingerprint": "", "due": True} | ({"remote_id": ""} if moved else {})
    session.exec(update(MirroredPage).where(col(MirroredPage.mirror_id) == mirror.id).values(reset))


def force_resync_all(session: Session) -> None:
    """Resync every mirror after a database is restored, since the remotes have moved on without it."""
    for mirror in session.exec(select(Mirror)).all():
        force_resync(session, mirror)
        mirror.runner, mirror.runner_until, mirror.midway = "", None, False


def next_due(session: Session, mirror_id: str, limit: int) -> list[MirroredPage]:
    """The next pages to send. Those with a remote copy come first, as it may hold forgotten words."""
    due = select(MirroredPage).where(MirroredPage.mirror_id == mirror_id, MirroredPage.due)
    return list(session.exec(due.order_by(col(MirroredPage.remote_id) == "", col(MirroredPage.page_id)).limit(limit)))


def count(session: Session, mirror_id: str, condition: Any) -> int:
    return session.exec(select(func.count()).where(MirroredPage.mirror_id == mirror_id, condition)).one()


def rows_of(session: Session, mirror_id: str, *conditions: Any) -> dict[str, MirroredPage]:
    rows = session.exec(select(MirroredPage).where(MirroredPage.mirror_id == mirror_id, *conditions))
    return {row.page_id: row for row in rows}


def _mark_all(session: Session, mirror: Mirror) -> None:
    listed = session.exec(select(Page.id).where(Page.wiki_id == mirror.wiki_id, LISTED)).all()
    mark_due(session, mirror.id, {*listed, *rows_of(session, mirror.id)})
