"""Removes a transcript's evidence, and settles what becomes of each statement that it supported."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlmodel import Session, col, delete, select

from wikifold.base.clock import UNDATED, day
from wikifold.markdown import compose
from wikifold.markdown.blocks import Piece, parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION_AND_SPACE, plain
from wikifold.store.tables import Evidence, Statement, TimelineEntry
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet, live_evidence, timeline_text
from wikifold.wiki.forgetting.fingerprints import (
    has_lost_stem,
    is_supported_by,
    message_of,
    message_stems_of,
    particulars,
    source_stems_of,
    stems_of,
)
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.grounds import quoted_sentence
from wikifold.wiki.pages.editor import PageEditor, citations_for, cite, latest_version, predecessors
from wikifold.wiki.pages.ordering import date_of, newest

_SOURCES_READ = 20


@dataclass
class Wordings:
    """The wordings that a retraction lost and kept, by hash, for scrubbing other places that may hold them."""

    lost: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)  # wordings that stay, though they cited the transcript
    particulars: set[str] = field(default_factory=set)  # stems of the names and numbers in what was lost
    since: int = 0  # the change that first put any of those on a page
    lost_texts: list[str] = field(default_factory=list)
    borrowers: set[str] = field(default_factory=set)  # transcripts whose statements had taken over its words

    def is_in(self, block: Piece) -> bool:
        """Whether a lost wording is the whole block, or part of a paragraph into which it was consolidated."""
        is_part = block.kind == "paragraph" and any(text in block.text for text in self.lost_texts)
        return is_part or block.hash in self.lost


class Retraction:
    """Removes one transcript's evidence, then drops, requotes or restores the statements that are affected."""

    def __init__(self, change_set: ChangeSet, transcript_id: str, report: Forgotten) -> None:
        self._change_set, self._session = change_set, change_set.session
        self._transcript_id, self._report = transcript_id, report
        self.wordings = Wordings()
        self._dropped: dict[str, Statement] = {}
        self._requoted: set[str] = set()
        self._heirs_elsewhere: list[Statement] = []  # heirs that don't take the very place of the statement they follow

    def run(self) -> None:
        session = self._session
        cited = session.exec(
            select(Evidence, Statement).join(Statement).where(Evidence.transcript_id == self._transcript_id)
        ).all()
        affected = {statement.id: statement for _, statement in cited}
        originated = {statement.id for evidence, statement in cited if evidence.change == statement.change}
        session.exec(delete(Evidence).where(col(Evidence.transcript_id) == self._transcript_id))
        # A statement whose first source was forgotten earlier owes its wording to whichever sources it has now.
        with_first_source = select(Evidence.statement_id).join(Statement).where(Evidence.change == Statement.change)
        still_sourced = set(session.exec(with_first_source.where(col(Statement.id).in_(affected))))
        originated |= {
            statement.id
            for statement in affected.values()
            if not statement.by_hand and statement.id not in still_sourced
        }
        borrowers = self._find_borrowers([affected[statement_id] for statement_id in originated], affected)
        copies = self._find_copies(affected)
        self._dropped |= {copy.id: copy for copy in copies}
        borrowers = [statement for statement in borrowers if statement.id not in self._dropped]
        unsettled = [*affected.values(), *borrowers, *copies]
        lineages = {lineage[0].id: lineage for lineage in map(self._lineage, unsettled)}

        # The blocks as they stand are read before any statement changes.
        heads = (head for head, *_ in lineages.values() if head.state == "current")
        blocks = [
            (editor, block_hash, editor.bullet_at(block_hash), editor.statements_in(block_hash))
            for editor, block_hash in dict.fromkeys((self._editor(head), head.block_hash) for head in heads)
        ]
        for statement in affected.values():
            self._reconsider(statement, originated=statement.id in originated)
        for statement in borrowers:
            self._requote(statement, self._evidence(statement))
        heirs = {head: self._settle_lineage(lineage) for head, lineage in lineages.items()}
        for editor, block_hash, bullet, sharing in blocks:
            self._rebuild_block(editor, block_hash, bullet, sharing, heirs)
        for heir in self._heirs_elsewhere:
            self._change_set.put_back(heir)
            self._report.add("restored", heir.page_id, heir.text)
        self._repair_timeline([statement for lineage in lineages.values() for statement in lineage])
        for statement in self._dropped.values():
            lifecycle.delete(self._editor(statement), statement)

    def _editor(self, statement: Statement) -> PageEditor:
        return self._change_set.editor(statement.page_id)

    def _evidence(self, statement: Statement) -> list[Evidence]:
        return self._editor(statement).evidence_of([statement])

    def _find_borrowers(self, originated: list[Statement], affected: dict[str, Statement]) -> list[Statement]:
        """Later statements on the same pages with a name or number that only the transcript gave.

        A planner may have seen it on the page and reused it.
        """
        self.wordings.particulars = names = particulars(statement.text for statement in originated)
        self.wordings.since = since = min((statement.change for statement in originated), default=0)
        borrowers = []
        for page_id in sorted({statement.page_id for statement in originated}):
            later = select(Statement).where(
                Statement.page_id == page_id, Statement.change >= since, ~col(Statement.by_hand)
            )
            suspects = [
                statement
                for statement in self._session.exec(later)
                if statement.id not in affected and stems_of([statement.text]) & names
            ]
            source_stems = source_stems_of(self._session, page_id) if suspects else set()
            borrowers += [
                statement
                for statement in suspects
                if has_lost_stem(statement.text, names, source_stems)
                and has_lost_stem(statement.text, names, self._source_stems(self._evidence(statement)))
            ]
        return borrowers

    def _find_copies(self, affected: dict[str, Statement]) -> list[Statement]:
        """Other transcripts' quotes that were cut short or marked as earlier for a statement that has no source now."""
        shown = (each for each in affected.values() if each.state == "current" and each.quoted and not each.by_hand)
        leaving = (statement for statement in shown if not self._evidence(statement))
        copies = (copy for statement in leaving for copy in self._change_set.copies_made_for(statement))
        return [copy for copy in copies if copy.id not in affected]

    def _lineage(self, statement: Statement) -> list[Statement]:
        """The newest statement in this one's chain of successors, followed by all that it superseded."""
        head = latest_version(self._session, statement)
        return [head, *predecessors(self._session, head)]

    def _reconsider(self, statement: Statement, *, originated: bool) -> None:
        """Drop, requote or keep a statement that has lost evidence. `originated`: the transcript said it first."""
        evidence = self._evidence(statement)
        placed = self._editor(statement).document.find(statement.block_hash) if statement.state == "current" else None
        if statement.reworded and placed and originated:
            self._mark_lost(statement)
            lifecycle.reword(statement, placed.block.text)
        elif statement.by_hand and not (statement.reworded and originated):
            pass  # a person's words, which it only confirmed
        elif not evidence:
            self._dropped[statement.id] = statement
            self._mark_lost(statement)
            return
        elif originated and not is_supported_by(plain(statement.text), self._source_stems(evidence)):
            self._requote(statement, evidence)
        if evidence and not statement.reworded:
            lifecycle.redate(statement, date_of(evidence))
        self.wordings.kept.add(statement.text_hash)

    def _settle_lineage(self, lineage: list[Statement]) -> Statement | None:
        """Put the newest remaining statement in the head's place, if the head was on the page, and return it."""
        head = lineage[0]
        lost = stems_of(plain(member.text) for member in lineage if member.id in self._dropped)
        remaining = [statement for statement in lineage if statement.id not in self._dropped]
        for statement in remaining if lost else ():
            # A replacement keeps what still held of the statement that it replaced.
            evidence = self._evidence(statement)
            came_later = any(statement.change > member.change for member in lineage if member.id in self._dropped)
            is_filed = bool(evidence) and not statement.by_hand
            if came_later and is_filed and has_lost_stem(plain(statement.text), lost, self._source_stems(evidence)):
                self._requote(statement, evidence)

        on_page = head.state == "current"
        eligible = [
            member
            for member in remaining
            if member is head or member.by_hand or live_evidence(self._change_set, member)
        ]
        heir = newest(eligible, head) if on_page else None
        latest = heir or (head if head.id not in self._dropped else None)
        earlier = [statement for statement in remaining if statement is not head]
        fellows = self._change_set.fellows_of(heir) if heir and head.id in self._dropped else []
        lifecycle.set_successor(earlier, latest.id if latest else None)
        for fellow, its_earlier in fellows:
            if fellow.id not in self._dropped:
                self._heirs_elsewhere.append(fellow)
                lifecycle.set_successor(its_earlier, fellow.id)
        if heir and heir is not head:
            lifecycle.restore(self._editor(heir), heir)
            if head.id not in self._dropped:
                lifecycle.supersede(self._editor(head), head, heir)
        return heir

    def _rebuild_block(
        self,
        editor: PageEditor,
        block_hash: str,
        bullet: str,
        sharing: list[Statement],
        heirs: dict[str, Statement | None],
    ) -> None:
        """Replace a block with blocks for the statements that take its statements' places."""
        placed = editor.document.find(block_hash)
        assert placed
        block = placed.block
        standing = [heir for statement in sharing if (heir := heirs.get(statement.id, statement))]
        for heir in [heir for heir in standing if heir.page_id != editor.page.id]:
            standing.remove(heir)
            self._heirs_elsewhere.append(heir)
        is_unchanged = len(standing) == len(sharing) and all(a is b for a, b in zip(standing, sharing, strict=True))
        by_hand = any(statement.by_hand for statement in standing if statement in sharing)
        for statement in sharing:
            if statement.id in self._dropped:
                self._report.add("removed", editor.page.id, statement.text)

        pieces: list[Piece] = []
        if by_hand or (is_unchanged and not any(statement.id in self._requoted for statement in sharing)):
            citations = [citation for citation in block.citations if citation.transcript_id != self._transcript_id]
            others = [statement for statement in standing if statement in sharing]
            pieces.append(compose.with_citations(block, citations or list(map(cite, editor.evidence_of(others)))[-1:]))
            self.wordings.kept.add(block.hash)
            if any(statement.reworded for statement in others):
                self._report.add("kept_by_hand", editor.page.id, block.text)
            standing = [statement for statement in standing if statement not in sharing]
        elif len(sharing) > 1:
            self.wordings.lost.add(block.hash)
        for statement in standing:
            lifecycle.tie(statement)
            duplicate = statement.text_hash != block_hash and editor.document.find(statement.text_hash)
            if not duplicate and all(piece.hash != statement.text_hash for piece in pieces):
                pieces.append(editor.block_for(statement, bullet))
            if statement not in sharing:
                self._report.add("restored", editor.page.id, statement.text)
        if pieces:
            editor.document.replace(block_hash, *pieces)
        else:
            editor.document.remove(block_hash)

    def _repair_timeline(self, statements: list[Statement]) -> None:
        session = self._session
        entries: dict[str | None, list[TimelineEntry]] = defaultdict(list)
        of_statements = col(TimelineEntry.statement_id).in_([statement.id for statement in statements])
        from_transcript = col(TimelineEntry.transcript_id) == self._transcript_id
        for entry in session.exec(select(TimelineEntry).where(of_statements | from_transcript)):
            entries[entry.statement_id].append(entry)
        for statement in statements:
            own_entries = entries.pop(statement.id, [])
            stays = statement.id not in self._dropped and statement.state != "current"
            stale = [
                entry
                for entry in own_entries
                if not stays
                or statement.id in self._requoted
                or self._transcript_id in (entry.transcript_id or "") + entry.event
            ]
            for entry in stale:
                session.delete(entry)
            if stays and statement.state == "superseded" and len(stale) == len(own_entries):
                editor = self._editor(statement)
                evidence = editor.evidence_of([statement])
                first = evidence[:1]
                words = [
                    f"Superseded: {timeline_text(statement.text)}",
                    *map(str, citations_for(statement.text, first)),
                ]
                # An undated statement is listed under the day of the change that lists it.
                at = editor.change.at if statement.said_at == UNDATED else statement.said_at
                entry = editor.note(" ".join(words), at, statement.id)
                entry.day = next((day(source.local_time) for source in evidence if source.said_at == at), entry.day)
        for entry in (entry for rest in entries.values() for entry in rest):
            if entry.by_hand:
                entry.transcript_id = entry.message = None
                self._report.add("kept_by_hand", entry.page_id, entry.event)
            else:
                session.delete(entry)

    def _source_stems(self, evidence: list[Evidence]) -> set[str]:
        return message_stems_of(self._session, evidence[-_SOURCES_READ:])

    def _requote(self, statement: Statement, evidence: list[Evidence]) -> None:
        """Reword a statement whose wording came from the forgotten transcript, by quoting its latest other source."""
        self.wordings.borrowers.update(source.transcript_id for source in evidence)
        self._mark_lost(statement)
        lifecycle.requote(statement, quoted_statement_text(self._session, evidence[-1]))
        self._requoted.add(statement.id)
        if statement.state == "current":
            self._report.add("requoted", statement.page_id, statement.text)

    def _mark_lost(self, statement: Statement) -> None:
        self.wordings.lost.add(statement.text_hash)
        self.wordings.kept.discard(statement.text_hash)
        self.wordings.lost_texts.append(statement.text)


def quoted_statement_text(session: Session, evidence: Evidence) -> str:
    """A statement that quotes the whole sentence of this evidence."""
    return quoted_sentence(evidence.speaker, evidence.quote, message_of(session, evidence).content)


# Scrubs blocks that cite or copy a forgotten transcript without being its statements.


def cites(piece: Piece, transcript_id: str) -> bool:
    """Whether a piece cites the transcript anywhere, since people also type after a citation."""
    return any(citation.transcript_id == transcript_id for citation in piece.all_citations)


def without_citations_of(piece: Piece, transcript_id: str) -> tuple[Piece, ...]:
    """The piece without its citations of the transcript. Empty if it had nothing else."""
    return parse(CITATION_AND_SPACE.sub(lambda match: "" if transcript_id in match[0] else match[0], piece.source))


def scrub_present(document: Document, transcript_id: str, wordings: Wordings) -> list[tuple[Piece, Piece | None]]:
    """Remove exact copies of lost statements, and strip the citation from blocks that a person has changed.

    Returns each affected piece, before and after.
    """
    scrubbed: list[tuple[Piece, Piece | None]] = []
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if cites(piece, transcript_id):
            is_copy = piece.hash in wordings.lost and piece.hash not in wordings.kept
            remainder = () if is_copy else without_citations_of(piece, transcript_id)
            document.splice(index, index + 1, remainder)
            wordings.kept.update([piece.hash] if remainder else [])
            scrubbed.append((piece, remainder[0] if remainder else None))
    return scrubbed[::-1]


def scrub_past(document: Document, transcript_id: str, wordings: Wordings) -> None:
    """An old revision loses every block that cited the transcript, unless its wording is known to stand without."""
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if piece.hash in wordings.kept:
            if cites(piece, transcript_id):
                document.splice(index, index + 1, without_citations_of(piece, transcript_id))
        elif cites(piece, transcript_id) or (piece.citations and wordings.is_in(piece)):
            document.splice(index, index + 1, [])
