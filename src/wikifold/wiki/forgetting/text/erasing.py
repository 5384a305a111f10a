"""Forgetting a text: the steps that take an `Eraser` through a locked wiki, in one change that can't be undone."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from sqlmodel import Session, col, select

from wikifold.base.text import name_key
from wikifold.markdown.document import Document
from wikifold.store.changes import WIKI_FIELDS, Author
from wikifold.store.tables import (
    Alias,
    Change,
    Derivation,
    Entity,
    Message,
    Page,
    Revision,
    Statement,
    TimelineEntry,
    Wiki,
)
from wikifold.store.tables.copies import Properties
from wikifold.store.tables.dream import Finding
from wikifold.wiki.files.schema_v3 import read_properties
from wikifold.wiki.forgetting.fingerprints import squash, stems_of, words_of
from wikifold.wiki.forgetting.leftovers import begin_forgetting, finish_forgetting, scrub_finding, scrub_registry
from wikifold.wiki.forgetting.passages import Relabeller, relabel_links, remember_passages
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, Eraser
from wikifold.wiki.forgetting.text.pages import PageEraser, StatementEraser, report_blocks
from wikifold.wiki.forgetting.text.scan import blank_columns, rows_holding
from wikifold.wiki.forgetting.text.secrets import StoredSecrets
from wikifold.wiki.forgetting.text.sources import (
    Phrases,
    Targets,
    cut_reworded_statements,
    erase_everywhere,
    is_identifying_word,
    target_given_statements,
    unsourced_statements,
)
from wikifold.wiki.forgetting.text.transcripts import TranscriptEraser, may_be_shown
from wikifold.wiki.forgetting.titles import UNTITLED
from wikifold.wiki.history.log import history_of, revise_wiki
from wikifold.wiki.pages.lookup import pages_by_name

REDACTED = "Redacted secrets"  # the reason of a change that redacts stored secrets

_TOKEN = re.compile(r"[\w@#](?:[\w@#.+/:-]*\w)?")
_NO_PLAIN_WORD = re.compile(r"[@#_/\d]|\w\.\w|[a-z][A-Z]")
_WORDS_OF_A_NAME = 3
_SHORTEST_NAME = 3


class TextErasure:
    """One erasure. If its report names no `places`, nothing held the words and the caller should roll back."""

    def __init__(
        self,
        session: Session,
        wiki: Wiki,
        author: Author,
        secrets: StoredSecrets | None = None,
        *,
        preview: bool = False,
    ) -> None:
        self._session, self._wiki, self._shows_words = session, wiki, secrets is None
        self._change_set = begin_forgetting(session, wiki, author, REDACTED if secrets else "Forgot a text")
        self._change = self._change_set.change
        self._phrases = Phrases(session, self._change)
        self._targets = Targets()
        self._page_ids: dict[str, str | None] = {}  # by the key of a name that goes
        self.eraser = Eraser(self._phrases, *filter(None, [secrets]))
        self.eraser.relink = Relabeller(self._page_losing_name, lambda _, label: bool(self.eraser.spans(label)))
        self.report = ForgottenText(wiki_id=wiki.id, preview=preview)
        if secrets:
            self._targets.statements |= {statement.id: statement for statement in secrets.statements_giving_away()}
            for block_hash, rest in secrets.private_blocks.items():
                self.eraser.force_wording(block_hash, self.eraser.blank(rest))

    def run(self, given: Sequence[str] = ()) -> ForgottenText:
        """Erase the `given` phrases, and any secrets."""
        session, wiki, eraser, targets = self._session, self._wiki, self.eraser, self._targets
        self._phrases.add(*given)
        target_given_statements(session, wiki.id, given, eraser, targets)
        messages = rows_holding(session, wiki.id, Message, eraser)
        targets.statements |= {statement.id: statement for statement in unsourced_statements(session, messages, eraser)}
        if erase_everywhere(targets, self._phrases):
            messages = rows_holding(session, wiki.id, Message, eraser)
        transcripts = TranscriptEraser(
            session, self._change, eraser, targets, self.report, shows_words=self._shows_words
        )
        if given:
            cut_reworded_statements(session, messages, eraser, targets)
        transcripts.run(messages)

        passages = self._passages_by_page(transcripts.passages)
        for page_id, words in targets.lost_words.items():
            passages.setdefault(page_id, []).extend(words)
        wordings = {key: statement.text for key, statement in transcripts.with_cut_quotes.items()}
        dropped = self._erase_pages(passages)
        for statement in transcripts.with_cut_quotes.values():
            if (
                statement.id not in dropped
                and statement.state == "current"
                and statement.text == wordings[statement.id]
            ):
                self.report.add("to_check", f"Page:{statement.page_id}", statement.text)
        _erase_from_wiki_text(session, wiki, self._change, eraser, self.report, shows_words=self._shows_words)
        _erase_findings_and_blank_columns(session, wiki, eraser, self.report)
        _report_identifiers(session, wiki.id, given, self.report)
        self._phrases.remember_number_forms()
        finish_forgetting(self._change_set)
        return self.report

    def _erase_pages(self, passages: dict[str, list[str]]) -> set[str]:
        """Erase the words from pages and all that belongs to them.

        Returns the ids of the statements that were deleted.
        """
        session, wiki_id, eraser, report = self._session, self._wiki.id, self.eraser, self.report
        targets = self._targets.statements
        entries = rows_holding(session, wiki_id, TimelineEntry, eraser)
        aliases = rows_holding(session, wiki_id, Alias, eraser)
        properties = rows_holding(session, wiki_id, Properties, eraser)
        page_ids = self._pages_holding() | passages.keys()
        page_ids |= {entry.page_id for entry in entries} | {row.page_id for row in properties}
        page_ids |= {alias.page_id for alias in aliases if alias.page_id}

        for name in [
            *(self._change_set.editor(page_id).page.title for page_id in page_ids),
            *(alias.name for alias in aliases),
        ]:
            self._page_losing_name(name)

        statements = StatementEraser(self._change_set, eraser, page_ids, report)
        statements.reword(targets)
        _erase_properties(properties, eraser, report)
        pages = {
            page_id: PageEraser(self._change_set.editor(page_id), eraser, report, shows_words=self._shows_words)
            for page_id in sorted(page_ids)
        }
        for page_id, page in pages.items():
            changed, whole = statements.lost_texts(page_id, targets)
            page.run(changed, [*whole, *passages.get(page_id, [])])
        statements.update_block_hashes()
        statements.repair_timeline(entries)
        lost_names = {name for page in pages.values() for name in page.lost_names}
        _erase_names(session, wiki_id, rows_holding(session, wiki_id, Alias, eraser), lost_names, eraser, report)

        for page in pages.values():
            page.renew_summary()
            page.report_blocks()
        if lost_names:
            self._relabel_links({page_id: page.lost_names for page_id, page in pages.items() if page.lost_names})

        for editor in self._change_set.editors.values():
            editor.document.set_quoted_notice(shown=editor.has_quotes())
            editor.save(force=True)
        for page_id in (page_id for page_id, page in pages.items() if page.is_retitled):
            self._change_set.refresh_summaries_linking(page_id)
        return set(statements.dropped)

    def _passages_by_page(self, passages: dict[str, list[str]]) -> dict[str, list[str]]:
        """The transcripts' erased passages, by each page whose names or summary may have been made from them."""
        stems = {transcript_id: stems_of(texts) for transcript_id, texts in passages.items() if texts}
        sources: dict[str, set[str]] = defaultdict(set)
        derived = select(Derivation.page_id, Derivation.transcript_id, Derivation.value)
        for page_id, source, value in self._session.exec(derived.where(col(Derivation.transcript_id).in_(stems))):
            if source and stems[source] & stems_of([value]):
                sources[page_id].add(source)
        return {
            page_id: [text for transcript_id in ids for text in passages[transcript_id]]
            for page_id, ids in sources.items()
        }

    def _page_losing_name(self, name: str) -> str | None:
        """The id of the page that is losing this name. Cached, since it is gone by the time later links are reached."""
        if (key := name_key(name)) not in self._page_ids and self.eraser.spans(name):
            page = pages_by_name(self._session, self._wiki.id, [key]).get(key)
            self._page_ids[key] = page.id if page else None
        return self._page_ids.get(key)

    def _relabel_links(self, lost_names: dict[str, set[str]]) -> None:
        """Relabel links by lost names. The search missed these: a name can reveal a statement in other words."""
        page_ids_by_name = {name: page_id for page_id, names in lost_names.items() for name in names}
        relabel = Relabeller(
            lambda title: page_ids_by_name.get(name_key(title)),
            lambda page_id, label: page_ids_by_name.get(name_key(label)) == page_id,
        )
        already_open = set(self._change_set.editors)
        relabelled = relabel_links(self._change_set, relabel, lost_names, page_ids_by_name)
        self.report.pages_changed += sorted(relabelled - already_open)

    def _pages_holding(self) -> set[str]:
        session, wiki_id, eraser = self._session, self._wiki.id, self.eraser
        statements = [*rows_holding(session, wiki_id, Statement, eraser), *self._targets.statements.values()]
        return {
            *(page.id for page in rows_holding(session, wiki_id, Page, eraser)),
            *(
                revision.subject_id
                for revision in rows_holding(session, wiki_id, Revision, eraser)
                if revision.kind == "page"
            ),
            *(derivation.page_id for derivation in rows_holding(session, wiki_id, Derivation, eraser)),
            *(statement.page_id for statement in statements),
        }


# All that is neither a page nor a transcript: the wiki's own text, names and findings.


def _erase_from_wiki_text(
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


def _erase_names(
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


def _erase_properties(rows: Sequence[Properties], eraser: Eraser, report: ForgottenText) -> None:
    """Erase the words from front matter. A marker may make a value invalid YAML, which reading it again repairs."""
    report.count("properties", len(rows))
    for row in rows:
        kept = [prop.source for key, prop in read_properties(row.text)[0].items() if not eraser.spans(key)]
        row.text = "".join(prop.source for prop in read_properties(eraser.blank("".join(kept)))[0].values())


def _erase_findings_and_blank_columns(session: Session, wiki: Wiki, eraser: Eraser, report: ForgottenText) -> None:
    """Erase the words from findings, and from every `Blanked` column."""
    for finding in rows_holding(session, wiki.id, Finding, eraser):
        report.count("findings")
        scrub_finding(session, finding)
    blank_columns(session, wiki.id, eraser, report)


# Reporting addresses, handles and identifiers that have a forgotten name inside them.
#
# They are not erased, since "martinez@example.com" may have nothing to do with Martin.


def _report_identifiers(session: Session, wiki_id: str, given: Sequence[str], report: ForgottenText) -> None:
    """Report the identifiers that still hold a name. Call this once the `given` phrases are erased."""
    short = (words for words in map(words_of, given) if len(words) <= _WORDS_OF_A_NAME)
    names = {word for words in short for word in words if is_identifying_word(word) and len(word) >= _SHORTEST_NAME}
    if not names:
        return
    find = partial(_find_identifiers, names)
    holders = [
        (f"Page:{page.id}", f"{page.title}\n{page.content}")
        for page in rows_holding(session, wiki_id, Page, Eraser(find))
    ]
    holders += [
        (f"Transcript:{message.transcript_id}#m{message.number}", message.content)
        for message in rows_holding(session, wiki_id, Message, Eraser(find))
        if may_be_shown(session, message)
    ]
    for where, text in holders:
        for start, end, _ in find(text):
            report.add("to_check", where, text[start:end])


def _find_identifiers(names: set[str], text: str) -> list[ErasedSpan]:
    squashed = squash(text)
    if not (present := [name for name in names if name in squashed]):
        return []
    tokens = (token for token in _TOKEN.finditer(text) if _NO_PLAIN_WORD.search(token[0]))
    return [
        ErasedSpan(*token.span())
        for token in tokens
        if any(name in word for word in words_of(token[0]) for name in present)
    ]
