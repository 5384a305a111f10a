"""Takes forgotten words out of a text that was copied before they were forgotten, and keeps what is new in it.

Such a text comes from an editor's tab, an agent's context or a file. Whatever is written afresh is left alone: a person
may say again what they once had forgotten.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from sqlmodel import Session, col, select

from wikifold.base.redaction.spans import merge_spans
from wikifold.base.text import name_key
from wikifold.markdown.blocks import Piece, parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION, CITATION_AND_SPACE
from wikifold.store.tables import Change, Page, Revision, Tombstone, Transcript, Wiki
from wikifold.store.tables.wikis import Fingerprint
from wikifold.wiki.forgetting import passages
from wikifold.wiki.forgetting.fingerprints import WORD, ForgottenPhrases, words_of
from wikifold.wiki.forgetting.passages import (
    RUN_WORDS,
    Relabeller,
    possible_sentences,
    sentence_spans,
    sentence_words,
    sentences_in,
)
from wikifold.wiki.forgetting.statements import without_citations_of
from wikifold.wiki.forgetting.text.eraser import Eraser, eraser_of
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN, revision_of
from wikifold.wiki.pages.lookup import pages_by_name

LEFT_OUT = "Words that had been forgotten on purpose were left out, along with any edits made inside their sentences."

_GAP = re.compile(r"\s+")
_FEWEST_WORDS_CUT = 3  # a shorter sentence opens too many others


class StaleCopy:
    """A copy of one revision of a page or of a wiki's text. Without a revision, it may be a copy of anything."""

    def __init__(self, session: Session, wiki: Wiki, subject: Page | Wiki | None, revision: int | None) -> None:
        self._session, self._wiki, self._subject = session, wiki, subject
        copied = (
            revision_of(session, subject.id, revision, None) if wiki.has_forgotten and subject and revision else None
        )
        self._base = copied[0].snapshot if copied else {}
        self._forgettings: list[int] = []  # the changes that have scrubbed its subject since
        if wiki.has_forgotten and subject:
            later = select(Change.number).join(Revision, REVISION_CHANGE_JOIN).where(Revision.subject_id == subject.id)
            since = copied[1].number if copied else 0
            self._forgettings = list(session.exec(later.where(col(Change.final), Change.number > since)))
        self.is_stale = bool(self._forgettings)
        self._since = min(self._forgettings, default=1) - 1
        self._hashes_by_subject: dict[str, set[str]] = {}
        self.left_out = False  # whether anything has been taken out

    @cached_property
    def _lacks_hashes(self) -> bool:
        """Whether a forgetting kept no hashes of its words, so that no summary or name in the copy can be trusted."""
        hashed = select(Fingerprint.change).filter_by(wiki_id=self._wiki.id).distinct()
        hashed = hashed.where(col(Fingerprint.change).in_(self._forgettings))
        return bool(self._forgettings) and not set(self._session.exec(hashed)).issuperset(self._forgettings)

    def content(self, text: str) -> str:
        """The copy's content without forgotten words."""
        if not self._wiki.has_forgotten:
            return text
        cleaned = self._without_forgotten_speakers(self._relabel_links(text))
        pieces = [piece for piece in parse(cleaned) if piece.hash not in self._known_hashes or piece.all_citations]
        lost_transcripts = self._find_forgotten(
            {cited.transcript_id for piece in pieces for cited in piece.all_citations}
        )
        # Only a copy has citations, so a forgotten statement with one shows that the rest is as old.
        self.is_stale = self.is_stale or bool(lost_transcripts) or any(map(self._is_a_lost_statement, pieces))
        if self.is_stale:
            cleaned = self._without_lost_pieces(cleaned, lost_transcripts)
        self.left_out |= cleaned != text
        return cleaned

    def base(self, text: str) -> str:
        """The text that the copy was edited from, cleaned in the same way, so that the two differ only by the edit."""
        left_out, cleaned = self.left_out, self.content(text)
        self.left_out = left_out
        return cleaned

    def name(self, name: str) -> str | None:
        """A title, shelf, tag or alias, or None if it has forgotten words.

        Call `content` first, which may show that the copy is stale.
        """
        if self.is_stale and name not in self._known_names and (self._lacks_hashes or self._is_a_lost_name(name)):
            self.left_out = True
            return None
        return name

    def names(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.name(name)]

    def was_forgotten(self, name: str) -> bool:
        """Whether any page has lost this very name, or it has a forgotten phrase in it."""
        return passages.name_hash(self._wiki.id, name) in self._lost_hashes or bool(self._phrases.spans(name))

    def event(self, text: str) -> str:
        """A timeline entry without forgotten words. Empty if it repeats a forgotten sentence."""
        cleaned = self.properties(text)
        if self.is_stale and any(
            self._find_lost_span(cleaned, *span, cited=True) for span in possible_sentences(cleaned)
        ):
            self.left_out = True
            return ""
        return cleaned

    def properties(self, text: str) -> str:
        if not self._wiki.has_forgotten:
            return text
        cleaned = self._relabel_links(text)
        cleaned = self._phrases.blank_around_citations(cleaned) if self.is_stale else cleaned
        self.left_out |= cleaned != text
        return cleaned

    # What the wiki knows

    @cached_property
    def _phrases(self) -> Eraser:
        return eraser_of(ForgottenPhrases(self._session, self._wiki.id, self._since))

    @cached_property
    def _lost_hashes(self) -> dict[str, str]:
        """Each hash that was lost since the copy, and the page that lost it.

        A block may have been pasted from any page.
        """
        rows = select(Fingerprint.hash, Fingerprint.subject_id).filter_by(wiki_id=self._wiki.id)
        rows = rows.where(Fingerprint.change > self._since).order_by(col(Fingerprint.change))
        return dict(self._session.exec(rows).all())

    def _hashes_lost_by(self, subject_id: str) -> set[str]:
        if subject_id not in self._hashes_by_subject:
            rows = select(Fingerprint.hash).filter_by(wiki_id=self._wiki.id, subject_id=subject_id)
            self._hashes_by_subject[subject_id] = set(self._session.exec(rows))
        return self._hashes_by_subject[subject_id]

    def _find_forgotten(self, transcript_ids: set[str]) -> set[str]:
        if not transcript_ids:
            return set()
        tombstones = select(Tombstone.wiki_id, Tombstone.transcript_id).where(
            col(Tombstone.transcript_id).in_(transcript_ids)
        )
        forgotten = {key for wiki_id, key in self._session.exec(tombstones.distinct()) if wiki_id == self._wiki.id}
        return forgotten - set(self._session.exec(select(Transcript.id).where(col(Transcript.id).in_(forgotten))))

    @cached_property
    def _known_pieces(self) -> list[Piece]:
        """The pieces of the subject and of the copied revision. The wiki still has them, so they are not forgotten."""
        return [*parse(self._subject.content if self._subject else ""), *parse(self._base.get("content", ""))]

    @cached_property
    def _known_text(self) -> str:
        return "".join(piece.source for piece in self._known_pieces)

    @cached_property
    def _known_hashes(self) -> set[str]:
        return {piece.hash for piece in self._known_pieces}

    @cached_property
    def _known_sentences(self) -> set[tuple[str, ...]]:
        return {words for piece in self._known_pieces for words in sentences_in(piece)}

    @cached_property
    def _known_names(self) -> set[str]:
        states = [self._base, self._subject.model_dump() if self._subject else {}]
        fields = (name for state in states for name in (state.get("title"), state.get("shelf"), *state.get("tags", ())))
        return {"", *filter(None, fields), *(piece.title for piece in self._known_pieces)}

    # Names and links

    def _name_hashes(self, name: str) -> set[str]:
        words = (passages.name_word_hash(self._wiki.id, word) for word in words_of(name))
        return {passages.name_hash(self._wiki.id, name), *words}

    def _is_a_lost_name(self, name: str) -> bool:
        lost = self._hashes_lost_by(self._subject.id) if self._subject else self._lost_hashes.keys()
        return bool(self._phrases.spans(name)) or not lost.isdisjoint(self._name_hashes(name))

    def _without_forgotten_speakers(self, text: str) -> str:
        """Relabel citations that name a forgotten speaker. Nobody types a citation, so one the subject lacks is old."""
        current = self._subject.content if self._subject else ""
        return CITATION.sub(lambda cited: cited[0] if cited[0] in current else self._phrases.relabel(cited[0]), text)

    def _relabel_links(self, text: str) -> str:
        """Take lost names out of links. A link may have been added to the copy before its target lost its title."""
        known_text = self._known_text

        def page_once_named(title: str) -> str | None:
            if not self.is_stale or f"[[{title}" in known_text:
                return None
            page_id = self._lost_hashes.get(passages.name_hash(self._wiki.id, title))
            is_taken = page_id and pages_by_name(self._session, self._wiki.id, [name_key(title)])
            return None if is_taken or page_id == self._wiki.id else page_id

        def gives_away(page_id: str, label: str) -> bool:
            if f"[{label}](Page:{page_id})" in known_text:
                return False
            if self._hashes_lost_by(page_id).isdisjoint(self._name_hashes(label)):
                return False
            page = self._session.get(Page, page_id)
            return not (page and set(words_of(label)) <= set(words_of(page.title)))

        return Relabeller(page_once_named, gives_away)(text)

    # Blocks

    def _is_a_lost_statement(self, piece: Piece) -> bool:
        if not piece.all_citations or piece.hash in self._known_hashes:
            return False
        sentences = sentences_in(piece) - self._known_sentences
        lost = self._hashes_lost_by(self._subject.id) if self._subject else self._lost_hashes
        return any(passages.sentence_hash(self._wiki.id, words) in lost for words in sentences)

    def _without_lost_pieces(self, text: str, lost_transcripts: set[str]) -> str:
        document = Document(text)
        for index, piece in reversed(list(enumerate(document.pieces()))):
            rejoined = replace(piece, source=passages.with_whole_citations(piece.source))
            kept = self._clean_piece(rejoined, lost_transcripts)
            if [part.source for part in kept] != [rejoined.source]:
                document.splice(index, index + 1, kept)
        self._update_summary(document)
        if document.render() != text:
            document.drop_empty_topics(keeping=self._known_names)
        return document.render()

    def _update_summary(self, document: Document) -> None:
        """Give the copy the summary that forgetting left on the page, followed by the copy's new sentences."""
        if not (self._subject and self._base):
            return
        copied, (base_summary, current) = (
            document.summary(),
            (Document(content).summary() for content in (self._base["content"], self._subject.content)),
        )
        if base_summary != current or (self._lacks_hashes and copied != current):
            spans = () if self._lacks_hashes else sentence_spans(passages.unwrapped(copied))
            sentences = (copied[start:end] for start, end in spans)
            new_sentences = [
                sentence for sentence in sentences if sentence_words(sentence) not in self._known_sentences
            ]
            if (summary := " ".join([current, *new_sentences]).strip()) != copied:
                document.set_summary(summary)

    def _clean_piece(self, piece: Piece, lost_transcripts: set[str]) -> Sequence[Piece]:
        if piece.level:
            return [piece] if piece.title in passages.USUAL_HEADINGS or self.name(piece.title) is not None else []
        uncited_pieces = self._drop_citations([piece], lost_transcripts)
        if self._base and uncited_pieces != [piece] and self._was_added_since(piece):
            return []
        if piece.hash in self._known_hashes or all(block.hash in self._known_hashes for block in uncited_pieces):
            # A citation may name a speaker whose name was forgotten.
            is_unchanged = piece.source.strip() in self._known_text
            return (
                uncited_pieces
                if is_unchanged
                else [part for block in uncited_pieces for part in parse(self._phrases.relabel(block.source))]
            )
        blanked = [part for block in uncited_pieces for part in parse(self._phrases.markdown(block.source))]
        if not piece.is_block or (blanked and all(block.hash in self._known_hashes for block in blanked)):
            return blanked
        source = self._without_lost_sentences(piece, lost_transcripts)
        if source == piece.source:
            return blanked
        kept = self._drop_citations(parse(self._phrases.markdown(source)), lost_transcripts)
        return [block for block in kept if WORD.search(CITATION_AND_SPACE.sub("", block.text))]

    def _was_added_since(self, piece: Piece) -> bool:
        """Whether the page has since gained these words from elsewhere, so that a merge would show them twice."""
        return piece.hash in self._known_hashes and all(
            base_piece.hash != piece.hash for base_piece in parse(self._base["content"])
        )

    def _drop_citations(self, pieces: Sequence[Piece], lost_transcripts: set[str]) -> Sequence[Piece]:
        for transcript_id in lost_transcripts.intersection(
            cited.transcript_id for piece in pieces for cited in piece.all_citations
        ):
            pieces = [part for piece in pieces for part in without_citations_of(piece, transcript_id)]
        return pieces

    def _without_lost_sentences(self, piece: Piece, lost_transcripts: set[str]) -> str:
        bullet, body = piece.source[: piece.indent], piece.source[piece.indent :]
        cuts = [
            cut
            for start, end in possible_sentences(body)
            if (cut := self._find_lost_span(body, start, end, cited=bool(piece.all_citations)))
        ]
        cited_up_to = max((body.rfind(f"Transcript:{transcript_id}") for transcript_id in lost_transcripts), default=-1)
        rests_on_lost = lost_transcripts.issuperset(cited.transcript_id for cited in piece.all_citations)
        if not cuts and rests_on_lost:
            # Heavily reworded, or forgotten before hashes were kept. Only what follows the citation is surely new.
            cuts = [(start, end) for start, end in sentence_spans(body) if start < cited_up_to]
        for start, end in reversed(merge_spans(cuts)):
            body = body[:start] + body[end:].lstrip(" ")
        if not cuts:
            return piece.source
        body = CITATION_AND_SPACE.sub(
            lambda match: "" if any(key in match[0] for key in lost_transcripts) else match[0], body
        )
        return f"{bullet}{body.strip().lstrip(',;:–—- ')}\n"

    def _find_lost_span(self, text: str, start: int, end: int, *, cited: bool) -> tuple[int, int] | None:
        """The span of a sentence that is a forgotten one or nearly so, or of its start or end if only that is."""
        wiki_id, words = self._wiki.id, sentence_words(text[start:end])
        if not words or words in self._known_sentences:
            return None
        sentence_hashes = {passages.sentence_hash(wiki_id, words), *passages.near_hashes(wiki_id, words, cited=cited)}
        if not self._lost_hashes.keys().isdisjoint(sentence_hashes):
            return start, end
        gaps = [gap.start() for gap in _GAP.finditer(text, start, end)][: passages.LONGEST_COMPARED]
        parts = {
            passages.sentence_hash(wiki_id, part): span
            for gap in gaps
            for span in ((start, gap), (gap, end))
            if len(part := sentence_words(text[span[0] : span[1]])) >= _FEWEST_WORDS_CUT
            and part not in self._known_sentences
        }
        if lost_span := next((span for key, span in parts.items() if key in self._lost_hashes), None):
            return lost_span
        runs = [
            passages.run_hash(wiki_id, words[index : index + RUN_WORDS]) for index in range(len(words) - RUN_WORDS + 1)
        ]
        return None if self._lost_hashes.keys().isdisjoint(runs) else (start, end)
