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

_ENTITIES_WITH_ALIASES = (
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
    """A wiki's entities, or only those with these ids, ordered by name."""
    session.flush()
    condition = col(Entity.wiki_id) == wiki_id if ids is None else col(Entity.id).in_(ids)
    rows = [
        row for row in session.connection().execute(_ENTITIES_WITH_ALIASES.where(condition)) if row.wiki_id == wiki_id
    ]
    pages = pages_by_id(session, wiki_id, {row.page_id for row in rows if row.page_id})
    entities: dict[str, Registered] = {}
    for row in rows:
        if row.id not in entities:
            page = pages.get(row.page_id or "")
            page_fields = {"page_id": page and page.id, "page_title": page and page.title}
            entities[row.id] = Registered(entity_id=row.id, name=row.name, aliases=[], type=row.type, **page_fields)
        if row.key != row.name_key and row.key not in map(name_key, entities[row.id].aliases):
            entities[row.id].aliases.append(row.alias)
    return list(entities.values())


def entities_named(session: Session, wiki_id: str, name: str) -> list[Entity]:
    """The entity with this main name; failing that, all that have it as an alias, since people share nicknames."""
    query = select(Entity).join(Alias, col(Alias.entity_id) == Entity.id).order_by(col(Alias.id))
    entities = {
        entity.id: entity for entity in session.exec(query.where(Alias.wiki_id == wiki_id, Alias.key == name_key(name)))
    }
    return [entity for entity in entities.values() if name_key(entity.name) == name_key(name)][:1] or list(
        entities.values()
    )


def register(
    session: Session,
    change: Change,
    name: str,
    type: PageType | None = None,
    aliases: Iterable[str] = (),
    page: PageEditor | None = None,
) -> tuple[Entity, list[str]]:
    """Get or create the entity of that name. Returns it and the names that are new. The caller saves the page."""
    namesakes = entities_named(session, change.wiki_id, name)
    entity = namesakes[0] if len(namesakes) == 1 else Entity(wiki_id=change.wiki_id, name=name)
    entity.type = type or entity.type
    entity.page_id = page.page.id if page else entity.page_id
    session.add(entity)
    existing_aliases = _load_aliases(session, entity)
    if page:
        for alias in existing_aliases:
            if alias.page_id is None:
                alias.page_id = page.page.id
                page.touch()
    existing_keys = {alias.key for alias in existing_aliases}
    new_names = [
        text for key, text in {name_key(text): text for text in (name, *aliases)}.items() if key not in existing_keys
    ]
    if page:
        return entity, [text for text in new_names if page.add_alias(text, entity.id)]
    for text in new_names:
        key = name_key(text)
        session.add(Alias(wiki_id=entity.wiki_id, key=key, name=text, entity_id=entity.id, change=change.number))
    return entity, new_names


def move_names(change_set: ChangeSet, entity: Entity, page: PageEditor) -> None:
    """Point all of an entity's names at this page. Their derivations are copied, so that forgetting finds them."""
    session = change_set.session
    for alias in _load_aliases(session, entity):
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
    """Give the source entity's names to the target. Links by those names lead where they did."""
    for alias in _load_aliases(session, source):
        alias.entity_id = target.id
    target.page_id = target.page_id or source.page_id
    if target.type == "entity":
        target.type = source.type


def remove_names(session: Session, entity: Entity, name: str | None) -> set[str]:
    """Remove one name from an entity, or all if `name` is None. Returns the ids of the pages that lose a name."""
    removed = [alias for alias in _load_aliases(session, entity) if name is None or alias.key == name_key(name)]
    page_ids = {alias.page_id for alias in removed if alias.page_id}
    for alias in removed:
        alias.entity_id = alias.page_id = None
    return page_ids


def _load_aliases(session: Session, entity: Entity) -> list[Alias]:
    return list(session.exec(select(Alias).where(Alias.entity_id == entity.id)))
