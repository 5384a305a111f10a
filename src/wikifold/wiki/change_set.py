"""Adds, confirms, supersedes and moves statements within one change. None of these loses a statement's words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from sqlmodel import Session, col, select

from wikifold.base.clock import UNDATED
from wikifold.base.text import one_line
from wikifold.base.vocabulary import RELATIONS, TASKS
from wikifold.markdown import compose
from wikifold.markdown.blocks import Piece, hash_text
from wikifold.markdown.document import PlacedBlock, is_relation
from wikifold.markdown.links import Citation, distinct_citations
from wikifold.markdown.tasks import read_task, without_checkbox
from wikifold.store.tables import Alias, Change, Evidence, Link, Message, Page, Statement
from wikifold.wiki import lifecycle
from wikifold.wiki.pages.editor import PageEditor, citations_for, cite, direct_predecessors, is_by_hand, predecessors
from wikifold.wiki.pages.lookup import WITH_MERGED
from wikifold.wiki.pages.ordering import date_of, displaces, is_surely_later, last_said, newest
from wikifold.wiki.pages.summaries import repair_summary

# A much-repeated statement shows its first citation and its latest; the database keeps them all.
_CITATIONS_SHOWN = 6
_UNDATED_REASON = "Said with no date, so it may be older or newer than what the page says"
_UNORDERED_REMARK = "(The dates can't tell which of the two is newer.)"

EVIDENCE_MESSAGE_JOIN = (col(Message.transcript_id) == Evidence.transcript_id) & (
    col(Message.number) == Evidence.message
)
EVIDENCE_WITH_MESSAGES = select(Evidence).join(Message, EVIDENCE_MESSAGE_JOIN)


class ChangeSet:
    """The pages that one change has open, and the operations on their statements. The caller saves the pages."""

    def __init__(self, session: Session, change: Change) -> None:
        self.session = session
        self.change = change
        self.editors: dict[str, PageEditor] = {}

    def editor(self, page_id: str) -> PageEditor:
        if page_id not in self.editors:
            self.editors[page_id] = PageEditor(self.session, self.session.get_one(Page, page_id), self.change)
        return self.editors[page_id]

    def start_page(self, page_id: str, title: str, **fields: Any) -> PageEditor:
        """Open a new page, which is stored only if it is saved."""
        page = Page(id=page_id, wiki_id=self.change.wiki_id, title=title, **fields)
        self.editors[page_id] = PageEditor(self.session, page, self.change)
        return self.editors[page_id]

    def add_page(self, page_id: str, title: str, **fields: Any) -> PageEditor:
        """Open a new page that will surely be saved, and which queries should find before then."""
        editor = self.start_page(page_id, title, **fields)
        self.session.add(editor.page)
        return editor

    def refresh_summaries_linking(self, page_id: str) -> None:
        """Refresh the one-line summaries of the pages that link to this one, since they spell out its title."""
        linking = select(Link.page_id).where(Link.wiki_id == self.change.wiki_id, col(Link.target).in_(WITH_MERGED))
        for editor in map(self.editor, self.session.exec(linking, params={"page": page_id}).all()):
            editor.refresh_summary()

    def adopt(self, editor: PageEditor, block: Piece) -> Statement:
        """The statement of a block. One that a person wrote gets its row when it first gains a history."""
        statements = editor.statements_in(block.hash)
        return statements[0] if statements else lifecycle.adopt(editor, block)

    def add(self, editor: PageEditor, topic: str, text: str, evidence: list[Evidence]) -> Statement:
        after = _last_open_task(editor) if topic == TASKS else None
        editor.document.add(compose.statement_block(text, citations_for(text, evidence)), topic, after)
        return lifecycle.create(editor, text, evidence)

    def confirm(self, statement: Statement, evidence: Sequence[Evidence]) -> bool:
        """Give a statement more evidence. False if it had all of this already."""
        editor = self.editor(statement.page_id)
        earlier = editor.evidence_of([statement])
        cited = {(source.transcript_id, source.message) for source in earlier}
        new_evidence = [source for source in evidence if (source.transcript_id, source.message) not in cited]
        lifecycle.confirm(editor, statement, new_evidence)
        if new_evidence and statement.state == "current":
            block = self.placed(statement).block
            added = citations_for(statement.text, [*earlier[:1], *new_evidence])[-len(new_evidence) :]
            citations = distinct_citations([*block.citations, *added])
            if len(citations) > _CITATIONS_SHOWN and len(editor.statements_in(block.hash)) == 1:
                citations = [citations[0], *citations[1 - _CITATIONS_SHOWN :]]
            self.set_citations(statement, citations)
        return bool(new_evidence)

    def uncite(self, statement: Statement, lost: Sequence[Evidence], remaining: Sequence[Evidence]) -> None:
        """Take citations off a statement's block. If that leaves none, it shows the first remaining source's."""
        gone = set(map(cite, lost))
        citations = [citation for citation in self.placed(statement).block.citations if citation not in gone]
        self.set_citations(statement, citations or citations_for(statement.text, remaining)[:1])

    def set_citations(self, statement: Statement, citations: Sequence[Citation]) -> None:
        """Replace the citations on a statement's block."""
        block = self.placed(statement).block
        self.editor(statement.page_id).document.replace(block.hash, compose.with_citations(block, citations))

    def supersede(self, old: Statement, text: str, evidence: list[Evidence], why: str = "Superseded") -> Statement:
        """Keep the newer statement on the page and put the older on the timeline. Returns the one made from `text`."""
        editor = self.editor(old.page_id)
        latest = max(evidence, key=lambda source: source.dated_at)
        if not displaces(evidence, old):
            outdated = lifecycle.create(editor, text, evidence)
            lifecycle.supersede(editor, outdated, old)
            reason = _UNDATED_REASON if latest.undated else "Said then, and since superseded"
            editor.note(f"{reason}: {timeline_text(text)}", latest.local_time, outdated.id, latest)
            return outdated
        undated = self._evidence_from_elsewhere(old, evidence) if old.said_at == UNDATED else []
        remark = _UNORDERED_REMARK if undated and not is_surely_later(last_said(evidence), last_said(undated)) else ""
        if existing := editor.document.find(hash_text(text)):
            new, block = self.adopt(editor, existing.block), None
            self.confirm(new, evidence)
        else:
            bullet = editor.bullet_at(old.block_hash)
            new = lifecycle.create(editor, text, evidence)
            block = compose.statement_block(text, citations_for(text, evidence), bullet=bullet)
        lifecycle.redate(old, min(old.said_at, new.said_at))  # so that later comparisons of the two agree
        self.retire(old, why, latest, successor=new, replacement=block, remark=remark)
        self._pass_on_disputes(old, new)
        return new

    def _pass_on_disputes(self, old: Statement, new: Statement) -> None:
        """Replacing one side of a dispute doesn't settle it: the other side is now in dispute with the replacement."""
        for other in self.editor(old.page_id).statements:
            if other is not new and other.disputes_id == old.id:
                lifecycle.dispute(self.session, other, new)
            elif other is not new and other.id == old.disputes_id:
                lifecycle.dispute(self.session, new, other)

    def keep_open_tasks_first(self, statement: Statement) -> None:
        """Move a task that has just been closed to below the open ones. A person's own list stays in their order."""
        editor, placed = self.editor(statement.page_id), self.placed(statement)
        if placed.topic == TASKS and statement.progress != "open" and (after := _last_open_task(editor)):
            editor.document.remove(placed.block.hash, with_comments=True)
            editor.document.add(placed.block, after=after)

    def dispute(self, old: Statement, text: str, evidence: list[Evidence]) -> Statement:
        """Put a statement beside one that it may conflict with, and leave the choice to a person."""
        editor = self.editor(old.page_id)
        if existing := editor.document.find(hash_text(text)):
            new = self.adopt(editor, existing.block)
            self.confirm(new, evidence)
        else:
            editor.document.add(compose.statement_block(text, citations_for(text, evidence)), after=old.block_hash)
            new = lifecycle.create(editor, text, evidence)
        lifecycle.dispute(self.session, new, old)
        return new

    def cannot_order(self, evidence: list[Evidence], old: Statement) -> bool:
        """Whether neither the dates nor the order of one conversation tell if these words follow a filed statement."""
        is_undated = date_of(evidence) == UNDATED
        if is_undated != (old.said_at == UNDATED):
            return False  # undated words come before every date
        others = self._evidence_from_elsewhere(old, evidence)
        if is_undated:
            return bool(others)
        if not (dated := [source for source in others if source.dated_at != UNDATED]):
            return False
        new_span, old_span = last_said(source for source in evidence if source.dated_at != UNDATED), last_said(dated)
        is_of_today = new_span.latest >= self.change.at  # then it is being said now, whatever the hour
        return not (is_of_today or is_surely_later(new_span, old_span) or is_surely_later(old_span, new_span))

    def _evidence_from_elsewhere(self, statement: Statement, evidence: list[Evidence]) -> list[Evidence]:
        """A statement's evidence from other conversations than those of this evidence."""
        transcript_ids = {source.transcript_id for source in evidence}
        earlier = self.editor(statement.page_id).evidence_of([statement])
        return [source for source in earlier if source.transcript_id not in transcript_ids]

    def retire(
        self,
        old: Statement,
        why: str,
        source: Evidence | None = None,
        successor: Statement | None = None,
        replacement: Piece | None = None,
        remark: str = "",
    ) -> None:
        """Take a statement off its page. Its words go on the timeline with `why`, or else it counts as undone."""
        editor, placed = self.editor(old.page_id), self.placed(old)
        block = placed.block
        sharing = editor.statements_in(block.hash)
        # A paragraph that a person reworded can't be taken apart. Any other falls back into its statements.
        retires_whole_block = len(sharing) == 1 or any(statement.by_hand for statement in sharing)
        citations = block.citations if retires_whole_block else citations_for(old.text, editor.evidence_of([old]))
        words = " ".join(
            [
                timeline_text(block.text if retires_whole_block else old.text),
                *map(str, citations[:1]),
                *filter(None, [remark]),
            ]
        )
        if why:
            editor.note(f"{why}: {words}", source.local_time if source else self.change.at, old.id, source)

        blocks = []
        for statement in sharing:
            if retires_whole_block or statement.text_hash == old.text_hash:  # a move may have brought a duplicate
                if statement.reworded:  # if it is ever restored, it keeps the person's wording
                    lifecycle.reword(statement, block.text)
                if why:
                    lifecycle.supersede(editor, statement, successor)
                else:
                    lifecycle.set_successor(direct_predecessors(self.session, [statement.id]), None)
                    lifecycle.undo(editor, statement)
                blocks += [replacement] if replacement and statement is old else []
            else:
                lifecycle.tie(statement)
                blocks += [] if editor.document.find(statement.text_hash) else [editor.block_for(statement)]
        if blocks:
            editor.document.replace(block.hash, *blocks)
        else:
            editor.document.remove(block.hash)

    def heir_of(self, statement: Statement) -> Statement | None:
        """The newest statement that this one superseded and that still stands on a message or on a person's word."""
        earlier = predecessors(self.session, statement)
        return newest(other for other in earlier if other.by_hand or live_evidence(self, other))

    def fellows_of(self, heir: Statement) -> list[tuple[Statement, list[Statement]]]:
        """The statements that stood beside an heir until one replaced them all, each with those that it had superseded.

        They conflict with their successor and not with each other, so they come back together.
        """
        replaced = direct_predecessors(self.session, [heir.successor_id]) if heir.successor_id else []
        on_page = [other for other in replaced if other.ended_change == heir.ended_change != other.change]
        return [
            (other, predecessors(self.session, other))
            for other in (on_page if any(other is heir for other in on_page) else [])
            if other is not heir and other.state == "superseded" and (other.by_hand or live_evidence(self, other))
        ]

    def copies_made_for(self, statement: Statement) -> list[Statement]:
        """The local librarian's copies of older quotes, which are on the page only because of this current one.

        Each is the rest of a quote that this one superseded, or a quote that stands below it, marked as earlier.
        """
        editor = self.editor(statement.page_id)
        alongside = {
            other.block_hash: other
            for other in editor.statements
            if other.change == statement.change and other.quoted and not other.by_hand and other is not statement
        }
        if not (statement.quoted and alongside):
            return []

        def sources(of: Statement) -> set[tuple[str, int]]:
            return {(source.transcript_id, source.message) for source in editor.evidence_of([of])}

        def copies_what_was_replaced(copy: Statement, by: Statement) -> bool:
            replaced = (old for old in direct_predecessors(self.session, [by.id]) if old.ended_change == copy.change)
            return any(sources(old) == sources(copy) for old in replaced)

        hashes = [placed.block.hash for placed in editor.document.facts()]
        below = hashes[hashes.index(statement.block_hash) + 1 :] if statement.block_hash in hashes else []
        adjoining = map(alongside.__getitem__, takewhile(alongside.__contains__, below))
        parts = [copy for copy in alongside.values() if copies_what_was_replaced(copy, statement)]
        others = (copy for copy in adjoining if copy not in parts)
        marked = takewhile(lambda copy: copies_what_was_replaced(copy, copy), others)
        return [copy for copy in (*parts, *marked) if live_evidence(self, copy)]

    def withdraw(self, statement: Statement, why: str) -> None:
        """Retire a statement that has lost its source. What it had superseded comes back."""
        for copy in self.copies_made_for(statement):
            self._withdraw(copy, "Back as it was first quoted")
        self._withdraw(statement, why)

    def _withdraw(self, statement: Statement, why: str) -> None:
        if heir := self.heir_of(statement):
            fellows = self.fellows_of(heir)
            self.retire_in_favour(statement, heir, why, superseded=False)
            for fellow, earlier in fellows:
                self.put_back(fellow)
                lifecycle.set_successor(earlier, fellow.id)
        else:
            self.retire(statement, why)

    def give_way_if_older(self, statement: Statement, why: str = "Superseded") -> Statement:
        """After a current statement was backdated, swap it with its heir if that is now newer. Returns the newer."""
        heir = self.heir_of(statement)
        if heir is None or heir.said_at <= statement.said_at:
            return statement
        self.retire_in_favour(statement, heir, why, superseded=True)
        return heir

    def retire_in_favour(self, old: Statement, heir: Statement, why: str, *, superseded: bool) -> None:
        """Retire `old`, and put `heir`, a statement that it had superseded, back in its place."""
        editor = self.editor(old.page_id)
        earlier, is_here = predecessors(self.session, old), heir.page_id == old.page_id
        takes_its_place = is_here and not editor.document.find(heir.text_hash)
        self.retire(
            old,
            why,
            successor=heir if superseded else None,
            replacement=editor.block_for(heir, editor.bullet_at(old.block_hash)) if takes_its_place else None,
        )
        lifecycle.set_successor(earlier, heir.id)
        self.put_back(heir)

    def put_back(self, statement: Statement) -> None:
        """Make a statement current again on its own page, which may not be its successor's."""
        editor = self.editor(statement.page_id)
        lifecycle.restore(editor, statement)
        if not editor.document.find(statement.text_hash):
            if editor.page.status == "archived" and all(map(is_relation, editor.document.facts())):
                editor.page.status = "active"  # it was archived for having nothing left
            editor.document.add(editor.block_for(statement))

    def move(self, statement: Statement, target: PageEditor, topic: str, after: Statement | None = None) -> None:
        """Move a statement's block, byte for byte, with its evidence, its predecessors and its timeline entries."""
        source, placed = self.editor(statement.page_id), self.placed(statement)
        block = placed.block
        anchor = after.block_hash if after else None
        if source is target and ((placed.topic == topic and not anchor) or anchor == block.hash):
            return
        source.document.remove(block.hash, with_comments=True)
        if source is not target and (twin := target.document.find(block.hash)):
            self.adopt(target, twin.block)
            citations = distinct_citations([*twin.block.citations, *block.citations])
            target.document.replace(block.hash, compose.with_citations(twin.block, citations))
        else:
            target.document.add(block, topic, anchor)
        if source is not target:
            self._copy_definitions(block, source, target)
            lifecycle.move(source.statements_in(block.hash), source, target)

    def consolidate(self, statements: list[Statement], text: str) -> None:
        """Replace these statements' blocks with one paragraph, which then carries the statements."""
        editor = self.editor(statements[0].page_id)
        blocks = list({statement.block_hash: self.placed(statement).block for statement in statements}.values())
        sharing = [statement for block in blocks for statement in editor.statements_in(block.hash)]
        citations = distinct_citations(citation for block in blocks for citation in block.citations)
        paragraph = compose.statement_block(text, citations, bullet="")
        if editor.document.find(paragraph.hash):
            return
        # Other statements in the same blocks, which the paragraph does not cover, get blocks of their own.
        uncovered = [statement for statement in sharing if all(statement is not other for other in statements)]
        for block in blocks[1:]:
            editor.document.remove(block.hash)
        editor.document.replace(blocks[0].hash, paragraph, *map(editor.block_for, uncovered))
        for statement in statements:
            lifecycle.tie(statement, paragraph.hash)
        for statement in uncovered:
            lifecycle.tie(statement)

    def merge(self, source: PageEditor, target: PageEditor) -> None:
        """Move all of a page's content to another, and redirect its id and names there."""
        fallback = compose.escape(source.page.title)
        if source.summary_is_by_hand():
            for placed in source.document.placed():
                if placed.in_summary and not target.document.find(placed.block.hash):
                    target.document.add(placed.block, fallback)
        for placed in source.document.facts():
            if source.document.find(placed.block.hash):
                self.move(self.adopt(source, placed.block), target, placed.topic or fallback)
        links_to_either = (f" Page:{source.page.id}", f" Page:{target.page.id}")
        for placed in target.document.facts():
            if placed.topic == RELATIONS and placed.block.text.endswith(links_to_either):
                self.retire(self.adopt(target, placed.block), "Merged into one page")

        # The source keeps its names and its own timeline entries, which the target's timeline shows too.
        target.add_alias(source.page.title)
        for alias in self.session.exec(select(Alias).where(Alias.page_id == source.page.id)).all():
            target.add_alias(alias.name, alias.entity_id)
        ended_statements = self.session.exec(select(Statement).where(Statement.page_id == source.page.id)).all()
        lifecycle.move(ended_statements, source, target)
        source.replace_document("")
        source.page.merged_into, source.page.status = target.page.id, "archived"
        target.page.tags = list(dict.fromkeys([*target.page.tags, *source.page.tags]))
        target.note("Another page was merged into this one", self.change.at)

    def placed(self, statement: Statement) -> PlacedBlock:
        """A current statement's block, with its position on the page."""
        placed = self.editor(statement.page_id).document.find(statement.block_hash)
        assert placed, "every current statement has a block"
        return placed

    def _copy_definitions(self, block: Piece, source: PageEditor, target: PageEditor) -> None:
        """Copy the link definitions that a moved block may need."""
        if "[" in block.text:
            present = {piece.source.strip() for piece in target.document.definitions()}
            for piece in source.document.definitions():
                if piece.source.strip() not in present:
                    target.document.append(replace(piece, gap=""))


def _last_open_task(editor: PageEditor) -> str | None:
    """The hash of the block after which a new task stands, so that open ones stay together."""
    tasks = (
        (placed.block, read_task(placed.block.text)) for placed in editor.document.facts() if placed.topic == TASKS
    )
    return next(reversed([block.hash for block, task in tasks if task and task.progress == "open"]), None)


def settle_and_save(editor: PageEditor) -> bool:
    """Save a page whose statements have changed. Its summary and notice follow them, and an emptied one is archived."""
    page = editor.page
    repair_summary(editor)
    editor.document.set_quoted_notice(shown=editor.has_quotes())
    is_emptied = not any(editor.document.placed()) and page.words > 0
    if is_emptied and not is_by_hand(editor.session, page.id, "title", page.title):
        page.status = "archived"
    return editor.save()


def timeline_text(text: str) -> str:
    """A statement's text, formatted to follow a timeline entry's opening. A fence or table must start its own line."""
    text = without_checkbox(text)
    return one_line(text) if "\n" not in text else f"\n\n{text}\n\n"


def live_evidence(change_set: ChangeSet, statement: Statement) -> Sequence[Evidence]:
    """A statement's evidence from messages that have not been edited or rewound."""
    return change_set.session.exec(
        EVIDENCE_WITH_MESSAGES.where(Evidence.statement_id == statement.id, ~col(Message.retired))
    ).all()
