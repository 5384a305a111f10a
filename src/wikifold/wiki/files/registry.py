"""Reads and writes `registry.json`, the list of entities, in wiki-kb's format."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlmodel import Session, col, select

from wikifold.base.text import Line, Name, Text, name_key
from wikifold.store.tables import Derivation, Page
from wikifold.wiki.entities.registry import entities_of
from wikifold.wiki.files.manifest import FileEntry


class RegistryEntry(BaseModel):
    name: Name = Field(validation_alias=AliasChoices("canonical_name", "name"))
    aliases: list[Line] | None = None
    type: Text | None = None
    path: Text | None = Field(default=None, validation_alias=AliasChoices("primary_page", "page_path", "page"))


class _Registry(BaseModel):
    entities: Annotated[dict[str, Any] | list[Any], Field(union_mode="left_to_right")]


_ENTRY_ADAPTER = TypeAdapter(RegistryEntry)


def write_registry(session: Session, wiki_id: str, files: Mapping[str, FileEntry]) -> str:
    entities: dict[str, object] = {}
    index: dict[str, str] = {}
    unsourced = _names_of_deleted_pages(session, wiki_id)
    for entity in entities_of(session, wiki_id):
        key, page = f"ent_{entity.entity_id}", files.get(entity.page_id or "")
        if not (names := [name for name in entity.names if page or name_key(name) not in unsourced]):
            continue
        entities[key] = {
            "id": key,
            "canonical_name": names[0],
            "aliases": names[1:],
            "type": entity.type,
            "primary_page": page.path if page else "",
        }
        index |= {name.lower(): key for name in names}
    stats = {"total_entities": len(entities), "total_aliases": len(index)}
    return to_json({"entities": entities, "alias_index": index, "stats": stats}, indent=2).decode() + "\n"


def _names_of_deleted_pages(session: Session, wiki_id: str) -> set[str]:
    """The keys of the titles and aliases that filing gave to pages which are now deleted.

    No record says which transcripts these names came from, so a copy of the wiki could never forget them.
    """
    query = select(Derivation.value).join(Page).where(Page.wiki_id == wiki_id, Page.status == "deleted")
    return set(map(name_key, session.exec(query.where(col(Derivation.kind).in_(("alias", "title"))))))


def read_registry(text: str) -> tuple[list[RegistryEntry], int]:
    """A registry's entities, and how many more could not be read. Raises ValueError if the text is no registry."""
    entities = _Registry.model_validate_json(text).entities
    entries, invalid = [], 0
    for entity in entities.values() if isinstance(entities, dict) else entities:
        try:
            entries.append(_ENTRY_ADAPTER.validate_python(entity))
        except ValidationError:
            invalid += 1
    return entries, invalid
