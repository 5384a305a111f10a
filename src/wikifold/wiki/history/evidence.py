"""Takes filings off the pages by their evidence, for when later work is too tangled with them to revert the text."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlmodel import Session, col, delete, exists, select

from wikifold.markdown.blocks import hash_text
from wikifold.markdown.document import Document
from wikifold.markdown.relations import is_relation
from wikifold.store.tables import Alias, Change, Evidence, Message, Page, Statement, TimelineEntry, evidence_from
from wikifold.wiki.change_set import ChangeSet, standing_evidence
from wikifold.wiki.forgetting.statements import in_speakers_words
from wikifold.wiki.forgetting.words import owes, stems_of
from wikifold.wiki.history.log import is_undo
from wikifold.wiki.history.names import trim_names
from wikifold.wiki.pages.editor import PageEditor, citations_for, is_by_hand, predecessors
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.pages.ordering import date_of, newest
from wikifold.wiki.pages.summaries import repair_summary


class EvidenceRemoval:
    """Removes what some filings added, in one change that can be undone. It never refuses.

    A statement with no other source goes, and what it had superseded comes back. Any other loses their citations.
    """

    def __init__(self, change_set: ChangeSet, filings: Collection[Change]) -> None:
        self._change_set, self._session = change_set, change_set.session
        self._filings = [filing.number for filing in filings]
        groups = {filing.group_id for filing in filings} - {None}
        shared = select(Change.number).where(
            Change.wiki_id == change_set.change.wiki_id, col(Change.group_id).in_(groups)
        )
        self._planned_with_them = {*self._filings, *self._session.exec(shared)}
        self._leaving: dict[str, Statement] = {}
        self._taken_back: dict[str, list[str]] = defaultdict(list)  # statements' words, by page

    def run(self, evidence: Sequence[Evidence], *, hides: bool = False) -> None:
        """`hides` says that their conversations go out of sight too."""
        by_statement: dict[str, list[Evidence]] = defaultdict(list)
        for item in evidence:
            by_statement[item.statement_id].append(item)
        statements = self._session.exec(select(Statement).where(col(Statement.id).in_(list(by_statement)))).all()
        staying = [
            statement
            for statement in statements
            if statement.state in ("current", "superseded") and self._strike(statement, by_statement[statement.id])
        ]
        for statement in sorted(self._leaving.values(), key=lambda statement: statement.state == "current"):
            self._remove(statement)
        for statement in staying:
            self._backdate(statement)
        # Retiring a statement puts its words on the timeline, which is no place for words that are taken back.
        noted = delete(TimelineEntry).where(col(TimelineEntry.statement_id).in_(self._leaving))
        self._session.exec(noted.where(col(TimelineEntry.change) == self._change_set.change.number))
        self._cut_names_loose()
        for editor in self._change_set.editors.values():
            trim_names(editor, self._filings, self._taken_back.get(editor.page.id, []), hides=hides)
        for editor in self._change_set.editors.values():
            self._save(editor)

    def _strike(self, statement: Statement, gone: list[Evidence]) -> bool:
        """False if the statement is to leave. Then it keeps its evidence, in case this is undone."""
        keys = {(item.transcript_id, item.message) for item in gone}
        left = [
            item
            for item in standing_evidence(self._change_set, statement)
            if (item.transcript_id, item.message) not in keys
        ]
        if not statement.by_hand and (not left or self._owes_its_words(statement, gone, left)):
            if left and statement.state == "current":
                self._requote(statement, left)
            self._leaving[statement.id] = statement
            return False
        for item in gone:
            self._session.delete(item)
        if statement.state == "current":
            cited = self._change_set.placed(statement).block.citations
            citations = [citation for citation in cited if (citation.transcript_id, citation.message) not in keys]
            self._change_set.recite(statement, citations or citations_for(statement.text, left)[:1])
        return True

    def _owes_its_words(self, statement: Statement, gone: list[Evidence], left: list[Evidence]) -> bool:
        """A planner may have joined what two conversations said into one statement."""
        if statement.change not in self._planned_with_them:
            return False  # these filings only confirmed it
        messages = [self._message(item) for item in left]
        remaining = stems_of(text for message in messages for text in (message.content, message.speaker))
        return owes(statement.text, stems_of(item.quote for item in gone), remaining)

    def _requote(self, statement: Statement, left: list[Evidence]) -> None:
        """Its remaining source takes its place, in that source's own words."""
        text = in_speakers_words(self._session, max(left, key=lambda item: item.dated_at))
        editor = self._change_set.editor(statement.page_id)
        evidence = [evidence_from(self._message(item), item.quote) for item in left]
        if same := editor.document.find(hash_text(text)):
            successor = self._change_set.adopt(editor, same.block)
            self._change_set.confirm(successor, evidence)
        else:
            successor = self._change_set.add(editor, self._change_set.placed(statement).topic, text, evidence)
        for earlier in self._session.exec(select(Statement).where(Statement.successor_id == statement.id)).all():
            earlier.successor_id, earlier.said_at = successor.id, min(earlier.said_at, successor.said_at)

    def _remove(self, statement: Statement) -> None:
        editor = self._change_set.editor(statement.page_id)
        self._taken_back[statement.page_id].append(statement.text)
        if statement.state == "superseded":
            for earlier in self._session.exec(select(Statement).where(Statement.successor_id == statement.id)).all():
                earlier.successor_id = statement.successor_id
        elif any(self._holds_its_block(other, statement) for other in editor.statements_in(statement.block_hash)):
            editor.release(statement)
        elif heir := self._heir(statement):
            self._change_set.give_way(statement, heir, "Undone", superseded=False)
        else:
            self._change_set.retire(statement, "Undone")
        statement.state, statement.successor_id = "undone", None

    def _holds_its_block(self, other: Statement, statement: Statement) -> bool:
        return other.id not in self._leaving and (other.by_hand or other.text_hash == statement.text_hash)

    def _heir(self, statement: Statement) -> Statement | None:
        earlier = predecessors(self._session, statement)
        standing = [other for other in earlier if other.by_hand or standing_evidence(self._change_set, other)]
        return newest(standing)

    def _backdate(self, statement: Statement) -> None:
        """Without the evidence that went, it may be older than a statement that it had superseded."""
        if statement.by_hand or statement.state == "undone":
            return
        said_at = date_of(standing_evidence(self._change_set, statement))
        heir = self._heir(statement)
        if heir and heir.said_at > said_at and statement.state == "current":
            statement.said_at = said_at
            self._change_set.give_way(statement, heir, "Superseded", superseded=True)
        else:
            statement.said_at = max([said_at, *(other.said_at for other in predecessors(self._session, statement))])

    def _cut_names_loose(self) -> None:
        """Those that the filings gave, unless their page still has them. The rows stay, in case this is undone."""
        given = select(Alias).where(
            Alias.wiki_id == self._change_set.change.wiki_id, col(Alias.change).in_(self._filings)
        )
        left: dict[str, set[str]] = {}
        for alias in self._session.exec(given).all():
            if page_id := alias.page_id:
                if page_id not in left:
                    left[page_id] = _stems_left(self._change_set.editor(page_id))
                if not stems_of([alias.name]) <= left[page_id]:
                    alias.page_id = alias.entity_id = None

    def _save(self, editor: PageEditor) -> None:
        page, document = editor.page, editor.document
        document.drop_empty_topics()
        repair_summary(editor, self._taken_back.get(page.id, []))
        document.set_quoted_notice(shown=editor.has_quotes())
        is_librarians = not is_by_hand(self._session, page.id, "title", page.title)
        if is_librarians and not editor.summary_is_by_hand() and all(map(is_relation, document.facts())):
            page.status = page.status if page.merged_into else "deleted"
        elif page.id in self._taken_back:
            editor.note(
                f"Statements were taken back by change {self._change_set.change.id}", self._change_set.change.at
            )
        editor.save(force=True)

    def _message(self, item: Evidence) -> Message:
        return self._session.get_one(Message, (item.transcript_id, item.message))


def kept_by_hand(session: Session, undoing: Change) -> list[str]:
    """The blocks that an undo left on their pages with no source, because a person had edited them."""
    struck = {entry[0] for entry in undoing.journal.get("struck", [])} if is_undo(undoing) else set()
    kept = select(Statement).where(col(Statement.id).in_(struck), col(Statement.by_hand), Statement.state == "current")
    unsourced = kept.where(~exists().where(col(Evidence.statement_id) == Statement.id))
    hashes: dict[str, set[str]] = defaultdict(set)
    for statement in session.exec(unsourced):
        hashes[statement.page_id].add(statement.block_hash)
    pages = session.exec(select(Page).where(col(Page.id).in_(hashes), LISTED))
    return [
        one.block.text for page in pages for one in Document(page.content).facts() if one.block.hash in hashes[page.id]
    ]


def _stems_left(editor: PageEditor) -> set[str]:
    return stems_of(placed.block.text for placed in editor.document.facts())
