"""Operations on the entity registry. A docstring here is the tool's description."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import exists, tuple_
from sqlmodel import Session, col, func, select

from wikifold.accounts.access import WikiName, open_page, open_wiki
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.text import Line, Name, name_key
from wikifold.base.vocabulary import PageType
from wikifold.services.context import RequestContext
from wikifold.store.changes import open_change
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor, within_budget
from wikifold.store.tables import Alias, Derivation, Entity
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.entities import registry
from wikifold.wiki.entities.registry import Registered, entities_named, entities_of, likely_duplicates, likeness
from wikifold.wiki.entities.scanning import Unregistered, find_unregistered
from wikifold.wiki.pages.editor import is_by_hand
from wikifold.wiki.pages.lookup import pages_by_title

EntityName = Annotated[Name, Field(description="Name, alias or id")]

_PER_REPLY = 200
_SUGGESTIONS = 5
_MAX_ALIASES = 100
_CURSOR = TypeAdapter(tuple[str, str])


class Candidate(Registered):
    likeness: float


class Resolution(BaseModel):
    match: Literal["name", "alias", "ambiguous", "fuzzy", "none"]
    entity: Registered | None = Field(description="Only for a name, or an alias that one entity has.")
    candidates: list[Candidate]


class Entities(BaseModel):
    entities: list[Registered]
    total: int
    next_cursor: str | None


class Duplicates(BaseModel):
    pairs: list[tuple[Registered, Registered]]
    total: int


class Scan(BaseModel):
    names: list[Unregistered]
    total: int
    change_id: str | None


class EntityChange(BaseModel):
    entity: Registered | None
    change_id: str | None = Field(description="Unset if nothing had to change.")


def register_entity(
    ctx: RequestContext,
    wiki: WikiName,
    name: Name,
    type: PageType | None = None,
    aliases: Annotated[list[Name], Field(max_length=_MAX_ALIASES)] = [],  # noqa: B006 (never altered)
    page_id: Annotated[Name | None, Field(description="The page that covers it")] = None,
) -> EntityChange:
    """Register a person or thing, so that the librarian calls it by one name; or give a known one aliases or a page."""
    with _open_change_set(ctx, wiki, "Registered an entity") as change_set:
        session, wiki_id = change_set.session, change_set.change.wiki_id
        matches = entities_named(session, wiki_id, name)
        before = entities_of(session, wiki_id, [match.id for match in matches]) if len(matches) == 1 else []
        for alias in aliases:
            for other in entities_named(session, wiki_id, alias):
                if name_key(other.name) == name_key(alias) and [other] != matches:
                    raise ConflictError(f"{other.name!r} is an entity of its own. If the two are one, merge them.")
        page = open_page(session, ctx, page_id) if page_id else None
        if page and page.wiki_id != wiki_id:
            raise InvalidInputError("That page is in another wiki.")
        namesake = pages_by_title(session, wiki_id, [name_key(name)]).get(name_key(name))
        current_page_id = before[0].page_id if before else None
        home_page_id = page.id if page else current_page_id or (namesake.id if namesake else None)
        editor = change_set.editor(home_page_id) if home_page_id else None
        if editor and page and before:
            registry.move_names(change_set, matches[0], editor)
        entity, _ = registry.register(session, change_set.change, name, type, aliases, editor)
        (after,) = entities_of(session, wiki_id, [entity.id])
        if [after] == before:
            change_set.editors.clear()
            session.rollback()
            return EntityChange(entity=after, change_id=None)
        return EntityChange(entity=after, change_id=change_set.change.id)


def resolve_entity(ctx: RequestContext, wiki: WikiName, name: Name) -> Resolution:
    """Find what a name stands for. A name that is only like a known one gives candidates, and never the entity."""
    with ctx.services.database.reading() as session:
        wiki_id = open_wiki(session, ctx, wiki).id
        if matches := entities_of(session, wiki_id, [entity.id for entity in entities_named(session, wiki_id, name)]):
            if len(matches) > 1:
                return Resolution(
                    match="ambiguous",
                    entity=None,
                    candidates=[Candidate(**dict(entity), likeness=1) for entity in matches],
                )
            is_main_name = name_key(matches[0].name) == name_key(name)
            return Resolution(match="name" if is_main_name else "alias", entity=matches[0], candidates=[])
        scores = dict(
            sorted(_likeness_scores(session, wiki_id, name).items(), key=lambda item: -item[1])[:_SUGGESTIONS]
        )
        candidates = [
            Candidate(**dict(entity), likeness=round(scores[entity.entity_id], 2))
            for entity in entities_of(session, wiki_id, scores)
        ]
        candidates.sort(key=lambda candidate: -candidate.likeness)
        return Resolution(match="fuzzy" if candidates else "none", entity=None, candidates=candidates)


def list_entities(
    ctx: RequestContext,
    wiki: WikiName,
    query: Annotated[Line, Field(description="Part of a name or alias, or something like one")] = "",
    type: PageType | None = None,
    cursor: Cursor = None,
) -> Entities:
    """List or search a wiki's entities."""
    after = decode_cursor(_CURSOR, cursor) if cursor else ("", "")
    with ctx.services.database.reading() as session:
        wiki_id = open_wiki(session, ctx, wiki).id
        matching_ids = select(Entity.id).where(
            Entity.wiki_id == wiki_id, exists().where(col(Alias.entity_id) == Entity.id)
        )
        if type:
            matching_ids = matching_ids.where(Entity.type == type)
        if query:
            matching_ids = matching_ids.where(
                col(Entity.id).in_(_likeness_scores(session, wiki_id, query, containing=True))
            )
        total = session.exec(select(func.count()).select_from(matching_ids.subquery())).one()
        order = (col(Entity.name_key), col(Entity.id))
        next_ids = session.exec(matching_ids.where(tuple_(*order) > after).order_by(*order).limit(_PER_REPLY + 1)).all()
        shown, has_more = within_budget(
            entities_of(session, wiki_id, next_ids), lambda entity: len(entity.model_dump_json()), _PER_REPLY
        )
    next_cursor = encode_cursor(_CURSOR, (name_key(shown[-1].name), shown[-1].entity_id)) if has_more else None
    return Entities(entities=shown, total=total, next_cursor=next_cursor)


def find_duplicate_entities(ctx: RequestContext, wiki: WikiName) -> Duplicates:
    """List pairs of entities whose names are so alike that they may be one. It merges nothing."""
    with ctx.services.database.reading() as session:
        pairs = list(likely_duplicates(entities_of(session, open_wiki(session, ctx, wiki).id)))
    return Duplicates(pairs=pairs[: _PER_REPLY // 4], total=len(pairs))


def merge_entities(ctx: RequestContext, wiki: WikiName, entity: EntityName, into: EntityName) -> EntityChange:
    """Make two entities one: the first's names become aliases of the second. It can be undone."""
    with _open_change_set(ctx, wiki, "Merged two entities") as change_set:
        session, wiki_id = change_set.session, change_set.change.wiki_id
        source, target = _find_entity(session, wiki_id, entity), _find_entity(session, wiki_id, into)
        if source is target:
            raise InvalidInputError(f"Both of those are {target.name!r} already.")
        registry.merge(session, source, target)
        return EntityChange(entity=entities_of(session, wiki_id, [target.id])[0], change_id=change_set.change.id)


def remove_entity(
    ctx: RequestContext,
    wiki: WikiName,
    entity: EntityName,
    alias: Annotated[Name | None, Field(description="Only this")] = None,
) -> EntityChange:
    """Take an entity, or one of its aliases, out of the registry. Pages keep their text, and it can be undone."""
    with _open_change_set(ctx, wiki, "Removed an alias" if alias else "Removed an entity") as change_set:
        session, wiki_id = change_set.session, change_set.change.wiki_id
        row = _find_entity(session, wiki_id, entity)
        (registered,) = entities_of(session, wiki_id, [row.id])
        if alias and name_key(alias) not in map(name_key, registered.aliases):
            raise InvalidInputError(f"{registered.name!r} has no alias {alias!r}.")
        for page_id in registry.remove_names(session, row, alias):
            change_set.editor(page_id).touch()
        return EntityChange(
            entity=next(iter(entities_of(session, wiki_id, [row.id])), None), change_id=change_set.change.id
        )


def scan_entities(ctx: RequestContext, wiki: WikiName) -> Scan:
    """Find names on the pages that are not registered: titles of pages about one thing, and names that recur."""
    with ctx.services.database.reading() as session:
        names = find_unregistered(session, open_wiki(session, ctx, wiki).id)
    return Scan(names=names[:_PER_REPLY], total=len(names), change_id=None)


def register_scanned_entities(
    ctx: RequestContext,
    wiki: WikiName,
    names: Annotated[list[Name] | None, Field(max_length=_PER_REPLY, description="By default, all")] = None,
) -> Scan:
    """Register what scan_entities finds, as one change."""
    with ctx.services.database.reading() as session:
        wiki_row = open_wiki(session, ctx, wiki)
        chosen_keys = None if names is None else set(map(name_key, names))
        candidates = [
            candidate
            for candidate in find_unregistered(session, wiki_row.id)
            if chosen_keys is None or name_key(candidate.name) in chosen_keys
        ]
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        if not candidates:
            return Scan(names=[], total=0, change_id=None)
        if row.forgot_since(wiki_row.change_count):
            raise ConflictError("Something was forgotten during the scan, so nothing was registered. Ask again.")
        change_set = ChangeSet(session, open_change(session, row, ctx.author, "Registered the names that a scan found"))
        for candidate in candidates:
            editor = change_set.editor(candidate.page_id)
            editor.touch()
            # A page that only mentions a name must not answer to it.
            registry.register(
                session, change_set.change, candidate.name, candidate.type, page=editor if candidate.is_title else None
            )
            if not (candidate.is_title and is_by_hand(session, candidate.page_id, "title", candidate.page_title)):
                # It may have come from a transcript, and must go when that is forgotten.
                session.add(
                    Derivation(
                        page_id=candidate.page_id, kind="alias", value=candidate.name, change=change_set.change.number
                    )
                )
        _save(change_set)
        return Scan(names=candidates[:_PER_REPLY], total=len(candidates), change_id=change_set.change.id)


@contextmanager
def _open_change_set(ctx: RequestContext, wiki: str, reason: str) -> Iterator[ChangeSet]:
    with ctx.services.database.writing() as session:
        change_set = ChangeSet(
            session, open_change(session, open_wiki(session, ctx, wiki, write=True), ctx.author, reason)
        )
        yield change_set
        _save(change_set)


def _save(change_set: ChangeSet) -> None:
    for editor in change_set.editors.values():
        editor.save()


def _find_entity(session: Session, wiki_id: str, name_or_id: str) -> Entity:
    if entities_of(session, wiki_id, [name_or_id]):
        return session.get_one(Entity, name_or_id)
    matches = entities_named(session, wiki_id, name_or_id)
    if len(matches) > 1:
        raise ConflictError(
            f"{name_or_id!r} may mean {' or '.join(repr(entity.name) for entity in matches[:5])}. Say which."
        )
    if not matches:
        raise NotFoundError(f"No entity is called {name_or_id!r}. Resolving a name finds those that are like it.")
    return matches[0]


def _likeness_scores(session: Session, wiki_id: str, query: str, *, containing: bool = False) -> dict[str, float]:
    """For each entity's id, how like the query its nearest name is."""
    scores: dict[str, float] = {}
    names = select(Alias.entity_id, Alias.name, Alias.key).where(
        Alias.wiki_id == wiki_id, col(Alias.entity_id).is_not(None)
    )
    key = name_key(query)
    for entity_id, name, alias_key in session.exec(names):
        if entity_id and (score := 1 if containing and key in alias_key else likeness(query, name)):
            scores[entity_id] = max(score, scores.get(entity_id, 0))
    return scores
