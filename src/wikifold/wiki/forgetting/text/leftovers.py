"""Erases the words from all that is neither a page nor a transcript: the wiki's own text, names and findings."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlmodel import Session, select

from wikifold.base.text import name_key
from wikifold.markdown.document import Document
from wikifold.store.changes import WIKI_FIELDS
from wikifold.store.tables import Alias, Change, Entity, Wiki
from wikifold.store.tables.dream import Finding
from wikifold.store.tables.vault import Properties
from wikifold.wiki.files.front_matter import read_properties
from wikifold.wiki.forgetting.leftovers import scrub_finding, scrub_registry
from wikifold.wiki.forgetting.passages import remember_passages
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import Eraser
from wikifold.wiki.forgetting.text.pages import report_blocks
from wikifold.wiki.forgetting.text.scan import blank_columns, rows_holding
from wikifold.wiki.forgetting.titles import UNTITLED
from wikifold.wiki.history.log import history_of, revise_wiki


def erase_from_wiki_text(
    session: Session, wiki: Wiki, change: Change, eraser: Eraser, report: ForgottenText, *, shows_words: bool
) -> None:
    def erased(state: dict[str, Any]) -> dict[str, Any]:
        texts = {field: eraser.markdown(state[field]) for field in ("description", "guide", "content")}
        return state | texts | {"name": _erased_wiki_name(session, wiki, state["name"], eraser)}

    revisions = history_of(session, wiki.id)
    old_states = [wiki.model_dump(include=WIKI_FIELDS), *(revision.snapshot for revision in revisions)]
    new_states = list(map(erased, old_states))
    if new_states != old_states:
        remember_passages(session, change, wiki.id, old_states, new_states)
    for revision, snapshot in zip(revisions, new_states[1:], strict=True):
        report.count("earlier revisions", snapshot != revision.snapshot)
        revision.snapshot = snapshot
    if new_states[0] != old_states[0]:
        for field in (field for field in sorted(WIKI_FIELDS) if new_states[0][field] != old_states[0][field]):
            report.count(f"the wiki's {'own text' if field == 'content' else field}")
            blocks = [placed.block for placed in Document(old_states[0][field]).placed()]
            report_blocks(report, f"Wiki:{wiki.id}", blocks, new_states[0][field], eraser, shows_words=shows_words)
        revise_wiki(session, change, wiki, new_states[0])


def _erased_wiki_name(session: Session, wiki: Wiki, name: str, eraser: Eraser) -> str:
    if not eraser.spans(name):
        return name
    erased = eraser.name(name) or UNTITLED
    namesake = select(Wiki.id).where(Wiki.owner_id == wiki.owner_id, Wiki.name_key == name_key(erased))
    return f"{erased} {wiki.id}" if session.exec(namesake.where(Wiki.id != wiki.id)).first() else erased


def erase_names(
    session: Session,
    wiki_id: str,
    aliases: Sequence[Alias],
    lost: Collection[str],
    eraser: Eraser,
    report: ForgottenText,
) -> None:
    entities = rows_holding(session, wiki_id, Entity, eraser)
    report.count("aliases", len(aliases))
    report.count("entities", len(entities))
    for alias in aliases:
        session.delete(alias)
    if keys := {*lost, *(entity.name_key for entity in entities)}:
        scrub_registry(session, wiki_id, keys)


def erase_properties(rows: Sequence[Properties], eraser: Eraser, report: ForgottenText) -> None:
    """Erase the words from front matter. A marker may make a value invalid YAML, which reading it again repairs."""
    report.count("properties", len(rows))
    for row in rows:
        kept = [prop.source for key, prop in read_properties(row.text)[0].items() if not eraser.spans(key)]
        row.text = "".join(prop.source for prop in read_properties(eraser.blank("".join(kept)))[0].values())


def erase_findings_and_errors(session: Session, wiki: Wiki, eraser: Eraser, report: ForgottenText) -> None:
    """Erase the words from findings and stored errors."""
    for finding in rows_holding(session, wiki.id, Finding, eraser):
        report.count("findings")
        scrub_finding(session, finding)
    blank_columns(session, wiki.id, eraser, report)
