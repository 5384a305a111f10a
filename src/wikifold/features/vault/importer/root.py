"""Imports what a folder says of the wiki as a whole: its own text and settings, and its entities."""

from collections.abc import Mapping, Sequence
from typing import cast, get_args

from wikifold.accounts.access import role_in
from wikifold.base import limits
from wikifold.base.redaction import redact
from wikifold.base.text import digest, name_key
from wikifold.base.vocabulary import PageType
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.transaction import EXPORTS, FileOrigin, ImportTransaction
from wikifold.features.vault.importer.upload import Upload
from wikifold.features.vault.importer.versions import merge_texts, shared_lines, without_forgotten
from wikifold.store.tables import Page
from wikifold.wiki.entities.registry import entities_of, register
from wikifold.wiki.files.links import LinkResolver, with_line_feeds
from wikifold.wiki.files.manifest import FileEntry
from wikifold.wiki.files.root import RegistryEntry, WikiRecord, without_listing
from wikifold.wiki.files.schema_v3 import from_schema_v3, with_fence_closed
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.history.log import revise_wiki


def import_wiki_record(
    transaction: ImportTransaction, exported: WikiRecord, ids: IdMap, origins: Mapping[str, FileOrigin]
) -> None:
    """Import an exported wiki's text and settings, once. The wiki keeps its name and whatever is already set."""
    wiki, earlier = transaction.wiki, origins.get(digest(f"Wiki {exported.name}"))
    if earlier and not earlier.undone:
        return
    fields = {}
    if role_in(transaction.session, transaction.ctx, wiki.id) == "owner":
        fields = {"description": wiki.description or exported.description, "guide": wiki.guide or exported.guide}
        fields["time_zone"] = wiki.time_zone or exported.time_zone
    text = without_forgotten(ids.in_text(exported.content), ids.forgotten)
    if text.strip() not in wiki.content:
        fields["content"] = text if wiki.content.strip() in text else f"{with_fence_closed(wiki.content)}\n\n{text}"
    if _revise_wiki(transaction, fields):
        transaction.remember(EXPORTS, f"Wiki {exported.name}", "")
        transaction.wiki_is_revised = True


def import_index(
    transaction: ImportTransaction, upload: Upload, index: str, resolver: LinkResolver, ids: IdMap
) -> None:
    """Merge the wiki's own text, which is what stands outside the markers in `index.md`."""
    if upload.wiki is None and transaction.wiki.content and not upload.push:
        return  # with nothing to merge against, an old copy would pass for an edit
    path = resolver.files["index"].path if "index" in resolver.files else "index.md"
    exported_text = with_line_feeds(ids.in_text(upload.wiki.content)) if upload.wiki else ""
    written = without_listing(index, (upload.wiki or transaction.wiki).description)
    text, _ = from_schema_v3(resolver.to_wiki_edited(ids.in_text(redact(written)), path, exported_text), exported_text)
    base = exported_text if upload.wiki else shared_lines(transaction.wiki.content, text)
    stale_copy = StaleCopy(
        transaction.session, transaction.wiki, transaction.wiki, None
    )  # the file doesn't say which revision it shows
    text = stale_copy.content(text)
    if stale_copy.left_out:
        transaction.report.notices.append(f"{path}: {LEFT_OUT}")
    merged = merge_texts(
        stale_copy.content(base),
        without_forgotten(text, ids.forgotten, exported_text, transaction.wiki.content),
        transaction.wiki.content,
    )
    if merged.has_conflict:
        transaction.report.conflicts.append(
            f"{path}: it was edited in the wiki too, and now shows both versions. Delete one."
        )
    if len(merged.text) > limits.PAGE_CHARACTERS:
        transaction.report.problems.append(
            f"{path}: it is longer than the limit of {limits.PAGE_CHARACTERS:,} characters."
        )
        return
    if transaction.wiki_is_revised and merged.text != transaction.wiki.content:
        transaction.end_change()
    transaction.counts["updated"] += _revise_wiki(transaction, {"content": merged.text})
    transaction.report.files["index"] = FileEntry(
        path=path, kind="index", title=transaction.wiki.name, hash=upload.hashes[path]
    )


def import_entities(
    transaction: ImportTransaction, entities: Sequence[RegistryEntry], pages: Mapping[str, str]
) -> bool:
    """Register entities, only ever adding names. `pages` maps paths to page ids. Returns whether any was new."""
    if not entities:
        return False
    if transaction.wiki.has_forgotten:
        entities = _without_forgotten_names(transaction, entities)
    registered = {
        name_key(entity.name): set(map(name_key, entity.names))
        for entity in entities_of(transaction.session, transaction.wiki.id)
    }
    new_entities = [
        entity
        for entity in entities
        if not registered.get(name_key(entity.name), set()) >= set(map(name_key, [entity.name, *_aliases_of(entity)]))
    ]
    # All get their own names first, or one whose name is another's alias would be taken for that other.
    for with_aliases in (False, True):
        for entity in new_entities:
            page_id = pages.get((entity.path or "").removeprefix("./").removeprefix("wiki/")) or pages.get(
                entity.path or ""
            )
            page = transaction.session.get(Page, page_id) if page_id else None
            editor = transaction.change_set.editor(page.id) if page and not page.merged_into else None
            entity_type = cast(PageType, entity.type) if entity.type in get_args(PageType) else None
            aliases = _aliases_of(entity) if with_aliases else []
            register(transaction.session, transaction.change_set.change, entity.name, entity_type, aliases, editor)
    transaction.counts["entities"] += len(new_entities)
    return bool(new_entities)


def _without_forgotten_names(transaction: ImportTransaction, entities: Sequence[RegistryEntry]) -> list[RegistryEntry]:
    """The entities without forgotten names, since a registry file doesn't say how old it is.

    A name that is in the wiki's registry again has been said anew, and is kept.
    """
    stale_copy = StaleCopy(transaction.session, transaction.wiki, None, None)
    present = {
        name_key(name) for entity in entities_of(transaction.session, transaction.wiki.id) for name in entity.names
    }
    names = {
        name for entity in entities for name in (entity.name, *_aliases_of(entity)) if name_key(name) not in present
    }
    forgotten = set(filter(stale_copy.was_forgotten, names))
    transaction.report.notices += [
        f"Left out the name {name!r}: it had been forgotten on purpose." for name in sorted(forgotten)
    ]
    return [
        entity.model_copy(update={"aliases": [alias for alias in _aliases_of(entity) if alias not in forgotten]})
        for entity in entities
        if entity.name not in forgotten
    ]


def _aliases_of(entity: RegistryEntry) -> list[str]:
    return [alias for alias in entity.aliases or () if alias and name_key(alias) != name_key(entity.name)]


def _revise_wiki(transaction: ImportTransaction, fields: Mapping[str, str]) -> bool:
    wiki = transaction.wiki
    if not (changes := {name: value for name, value in fields.items() if getattr(wiki, name) != value}):
        return False
    revise_wiki(transaction.session, transaction.change_set.change, wiki, changes)
    return True
