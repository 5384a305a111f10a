"""`Eraser`, which takes words out of strings: a message, a name, a block of Markdown, a page. It touches no rows.

The same block always becomes the same block, on its page, in old revisions and in its statement. So hashes still match,
and earlier changes can still be undone.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from wikifold.base.language.terms import STOP_WORDS
from wikifold.base.redaction.spans import merge_spans, replace_spans
from wikifold.base.vocabulary import SECTIONS
from wikifold.markdown import compose
from wikifold.markdown.blocks import QUOTED_NOTICE, Piece, hash_text, parse, split_lines
from wikifold.markdown.comments import comments_in
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION, Citation, distinct_citations, find_citations
from wikifold.markdown.sentences import split_segments
from wikifold.wiki.forgetting.fingerprints import MARKER, PhraseFinder, words_of
from wikifold.wiki.transcripts.conversation import known_role

# A sentence stays if so many words besides "the" and "is" are left. In a list, the other members are worth more.
_SUBSTANCE = 6
_SUBSTANCE_OF_A_LIST = 3
_SUBSTANCE_OF_A_CLAUSE = 2

_MARKER = re.escape(MARKER)
_IN_A_LIST = re.compile(rf"(?:,| and| or| &) {_MARKER}|{_MARKER}(?:,| and | or | & |、)")
_VERB = "(?:is|are|was|were|has|have|had)"
_SUBJECT = "(?:the|my|his|her|its|our|their|he|she|it|we|they|I) "
_OWN_SUBJECT = re.compile(rf"{_SUBJECT}|[A-Z\d]|(?!{_VERB} )(?:\S+ ){{1,4}}{_VERB} ")
_CLAUSE_BREAK = re.compile(rf"(;\s+|,\s+(?:and|but)\s+|\s+and\s+(?={_SUBJECT}|(?:\S+ ){{0,4}}{_VERB} ))")
_ONLY_A_VALUE = re.compile(rf"[^,]*(?:\b{_VERB}(?: now)?|\bto|[:=])\s+\W{{0,3}}{_MARKER}\W*")
_ASIDE = re.compile(rf"\s+\([^()]{{0,30}}{_MARKER}[^()]{{0,30}}\)")
_LEAD = re.compile(r"(\[[ xX]\] )?(?:([^:\n]{1,60}): )?")
_ENDING = re.compile(r"[.!?。！？”]*$")
_DANGLING = re.compile(r"^(?:['’]s\b)?[\s,;:/&|–—-]*|[\s,;:/&|–—-]+$|(?<=\s)['’]s\b|\(\s*\)|\*\*\s*\*\*|“\s*”")


# Stretches of a text that are to be erased, and what becomes of the text and of places in it.


class ErasedSpan(NamedTuple):
    start: int
    end: int
    marker: str = MARKER  # what takes its place


def shifted(position: int, spans: Sequence[ErasedSpan], *, is_end: bool = False) -> int:
    """Where a position lies once the spans are replaced. One inside a span moves to its marker's start, or end."""
    shift = 0
    for start, end, marker in spans:
        if position <= start:
            break
        if position < end:
            return start + shift + (len(marker) if is_end else 0)
        shift += len(marker) - (end - start)
    return position + shift


def erased_part(part: str, text: str, spans: Sequence[ErasedSpan]) -> str | None:
    """What becomes of a part of the text, though it may hold only half of a span. None if it is no part of it."""
    if (start := text.find(part)) < 0:
        return None
    return replace_spans(text, spans)[shifted(start, spans) : shifted(start + len(part), spans, is_end=True)]


# The eraser.


Finder = Callable[[str], Iterable[ErasedSpan]]

SOMEONE = "Someone"
_FALLBACK_HEADING = "Other"
_LINK = re.compile(r"!?\[\[(?:[^\[\]|\n]{1,300}\|)?([^\[\]\n]{1,300})\]\]|!?\[([^\[\]\n]{0,300})\]\([^\s()]{1,2000}\)")
# Before either sign, a marker would make a link or hide its line as a link's definition.
_MARKER_AS_LINK = re.compile(r"(?<!\\)\[(?=(?:forgotten|redacted [\w ]{1,30})\][(:])")


class Eraser:
    """Erases the spans that its finders return, and remembers what became of each wording."""

    def __init__(self, *finders: Finder) -> None:
        self._finders = finders
        self.speakers: dict[str, str] = {}  # every speaker in the wiki, and what they are called afterwards
        self.hashes: dict[str, str | None] = {}  # of each wording that changed: its new hash, or None if it went
        self.split_paragraphs: dict[str, list[Piece]] = {}  # consolidated paragraphs by hash, and what stands for each
        self.relink: Callable[[str], str] = str  # makes links by a name that goes lead to their page by its id
        self._wordings: dict[str, str] = {}  # by the old hash

    def spans(self, text: str) -> list[ErasedSpan]:
        return merge_spans(span for finder in self._finders for span in finder(text)) if text else []

    def is_in(self, value: Any) -> bool:
        """Whether there is anything to erase in a text, or anywhere in a JSON value."""
        return any(map(self.spans, strings_in(value)))

    def blank(self, text: str) -> str:
        return replace_spans(text, self.spans(text))

    def name(self, name: str) -> str:
        """A title or name, without the words and with no marker. Empty if that leaves nothing."""
        while spans := self.spans(name):  # the gap may close to make the phrase again
            tidied = _tidy_name(replace_spans(name, [span._replace(marker=" ") for span in spans]))
            name = tidied[:1].upper() + tidied[1:] if name[0].isupper() else tidied
        return name

    def speaker(self, name: str) -> str:
        return name and (self.name(name) or SOMEONE)

    def role(self, role: str) -> str:
        """A role without the words. Any but the four known roles is a speaker's name."""
        return role if known_role(role) else self.speaker(role)

    def force_wording(self, text_hash: str, wording: str = "") -> None:
        """Force a block or statement to become this wording, whatever its words. By default it is removed."""
        self._wordings[text_hash] = wording
        self.hashes[text_hash] = hash_text(wording) if wording else None

    def wording(self, text: str) -> str:
        """What a statement or block says afterwards, which may be nothing."""
        text_hash = hash_text(text)
        if text_hash not in self._wordings:
            if not self.spans(text):
                return text
            self.force_wording(text_hash, self._reword(text))
        return self._wordings[text_hash]

    def markdown(self, content: str) -> str:
        document = Document(content)
        self.edit(document)
        return document.render()

    def edit(self, document: Document) -> None:
        pieces = document.pieces()
        edits = {index: new for index, piece in enumerate(pieces) if (new := self._erase_piece(piece)) != [piece]}
        _merge_repeats(pieces, edits)
        for index in sorted(edits, reverse=True):
            document.splice(index, index + 1, edits[index])
        if not all(edits.values()):
            document.drop_empty_topics()

    def relabel(self, text: str) -> str:
        """The text with its citations naming their speakers as they are called afterwards."""
        return CITATION.sub(lambda match: str(self._relabel_citation(find_citations(match[0])[0])), text)

    def blank_around_citations(self, text: str) -> str:
        """Blank the words outside citations, whose dates must stay and whose links a marker would break."""
        text = self.relabel(text)
        parts, position = [], 0
        for match in CITATION.finditer(text):
            parts += [self.blank(text[position : match.start()]), match[0]]
            position = match.end()
        return "".join([*parts, self.blank(text[position:])])

    def _erase_piece(self, piece: Piece) -> list[Piece]:
        if piece.hash in self.split_paragraphs:
            return [*self.split_paragraphs[piece.hash], *self._keep_comments(piece)]
        is_forced = piece.is_block and piece.hash in self._wordings
        if not (is_forced or self.spans(piece.source)) or _is_boilerplate(piece):
            return [piece]
        if not piece.is_block:
            return self._erase_non_block(piece)
        if not (wording := self.wording(piece.commented_text)):
            return self._keep_comments(piece)
        if wording == piece.commented_text:
            return list(parse(self.relabel(piece.source))) if self.relabel(piece.source) != piece.source else [piece]
        if piece.kind in ("item", "paragraph"):
            with suppress(compose.SpliceError):
                citations = [self._relabel_citation(citation).with_notes_on(wording) for citation in piece.citations]
                return [compose.statement_block(wording, citations, bullet=compose.bullet_of(piece))]
        # Code, tables and quotations keep their shape.
        blanked = list(parse(self.blank_around_citations(piece.source)))
        self.hashes[piece.hash] = next((block.hash for block in blanked if block.is_block), None)
        return blanked

    def _erase_non_block(self, piece: Piece) -> list[Piece]:
        if comments_in(piece.source):
            return list(parse(self.blank(piece.source)))
        if piece.level:
            return [compose.heading(piece.level, self.name(self._without_links(piece.title)) or _FALLBACK_HEADING)]
        return list(
            parse("".join(definition for definition in split_lines(piece.source) if not self.spans(definition)))
        )

    def _keep_comments(self, piece: Piece) -> list[Piece]:
        """The comments in a block, blanked. A person's comments outlive the block that they were in."""
        comments = comments_in(piece.source) if piece.text != piece.commented_text else []
        return [kept for comment in comments for kept in parse(self.blank(comment) + "\n")]

    def _reword(self, text: str) -> str:
        pieces = parse(text + "\n")
        if comments_in(text):
            return self.blank_around_citations(text)
        if len(pieces) > 1 or pieces[0].kind == "item":
            return self.markdown(text + "\n").strip("\r\n")
        if pieces[0].kind != "paragraph":
            return self.blank_around_citations(text)
        for old, new in self.speakers.items():
            if old != new:  # the local librarian writes "Ana: " before her words
                text = re.sub(rf"(?<!\S){re.escape(old)}: ", new.replace("\\", r"\\") + ": ", text)
        blanked = self.blank_around_citations(self._without_links(self.relink(text)))
        if blanked.count(MARKER) > text.count(MARKER):
            blanked = _without_hollow_sentences(blanked, text, set(self.speakers.values()))
        return blanked and compose.as_prose(
            compose.map_prose(blanked, lambda prose: _MARKER_AS_LINK.sub(r"\\[", prose))
        )

    def _without_links(self, text: str) -> str:
        """The text with each link whose label or target has the words reduced to its label."""
        spans = self.spans(text)

        def flatten(link: re.Match[str]) -> str:
            is_hit = any(start < link.end() and end > link.start() for start, end, _ in spans)
            return link[1] or link[2] if is_hit and not CITATION.fullmatch(link[0]) else link[0]

        return _LINK.sub(flatten, text)

    def _relabel_citation(self, citation: Citation) -> Citation:
        if not citation.speaker:
            return replace(citation, label=self.name(citation.label))
        date = citation.label.removeprefix(citation.speaker)
        day, _, note = date.partition(";")  # the note quotes words such as "last Tuesday"
        return replace(citation, label=self.speaker(citation.speaker) + (day if self.spans(note) else date))


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def _is_boilerplate(piece: Piece) -> bool:
    """Whether a piece is a standard heading or notice, which a forgotten word such as "summary" must not break."""
    return piece.source.strip("# \r\n") in (*SECTIONS, QUOTED_NOTICE)


def eraser_of(phrases: PhraseFinder) -> Eraser:
    return Eraser(lambda text: [ErasedSpan(*span) for span in phrases.spans(text)])


def _merge_repeats(pieces: list[Piece], edits: dict[int, list[Piece]]) -> None:
    """Drop each cited block that has come to say what another says, and give that one its citations."""
    holders = {piece.hash: index for index, piece in enumerate(pieces) if piece.citations and index not in edits}
    for index in list(edits):
        for piece in [piece for piece in edits[index] if piece.citations]:
            if (holder := holders.setdefault(piece.hash, index)) != index:
                edits[index] = [other for other in edits[index] if other is not piece]
                edits[holder] = [
                    compose.with_citations(held, distinct_citations([*held.citations, *piece.citations]))
                    if held.hash == piece.hash
                    else held
                    for held in edits.get(holder, [pieces[holder]])
                ]


# Making prose read well once words in it have been replaced by the marker.


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text.replace(MARKER, " ")) if word not in STOP_WORDS and word != "s"]


def sentences_of(text: str) -> list[str]:
    return [piece.text for piece in split_segments(text)]


def _without_hollow_sentences(text: str, original: str, speakers: Collection[str]) -> str:
    """Drops each sentence or clause that has lost its substance, such as "Ana has [forgotten]". May leave nothing."""
    lead = _LEAD.match(text)
    assert lead
    prefix = lead[0] if lead[2] in speakers else lead[1] or ""
    body = text[len(prefix) :]
    for sentence in sentences_of(body):
        if MARKER in sentence and sentence not in original and (trimmed := _trim_sentence(sentence)) != sentence:
            body = replace_sentence(body, sentence, trimmed)
    if not content_words(body):
        return ""
    if body.count("“") != body.count("”"):
        body = body.replace("“", "").replace("”", "")
    if body.count("**") % 2:
        body = body.replace("**", "")
    return prefix + body.strip()


def is_hollow(sentence: str) -> bool:
    """Whether the point of a sentence has been forgotten."""
    return MARKER in sentence and not _trim_sentence(sentence)


def replace_sentence(text: str, sentence: str, replacement: str = "") -> str:
    """Replace a sentence, however it is wrapped. One that is removed takes the space after it along."""
    pattern = r"\s+".join(map(re.escape, sentence.split())) + ("" if replacement else r"[ \t]*\n?")
    return re.sub(pattern, lambda _: replacement, text, count=1).strip()


def _tidy_name(name: str) -> str:
    """A title or name out of which words were cut, without the "and" or comma that joined them. May be empty."""
    words = _DANGLING.sub("", name.strip()).split()
    while words and words[-1].lower().strip(",") in STOP_WORDS:
        words.pop()
    while words and words[0] in ("and", "or", "of", "for", "with", "in", "on", "to", "at"):
        words.pop(0)
    tidied = _DANGLING.sub("", " ".join(words).replace(" ,", ",").replace(",,", ","))
    return tidied if content_words(tidied) else ""


def _trim_sentence(sentence: str) -> str:
    """The sentence without the clauses that have lost their substance. May be empty."""
    sentence = _ASIDE.sub("", sentence)
    parts = _CLAUSE_BREAK.split(sentence)
    clauses = list(zip(["", *parts[1::2]], parts[::2], strict=True))
    kept = [(separator, clause) for separator, clause in clauses if MARKER not in clause or _has_substance(clause)]
    if len(kept) == len(clauses):
        return sentence
    lacks_subject = kept and kept[0][0] and not _OWN_SUBJECT.match(kept[0][1])
    if lacks_subject or not any(_can_stand_alone(clause) for _, clause in kept):
        return sentence if _has_substance(sentence) else ""
    text = "".join(separator + clause for separator, clause in kept).removeprefix(kept[0][0])
    ending = _ENDING.search(sentence)
    assert ending
    return (text[0].upper() if sentence[0].isupper() else text[0]) + text[1:].removesuffix(ending[0]) + ending[0]


def _can_stand_alone(clause: str) -> bool:
    """Whether a clause reads as a sentence, unlike the "Ana Lima" of "Ana Lima and Tom are away"."""
    return len(content_words(clause)) >= _SUBSTANCE_OF_A_CLAUSE and any(map(str.islower, clause.split()[1:]))


def _has_substance(text: str) -> bool:
    if _ONLY_A_VALUE.fullmatch(text) and " and " not in text:
        return False
    return len(content_words(text)) >= (_SUBSTANCE_OF_A_LIST if _IN_A_LIST.search(text) else _SUBSTANCE)
