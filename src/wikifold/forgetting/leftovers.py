"""Words that are kept away from the pages they came from: in the entity registry, and in findings."""

from collections.abc import Collection

from sqlmodel import Session, col, delete, select

from wikifold.store.tables import Alias, Entity
from wikifold.store.tables.dream import ANY_PAGE, Audited, Finding
from wikifold.text import name_key


def scrub_registry(session: Session, wiki_id: str, lost_keys: Collection[str]) -> None:
    """Once pages have dropped these names. An entity goes by another, unless a person gave it that one too."""
    loose = (col(Alias.page_id).is_(None), col(Alias.entity_id).is_(None))
    session.exec(delete(Alias).where(col(Alias.wiki_id) == wiki_id, col(Alias.key).in_(lost_keys), *loose))
    for entity_id, name in session.exec(select(Entity.id, Entity.name).where(Entity.wiki_id == wiki_id)).all():
        if name_key(name) in lost_keys:
            names = session.exec(select(Alias.name).where(Alias.entity_id == entity_id).order_by(col(Alias.id))).all()
            entity = session.get_one(Entity, entity_id)
            if not names:
                session.delete(entity)
            elif name_key(name) not in map(name_key, names):
                entity.name = names[0]


def scrub_findings(session: Session, wiki_id: str, page_ids: set[str]) -> None:
    """Open findings that drew on these pages go, to be found afresh. Closed ones keep their id, and so stay closed."""
    wordy = select(Finding.id, Finding.drawn_from).where(Finding.wiki_id == wiki_id, Finding.drawn_from != "")
    for finding_id, drawn_from in session.exec(wordy).all():
        if drawn_from == ANY_PAGE or not page_ids.isdisjoint(drawn_from.split()):
            finding = session.get_one(Finding, (wiki_id, finding_id))
            if finding.state in ("mended", "dismissed"):
                finding.body, finding.drawn_from = {}, ""
                continue
            if finding.by_model:
                session.exec(delete(Audited).where(col(Audited.page_id).in_(finding.body["page_ids"])))
            session.delete(finding)
