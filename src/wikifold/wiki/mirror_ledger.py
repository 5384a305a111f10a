"""Which pages a mirror has yet to send. Each step is written down first, so a run can stop anywhere."""

from collections.abc import Collection
from typing import Any

from sqlmodel import Session, col, func, select, update

from wikifold.store.paging import batches
from wikifold.store.tables import Mention, Page, Revision, Wiki
from wikifold.store.tables.mirrors import Mirror, MirroredPage
from wikifold.wiki.pages.lookup import HEADS, LISTED, pages_linking_to

_MOST_TRACED = 200  # following the links of more pages would keep other writers waiting


def mark_changes(session: Session, mirror: Mirror) -> None:
    """Mark what may read differently since the last look. Fingerprints then tell what really does."""
    wiki = session.get_one(Wiki, mirror.wiki_id)
    seen, mirror.change = mirror.change, wiki.change_count
    if seen == wiki.change_count:
        return
    changed = session.exec(HEADS.where(Page.wiki_id == wiki.id, Page.change > seen).limit(_MOST_TRACED)).all()
    # Forgetting also rewrites timelines and names, and deletes pages.
    if not seen or wiki.last_forgetting > seen or len(changed) == _MOST_TRACED:
        _mark_all(session, mirror)
        return
    # Links show the title of what they lead to.
    linking = {other.id for page in changed for other in pages_linking_to(session, page)}
    retitled = select(Revision.subject_id).where(
        Revision.wiki_id == wiki.id, Revision.change > seen, Revision.kind == "transcript"
    )
    citing = session.exec(select(Mention.page_id).where(col(Mention.transcript_id).in_(retitled)))
    successors = {page.merged_into for page in changed if page.merged_into}
    mark(session, mirror.id, {*(page.id for page in changed), *linking, *citing, *successors})


def mark(session: Session, mirror_id: str, page_ids: Collection[str]) -> None:
    for some in batches(sorted(page_ids)):
        rows = rows_of(session, mirror_id, col(MirroredPage.page_id).in_(some))
        for page_id in some:
            row = rows.get(page_id) or MirroredPage(mirror_id=mirror_id, page_id=page_id)
            row.due = True
            session.add(row)


def retry_refused(session: Session, mirror: Mirror) -> None:
    mark(session, mirror.id, rows_of(session, mirror.id, MirroredPage.problem != ""))


def retry_loose_links(session: Session, mirror: Mirror) -> bool:
    """Once every page has a copy, so that none is written more than twice. False if there are none."""
    loose = (col(MirroredPage.mirror_id) == mirror.id, col(MirroredPage.loose_links))
    return bool(session.exec(update(MirroredPage).where(*loose).values(due=True, loose_links=False)).rowcount)


def reconcile(session: Session, mirror: Mirror, there: dict[str, str]) -> None:
    """Take the other side's word for which copies exist: a copy that was never noted is adopted, not made again."""
    rows = rows_of(session, mirror.id)
    for page_id in rows.keys() | there.keys():
        row = rows.get(page_id) or MirroredPage(mirror_id=mirror.id, page_id=page_id)
        if row.remote_id != there.get(page_id, ""):
            # One that isn't listed may be in the trash, with its words.
            row.remote_id, row.fingerprint, row.due = there.get(page_id, row.remote_id), "", True
            session.add(row)
    mirror.unsure = False


def distrust(session: Session, mirror: Mirror, *, moved: bool = False) -> None:
    """Have the next run look at the other side, and write every page again."""
    mirror.unsure, mirror.change = True, 0
    unknown: dict[str, Any] = {"fingerprint": "", "due": True} | ({"remote_id": ""} if moved else {})
    session.exec(update(MirroredPage).where(col(MirroredPage.mirror_id) == mirror.id).values(unknown))


def distrust_all(session: Session) -> None:
    """For a restored database, whose mirrors have gone on without it."""
    for mirror in session.exec(select(Mirror)).all():
        distrust(session, mirror)
        mirror.runner, mirror.runner_until, mirror.midway = "", None, False


def next_due(session: Session, mirror_id: str, limit: int) -> list[MirroredPage]:
    """Copies that exist come first, as they may hold forgotten words."""
    due = select(MirroredPage).where(MirroredPage.mirror_id == mirror_id, MirroredPage.due)
    return list(session.exec(due.order_by(col(MirroredPage.remote_id) == "", col(MirroredPage.page_id)).limit(limit)))


def count(session: Session, mirror_id: str, condition: Any) -> int:
    return session.exec(select(func.count()).where(MirroredPage.mirror_id == mirror_id, condition)).one()


def rows_of(session: Session, mirror_id: str, *conditions: Any) -> dict[str, MirroredPage]:
    found = session.exec(select(MirroredPage).where(MirroredPage.mirror_id == mirror_id, *conditions))
    return {row.page_id: row for row in found}


def _mark_all(session: Session, mirror: Mirror) -> None:
    listed = session.exec(select(Page.id).where(Page.wiki_id == mirror.wiki_id, LISTED)).all()
    mark(session, mirror.id, {*listed, *rows_of(session, mirror.id)})
