"""Finds forgotten words in a text by their hashes, so that the words themselves need not be kept."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sqlmodel import Session, col, select

from wikifold.base.text import digest
from wikifold.store.tables import Change
from wikifold.store.tables.forgetting import WHOLE_WIKI, Fingerprint
from wikifold.wiki.forgetting.words import word_key, word_matches, words_of

MARKER = "[forgotten]"


def hash_words(wiki_id: str, words: Sequence[str]) -> str:
    return digest("words", wiki_id, *words)


def remember_phrase(session: Session, change: Change, text: str) -> None:
    """Record that this change erased the phrase from the whole wiki."""
    if words := words_of(text):
        phrase = Fingerprint(
            wiki_id=change.wiki_id,
            subject_id=WHOLE_WIKI,
            change=change.number,
            hash=hash_words(change.wiki_id, words),
            words=len(words),
            anchor=_anchor(change.wiki_id, words[0]),
        )
        session.merge(phrase)


class PhraseFinder:
    """Finds the phrases that have the given fingerprints. It is falsy if there are none."""

    def __init__(self, phrases: Iterable[Fingerprint]) -> None:
        self._hashes: set[str] = set()
        self._lengths: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))  # by wiki and anchor
        for phrase in phrases:
            self._hashes.add(phrase.hash)
            self._lengths[phrase.wiki_id][phrase.anchor].add(phrase.words)

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The spans of the phrases in a text, in order. Overlapping ones are joined."""
        hits = [span for matches in word_matches(text) for span in self._find(matches)] if self else []
        spans: list[tuple[int, int]] = []
        for start, end in sorted(hits):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            elif text[max(start - 1, 0) : end + 1] != MARKER:
                spans.append((start, end))
        return spans

    def remove(self, text: str) -> str:
        """The text with `MARKER` in place of each phrase."""
        kept, position = [], 0
        for start, end in self.spans(text):
            kept.append(text[position:start])
            position = end
        return MARKER.join([*kept, text[position:]])

    def _find(self, matches: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
        words = [word_key(match[0]) for match in matches]
        for wiki_id, by_anchor in self._lengths.items():
            lengths = {word: by_anchor.get(_anchor(wiki_id, word), set()) for word in set(words)}
            yield from (
                (matches[first].start(), matches[first + length - 1].end())
                for first, word in enumerate(words)
                for length in lengths[word]
                if first + length <= len(words) and hash_words(wiki_id, words[first : first + length]) in self._hashes
            )


class ForgottenPhrases(PhraseFinder):
    """The phrases that a wiki has forgotten after the change numbered `since`."""

    def __init__(self, session: Session, wiki_id: str, since: int = 0) -> None:
        phrases = select(Fingerprint).filter_by(wiki_id=wiki_id, subject_id=WHOLE_WIKI)
        super().__init__(session.exec(phrases.where(col(Fingerprint.change) > since)))


def _anchor(wiki_id: str, word: str) -> int:
    """A one-byte hash of a word. Hundreds of common words share it, yet it rules out most positions in a text."""
    return int(digest("anchor", wiki_id, word)[:2], 16)
