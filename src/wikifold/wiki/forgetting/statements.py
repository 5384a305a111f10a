"""Takes a transcript's evidence away, and settles what then becomes of each statement that it bore on."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlmodel import Session, col, delete, select

from wikifold.base.clock import UNDATED, day
from wikifold.base.text import shorten
from wikifold.markdown import compose
from wikifold.markdown.blocks import Piece, hash_text
from wikifold.markdown.links import plain
from wikifold.store.tables import Evidence, Message, Statement, TimelineEntry
from wikifold.wiki.change_set import ChangeSet, inline, standing_evidence
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.words import is_borne_out, owes, particulars, stems_of, words_of_sources
from wikifold.wiki.grounding import sentence_around
from wikifold.wiki.pages.editor import PageEditor, citations_for, cite, predecessors
from wikifold.wiki.pages.ordering import date_of, newest

_QUOTED_CHARACTERS = 500


@dataclass
class Wordings:
    """For scrubbing what else may hold them, by hash."""

    lost: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)  # though they cited the transcript
    particulars: set[str] = field(default_factory=set)  # stems of the names and numbers in what was lost
    since: int = 0  # the change that first put any of those on a page
    lost_texts: list[str] = field(default_factory=list)
    borrowers: set[str] = field(default_factory=set)  # transcripts whose statements had taken over its words

    def is_in(self, block: Piece) -> bool:
        """As the whole block, or as a part of a paragraph into which it was consolidated."""
        is_part = block.kind == "paragraph" and any(text in block.text for text in self.lost_texts)
        return is_part or block.hash in self.lost


class Retraction:
    def __init__(self, change_set: ChangeSet, transcript_id: str, report: Forgotten) -> None:
        self._change_set, self._session, self._id, self._report = change_set, change_set.session, transcript_id, report
        self.wordings = Wordings()
        self._dropped: dict[str, Statement] = {}
        self._requoted: set[str] = set()
        self._elsewhere: list[Statement] = []  # heirs that belong on another page than the statement they follow

    def run(self) -> None:
        session = self._session
        cited = session.exec(
            select(Evidence, Statement).join(Statement).where(Evidence.transcript_id == self._id)
        ).all()
        touched = {statement.id: statement for _, statement in cited}
        founded = {statement.id for item, statement in cited if item.change == statement.change}
        session.exec(delete(Evidence).where(col(Evidence.transcript_id) == self._id))
        # One whose first source was forgotten earlier owes its wording to whichever sources it has now.
        founders = select(Evidence.statement_id).join(Statement).where(Evidence.change == Statement.change)
        still_founded = set(session.exec(founders.where(col(Statement.id).in_(touched))))
        founded |= {one.id for one in touched.values() if not one.by_hand and one.id not in still_founded}
        borrowers = self._borrowers([touched[statement_id] for statement_id in founded], touched)
        lineages = {lineage[0].id: lineage for lineage in map(self._lineage, [*touched.values(), *borrowers])}

        # The blocks as they stand are read before any statement changes.
        blocks: dict[tuple[str, str], list[Statement]] = {}
        for head, *_ in lineages.values():
            if head.state == "current":
                blocks[head.page_id, head.block_hash] = self._editor(head).statements_in(head.block_hash)
        for statement in touched.values():
            self._reconsider(statement, founded=statement.id in founded)
        for statement in borrowers:
            self._requote(statement, self._editor(statement).evidence_of([statement]))
        heirs = {head: self._settle(lineage) for head, lineage in lineages.items()}
        for (page_id, block_hash), sharing in blocks.items():
            self._rebuild(self._change_set.editor(page_id), block_hash, sharing, heirs)
        for heir in self._elsewhere:
            self._change_set.put_back(heir)
            self._report.add("restored", heir.page_id, heir.text)
        self._mend_timeline([statement for lineage in lineages.values() for statement in lineage])
        for statement in self._dropped.values():
            session.delete(statement)

    def _editor(self, statement: Statement) -> PageEditor:
        return self._change_set.editor(statement.page_id)

    def _borrowers(self, founded: list[Statement], touched: dict[str, Statement]) -> list[Statement]:
        """Later statements on its pages with a name or number that only it gave: a planner saw it on the page."""
        self.wordings.particulars = names = particulars(statement.text for statement in founded)
        self.wordings.since = since = min((statement.change for statement in founded), default=0)
        borrowers = []
        for page_id in sorted({statement.page_id for statement in founded}):
            later = select(Statement).where(
                Statement.page_id == page_id, Statement.change >= since, ~col(Statement.by_hand)
            )
            suspects = [
                one for one in self._session.exec(later) if one.id not in touched and stems_of([one.text]) & names
            ]
            sourced = words_of_sources(self._session, page_id) if suspects else set()
            for one in (one for one in suspects if owes(one.text, names, sourced)):
                if owes(one.text, names, self._own_words(self._editor(one).evidence_of([one]))):
                    borrowers.append(one)
        return borrowers

    def _lineage(self, statement: Statement) -> list[Statement]:
        """The last word on its matter, and then all that was said on it before."""
        while statement.state == "superseded" and statement.successor_id:
            statement = self._session.get_one(Statement, statement.successor_id)
        return [statement, *predecessors(self._session, statement)]

    def _reconsider(self, statement: Statement, *, founded: bool) -> None:
        evidence = self._editor(statement).evidence_of([statement])
        placed = self._editor(statement).document.find(statement.block_hash) if statement.state == "current" else None
        if statement.reworded and placed and founded:
            self._reword(statement, placed.block.text)
        elif statement.by_hand and not (statement.reworded and founded):
            pass  # a person's words, which it only confirmed
        elif not evidence:
            self._dropped[statement.id] = statement
            self._lose(statement)
            return
        elif founded and not is_borne_out(plain(statement.text), self._own_words(evidence)):
            self._requote(statement, evidence)
        if evidence and not statement.reworded:
            statement.said_at = date_of(evidence)
        self.wordings.kept.add(statement.text_hash)

    def _settle(self, lineage: list[Statement]) -> Statement | None:
        """The newest that is left takes the head's place, if the head was on the page."""
        head = lineage[0]
        lost = stems_of(plain(one.text) for one in lineage if one.id in self._dropped)
        left = [statement for statement in lineage if statement.id not in self._dropped]
        for statement in left if lost else ():
            # A replacement keeps what still held of the statement that it replaced.
            evidence = self._editor(statement).evidence_of([statement])
            came_later = any(statement.change > one.change for one in lineage if one.id in self._dropped)
            is_filed = bool(evidence) and not statement.by_hand
            if came_later and is_filed and owes(plain(statement.text), lost, self._own_words(evidence)):
                self._requote(statement, evidence)

        on_page = head.state == "current"
        eligible = [one for one in left if one is head or one.by_hand or standing_evidence(self._change_set, one)]
        heir = newest(eligible, head) if on_page else None
        last_word = heir or (head if head.id not in self._dropped else None)
        for statement in left:
            if statement is heir:
                statement.state, statement.successor_id, statement.ended_change = "current", None, None
            elif statement is not last_word:
                statement.state, statement.successor_id = "superseded", last_word.id if last_word else None
        return heir

    def _rebuild(
        self, editor: PageEditor, block_hash: str, sharing: list[Statement], heirs: dict[str, Statement | None]
    ) -> None:
        """Put in a block's place whatever now stands for its statements."""
        placed = editor.document.find(block_hash)
        assert placed
        block, bullet = placed.block, editor.bullet_at(block_hash)
        standing = [heir for statement in sharing if (heir := heirs.get(statement.id, statement))]
        for heir in [heir for heir in standing if heir.page_id != editor.page.id]:
            standing.remove(heir)
            self._elsewhere.append(heir)
        as_it_was = len(standing) == len(sharing) and all(a is b for a, b in zip(standing, sharing, strict=True))
        by_hand = any(statement.by_hand for statement in standing if statement in sharing)
        for statement in sharing:
            editor.release(statement)
            if statement.id in self._dropped:
                self._report.add("removed", editor.page.id, statement.text)
        for statement in standing:
            editor.hold(statement)

        pieces: list[Piece] = []
        if by_hand or (as_it_was and not any(statement.id in self._requoted for statement in sharing)):
            citations = [citation for citation in block.citations if citation.transcript_id != self._id]
            others = [statement for statement in standing if statement in sharing]
            pieces.append(compose.with_citations(block, citations or list(map(cite, editor.evidence_of(others)))[-1:]))
            self.wordings.kept.add(block.hash)
            if any(statement.reworded for statement in others):
                self._report.add("kept_by_hand", editor.page.id, block.text)
            standing = [statement for statement in standing if statement not in sharing]
        elif len(sharing) > 1:
            self.wordings.lost.add(block.hash)
        for statement in standing:
            statement.block_hash = statement.text_hash
            twin = statement.text_hash != block_hash and editor.document.find(statement.text_hash)
            if not twin and all(piece.hash != statement.text_hash for piece in pieces):
                pieces.append(editor.block_for(statement, bullet))
            if statement not in sharing:
                self._report.add("restored", editor.page.id, statement.text)
        if pieces:
            editor.document.replace(block_hash, *pieces)
        else:
            editor.document.remove(block_hash)

    def _mend_timeline(self, statements: list[Statement]) -> None:
        session = self._session
        entries: dict[str | None, list[TimelineEntry]] = defaultdict(list)
        concerning = col(TimelineEntry.statement_id).in_([statement.id for statement in statements])
        sourced = col(TimelineEntry.transcript_id) == self._id
        for entry in session.exec(select(TimelineEntry).where(concerning | sourced)):
            entries[entry.statement_id].append(entry)
        for statement in statements:
            own = entries.pop(statement.id, [])
            stays = statement.id not in self._dropped and statement.state != "current"
            stale = [
                e
                for e in own
                if not stays or statement.id in self._requoted or self._id in (e.transcript_id or "") + e.event
            ]
            for entry in stale:
                session.delete(entry)
            if stays and statement.state == "superseded" and len(stale) == len(own):
                editor = self._editor(statement)
                evidence = editor.evidence_of([statement])
                first = evidence[:1]
                words = [f"Superseded: {inline(statement.text)}", *map(str, citations_for(statement.text, first))]
                # An undated statement is listed under the day of the change that lists it.
                at = editor.change.at if statement.said_at == UNDATED else statement.said_at
                entry = editor.note(" ".join(words), at, statement.id)
                entry.day = next((day(item.local_time) for item in evidence if item.said_at == at), entry.day)
        for entry in (entry for rest in entries.values() for entry in rest):
            if entry.by_hand:
                entry.transcript_id = entry.message = None
                self._report.add("kept_by_hand", entry.page_id, entry.event)
            else:
                session.delete(entry)

    def _own_words(self, evidence: list[Evidence]) -> set[str]:
        messages = [self._session.get_one(Message, (item.transcript_id, item.message)) for item in evidence[-20:]]
        return stems_of(text for message in messages for text in (message.content, message.speaker))

    def _requote(self, statement: Statement, evidence: list[Evidence]) -> None:
        """Its wording came from what is being forgotten, so it is given that of its latest other source."""
        self.wordings.borrowers.update(item.transcript_id for item in evidence)
        item = evidence[-1]
        self._reword(statement, in_speakers_words(self._session, item))
        statement.by_hand = statement.reworded = False
        self._requoted.add(statement.id)
        if statement.state == "current":
            self._report.add("requoted", statement.page_id, statement.text)

    def _reword(self, statement: Statement, text: str) -> None:
        self._lose(statement)
        statement.text, statement.text_hash = text, hash_text(text)

    def _lose(self, statement: Statement) -> None:
        self.wordings.lost.add(statement.text_hash)
        self.wordings.kept.discard(statement.text_hash)
        self.wordings.lost_texts.append(statement.text)


def in_speakers_words(session: Session, evidence: Evidence) -> str:
    """A statement that quotes the whole sentence of this evidence."""
    message = session.get_one(Message, (evidence.transcript_id, evidence.message))
    words = shorten(sentence_around(evidence.quote, message.content), _QUOTED_CHARACTERS)
    return f"{compose.escape(evidence.speaker)}: “{compose.escape(words)}”"
