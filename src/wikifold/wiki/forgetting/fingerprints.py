"""Finds forgotten words in a text by their hashes, so that the words themselves need not be kept."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.base.language.terms import count_stems, fold
from wikifold.base.text import ID_PATTERN, digest
from wikifold.store.tables import Change, Evidence, Message, Statement, Transcript
from wikifold.store.tables.wikis import WHOLE_WIKI, Fingerprint

MARKER = "[forgotten]"

# Scripts that put no spaces between words: each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u2e80-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
# Accents and vowel signs, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1-\u05c7\u064b-\u0652\u0900-\u0963\u0966-\u0dff\u3099\u309a"
_LETTERS = rf"[^\W_{_UNSPACED}]++(?:[{_MARKS}]++[^\W_{_UNSPACED}]*+)*+"
_INVISIBLE = "\u00ad\u200b-\u200d\u2060\ufeff"
# What may stand inside one word: `**bo**ld`, `95,000`, `don't`. A single star between digits multiplies.
_JOINT = rf"(?!(?<=\d)\*\d)[*`~{_INVISIBLE}]{{1,6}}|(?<=\d),(?=\d{{3}}(?!\d))|(?<=[nN])['’](?=[tT]\b)"
_DECOMPOSED_HANGUL = "[\u1100-\u115f][\u1160-\u11ff]+"
WORD = re.compile(rf"{_LETTERS}(?:(?:{_JOINT}){_LETTERS})*+|{_DECOMPOSED_HANGUL}|[^\W_][{_MARKS}]*")

_JOINT_CHARACTERS = re.compile(f"[*`~,'{_INVISIBLE}]")
_REFERENCE = re.compile(rf"\b(?:Page|Transcript|Wiki):{ID_PATTERN}(?:#m\d+)?")
# Each may part two words, or hold some: `\n` in pasted JSON and in `C:\nancy`, a link's address.
_MAYBE_A_GAP = re.compile(r"\\[nrt]|%20|&nbsp;|(?<=\])\([^\s()]{1,2000}\)")

_GENERATED = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b|\bPage:\w+")  # dates and links, which nobody said
_ROOT_LETTERS = 7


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


# Splits text into words, and tells whether a text owes any of them to what is being forgotten.


def squash(text: str) -> str:
    """The text without case, accents or what may stand inside a word. It contains each of its own `words_of`."""
    return _JOINT_CHARACTERS.sub("", fold(text))


word_key = lru_cache(maxsize=30_000)(squash)


def words_of(text: str) -> list[str]:
    """A text's words, without their case or what stands between them."""
    return list(map(word_key, WORD.findall(_mask(_REFERENCE, text))))


def word_matches(text: str) -> Iterator[list[re.Match[str]]]:
    """The text's words with their offsets: twice, if it can be read in two ways. Ids are not words."""
    text = _mask(_REFERENCE, text)
    yield list(WORD.finditer(text))
    if (other := _mask(_MAYBE_A_GAP, text)) != text:
        yield list(WORD.finditer(other))


def _mask(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]), text)


def stems_of(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in count_stems(text)}


def roots_of(text: str) -> set[str]:
    """A text's roots. They are looser than stems: "diagnosed" and "diagnosis" share one, as do "71,300" and "71300"."""
    return {stem[:_ROOT_LETTERS] if stem.isalpha() else stem for stem in stems_of(words_of(text))}


def has_lost_stem(text: str, lost: set[str], left: set[str]) -> bool:
    """Whether a text has a stem that is among the `lost` ones and not among those `left`."""
    return bool((stems_of([text]) & lost) - left)


def is_supported_by(text: str, left: set[str]) -> bool:
    """Whether every stem of a text is still `left`.

    This is the test for what a model made of the transcript, which may give it away in other words.
    """
    return stems_of([text]) <= left


def particulars(texts: Iterable[str]) -> set[str]:
    """The stems of the names and numbers in statements: what a later one might borrow, and gives most away."""
    words = (word for text in texts for word in _GENERATED.sub(" ", text).split())
    return stems_of(word for word in words if not (word.isascii() and word.islower()) or any(map(str.isdigit, word)))


def message_of(session: Session, evidence: Evidence) -> Message:
    return session.get_one(Message, (evidence.transcript_id, evidence.message))


def message_stems_of(session: Session, evidence: Iterable[Evidence]) -> set[str]:
    """The stems of the messages that this evidence quotes, with their speakers."""
    messages = [message_of(session, source) for source in evidence]
    return stems_of(text for message in messages for text in (message.content, message.speaker))


def source_stems_of(session: Session, page_id: str) -> set[str]:
    """The stems of all the messages that a page's statements cite, with their speakers and titles."""
    cited = select(Evidence.transcript_id, Evidence.message).join(Statement)
    cited = cited.where(Statement.page_id == page_id, Statement.state == "current")
    query = select(Message.content, Message.name, Transcript.title).join(Transcript)
    rows = session.exec(query.where(tuple_(col(Message.transcript_id), col(Message.number)).in_(cited)))
    return stems_of({text for row in rows for text in row if text})
