"""Knows a copy of a forgotten conversation under another id, in another format, or with a turn changed.

The conversation's words are hashed in runs that don't overlap, so that one guessed run gives away no other.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum

from wikifold.forgetting.words import words_of
from wikifold.text import count_words, digest
from wikifold.transcripts.conversation import UNSPOKEN_ROLES
from wikifold.transcripts.fingerprints import AnyMessage

_RUN_WORDS = 5
_MANY_RUNS = 8  # a paragraph, which nobody says twice word for word
_SENTENCE_END = re.compile(r"[.!?:]\s|[\n。！？]")
_EDGE_CHARACTERS = 120


class Part(StrEnum):
    """Where a run stood. It is the first letter of its hash, and no digest has any of these."""

    OPENING = "o"  # the first request, and whatever came before it
    PERSON = "p"
    REPLY = "r"
    QUOTED = "q"  # what statements were filed from


def says_something(message: AnyMessage) -> bool:
    """Whether a message can tell one conversation from another, as a prompt, a greeting or an "OK" can't."""
    return message.role not in (*UNSPOKEN_ROLES, "assistant") and count_words(message.content[:200]) >= 4


def edge_hashes(wiki_id: str, messages: Sequence[AnyMessage]) -> set[str]:
    """Of each sentence's first words and last. They are few, and enough to find the conversations worth comparing."""
    sentences = [sentence for message in _spoken(messages) for sentence in _SENTENCE_END.split(message.content)]
    edges = [words_of(sentence[:_EDGE_CHARACTERS])[:_RUN_WORDS] for sentence in sentences]
    edges += [words_of(sentence[-_EDGE_CHARACTERS:])[-_RUN_WORDS:] for sentence in sentences]
    return {digest("edge", wiki_id, *words) for words in edges if len(words) == _RUN_WORDS}


def run_hashes(wiki_id: str, messages: Sequence[AnyMessage], quotes: Collection[str]) -> set[str]:
    """For the conversation that is being forgotten."""
    spoken = _spoken(messages)
    first = next((index for index, message in enumerate(spoken) if says_something(message)), 0)
    texts = [(Part.QUOTED, quote) for quote in quotes]
    for index, message in enumerate(spoken):
        is_opening = index <= first and len(spoken) > 1
        part = Part.OPENING if is_opening else Part.REPLY if message.role == "assistant" else Part.PERSON
        texts.append((part, message.content))
    return {part + _hash(wiki_id, run) for part, text in texts for run in _runs(words_of(text))}


def has_runs(hashes: Collection[str]) -> bool:
    return any(value[0] in tuple(Part) for value in hashes)


class SentConversation:
    """A conversation that has been sent, ready to be compared with those that were forgotten."""

    def __init__(self, wiki_id: str, messages: Sequence[AnyMessage]) -> None:
        self._hashes: set[str] = set()
        self._runs_by_people = 0
        for message in _spoken(messages):
            words = words_of(message.content)
            starts = range(len(words) - _RUN_WORDS + 1)
            self._hashes.update(_hash(wiki_id, words[start : start + _RUN_WORDS]) for start in starts)
            self._runs_by_people += 0 if message.role == "assistant" else len(words) // _RUN_WORDS

    def is_copy_of(self, hashes: Collection[str]) -> bool:
        """Sharing its opening is not enough, nor sharing all but the one turn that mattered."""
        had = Counter(value[0] for value in hashes)
        found = Counter(value[0] for value in hashes if value[1:] in self._hashes)

        def count(counts: Counter[str], *parts: Part) -> int:
            return sum(counts[part] for part in parts)

        def has_half(*parts: Part) -> bool:
            return 0 < count(had, *parts) <= 2 * count(found, *parts)

        said = (Part.OPENING, Part.PERSON, Part.REPLY)
        is_mostly_there = has_half(*said) or has_half(Part.OPENING, Part.PERSON) or has_half(Part.REPLY)
        beyond_opening = count(found, Part.PERSON, Part.REPLY)
        if not is_mostly_there or beyond_opening >= _MANY_RUNS:
            return is_mostly_there
        if had[Part.PERSON] and not beyond_opening:
            return False
        # A short one may be said again, in passing, in a conversation that is about other things.
        if 3 * count(found, *said) < self._runs_by_people:
            return False
        return 3 * found[Part.QUOTED] >= had[Part.QUOTED] if had[Part.QUOTED] else has_half(Part.PERSON, Part.REPLY)


def _spoken(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return [message for message in messages if message.role not in UNSPOKEN_ROLES]


def _runs(words: list[str]) -> Iterator[list[str]]:
    """The last one reaches back, so that no word is left over."""
    last = len(words) - _RUN_WORDS
    return (words[start : start + _RUN_WORDS] for start in (*range(0, last, _RUN_WORDS), last) if last >= 0)


def _hash(wiki_id: str, run: Sequence[str]) -> str:
    return digest("run", wiki_id, *run)
