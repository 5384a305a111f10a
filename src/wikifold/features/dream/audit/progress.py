"""Tracks what the model has already audited, so that the audit's cost follows what has changed."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, or_, true
from sqlmodel import Session, col, func, select, update

from wikifold.store.tables import Page
from wikifold.store.tables.dream import Audited
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.lookup import LISTED

_NEEDS_AUDIT = 0  # a change number lower than any real one


def _unaudited(wiki_id: str | None) -> tuple[ColumnElement[bool], ...]:
    changed = or_(col(Audited.change).is_(None), col(Audited.change) < col(Page.change))
    in_wiki = col(Page.wiki_id) == wiki_id if wiki_id else true()
    return in_wiki, LISTED, col(Page.type) != "query", col(Page.words) > 0, changed


def next_unaudited(session: Session, wiki_id: str, limit: int) -> list[Page]:
    """Return the next pages to audit, most recently changed first in case the budget runs out."""
    query = select(Page).outerjoin(Audited).where(*_unaudited(wiki_id))
    return list(session.exec(query.order_by(col(Page.change).desc(), col(Page.id)).limit(limit)))


def count_unaudited(session: Session, wiki_id: str | None) -> int:
    """Count the pages that no model has read since they changed, in one wiki or in all."""
    return session.exec(select(func.count()).select_from(Page).outerjoin(Audited).where(*_unaudited(wiki_id))).one()


def unaudited_ids(session: Session, wiki_id: str) -> set[str]:
    return set(session.exec(select(Page.id).outerjoin(Audited).where(*_unaudited(wiki_id))))


def compared_wordings(session: Session, page_id: str) -> set[str]:
    audited = session.get(Audited, page_id)
    return set(audited.wordings) if audited else set()


def mark(session: Session, page_id: str, wordings: Iterable[str], change: int | None) -> None:
    """Record a page's audit progress. `change` is None if the page has statements left for another call."""
    session.merge(Audited(page_id=page_id, change=change or _NEEDS_AUDIT, wordings=sorted(wordings)))


def mark_for_reaudit(session: Session, page_ids: list[str]) -> None:
    session.exec(update(Audited).where(col(Audited.page_id).in_(page_ids)).values(change=_NEEDS_AUDIT))


def carry_over(change_set: ChangeSet, before: dict[str, tuple[int, bool]]) -> None:
    """Keep pages marked as audited after a repair, unless they now need a summary.

    `before` gives each page's last change number, and whether it had a summary.
    """
    session = change_set.session
    records = {page_id: session.get(Audited, page_id) for page_id in change_set.editors}
    compared = {wording for record in records.values() if record for wording in record.wordings}
    merge_targets = {editor.page.merged_into for editor in change_set.editors.values()}
    for page_id, editor in change_set.editors.items() if any(records.values()) else ():
        if editor.page.revision:
            record, (change, had_summary) = records[page_id], before.get(page_id, (_NEEDS_AUDIT, False))
            needs_summary = page_id in merge_targets or (had_summary and not editor.document.summary())
            still_audited = record is not None and record.change >= change and not needs_summary
            mark(session, page_id, compared & editor.wordings(), editor.page.change if still_audited else None)
