"""Erases a text from a locked wiki, in one change that can't be undone."""

from collections import defaultdict
from collections.abc import Sequence

from sqlmodel import Session, col, select

from wikifold.base.text import name_key
from wikifold.store.changes import Author
from wikifold.store.tables import (
    Alias,
    Derivation,
    Message,
    Page,
    Revision,
    Statement,
    TimelineEntry,
    Wiki,
)
from wikifold.store.tables.vault import Properties
from wikifold.wiki.forgetting.leftovers import begin_forgetting, finish_forgetting
from wikifold.wiki.forgetting.link_labels import Relabeller, relabel_links
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text import leftovers
from wikifold.wiki.forgetting.text.eraser import Eraser
from wikifold.wiki.forgetting.text.identifiers import report_identifiers
from wikifold.wiki.forgetting.text.pages import PageEraser
from wikifold.wiki.forgetting.text.phrases import Phrases
from wikifold.wiki.forgetting.text.scan import rows_holding
from wikifold.wiki.forgetting.text.secrets import StoredSecrets
from wikifold.wiki.forgetting.text.sources import (
    Targets,
    cut_reworded_statements,
    erase_everywhere,
    target_given_statements,
    unsourced_statements,
)
from wikifold.wiki.forgetting.text.statements import StatementEraser
from wikifold.wiki.forgetting.text.transcripts import TranscriptEraser
from wikifold.wiki.forgetting.words import stems_of
from wikifold.wiki.pages.lookup import pages_by_name

REDACTED = "Redacted secrets"  # the reason of a change that redacts stored secrets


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
        leftovers.erase_from_wiki_text(session, wiki, self._change, eraser, self.report, shows_words=self._shows_words)
        leftovers.erase_findings_and_errors(session, wiki, eraser, self.report)
        report_identifiers(session, wiki.id, given, self.report)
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
        leftovers.erase_properties(properties, eraser, report)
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
        leftovers.erase_names(
            session, wiki_id, rows_holding(session, wiki_id, Alias, eraser), lost_names, eraser, report
        )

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
