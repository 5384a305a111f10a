"""Takes filings off the pages by their evidence, for when later work is too tangled with them to revert the text."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlmodel import Session, col, delete, exists, select

from wikifold.base.text import name_key
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.document import Document, is_relation
from wikifold.markdown.links import plain
from wikifold.store.tables import Alias, Change, Derivation, Evidence, Page, Statement, TimelineEntry, evidence_from
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet, live_evidence
from wikifold.wiki.forgetting.fingerprints import (
    has_lost_stem,
    is_supported_by,
    message_of,
    message_stems_of,
    source_stems_of,
    stems_of,
)
from wikifold.wiki.forgetting.statements import quoted_statement_text
from wikifold.wiki.forgetting.titles import LostWords, is_made_from, title_from_content, vacate_topics
from wikifold.wiki.history.log import is_undo
from wikifold.wiki.pages.editor import PageEditor, direct_predecessors, is_by_hand
from wikifold.wiki.pages.lookup import LISTED, is_shelf_shared
from wikifold.wiki.pages.ordering import date_of
from wikifold.wiki.pages.summaries import repair_summary


class EvidenceRemoval:
    """Removes what some filings added, in one change that can be undone. It never refuses.

    A statement with no other source goes, and what it had superseded comes back. Any other loses their citations.
    """

    def __init__(self, change_set: ChangeSet, filings: Collection[Change]) -> None:
        self._change_set, self._session = change_set, change_set.session
        self._filings = [filing.number for filing in filings]
        groups = {filing.group_id for filing in filings} - {None}
        same_call = select(Change.number).where(
            Change.wiki_id == change_set.change.wiki_id, col(Change.group_id).in_(groups)
        )
        self._same_call_changes = {*self._filings, *self._session.exec(same_call)}
        self._leaving: dict[str, Statement] = {}
        self._taken_back: dict[str, list[str]] = defaultdict(list)  # statements' words, by page

    def run(self, evidence: Sequence[Evidence], *, hides: bool = False) -> None:
        """Remove this evidence. `hides` says that its conversations are being hidden too."""
        by_statement: dict[str, list[Evidence]] = defaultdict(list)
        for source in evidence:
            by_statement[source.statement_id].append(source)
        statements = self._session.exec(select(Statement).where(col(Statement.id).in_(list(by_statement)))).all()
        staying = [
            statement
            for statement in statements
            if statement.state in ("current", "superseded")
            and self._remove_evidence(statement, by_statement[statement.id])
        ]
        for statement in sorted(self._leaving.values(), key=lambda statement: statement.state == "current"):
            self._remove(statement)
        for statement in staying:
            self._backdate(statement)
        # Retiring a statement puts its words on the timeline, which is no place for words that are taken back.
        new_entries = delete(TimelineEntry).where(col(TimelineEntry.statement_id).in_(self._leaving))
        self._session.exec(new_entries.where(col(TimelineEntry.change) == self._change_set.change.number))
        self._detach_aliases()
        for editor in self._change_set.editors.values():
            trim_names(editor, self._filings, self._taken_back.get(editor.page.id, []), hides=hides)
        for editor in self._change_set.editors.values():
            self._save(editor)

    def _remove_evidence(self, statement: Statement, removed: list[Evidence]) -> bool:
        """Delete evidence from a statement.

        False if the statement must leave, and then it keeps it for a later redo.
        """
        keys = {(source.transcript_id, source.message) for source in removed}
        remaining = [
            source
            for source in live_evidence(self._change_set, statement)
            if (source.transcript_id, source.message) not in keys
        ]
        if not statement.by_hand and (not remaining or self._depends_on_removed(statement, removed, remaining)):
            if remaining and statement.state == "current":
                self._requote(statement, remaining)
            self._leaving[statement.id] = statement
            return False
        lifecycle.drop_evidence(self._session, removed)
        if statement.state == "current":
            self._change_set.uncite(statement, removed, remaining)
        return True

    def _depends_on_removed(
        self, statement: Statement, removed: list[Evidence], remaining_evidence: list[Evidence]
    ) -> bool:
        """Whether a statement has words that only the removed evidence gave, as when a planner joined two sources."""
        if statement.change not in self._same_call_changes:
            return False  # these filings only confirmed it
        remaining_stems = message_stems_of(self._session, remaining_evidence)
        return has_lost_stem(statement.text, stems_of(source.quote for source in removed), remaining_stems)

    def _requote(self, statement: Statement, remaining: list[Evidence]) -> None:
        """Add a statement that quotes the latest remaining source, to take this one's place."""
        text = quoted_statement_text(self._session, max(remaining, key=lambda source: source.dated_at))
        editor = self._change_set.editor(statement.page_id)
        evidence = [evidence_from(message_of(self._session, source), source.quote) for source in remaining]
        if existing := editor.document.find(hash_text(text)):
            successor = self._change_set.adopt(editor, existing.block)
            self._change_set.confirm(successor, evidence)
        else:
            successor = self._change_set.add(editor, self._change_set.placed(statement).topic, text, evidence)
        for earlier in direct_predecessors(self._session, [statement.id]):
            lifecycle.set_successor([earlier], successor.id)
            lifecycle.redate(earlier, min(earlier.said_at, successor.said_at))

    def _remove(self, statement: Statement) -> None:
        editor = self._change_set.editor(statement.page_id)
        self._taken_back[statement.page_id].append(statement.text)
        if statement.state == "superseded":
            lifecycle.set_successor(direct_predecessors(self._session, [statement.id]), statement.successor_id)
        elif not any(self._keeps_block(other, statement) for other in editor.statements_in(statement.block_hash)):
            self._change_set.withdraw(statement, "Undone")
        lifecycle.undo(editor, statement)

    def _keeps_block(self, other: Statement, statement: Statement) -> bool:
        return other.id not in self._leaving and (other.by_hand or other.text_hash == statement.text_hash)

    def _backdate(self, statement: Statement) -> None:
        """Date a statement by its remaining evidence, which may make it older than one that it had superseded."""
        if statement.by_hand or statement.state == "undone":
            return
        lifecycle.redate(statement, date_of(live_evidence(self._change_set, statement)))
        if statement.state != "current" or self._change_set.give_way_if_older(statement) is statement:
            lifecycle.keep_newest(self._session, statement)

    def _detach_aliases(self) -> None:
        """Detach the aliases that the filings added, unless their words are still on the page.

        The rows stay, in case this is undone.
        """
        added = select(Alias).where(
            Alias.wiki_id == self._change_set.change.wiki_id, col(Alias.change).in_(self._filings)
        )
        stems_by_page: dict[str, set[str]] = {}
        for alias in self._session.exec(added).all():
            if page_id := alias.page_id:
                if page_id not in stems_by_page:
                    facts = self._change_set.editor(page_id).document.facts()
                    stems_by_page[page_id] = stems_of(placed.block.text for placed in facts)
                if not stems_of([alias.name]) <= stems_by_page[page_id]:
                    alias.page_id = alias.entity_id = None
            else:
                alias.entity_id = None

    def _save(self, editor: PageEditor) -> None:
        page, document = editor.page, editor.document
        document.drop_empty_topics()
        repair_summary(editor, self._taken_back.get(page.id, []))
        document.set_quoted_notice(shown=editor.has_quotes())
        has_derived_title = not is_by_hand(self._session, page.id, "title", page.title)
        if has_derived_title and not editor.summary_is_by_hand() and all(map(is_relation, document.facts())):
            page.status = page.status if page.merged_into else "deleted"
        elif page.id in self._taken_back:
            editor.note(
                f"Statements were taken back by change {self._change_set.change.id}", self._change_set.change.at
            )
        editor.save(force=True)


def kept_by_hand(session: Session, undoing: Change) -> list[str]:
    """The blocks that an undo left on their pages with no source, because a person had edited them."""
    statement_ids = {entry[0] for entry in undoing.journal.get("struck", [])} if is_undo(undoing) else set()
    kept = select(Statement).where(
        col(Statement.id).in_(statement_ids), col(Statement.by_hand), Statement.state == "current"
    )
    unsourced = kept.where(~exists().where(col(Evidence.statement_id) == Statement.id))
    hashes: dict[str, set[str]] = defaultdict(set)
    for statement in session.exec(unsourced):
        hashes[statement.page_id].add(statement.block_hash)
    pages = session.exec(select(Page).where(col(Page.id).in_(hashes), LISTED))
    return [
        placed.block.text
        for page in pages
        for placed in Document(page.content).facts()
        if placed.block.hash in hashes[page.id]
    ]


# Takes the words of undone filings out of a page's title, headings, shelf, tags and aliases. This can be undone.


def trim_names(editor: PageEditor, filings: Collection[int], taken_back: Collection[str], *, hides: bool) -> None:
    """Trim a page's names once the `taken_back` statements are off it. A name that the rest bears out stays.

    Unless the undo `hides` the conversations, a page keeps a first title that has none of those statements' words.
    """
    session, page, document = editor.session, editor.page, editor.document
    if not (facts := document.facts()):
        return
    lost_words = LostWords(stems_of(placed.block.text for placed in facts) | source_stems_of(session, page.id))
    derivations = [derivation for derivation in editor.derivations() if derivation.kind != "summary"]
    undone_stems, first_filing = stems_of(taken_back), min(filings, default=0)
    titles = [derivation for derivation in derivations if derivation.kind == "title"]
    undone = select(Change.number).where(Change.wiki_id == page.wiki_id, col(Change.undone_by).is_not(None))
    undone_changes = set(session.exec(undone.where(col(Change.number).in_([title.change for title in titles]))))
    lost_words.left |= stems_of(
        title.value for title in titles if title.change < first_filing and title.change not in undone_changes
    )
    lost_keys: set[str] = set()
    for derivation in (derivation for derivation in derivations if derivation.change >= first_filing):
        is_own = derivation.change in filings
        is_first_shelf = is_own and derivation.kind == "shelf" and not derivation.previous
        if is_first_shelf and is_shelf_shared(
            session, page.wiki_id, derivation.value, col(Derivation.change).in_(filings)
        ):
            continue
        if derivation.kind == "title" and not (
            hides or derivation.previous or has_lost_stem(derivation.value, undone_stems, lost_words.left)
        ):
            lost_words.left |= stems_of([derivation.value])
        lost_words.add(derivation.value, None if is_own else undone_stems)
        if lost_words.appear_in(derivation.value) and not is_supported_by(derivation.value, lost_words.left):
            lost_keys.add(name_key(derivation.value))

    def is_lost(name: str) -> bool:
        return name_key(name) in lost_keys

    vacate_topics(document, lambda topic: is_lost(plain(topic)))
    page.tags = [tag for tag in page.tags if not is_lost(tag)]
    if is_lost(page.shelf):
        earlier = (derivation.previous for derivation in reversed(derivations) if derivation.kind == "shelf")
        page.shelf = next((shelf for shelf in earlier if not is_lost(shelf)), "")
    for alias in session.exec(select(Alias).where(Alias.page_id == page.id, col(Alias.key).in_(lost_keys))).all():
        alias.page_id = alias.entity_id = None

    is_touched_up = lost_words.appear_in(page.title) and any(
        is_lost(title.value) and is_made_from(page.title, title.value) for title in titles
    )
    if is_lost(page.title) or is_touched_up:
        # An earlier title may have gone with another undo.
        gone = {title.value for title in titles if title.change in undone_changes}
        earlier_titles = (title.previous for title in titles if title.previous not in gone)
        kept = [title for title in earlier_titles if title and not is_lost(title)]
        trimmed = lost_words.trimmed(page.title, kept)
        if kept and stems_of([trimmed]) <= stems_of(kept[-1:]):
            page.title = kept[-1]
            return
        page.title = trimmed or title_from_content(session, page.id, document.facts())
        if is_by_hand(session, page.id, "title", page.title):
            editor.derive("title", page.title)
