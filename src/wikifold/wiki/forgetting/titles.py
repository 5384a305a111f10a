"""Takes a forgotten conversation's words out of a title, and leaves those that came from elsewhere."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA
from sqlmodel import Session, col, select

from wikifold.base.language.languages import language_of
from wikifold.base.language.phrases import key_phrases, title_from
from wikifold.base.language.words import read_words
from wikifold.base.text import shorten
from wikifold.base.vocabulary import ANY_MARKER
from wikifold.markdown.document import Document, PlacedBlock
from wikifold.markdown.links import plain
from wikifold.store.tables import Evidence, Statement, Transcript
from wikifold.wiki.forgetting.fingerprints import MARKER, stems_of, words_of

UNTITLED = "Untitled"

_AND = re.compile(",? (?:and|y|et|und|e|en|&) |[与と]")  # in the languages that the local librarian writes
_SEPARATOR = re.compile(f"({_AND.pattern}|[,:;] | [+/–—-] |[、，])")
_SIMILAR_SCORE = 75  # per cent of their letters, in order
_NO_SUBJECT = re.compile(rf"{ANY_MARKER}|Page:\w+")
_FACTS_READ = 50
_LONGEST_MADE_TITLE = 60
_EDGES = " ,:;&+/–—-'’"
_SHORTEST_MISSPELT = 4  # letters. Shorter words are one letter away from too many others


def is_small_edit(text: str, original: str) -> bool:
    """Whether a word or name differs by a letter or so, as when it was corrected or made plural."""
    edits = max(1, len(original) // 8) if len(original) >= _SHORTEST_MISSPELT else 0
    return OSA.distance(text, original, score_cutoff=edits) <= edits


def is_made_from(title: str, original: str) -> bool:
    """Whether a person has only touched a title up, added to it or cut it short, and not thought of another."""
    return fuzz.partial_ratio(title.casefold(), original.casefold()) >= _SIMILAR_SCORE


def vacate_topics(document: Document, is_lost: Callable[[str], bool]) -> None:
    """Move a page's facts out from under the headings that must go."""
    for placed in document.facts():
        if is_lost(placed.topic):
            document.remove(placed.block.hash)
            document.add(placed.block)


def title_from_content(session: Session, page_id: str, facts: Sequence[PlacedBlock]) -> str:
    """A title for a page that has lost its own: the first heading, a source's title, or what its facts are about."""
    sources = select(Transcript.title).join(Evidence).join(Statement).where(Statement.page_id == page_id)
    sources = sources.where(
        Statement.state == "current", col(Statement.block_hash).in_([placed.block.hash for placed in facts])
    )
    names = [*(plain(placed.topic) for placed in facts[:1]), *session.exec(sources.order_by(col(Evidence.said_at)))]
    if title := next((name for name in names if name and MARKER not in name), None):
        return title
    texts = [part for placed in facts[:_FACTS_READ] for part in _NO_SUBJECT.split(plain(placed.block.text))]
    language = language_of(" ".join(texts))
    phrases = key_phrases(((read_words(text, language), 1) for text in texts), language)
    title = title_from(phrases, language) if phrases else " ".join(" ".join(texts).split())
    return shorten(title, _LONGEST_MADE_TITLE) or UNTITLED


@dataclass
class LostWords:
    """The words that a page's names must lose."""

    left: set[str]  # the stems of what remains on the page, and of the titles that it may keep
    _words: set[str] = field(default_factory=set)
    _stems: set[str] = field(default_factory=set)
    _own_stems: set[str] = field(default_factory=set)  # those that the conversation first put in a name
    _other_stems: set[str] = field(default_factory=set)

    def add(self, name: str, forgotten_stems: set[str] | None = None) -> None:
        """Add the lost words of a name.

        Without `forgotten_stems`, the name was made from the conversation. With them, it only borrowed those stems.
        """
        name = _SEPARATOR.sub(" ", name)
        stems = stems_of([name])
        if forgotten_stems is None:
            self._own_stems |= stems - self._other_stems
        else:
            self._other_stems |= stems - self._own_stems
        lost = (stems if forgotten_stems is None else stems & forgotten_stems) - self.left
        self._stems |= lost
        self._words |= {word for word in words_of(name) if stems_of([word]) & lost}

    def appear_in(self, text: str) -> bool:
        return bool(stems_of([text]) & self._stems) or any(map(self._is_misspelt, words_of(text)))

    def trimmed(self, title: str, earlier: Iterable[str]) -> str:
        """A title without the lost words, which may be empty. "Roses, taxes and bees" becomes "Roses and bees"."""
        pieces = _SEPARATOR.split(title)
        kept_before = stems_of(earlier)
        parts = [(self._trim_part(part, kept_before), index) for index, part in enumerate(pieces) if index % 2 == 0]
        parts = [(part, index) for part, index in parts if part]
        if not parts:
            return ""
        separators = ["", *(pieces[index - 1] for _, index in parts[1:])]
        if len(parts) > 1 and _AND.fullmatch(pieces[-2]) and separators[-1] in (", ", "、", pieces[-2]):
            separators[-1] = pieces[-2].removeprefix("," if len(parts) == 2 else "")  # a list still ends with its "and"
        trimmed = "".join(separator + part for separator, (part, _) in zip(separators, parts, strict=True))
        if self.appear_in(trimmed):
            return ""
        is_plain = title[:1].isupper() and trimmed.split()[0].islower()
        return trimmed[:1].upper() + trimmed[1:] if is_plain else trimmed

    def _trim_part(self, part: str, kept_before: set[str]) -> str:
        if not self.appear_in(part):
            return part
        words = [word for word in part.split() if not self.appear_in(word)]
        while words and not stems_of(words[:1]):
            del words[0]
        while words and not stems_of(words[-1:]):
            del words[-1]
        rest = " ".join(words).strip(_EDGES)
        if rest.count("(") != rest.count(")") or rest.startswith("("):
            rest = rest.replace("(", "").replace(")", "")
        # What is left of the conversation's own phrase would name something else: "Acme plan" of "Acme layoff plan".
        return rest if stems_of([rest]) - (self._own_stems - kept_before) else ""

    def _is_misspelt(self, word: str) -> bool:
        return bool(stems_of([word]) - self.left) and any(is_small_edit(word, lost) for lost in self._words)
