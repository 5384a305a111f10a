"""Reading and changing a wiki's entities. Every write is part of a change, whose journal lets it be undone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from pydantic import BaseModel
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA
from sqlalchemy import Select
from sqlalchemy.orm import class_mapper
from sqlmodel import Session, col, select

from wikifold.base.language.terms import fold
from wikifold.base.text import name_key
from wikifold.base.vocabulary import PEOPLE_AND_ORGANISATIONS, PageType
from wikifold.store.tables import Alias, Change, Derivation, Entity, Mention, Page
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.lookup import pages_by_id

_ENTITIES_WITH_ALIASES = (
    Select[Any](*class_mapper(Entity).columns, col(Alias.key), col(Alias.name).label("alias"))
    .join(Alias, col(Alias.entity_id) == Entity.id)
    .order_by(col(Entity.name_key), col(Entity.id), col(Alias.id))
)

_WORD = re.compile(r"\w+[+#]*")
_NOT_A_NAME = re.compile(r"['’]s\b|[&:,]| (?:and|of|for|with|at) ")
_ROMAN = re.compile(r"[IVX]+")
_DIGITS = re.compile(r"\d+")
_IGNORED_WORDS = frozenset(("the", "dr", "mr", "mrs", "ms", "prof", "inc", "ltd", "llc", "gmbh", "corp", "co"))
_SHORTEST_WITH_TYPO = 6  # "Anna" and "Anne" are one typo apart, and two people
_LONGEST_WITH_TYPO = 40
_SERIES_SIZE = 6  # so many names with one key are a series, not a typo
_MIN_SCORE = 80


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
                _copy_derivations(alias, page)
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


def _copy_derivations(alias: Alias, page: PageEditor) -> None:
    """Bring along the record of where a name without a page came from, which is on the page that spoke of it."""
    origins = select(Derivation).join(Page).where(Page.wiki_id == alias.wiki_id, Page.id != page.page.id)
    for origin in page.session.exec(origins.where(Derivation.kind == "alias", Derivation.value == alias.name)).all():
        page.derive("alias", alias.name, origin.transcript_id)
        if origin.transcript_id is None:  # any conversation behind that page may have had it
            page.inherited.update(page.session.exec(select(Mention.transcript_id).filter_by(page_id=origin.page_id)))


def is_page_of(names: Iterable[str], title: str, type: PageType) -> bool:
    """Whether a page is about whoever has these names: "Tom Baker" may be Tom's, "Tom's Car" isn't."""
    words = set(_split_name(title))
    may_be_fuller = type in PEOPLE_AND_ORGANISATIONS and not _NOT_A_NAME.search(title)
    return any(
        words == own or (may_be_fuller and words and own and (words < own or own < words))
        for own in (set(_split_name(name)) for name in names)
    )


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


# Fuzzy matching of names. A match is only ever a suggestion: nothing is merged here.


def numbers_in(name: str) -> list[str]:
    """The numbers and letters that tell the members of a series apart: "Gate 14", "Gate B", "Henry VIII"."""
    words = _WORD.findall(name)
    letters = [
        word.lower()
        for word in words[1:]
        if _ROMAN.fullmatch(word) or (len(word) == 1 and word.isascii() and word.isalpha())
    ]
    return [digits.lstrip("0") for digits in _DIGITS.findall(name)] + letters


def _split_name(name: str) -> list[str]:
    words = _WORD.findall(fold(name).replace("_", " "))
    return [word for word in words if word not in _IGNORED_WORDS] or words


class _NameForms(NamedTuple):
    words: frozenset[str]
    joined: str
    in_order: str


@lru_cache(maxsize=20_000)  # each look-up goes through all of a wiki's names
def _normalize(name: str) -> _NameForms:
    words = _split_name(name)
    return _NameForms(frozenset(words), "".join(words), " ".join(sorted(words)))


def likeness(query: str, name: str) -> float:
    """How well a name matches a query, from 0 to 1. Names with different numbers never match."""
    wanted, candidate = _normalize(query), _normalize(name)
    score = max(fuzz.ratio(wanted.joined, candidate.joined), fuzz.ratio(wanted.in_order, candidate.in_order))
    if wanted.words and wanted.words < candidate.words:
        score = max(score, _MIN_SCORE)  # a first name, or a surname
    if score < _MIN_SCORE or (
        (query_numbers := numbers_in(query)) and (name_numbers := numbers_in(name)) and query_numbers != name_numbers
    ):
        return 0
    return min(score, 99) / 100


def likely_pairs(names: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Given (id, name) pairs, the pairs of ids whose names differ only in form, word order or one typo."""
    owners_by_key: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for owner_id, name in names:
        words, series = _split_name(name), " ".join(numbers_in(name))
        joined = "".join(words)
        owners_by_key["".join(sorted(words)), series][owner_id] = ""
        if _SHORTEST_WITH_TYPO <= len(joined) <= _LONGEST_WITH_TYPO:
            # Two names that are a typo apart are the same with a letter dropped from each.
            for index in range(1, len(joined)):
                owners_by_key[joined[:index] + joined[index + 1 :], series][owner_id] = joined
        if joined:
            owners_by_key[joined, series][owner_id] = joined
    seen = set()
    for (key, _), owners in owners_by_key.items():
        for first_id, second_id in combinations(sorted(owners), 2) if key and len(owners) < _SERIES_SIZE else ():
            first, second = owners[first_id], owners[second_id]
            if (first_id, second_id) not in seen and (not first or not second or _is_typo(first, second)):
                seen.add((first_id, second_id))
                yield first_id, second_id


def _is_typo(first: str, second: str) -> bool:
    return first == second or (OSA.distance(first, second) == 1 and first.strip("+#") != second.strip("+#"))


def likely_duplicates(entities: Sequence[Registered]) -> Iterator[tuple[Registered, Registered]]:
    by_id = {entity.entity_id: entity for entity in entities}
    for pair in likely_pairs((entity.entity_id, name) for entity in entities for name in entity.names):
        first, second = by_id[pair[0]], by_id[pair[1]]
        types_agree = first.type == second.type or "entity" in (first.type, second.type)
        # A nickname that two share says little. One entity's main name must resemble a name of the other.
        names_agree = any(likeness(a.name, name) for a, b in ((first, second), (second, first)) for name in b.names)
        if (
            types_agree
            and names_agree
            and not (numbers_in(first.name) and numbers_in(second.name) and not likeness(first.name, second.name))
        ):
            yield first, second
