"""Reading and changing a wiki's entities. Every write is part of a change, whose journal lets it be undone."""

from collections.abc import Collection, Iterable
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Select
from sqlalchemy.orm import class_mapper
from sqlmodel import Session, col, select

from wikifold.base.text import name_key
from wikifold.base.vocabulary import PageType
from wikifold.store.tables import Alias, Change, Derivation, Entity, Mention
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.lookup import pages_by_id

_NAMED = (
    Select[Any](*class_mapper(Entity).columns, col(Alias.key), col(Alias.name).label("alias"))
    .join(Alias, col(Alias.entity_id) == Entity.id)
    .order_by(col(Entity.name_key), col(Entity.id), col(Alias.id))
)


class Registered(BaseModel):
    entity_id: str
    name: str
    aliases: list[str]
    type: PageType
    page_id: str | None  # the page that covers it
    page_title: str | None

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]


def entities_of(session: Session, wiki_id: str, ids: Collection[str] | None = None) -> list[Registered]:
    """All of a wiki's, or those with these ids, in the order of their names."""
    session.flush()
    chosen = col(Entity.wiki_id) == wiki_id if ids is None else col(Entity.id).in_(ids)
    rows = [row for row in session.connection().execute(_NAMED.where(chosen)) if row.wiki_id == wiki_id]
    pages = pages_by_id(session, wiki_id, {row.page_id for row in rows if row.page_id})
    found: dict[str, Registered] = {}
    for row in rows:
        if row.id not in found:
            page = pages.get(row.page_id or "")
            place = {"page_id": page and page.id, "page_title": page and page.title}
            found[row.id] = Registered(entity_id=row.id, name=row.name, aliases=[], type=row.type, **place)
        if row.key != row.name_key and row.key not in map(name_key, found[row.id].aliases):
            found[row.id].aliases.append(row.alias)
    return list(found.values())


def entities_named(session: Session, wiki_id: str, name: str) -> list[Entity]:
    """The entity whose own name this is; failing that, all that have it as an alias, as two people may a nickname."""
    query = select(Entity).join(Alias, col(Alias.entity_id) == Entity.id).order_by(col(Alias.id))
    bearers = {one.id: one for one in session.exec(query.where(Alias.wiki_id == wiki_id, Alias.key == name_key(name)))}
    return [one for one in bearers.values() if name_key(one.name) == name_key(name)][:1] or list(bearers.values())


def register(
    session: Session,
    change: Change,
    name: str,
    type: PageType | None = None,
    aliases: Iterable[str] = (),
    page: PageEditor | None = None,
) -> tuple[Entity, list[str]]:
    """The entity of that name, made if need be, and which of the names are new. The caller saves the page."""
    bearers = entities_named(session, change.wiki_id, name)
    entity = bearers[0] if len(bearers) == 1 else Entity(wiki_id=change.wiki_id, name=name)
    entity.type = type or entity.type
    entity.page_id = page.page.id if page else entity.page_id
    session.add(entity)
    own = _aliases(session, entity)
    if page:
        for alias in own:
            if alias.page_id is None:
                alias.page_id = page.page.id
                page.touch()
    known = {alias.key for alias in own}
    new = [text for key, text in {name_key(text): text for text in (name, *aliases)}.items() if key not in known]
    if page:
        return entity, [text for text in new if page.add_alias(text, entity.id)]
    for text in new:
        key = name_key(text)
        session.add(Alias(wiki_id=entity.wiki_id, key=key, name=text, entity_id=entity.id, change=change.number))
    return entity, new


def move_names(change_set: ChangeSet, entity: Entity, page: PageEditor) -> None:
    """Have all its names lead to this page. Where they came from goes along, so that forgetting finds them there."""
    session = change_set.session
    for alias in _aliases(session, entity):
        if alias.page_id and alias.page_id != page.page.id:
            origins = select(Derivation.transcript_id).filter_by(page_id=alias.page_id, value=alias.name)
            session.add_all(
                Derivation(
                    page_id=page.page.id,
                    kind="alias",
                    value=alias.name,
                    transcript_id=origin,
                    change=change_set.change.number,
                )
                for origin in session.exec(origins).all()
            )
            page.inherited.update(session.exec(select(Mention.transcript_id).where(Mention.page_id == alias.page_id)))
            change_set.editor(alias.page_id).touch()
            alias.page_id = page.page.id
            page.touch()


def merge(session: Session, source: Entity, target: Entity) -> None:
    """The source's names pass to the target. Links by those names lead where they did."""
    for alias in _aliases(session, source):
        alias.entity_id = target.id
    target.page_id = target.page_id or source.page_id
    if target.type == "entity":
        target.type = source.type


def unname(session: Session, entity: Entity, name: str | None) -> set[str]:
    """Take one name from an entity, or all. Returns the pages that lose a name."""
    lost = [alias for alias in _aliases(session, entity) if name is None or alias.key == name_key(name)]
    page_ids = {alias.page_id for alias in lost if alias.page_id}
    for alias in lost:
        alias.entity_id = alias.page_id = None
    return page_ids


def _aliases(session: Session, entity: Entity) -> list[Alias]:
    return list(session.exec(select(Alias).where(Alias.entity_id == entity.id)))
