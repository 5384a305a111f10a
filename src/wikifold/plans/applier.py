"""Applies a checked plan's edits to pages, in a fixed order."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from sqlmodel import and_, col, or_, select

from wikifold.base.clock import offset_minutes
from wikifold.base.settings import LOCAL
from wikifold.base.text import name_key, plural, shorten
from wikifold.base.vocabulary import RELATIONS
from wikifold.markdown.blocks import hash_text
from wikifold.plans.checked import CheckedPlan, CheckedQuote, Write
from wikifold.plans.plan import Move, Name, PageEdit
from wikifold.store.tables import Derivation, Evidence, Page, Statement
from wikifold.wiki.change_set import ChangeSet, timeline_text
from wikifold.wiki.entities.registry import entities_named, register
from wikifold.wiki.pages.editor import DerivedKind, PageEditor, is_by_hand
from wikifold.wiki.pages.lookup import LISTED, pages_by_title
from wikifold.wiki.receipts import FiledPage, LeftOut, Receipt

_MAX_TAGS = 12


class PlanApplier:
    """Applies one plan within one change. `receipts` gathers what it did for each transcript."""

    def __init__(self, change_set: ChangeSet, plan: CheckedPlan, *, override_hand_edits: bool = False) -> None:
        """With `override_hand_edits`, a person has agreed that it may replace a hand-written title or summary."""
        self._override_hand_edits = override_hand_edits
        self._source_ids: Sequence[str] = [end.transcript_id for end in plan.ends]
        self._change_set = change_set
        self._session = change_set.session
        self._plan = plan
        self.statements: dict[str, Statement] = {}  # by handle
        self._topics: dict[str, set[str]] = {}  # by page, before this plan
        # What each transcript did to each page, and its latest quote there.
        self._tallies: dict[tuple[str, str], tuple[Receipt, CheckedQuote]] = {}
        self.receipts: dict[str, Receipt] = defaultdict(Receipt)

    def apply_edits(self) -> None:
        change_set, plan = self._change_set, self._plan
        for edit in plan.pages:
            if edit.page in plan.new_pages and edit.page not in change_set.editors:
                change_set.start_page(edit.page, edit.title)
        for handle, ref in plan.spots.items():
            editor = self._editor(ref.page_id)
            placed = editor.document.find(ref.block_hash)
            assert placed, "the commit has found every block that the plan names"
            named = (statement for statement in editor.statements if statement.id == ref.statement_id)
            self.statements[handle] = next(named, None) or change_set.adopt(editor, placed.block)

        # Regrouping what a page already holds comes first, so that its headings stand above those of new topics.
        regroupings = [move for move in plan.moves if self._only_regroups(move)]
        for move in regroupings:
            self._move(move)
        for write in plan.writes:
            self._write(write)
        for move in plan.moves:
            if move not in regroupings:
                self._move(move)
        for consolidation in plan.consolidations:
            statements = self._current_statements(consolidation.statements)
            # If one turned out to be outdated or deleted, the paragraph would bring its words back.
            intact = len(statements) == len(consolidation.statements) and not any(
                statement.by_hand for statement in statements
            )
            if intact and len({statement.page_id for statement in statements}) == 1:
                change_set.consolidate(statements, consolidation.text)
        for merge in plan.merges:
            source, target = self._editor(merge.page), self._editor(merge.into)
            if not target.is_new or target.statements or source.document.facts():
                change_set.merge(source, target)

    def describe_pages(self, drawn_from: Sequence[str] = ()) -> None:
        """Write titles, summaries, names and timeline entries, once the statements are where they will stay.

        `drawn_from` are the transcripts behind their words, for a plan that files none.
        """
        self._source_ids = drawn_from or self._source_ids
        for edit in self._plan.pages:
            if editor := self._surviving_editor(edit.page):
                self._describe(editor, edit)
        for name in self._plan.names:
            if editor := self._surviving_editor(name.page, follow_merge=True):
                self._register_entity(editor, name)
        for page_id, before in self._topics.items():
            if editor := self._surviving_editor(page_id):
                for topic in sorted({placed.topic for placed in editor.document.facts()} - before - {"", RELATIONS}):
                    self._record_derivation(editor, "heading", topic)
        for (page_id, transcript_id), (tally, latest) in self._tallies.items():
            editor = self._surviving_editor(page_id, follow_merge=True)
            counts = [
                f"{plural(count, 'statement')} {verb}"
                for verb in ("added", "confirmed")
                if (count := getattr(tally, verb))
            ]
            if editor and counts:
                editor.note(", ".join(counts), latest.said_at, source=transcript_id)
            self.receipts[transcript_id].include(tally)

    # Statements

    def _write(self, write: Write) -> None:
        editor = self._editor(write.page_id)
        evidence = [_to_evidence(quote) for quote in write.quotes]
        target = self._current_version(self.statements.get(write.target))
        if write.kind != "confirm":
            if self._was_settled_by_hand(editor, write):
                reason = "a person has deleted or reworded this"
                left_out = LeftOut(text=shorten(write.text, 200), reason=reason)
                self.receipts[write.quotes[0].transcript_id].left_out.append(left_out)
                return
            # Words that the page has, or once had, need no judgement: they are a repeat, or a known conflict.
            if target is None and (duplicate := editor.document.find(hash_text(write.text))):
                target = self._change_set.adopt(editor, duplicate.block)
            target = target or self._current_version(self._find_same_wording(editor, write.text))

        if target is None:
            if write.kind == "confirm":
                return
            statement, outcome = self._change_set.add(editor, write.heading, write.text, evidence), "added"
        elif write.kind == "confirm" or hash_text(write.text) in (target.text_hash, target.block_hash):
            statement, outcome = target, "confirmed" if self._change_set.confirm(target, evidence) else ""
        else:
            statement = self._change_set.supersede(target, write.text, evidence)
            outcome = "superseded" if statement.state == "current" else "outdated"
        if self._plan.model != LOCAL:
            statement.quoted = False
        elif outcome in ("added", "superseded", "outdated"):
            statement.quoted = True
        self.statements[write.handle] = statement
        self._tally(statement.page_id, write.quotes, outcome)

    def _only_regroups(self, move: Move) -> bool:
        refs = self._plan.spots
        return all(handle in refs and refs[handle].page_id == move.page for handle in move.statements)

    def _move(self, move: Move) -> None:
        """Move statements so that they end up together, in the order given."""
        for before, statement in pairwise([None, *self._current_statements(move.statements)]):
            assert statement
            self._change_set.move(statement, self._editor(move.page), move.heading, after=before)

    def _current_version(self, statement: Statement | None) -> Statement | None:
        """The statement if it is current, or else the current one that has superseded it."""
        while statement is not None and statement.state != "current":
            statement = self._session.get(Statement, statement.successor_id) if statement.successor_id else None
        return statement

    def _current_statements(self, handles: list[str]) -> list[Statement]:
        statements = (self.statements.get(handle) for handle in handles)
        return list(
            {statement.id: statement for statement in statements if statement and statement.state == "current"}.values()
        )

    def _find_same_wording(self, editor: PageEditor, text: str) -> Statement | None:
        candidates = self._statements_by_text_hash.get(hash_text(text), [])
        return next(
            (
                statement
                for statement in candidates
                if statement.page_id == editor.page.id and statement.state in ("current", "superseded")
            ),
            None,
        )

    @cached_property
    def _statements_by_text_hash(self) -> dict[str, list[Statement]]:
        hashes = [hash_text(write.text) for write in self._plan.writes if write.text]
        query = select(Statement).where(
            Statement.wiki_id == self._change_set.change.wiki_id, col(Statement.text_hash).in_(hashes)
        )
        by_hash = defaultdict(list)
        for statement in self._session.exec(query):
            by_hash[statement.text_hash].append(statement)
        return by_hash

    @cached_property
    def _settled_quotes(self) -> list[Evidence]:
        """Quotes already filed from these transcripts, whose statements a person then removed or reworded."""
        transcript_ids = [end.transcript_id for end in self._plan.ends]
        on_unlisted_page = and_(col(Statement.state) == "current", ~LISTED)
        edited_by_hand = or_(col(Statement.state) == "removed", col(Statement.reworded), on_unlisted_page)
        query = (
            select(Evidence)
            .join(Statement)
            .join(Page)
            .where(col(Evidence.transcript_id).in_(transcript_ids), edited_by_hand)
        )
        return list(self._session.exec(query))

    def _was_settled_by_hand(self, editor: PageEditor, write: Write) -> bool:
        if editor.document.find(hash_text(write.text)):
            return False
        if any(
            statement.state == "removed" or statement.reworded
            for statement in self._statements_by_text_hash.get(hash_text(write.text), [])
        ):
            return True
        return any(
            (old.transcript_id, old.message) == (new.transcript_id, new.message)
            and (old.quote in new.quote or new.quote in old.quote)
            for old in self._settled_quotes
            for new in write.quotes
        )

    def _tally(self, page_id: str, quotes: list[CheckedQuote], outcome: str) -> None:
        for transcript_id, quote in {quote.transcript_id: quote for quote in quotes}.items() if outcome else ():
            tally, latest = self._tallies.get(
                (page_id, transcript_id), (Receipt(pages=[FiledPage(page_id=page_id)]), quote)
            )
            setattr(tally, outcome, getattr(tally, outcome) + 1)
            self._tallies[page_id, transcript_id] = (tally, max(latest, quote, key=lambda candidate: candidate.said_at))

    # Pages

    def _editor(self, page_id: str) -> PageEditor:
        editor = self._change_set.editor(page_id)
        if page_id not in self._topics:
            self._topics[page_id] = {placed.topic for placed in editor.document.facts()}
        return editor

    def _surviving_editor(self, page_id: str, *, follow_merge: bool = False) -> PageEditor | None:
        """The page's editor, unless the page was merged away, or is new and got no statement."""
        editor = self._change_set.editor(page_id)
        if editor.page.merged_into:
            return self._surviving_editor(editor.page.merged_into, follow_merge=True) if follow_merge else None
        return None if editor.is_new and not editor.statements else editor

    def _describe(self, editor: PageEditor, edit: PageEdit) -> None:
        page = editor.page
        if editor.is_new or self._override_hand_edits or not is_by_hand(self._session, page.id, "title", page.title):
            page.type = edit.type or page.type
            if editor.is_new or (edit.title not in ("", page.title) and self._is_title_free(edit.title, page.id)):
                self._record_derivation(editor, "title", edit.title or page.title, "" if editor.is_new else page.title)
                editor.rename(edit.title or page.title)
        if edit.shelf not in ("", page.shelf) and not is_by_hand(self._session, page.id, "shelf", page.shelf):
            self._record_derivation(editor, "shelf", edit.shelf, page.shelf)
            page.shelf = edit.shelf
        for tag in edit.tags:
            if tag not in page.tags and len(page.tags) < _MAX_TAGS:
                self._record_derivation(editor, "tag", tag)
                page.tags = [*page.tags, tag]
        if edit.summary and self._override_hand_edits and editor.summary_is_by_hand():
            editor.note(f"Former summary: {timeline_text(editor.document.summary())}", self._change_set.change.at)
        if edit.summary and (self._override_hand_edits or not editor.summary_is_by_hand()):
            self._summarise(editor, edit)

    def _is_title_free(self, title: str, page_id: str) -> bool:
        holder = pages_by_title(self._session, self._change_set.change.wiki_id, [name_key(title)]).get(name_key(title))
        return holder is None or holder.id == page_id

    def _summarise(self, editor: PageEditor, edit: PageEdit) -> None:
        # With none named, it may have drawn on anything that the plan wrote there.
        handles = edit.rests_on or [
            write.handle for write in self._plan.writes if write.text and write.page_id == editor.page.id
        ]
        basis = self._current_statements(handles)
        if len(basis) < len(
            {self.statements[handle].id if handle in self.statements else handle for handle in handles}
        ):
            return  # it tells of something that turned out to be outdated, or deleted
        rests_on = {statement.text_hash for statement in basis} if edit.rests_on else editor.wordings()
        if edit.summary != editor.document.summary() or edit.rests_on:
            editor.document.set_summary(edit.summary)
            self._record_derivation(editor, "summary", editor.document.summary(), rests_on=sorted(rests_on))

    def _register_entity(self, editor: PageEditor, edit: Name) -> None:
        # Only its own name identifies an entity: two people may well share a nickname.
        entities = entities_named(self._session, editor.page.wiki_id, edit.name)
        entity_page_id = entities[0].page_id if len(entities) == 1 else None
        home = (self._surviving_editor(entity_page_id, follow_merge=True) if entity_page_id else None) or editor
        if home.page.status == "deleted":
            home = editor
        kind = None if len(entities) == 1 else edit.type
        _, new_names = register(self._session, self._change_set.change, edit.name, kind, edit.aliases, home)
        for name in new_names:
            self._record_derivation(home, "alias", name)

    def _record_derivation(
        self, editor: PageEditor, kind: DerivedKind, value: str, previous: str = "", rests_on: list[str] | None = None
    ) -> None:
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
                    change=self._change_set.change.number,
                )
            )


def _to_evidence(quote: CheckedQuote) -> Evidence:
    return Evidence(statement_id="", utc_offset=offset_minutes(quote.said_at), **dict(quote))
