"""Takes in what a folder says of the wiki as a whole: its own text, and its entities."""

from collections.abc import Mapping, Sequence
from typing import cast, get_args

from wikifold.accounts.access import role_in
from wikifold.base import limits
from wikifold.base.redaction import redact
from wikifold.base.text import digest, name_key
from wikifold.base.vocabulary import PageType
from wikifold.features.vault.importer.ids import Ids
from wikifold.features.vault.importer.merging import merge_texts, shared_lines, without_forgotten
from wikifold.features.vault.importer.transaction import EXPORTS, FolderImportResult, ImportTransaction
from wikifold.features.vault.importer.upload import Upload
from wikifold.store.changes import WIKI_FIELDS, record
from wikifold.store.tables import Page
from wikifold.wiki.entities.registry import entities_of, register
from wikifold.wiki.files.link_syntax import with_line_feeds
from wikifold.wiki.files.links import LinkResolver
from wikifold.wiki.files.manifest import FileEntry
from wikifold.wiki.files.registry import RegistryEntry
from wikifold.wiki.files.root import WikiRecord, without_listing
from wikifold.wiki.files.shape import closed, unshaped
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy


def take_wiki_record(
    work: ImportTransaction, theirs: WikiRecord, ids: Ids, origins: Mapping[str, FolderImportResult]
) -> None:
    """Once. The wiki keeps its name, and whatever it already says of itself."""
    wiki, earlier = work.wiki, origins.get(digest(f"Wiki {theirs.name}"))
    if earlier and not earlier.undone:
        return
    fields = {}
    if role_in(work.session, work.ctx, wiki.id) == "owner":
        fields = {"description": wiki.description or theirs.description, "guide": wiki.guide or theirs.guide}
        fields["time_zone"] = wiki.time_zone or theirs.time_zone
    text = without_forgotten(ids.in_text(theirs.content), ids.forgotten)
    if text.strip() not in wiki.content:
        fields["content"] = text if wiki.content.strip() in text else f"{closed(wiki.content)}\n\n{text}"
    if _revise(work, fields):
        work.remember(EXPORTS, f"Wiki {theirs.name}", "")
        work.wiki_is_revised = True


def take_index(work: ImportTransaction, upload: Upload, index: str, atlas: LinkResolver, ids: Ids) -> None:
    """What stands outside the markers in `index.md` is the wiki's own text."""
    if upload.wiki is None and work.wiki.content and not upload.push:
        return  # with nothing to merge against, an old copy would pass for an edit
    path = atlas.files["index"].path if "index" in atlas.files else "index.md"
    known = with_line_feeds(ids.in_text(upload.wiki.content)) if upload.wiki else ""
    written = without_listing(index, (upload.wiki or work.wiki).description)
    text, _ = unshaped(atlas.inward_again(ids.in_text(redact(written)), path, known), known)
    base = known if upload.wiki else shared_lines(work.wiki.content, text)
    copy = StaleCopy(work.session, work.wiki, work.wiki, None)  # the file doesn't say which revision it shows
    text = copy.content(text)
    if copy.left_out:
        work.report.notices.append(f"{path}: {LEFT_OUT}")
    merged = merge_texts(
        copy.content(base), without_forgotten(text, ids.forgotten, known, work.wiki.content), work.wiki.content
    )
    if merged.clashed:
        work.report.conflicts.append(f"{path}: it was edited in the wiki too, and now shows both versions. Delete one.")
    if len(merged.text) > limits.PAGE_CHARACTERS:
        work.report.problems.append(f"{path}: it is longer than the limit of {limits.PAGE_CHARACTERS:,} characters.")
        return
    if work.wiki_is_revised and merged.text != work.wiki.content:
        work.end_change()
    work.counts["updated"] += _revise(work, {"content": merged.text})
    work.report.files["index"] = FileEntry(path=path, kind="index", title=work.wiki.name, hash=upload.hashes[path])


def take_entities(work: ImportTransaction, entities: Sequence[RegistryEntry], pages: Mapping[str, str]) -> bool:
    """Names are only ever added. `pages` leads from a file's path to its page. False if none was new."""
    if not entities:
        return False
    if work.wiki.last_forgetting:
        entities = _without_forgotten_names(work, entities)
    known = {name_key(one.name): set(map(name_key, one.names)) for one in entities_of(work.session, work.wiki.id)}
    fresh = [
        one
        for one in entities
        if not known.get(name_key(one.name), set()) >= set(map(name_key, [one.name, *_aliases(one)]))
    ]
    # All get their own names first, or one whose name is another's alias would be taken for that other.
    for with_aliases in (False, True):
        for one in fresh:
            page_id = pages.get((one.path or "").removeprefix("./").removeprefix("wiki/")) or pages.get(one.path or "")
            page = work.session.get(Page, page_id) if page_id else None
            editor = work.change_set.editor(page.id) if page and not page.merged_into else None
            entity_type = cast(PageType, one.type) if one.type in get_args(PageType) else None
            aliases = _aliases(one) if with_aliases else []
            register(work.session, work.change_set.change, one.name, entity_type, aliases, editor)
    work.counts["entities"] += len(fresh)
    return bool(fresh)


def _without_forgotten_names(work: ImportTransaction, entities: Sequence[RegistryEntry]) -> list[RegistryEntry]:
    """A registry's file doesn't say how old it is. A name that is in the registry again has been said anew."""
    copy = StaleCopy(work.session, work.wiki, None, None)
    present = {name_key(name) for one in entities_of(work.session, work.wiki.id) for name in one.names}
    names = {name for one in entities for name in (one.name, *_aliases(one)) if name_key(name) not in present}
    lost = set(filter(copy.was_forgotten, names))
    work.report.notices += [f"Left out the name {name!r}: it had been forgotten on purpose." for name in sorted(lost)]
    return [
        one.model_copy(update={"aliases": [alias for alias in _aliases(one) if alias not in lost]})
        for one in entities
        if one.name not in lost
    ]


def _aliases(entity: RegistryEntry) -> list[str]:
    return [alias for alias in entity.aliases or () if alias and name_key(alias) != name_key(entity.name)]


def _revise(work: ImportTransaction, fields: Mapping[str, str]) -> bool:
    wiki = work.wiki
    if not (changes := {name: value for name, value in fields.items() if getattr(wiki, name) != value}):
        return False
    change = work.change_set.change
    wiki.sqlmodel_update(changes | {"revision": wiki.revision + ("content" in changes)})
    record(work.session, change, "wiki", wiki.id, wiki.revision, wiki.model_dump(include=WIKI_FIELDS))
    return True
