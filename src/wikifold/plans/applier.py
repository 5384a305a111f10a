"""Applies a checked plan's edits to pages, in an order that code fixes."""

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
from wikifold.wiki.change_set import ChangeSet, inline
from wikifold.wiki.entities.registry import entities_named, register
from wikifold.wiki.pages.editor import DerivedKind, PageEditor, is_by_hand
from wikifold.wiki.pages.lookup import LISTED, pages_by_title
from wikifold.wiki.receipts import FiledPage, LeftOut, Receipt

_MOST_TAGS = 12


class PlanApplier:
    """One plan on its way into one change. `receipts` gathers what it did for each transcript."""

    def __init__(self, change_set: ChangeSet, plan: CheckedPlan, *, overruling: bool = False) -> None:
        """With `overruling`, a person has agreed that it may replace a title or summary that was written by hand."""
        self._overruling = overruling
        self._drawn_from: Sequence[str] = [end.transcript_id for end in plan.ends]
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
        for handle, spot in plan.spots.items():
            editor = self._editor(spot.page_id)
            placed = editor.document.find(spot.block_hash)
            assert placed, "the commit has found every block that the plan names"
            named = (statement for statement in editor.statements if statement.id == spot.statement_id)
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
            statements = self._current(consolidation.statements)
            # If one turned out to be outdated or deleted, the paragraph would bring its words back.
            intact = len(statements) == len(consolidation.statements) and not any(s.by_hand for s in statements)
            if intact and len({statement.page_id for statement in statements}) == 1:
                change_set.consolidate(statements, consolidation.text)
        for merge in plan.merges:
            source, target = self._editor(merge.page), self._editor(merge.into)
            if not target.is_new or target.statements or source.document.facts():
                change_set.merge(source, target)

    def describe_pages(self, drawn_from: Sequence[str] = ()) -> None:
        """Titles, summaries, names and timeline entries, once the statements are where they will stay.

        `drawn_from` are the transcripts behind their words, for a plan that files none.
        """
        self._drawn_from = drawn_from or self._drawn_from
        for edit in self._plan.pages:
            if editor := self._lasting(edit.page):
                self._describe(editor, edit)
        for name in self._plan.names:
            if editor := self._lasting(name.page, follow_merge=True):
                self._register(editor, name)
        for page_id, before in self._topics.items():
            if editor := self._lasting(page_id):
                for topic in sorted({placed.topic for placed in editor.document.facts()} - before - {"", RELATIONS}):
                    self._derive(editor, "heading", topic)
        for (page_id, transcript_id), (tally, latest) in self._tallies.items():
            editor = self._lasting(page_id, follow_merge=True)
            counts = [
                f"{plural(n, 'statement')} {verb}" for verb in ("added", "confirmed") if (n := getattr(tally, verb))
            ]
            if editor and counts:
                editor.note(", ".join(counts), latest.said_at, source=transcript_id)
            self.receipts[transcript_id].include(tally)

    # Statements

    def _write(self, write: Write) -> None:
        editor = self._editor(write.page_id)
        evidence = [_evidence(quote) for quote in write.quotes]
        target = self._standing(self.statements.get(write.target))
        if write.kind != "confirm":
            if self._was_settled_by_hand(editor, write):
                reason = "a person has deleted or reworded this"
                left_out = LeftOut(text=shorten(write.text, 200), reason=reason)
                self.receipts[write.quotes[0].transcript_id].left_out.append(left_out)
                return
            # Words that the page has, or once had, need no judgement: they are a repeat, or a known conflict.
            if target is None and (same := editor.document.find(hash_text(write.text))):
                target = self._change_set.adopt(editor, same.block)
            target = target or self._standing(self._same_wording(editor, write.text))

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
        spots = self._plan.spots
        return all(handle in spots and spots[handle].page_id == move.page for handle in move.statements)

    def _move(self, move: Move) -> None:
        """The statements end up together, in the order given."""
        for before, statement in pairwise([None, *self._current(move.statements)]):
            assert statement
            self._change_set.move(statement, self._editor(move.page), move.heading, after=before)

    def _standing(self, statement: Statement | None) -> Statement | None:
        """The statement, or whichever has taken its place."""
        while statement is not None and statement.state != "current":
            statement = self._session.get(Statement, statement.successor_id) if statement.successor_id else None
        return statement

    def _current(self, handles: list[str]) -> list[Statement]:
        found = (self.statements.get(handle) for handle in handles)
        return list({one.id: one for one in found if one and one.state == "current"}.values())

    def _same_wording(self, editor: PageEditor, text: str) -> Statement | None:
        known = self._worded_alike.get(hash_text(text), [])
        return next((s for s in known if s.page_id == editor.page.id and s.state in ("current", "superseded")), None)

    @cached_property
    def _worded_alike(self) -> dict[str, list[Statement]]:
        hashes = [hash_text(write.text) for write in self._plan.writes if write.text]
        query = select(Statement).where(
            Statement.wiki_id == self._change_set.change.wiki_id, col(Statement.text_hash).in_(hashes)
        )
        found = defaultdict(list)
        for statement in self._session.exec(query):
            found[statement.text_hash].append(statement)
        return found

    @cached_property
    def _settled_quotes(self) -> list[Evidence]:
        """Quotes of these transcripts that were filed before, and whose statements a person then took in hand."""
        transcript_ids = [end.transcript_id for end in self._plan.ends]
        put_away = and_(col(Statement.state) == "current", ~LISTED)
        in_hand = or_(col(Statement.state) == "removed", col(Statement.reworded), put_away)
        query = (
            select(Evidence).join(Statement).join(Page).where(col(Evidence.transcript_id).in_(transcript_ids), in_hand)
        )
        return list(self._session.exec(query))

    def _was_settled_by_hand(self, editor: PageEditor, write: Write) -> bool:
        if editor.document.find(hash_text(write.text)):
            return False
        if any(one.state == "removed" or one.reworded for one in self._worded_alike.get(hash_text(write.text), [])):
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
            self._tallies[page_id, transcript_id] = (tally, max(latest, quote, key=lambda item: item.said_at))

    # Pages

    def _editor(self, page_id: str) -> PageEditor:
        editor = self._change_set.editor(page_id)
        if page_id not in self._topics:
            self._topics[page_id] = {placed.topic for placed in editor.document.facts()}
        return editor

    def _lasting(self, page_id: str, *, follow_merge: bool = False) -> PageEditor | None:
        """The page, unless it was merged away, or is new and got nothing."""
        editor = self._change_set.editor(page_id)
        if editor.page.merged_into:
            return self._lasting(editor.page.merged_into, follow_merge=True) if follow_merge else None
        return None if editor.is_new and not editor.statements else editor

    def _describe(self, editor: PageEditor, edit: PageEdit) -> None:
        page = editor.page
        if editor.is_new or self._overruling or not is_by_hand(self._session, page.id, "title", page.title):
            page.type = edit.type or page.type
            if editor.is_new or (edit.title not in ("", page.title) and self._is_free(edit.title, page.id)):
                self._derive(editor, "title", edit.title or page.title, "" if editor.is_new else page.title)
                editor.rename(edit.title or page.title)
        if edit.shelf not in ("", page.shelf) and not is_by_hand(self._session, page.id, "shelf", page.shelf):
            self._derive(editor, "shelf", edit.shelf, page.shelf)
            page.shelf = edit.shelf
        for tag in edit.tags:
            if tag not in page.tags and len(page.tags) < _MOST_TAGS:
                self._derive(editor, "tag", tag)
                page.tags = [*page.tags, tag]
        if edit.summary and self._overruling and editor.summary_is_by_hand():
            editor.note(f"Former summary: {inline(editor.document.summary())}", self._change_set.change.at)
        if edit.summary and (self._overruling or not editor.summary_is_by_hand()):
            self._summarise(editor, edit)

    def _is_free(self, title: str, page_id: str) -> bool:
        holder = pages_by_title(self._session, self._change_set.change.wiki_id, [name_key(title)]).get(name_key(title))
        return holder is None or holder.id == page_id

    def _summarise(self, editor: PageEditor, edit: PageEdit) -> None:
        # With none named, it may have drawn on anything that the plan wrote there.
        handles = edit.rests_on or [w.handle for w in self._plan.writes if w.text and w.page_id == editor.page.id]
        basis = self._current(handles)
        if len(basis) < len({self.statements[h].id if h in self.statements else h for h in handles}):
            return  # it tells of something that turned out to be outdated, or deleted
        rests_on = {statement.text_hash for statement in basis} if edit.rests_on else editor.wordings()
        if edit.summary != editor.document.summary() or edit.rests_on:
            editor.document.set_summary(edit.summary)
            self._derive(editor, "summary", editor.document.summary(), rests_on=sorted(rests_on))

    def _register(self, editor: PageEditor, edit: Name) -> None:
        # Only its own name identifies an entity: two people may well share a nickname.
        known = entities_named(self._session, editor.page.wiki_id, edit.name)
        covering = known[0].page_id if len(known) == 1 else None
        home = (self._lasting(covering, follow_merge=True) if covering else None) or editor
        if home.page.status == "deleted":
            home = editor
        kind = None if len(known) == 1 else edit.type
        _, new_names = register(self._session, self._change_set.change, edit.name, kind, edit.aliases, home)
        for name in new_names:
            self._derive(home, "alias", name)

    def _derive(
        self, editor: PageEditor, kind: DerivedKind, value: str, previous: str = "", rests_on: list[str] | None = None
    ) -> None:
        page_id = editor.page.id
        sources: list[str | None] = [transcript for page, transcript in self._tallies if page == page_id]
        for transcript_id in sources or [*self._drawn_from] or [None]:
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


def _evidence(quote: CheckedQuote) -> Evidence:
    return Evidence(statement_id="", utc_offset=offset_minutes(quote.said_at), **dict(quote))
