"""Applies a checked plan within one change. Each kind of edit's effect is in `edits/`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from sqlmodel import and_, col, or_, select

from wikifold.base.text import plural
from wikifold.base.vocabulary import SECTIONS
from wikifold.markdown.blocks import hash_text
from wikifold.plans.edits.sources import CheckedQuote
from wikifold.plans.plan import CheckedPlan
from wikifold.store.tables import Derivation, Evidence, Page, Statement, TimelineEntry, Transcript
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.editor import DerivedKind, PageEditor
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.receipts import FiledPage, Receipt


class PlanApplier:
    """Call `apply_edits`, then `describe_pages`. `receipts` gathers what it did for each transcript."""

    def __init__(
        self,
        change_set: ChangeSet,
        plan: CheckedPlan,
        statements: dict[str, Statement] | None = None,
        *,
        has_consent: bool = False,
    ) -> None:
        """`statements` holds, by handle, those that earlier parts of the plan made, and gains this part's.

        With `has_consent`, a person has agreed that it may replace a hand-written title or summary.
        """
        self.change_set, self.plan, self.has_consent = change_set, plan, has_consent
        self.statements = {} if statements is None else statements
        self.receipts: dict[str, Receipt] = defaultdict(Receipt)
        self._session = change_set.session
        self._source_ids: Sequence[str] = [end.transcript_id for end in plan.ends]
        self._topics: dict[str, set[str]] = {}  # by page, before this plan
        # What each transcript did to each page, and its latest quote there.
        self._tallies: dict[tuple[str, str], tuple[Receipt, CheckedQuote]] = {}

    def apply_edits(self) -> None:
        change_set, plan = self.change_set, self.plan
        for page_edit in plan.pages:
            if page_edit.page in plan.new_pages and page_edit.page not in change_set.editors:
                change_set.start_page(page_edit.page, page_edit.title)
        for handle, ref in plan.blocks.items():
            editor = self.editor(ref.page_id)
            placed = editor.document.find(ref.block_hash)
            assert placed, "the commit has found every block that the plan names"
            named = (statement for statement in editor.statements if statement.id == ref.statement_id)
            self.statements[handle] = next(named, None) or change_set.adopt(editor, placed.block)
        for edit in sorted(plan.edits, key=lambda edit: not edit.applies_first(self)):
            edit.apply(self)

    def describe_pages(self, drawn_from: Sequence[str] = ()) -> None:
        """Write titles, summaries, names and timeline entries, once the statements are where they will stay.

        `drawn_from` are the transcripts behind their words, for a plan that files none.
        """
        self._source_ids = drawn_from or self._source_ids
        for edit in self.plan.edits:
            edit.describe(self)
        for page_id, before in self._topics.items():
            if editor := self.surviving_editor(page_id):
                for topic in sorted({placed.topic for placed in editor.document.facts()} - before - {"", *SECTIONS}):
                    self.derive(editor, "heading", topic)
        for (page_id, transcript_id), (tally, latest) in self._tallies.items():
            editor = self.surviving_editor(page_id, follow_merge=True)
            # Only counts are stored: `wiki/pages/timeline.py` puts them in words on reading.
            counts = {"added": tally.added, "confirmed": tally.confirmed, "disputed": tally.disputed}
            event = ", ".join(f"{plural(count, 'statement')} {verb}" for verb, count in counts.items() if count)
            if editor and event and not self._is_refiled_onto(page_id, transcript_id):
                editor.note(event, latest.said_at, source=transcript_id)
            self.receipts[transcript_id].include(tally)

    def _is_refiled_onto(self, page_id: str, transcript_id: str) -> bool:
        """Whether a page's timeline has an entry for this conversation from its first filing, which serves again."""
        session = self.change_set.session
        entries = select(TimelineEntry.id).filter_by(page_id=page_id, transcript_id=transcript_id, statement_id=None)
        return session.get_one(Transcript, transcript_id).refiling and session.exec(entries).first() is not None

    # Pages

    def editor(self, page_id: str) -> PageEditor:
        """A page's editor, for an edit that may add headings to it."""
        editor = self.change_set.editor(page_id)
        if page_id not in self._topics:
            self._topics[page_id] = {placed.topic for placed in editor.document.facts()}
        return editor

    def surviving_editor(self, page_id: str, *, follow_merge: bool = False) -> PageEditor | None:
        """The page's editor, unless the page was merged away, or is new and got no statement."""
        editor = self.change_set.editor(page_id)
        if editor.page.merged_into:
            return self.surviving_editor(editor.page.merged_into, follow_merge=True) if follow_merge else None
        return None if editor.is_new and not editor.statements else editor

    def derive(
        self, editor: PageEditor, kind: DerivedKind, value: str, previous: str = "", rests_on: list[str] | None = None
    ) -> None:
        """Record which transcripts some words of a page came from, so that forgetting can find them."""
        page_id = editor.page.id
        sources: list[str | None] = [transcript for page, transcript in self._tallies if page == page_id]
        for transcript_id in sources or [*self._source_ids] or [None]:
            self._session.add(
                Derivation(
                    page_id=page_id,
                    kind=kind,
                    value=value,
                    previous=previous,
                    transcript_id=transcript_id,
                    rests_on=rests_on or [],
                    change=self.change_set.change.number,
                )
            )

    def tally(self, page_id: str, quotes: list[CheckedQuote], outcome: str) -> None:
        """Count a statement, under one of a receipt's counts, for each transcript that it quotes."""
        for transcript_id, quote in {quote.transcript_id: quote for quote in quotes}.items():
            tally, latest = self._tallies.get(
                (page_id, transcript_id), (Receipt(pages=[FiledPage(page_id=page_id)]), quote)
            )
            setattr(tally, outcome, getattr(tally, outcome) + 1)
            self._tallies[page_id, transcript_id] = (tally, max(latest, quote, key=lambda candidate: candidate.said_at))

    # Statements

    def current_version(self, statement: Statement | None) -> Statement | None:
        """The statement if it is current, or else the current one that has superseded it."""
        while statement is not None and statement.state != "current":
            statement = self._session.get(Statement, statement.successor_id) if statement.successor_id else None
        return statement

    def will_be_refiled(self, statement: Statement) -> bool:
        """Whether the local librarian is yet to come to this quote again. It will then correct what it corrected."""
        if not (self.plan.only_quotes and statement.quoted) or statement.by_hand or statement.reworded:
            return False
        in_hand = [end.transcript_id for end in self.plan.ends]
        waiting = select(Transcript.id).join(Evidence).where(Evidence.statement_id == statement.id)
        waiting = waiting.where(col(Transcript.refiling), col(Transcript.id).not_in(in_hand))
        return self._session.exec(waiting).first() is not None

    def current_statements(self, handles: list[str]) -> list[Statement]:
        statements = (self.statements.get(handle) for handle in handles)
        return list(
            {statement.id: statement for statement in statements if statement and statement.state == "current"}.values()
        )

    def statements_worded(self, text: str) -> list[Statement]:
        """The statements, in any state, that the wiki had with the wording of one of this plan's."""
        return self._statements_by_text_hash.get(hash_text(text), [])

    @cached_property
    def _statements_by_text_hash(self) -> dict[str, list[Statement]]:
        hashes = [hash_text(write.text) for write in self.plan.writes if write.text]
        query = select(Statement).where(
            Statement.wiki_id == self.change_set.change.wiki_id, col(Statement.text_hash).in_(hashes)
        )
        by_hash = defaultdict(list)
        for statement in self._session.exec(query):
            by_hash[statement.text_hash].append(statement)
        return by_hash

    @cached_property
    def quotes_settled_by_hand(self) -> list[Evidence]:
        """Quotes already filed from these transcripts, whose statements a person then removed or reworded."""
        transcript_ids = [end.transcript_id for end in self.plan.ends]
        on_unlisted_page = and_(col(Statement.state) == "current", ~LISTED)
        edited_by_hand = or_(col(Statement.state) == "removed", col(Statement.reworded), on_unlisted_page)
        query = select(Evidence).join(Statement).join(Page)
        return list(self._session.exec(query.where(col(Evidence.transcript_id).in_(transcript_ids), edited_by_hand)))
