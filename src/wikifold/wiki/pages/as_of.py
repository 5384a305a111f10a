"""A page as of a moment in its own history: by when things were said or were true, whenever they were filed.

It is worked out from the statements on each read, so what is undone or forgotten has gone from it too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from sqlmodel import Session, col, select

from wikifold.base.clock import UNDATED, day, localize, stored_in_zone
from wikifold.base.errors import NotFoundError
from wikifold.base.language.terms import statement_stems
from wikifold.base.vocabulary import KEY_FACTS, TASKS
from wikifold.markdown import compose
from wikifold.markdown.blocks import Piece, hash_text
from wikifold.markdown.document import Document, PlacedBlock
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Change, Derivation, Evidence, Message, Page, Statement, Wiki, in_zone
from wikifold.wiki.change_set import EVIDENCE_MESSAGE_JOIN
from wikifold.wiki.history.log import page_as_it_was, revision_of
from wikifold.wiki.pages.editor import citations_for, cite, is_by_hand, written_at

DatedBy = Literal["said", "filed"]

# The revision of a page that never stood as it is shown. No edit can be based on it.
NO_REVISION = 0


def page_as_of(session: Session, page: Page, moment: datetime, dated_by: DatedBy | None = None) -> Page:
    """A page as of a moment. By default that is the revision which stood then, if the page existed."""
    zone = session.get_one(Wiki, page.wiki_id).zone
    if dated_by == "filed" or (dated_by is None and revision_of(session, page.id, None, localize(moment, zone))):
        return page_as_it_was(session, page, None, moment)
    past = page_in_history(session, page, moment)
    if not past.content:
        raise NotFoundError(
            f"Nothing on this page had been said or written by {day(moment)}. "
            f"It has revisions 1 to {page.revision}, the first from {day(stored_in_zone(page.created_at, zone))}."
        )
    return past


def page_in_history(session: Session, page: Page, moment: datetime) -> Page:
    """A page with what had been said or written by a moment, and still held then. It may be empty."""
    document = _PageHistory(session, page, moment).document()
    content = document.render().lstrip("\r\n") if any(document.placed()) else ""
    past_fields: dict[str, Any] = {"content": content, "revision": NO_REVISION, "summary": ""}
    return Page(**page.model_dump() | past_fields)


class _PageHistory:
    """One page's statements and hand-written blocks, seen from one moment."""

    def __init__(self, session: Session, page: Page, moment: datetime) -> None:
        self._session = session
        self._page = page
        self._moment = moment
        self._zone = session.get_one(Wiki, page.wiki_id).zone
        self._revision_then = revision_of(session, page.id, None, localize(moment, self._zone))
        self._statements: dict[str, Statement] = {}
        self._evidence: dict[str, list[Evidence]] = defaultdict(list)

    def document(self) -> Document:
        self._load()
        document = Document(self._page.content)
        on_page = {placed.block.hash for placed in document.facts()}
        by_block: dict[str | None, list[Statement]] = defaultdict(list)
        for statement in self._in_force():
            successors = (other for other in self._chain(statement) if other.block_hash in on_page)
            by_block[next((other.block_hash for other in successors if other.state == "current"), None)].append(
                statement
            )
        filed: dict[str, list[Statement]] = defaultdict(list)
        for statement in self._statements.values():
            if statement.state == "current" and statement.page_id == self._page.id:
                filed[statement.block_hash].append(statement)

        headings, facts = _headings_over_blocks(document), {id(placed.block) for placed in document.facts()}
        for index, piece in reversed(list(enumerate(document.pieces()))):
            if id(piece) not in facts:
                continue
            if piece.hash in filed:
                blocks = self._blocks_in_place_of(piece, filed[piece.hash], by_block[piece.hash])
            else:
                blocks = [piece] if self._was_written(piece.hash) else []
            if blocks != [piece]:
                document.splice(index, index + 1, blocks)
        for statement in by_block[None]:  # what replaced it has left the page
            document.add(self._block_for(statement), TASKS if statement.progress else "")
        self._restore_hand_written(document, on_page)

        shown = [statement for statements in by_block.values() for statement in statements]
        if (summary := self._summary(document, shown)) != document.summary():
            document.set_summary(summary)
        if not any(statement.quoted for statement in shown):
            document.set_quoted_notice(shown=False)
        emptied = headings - _headings_over_blocks(document)
        for index, piece in reversed(list(enumerate(document.pieces()))):
            if id(piece) in emptied:
                document.splice(index, index + 1, [])
        return document

    # Statements

    def _load(self) -> None:
        """Read the page's statements, those elsewhere that replaced any, and the evidence that still stands."""
        query = select(Statement).where(Statement.page_id == self._page.id)
        while statements := self._session.exec(query.order_by(col(Statement.said_at), col(Statement.id))).all():
            self._statements |= {statement.id: statement for statement in statements}
            missing = {statement.successor_id for statement in statements} - {None, *self._statements}
            query = select(Statement).where(col(Statement.id).in_(missing))
        evidence = select(Evidence, Message.retired).join(Message, EVIDENCE_MESSAGE_JOIN)
        evidence = evidence.where(col(Evidence.statement_id).in_(self._statements))
        for source, retired in self._session.exec(evidence.order_by(col(Evidence.said_at), col(Evidence.message))):
            if not retired or self._statements[source.statement_id].state == "current":
                self._evidence[source.statement_id].append(source)

    def _chain(self, statement: Statement) -> list[Statement]:
        """A statement, then each that replaced it in turn."""
        chain = [statement]
        while chain[-1].state == "superseded" and chain[-1].successor_id in self._statements:
            chain.append(self._statements[chain[-1].successor_id or ""])
        return chain

    def _in_force(self) -> list[Statement]:
        """The page's statements that had been said by then, and that nothing said by then had replaced."""
        versions: dict[str, list[tuple[tuple[bool, datetime, int], list[Statement]]]] = defaultdict(list)
        for statement in self._statements.values():
            dates = self._dates(statement)
            if statement.state != "undone" and (past := list(filter(self._has_passed, dates))):
                chain = self._chain(statement)
                # Once all of it has been said, a statement that stands today has won, whatever the dates.
                has_won = statement.state != "superseded" and len(past) == len(dates)
                versions[chain[-1].id].append(((has_won, max(past), -len(chain)), chain))
        return [
            chain[0]
            for family in versions.values()
            for rank, chain in family
            if chain[0].page_id == self._page.id and (chain[0].state == "current" or len(chain) > 1)
            if not any(other_rank > rank and _conflict(chain, other) for other_rank, other in family)
        ]

    def _dates(self, statement: Statement) -> list[datetime]:
        """Each time that a statement was said or written."""
        dates = [in_zone(source.dated_at, source.utc_offset) for source in self._evidence[statement.id]]
        if statement.by_hand and not (dates and statement.reworded):
            was_written = written_at(self._page, statement.block_hash) if statement.state == "current" else None
            dates.append(stored_in_zone(min(was_written or statement.said_at, statement.said_at), self._zone))
        return dates or ([UNDATED] if statement.state == "current" else [])

    def _has_passed(self, local_time: datetime) -> bool:
        """A moment without a zone is compared by the clock, so that a day is the one that citations give."""
        return (local_time if self._moment.tzinfo else local_time.replace(tzinfo=None)) <= self._moment

    def _sources(self, statement: Statement) -> list[Evidence]:
        sources = self._evidence[statement.id]
        return [source for source in sources if self._has_passed(in_zone(source.dated_at, source.utc_offset))]

    def _blocks_in_place_of(self, block: Piece, filed: list[Statement], in_force: list[Statement]) -> list[Piece]:
        """What stood then where a block of statements stands now."""
        own = {statement.id for statement in filed}
        was_reworded_later = any(statement.reworded for statement in filed) and not self._was_written(block.hash)
        if was_reworded_later or not own <= {statement.id for statement in in_force}:
            bullet = compose.bullet_of(block) if len(in_force) == 1 else "- "
            blocks = (self._block_for(statement, bullet) for statement in in_force)
            return list({block.hash: block for block in blocks}.values())
        past = [cite(source) for statement in filed for source in self._sources(statement)]
        later = {cite(source) for statement in filed for source in self._evidence[statement.id]}.difference(past)
        if later.intersection(block.citations):
            block = compose.with_citations(
                block, [cited for cited in block.citations if cited not in later] or past[:1]
            )
        return [block, *(self._block_for(statement) for statement in in_force if statement.id not in own)]

    def _block_for(self, statement: Statement, bullet: str = "- ") -> Piece:
        text = statement.text
        # A statement that was ticked by hand and then superseded has kept only its ticked wording.
        is_ticked_later = statement.reworded and not self._has_passed(stored_in_zone(statement.said_at, self._zone))
        if is_ticked_later and statement.state == "superseded" and (task := read_task(text)):
            text = str(replace(task, progress="open"))
        return compose.statement_block(text, citations_for(text, self._sources(statement)), bullet=bullet)

    # What people wrote

    def _was_written(self, block_hash: str) -> bool:
        return self._has_passed(stored_in_zone(written_at(self._page, block_hash), self._zone))

    def _earlier_document(self) -> Document:
        """The revision that stood then; or the first, if that was imported with an earlier date."""
        if self._revision_then:
            return Document(self._revision_then[0].snapshot["content"])
        row = revision_of(self._session, self._page.id, 1, None)
        first = Document(row[0].snapshot["content"] if row else "")
        dated = (placed.block.hash for placed in first.placed() if placed.block.hash in self._page.written_at)
        return first if any(map(self._was_written, dated)) else Document("")

    def _restore_hand_written(self, document: Document, on_page: set[str]) -> None:
        """Put back the blocks that a person had written by then, and has since ticked, reworded or deleted."""
        known = on_page | {statement.text_hash for statement in self._statements.values()}
        shown = {placed.block.hash for placed in document.facts()}
        above: PlacedBlock | None = None
        for placed in self._earlier_document().facts():
            block = placed.block
            if not (block.all_citations or block.hash in known or hash_text(block.text) in known):
                if above and above.topic == placed.topic:
                    document.add(block, after=above.block.hash)
                else:
                    start = _start_of_topic(document, placed.topic)
                    document.splice(start, start, [block])
                shown.add(block.hash)
            above = placed if block.hash in shown else above

    def _summary(self, document: Document, shown: Sequence[Statement]) -> str:
        """The summary that a person had written by then, or else the latest that tells only of what was in force."""
        earlier = self._earlier_document().summary()
        if is_by_hand(self._session, self._page.id, "summary", earlier):
            return earlier
        texts_then = [placed.block.text for placed in document.facts()]
        texts = [*texts_then, *(statement.text for statement in shown)]
        wordings = {*map(hash_text, texts), *(placed.block.hash for placed in document.facts())}
        today = Document(self._page.content)
        texts_today = [placed.block.text for placed in today.facts()]
        if texts_today == texts_then and not is_by_hand(self._session, self._page.id, "summary", today.summary()):
            return today.summary()
        all_texts = [*texts_today, *(other.text for other in self._statements.values())]
        # A summary may draw on more statements than it names.
        absent_words = _stems(all_texts) - _stems([*texts, self._page.title])
        of_its_change = (col(Change.wiki_id) == self._page.wiki_id) & (col(Change.number) == Derivation.change)
        query = select(Derivation.value, Derivation.rests_on).join(Change, of_its_change)
        query = query.where(Derivation.page_id == self._page.id, Derivation.kind == "summary")
        query = query.where(col(Change.undone_by).is_(None)).order_by(col(Derivation.id).desc())
        for text, rests_on in self._session.exec(query).all():
            if rests_on and wordings.issuperset(rests_on) and not statement_stems(text) & absent_words:
                return text
        return ""


def _conflict(chain: list[Statement], other_chain: list[Statement]) -> bool:
    """Whether two statements that one has since replaced rule each other out. Not if they shared the page."""
    first, second = chain[0], other_chain[0]
    if any(link is second for link in chain) or any(link is first for link in other_chain):
        return True
    return max(first.change, second.change) >= min(first.ended_change or 0, second.ended_change or 0)


def _stems(texts: Sequence[str]) -> set[str]:
    return {stem for text in texts for stem in statement_stems(text)}


def _start_of_topic(document: Document, topic: str) -> int:
    """The index in `pieces()` just after a topic's heading. With no topic, that of the first block or section."""
    pieces = document.pieces()
    if topic:
        starts = (index + 1 for index, piece in enumerate(pieces) if piece.title == topic)
        return next(starts, None) or document.ensure_section(topic) + 1
    blocks = {id(placed.block) for placed in document.facts() if not placed.topic}
    starts = (
        index + bool(piece.level)
        for index, piece in enumerate(pieces)
        if id(piece) in blocks or piece.title == KEY_FACTS
    )
    return next(starts, 1 if pieces and pieces[0].level == 1 else 0)


def _headings_over_blocks(document: Document) -> set[int]:
    """The identities of the headings that have a block somewhere under them."""
    above: list[Piece] = []
    headings: set[int] = set()
    for piece in document.pieces():
        if piece.level:
            above = [*(heading for heading in above if heading.level < piece.level), piece]
        elif piece.is_block:
            headings.update(map(id, above))
    return headings
