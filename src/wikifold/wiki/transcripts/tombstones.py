"""What is left of a forgotten conversation: hashes, so that no copy of it brings it back."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise

from sqlmodel import Session, col, delete, insert, select

from wikifold.base.errors import ForgottenError
from wikifold.base.language.sentences import fragment_spans
from wikifold.base.language.terms import STOP_WORDS
from wikifold.base.text import count_words, digest
from wikifold.store.paging import batches
from wikifold.store.tables import Message, Tombstone, Transcript
from wikifold.wiki.forgetting.fingerprints import words_of
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES, AnyMessage, NewMessage

_HASHES_OF_THE_WHOLE = 3  # at most: `exactly`, `whole` and `id`

_SUBSTANTIAL_WORDS = 4  # fewer, as in "Yes, please", recur in any conversation
_RUN_WORDS = 5
_MANY_RUNS = 8  # a paragraph, which nobody says twice word for word
_EDGE_CHARACTERS = 120
_REQUEST = re.compile(r"\bplease\b|\b(?:can|could|would) you\b|[?？]\s*\Z", re.IGNORECASE)
_ABOUT_ONESELF = re.compile(r"\b(?:I|[Mm]y)\b")


def create_tombstone(session: Session, transcript: Transcript, quotes: Collection[tuple[int, str]]) -> None:
    """Store a transcript's tombstone. Call this before its messages are deleted.

    The `quotes`, by message, are what statements were filed from.
    """
    wiki_id, stored = transcript.wiki_id, select(Message).where(Message.transcript_id == transcript.id)
    messages = session.exec(stored.order_by(col(Message.position), col(Message.number))).all()
    hashes = {
        digest("opening", chain) for message in messages for chain in (message.chain, message.first_chain) if chain
    }
    hashes.add(digest("exactly", transcript.content_hash))
    if any(map(is_distinctive_message, messages)):
        hashes.add(digest("whole", transcript.content_hash))
    if transcript.external_id:
        hashes.add(digest("id", wiki_id, transcript.external_id))
    hashes |= _edge_hashes(wiki_id, messages) | _run_hashes(wiki_id, messages, quotes)
    existing = select(Tombstone.hash).filter_by(wiki_id=wiki_id, transcript_id=transcript.id)
    if hashes := hashes - set(session.exec(existing)):
        rows = [{"wiki_id": wiki_id, "hash": value, "transcript_id": transcript.id} for value in hashes]
        session.connection().execute(insert(Tombstone), rows)


def require_unforgotten(
    session: Session,
    wiki_id: str,
    external_id: str | None,
    chains: list[str],
    messages: Sequence[NewMessage],
    *,
    again: bool,
) -> None:
    """Refuse a forgotten conversation, recognised by its id, as a shorter, equal or longer copy, or by most turns.

    `again` lets this one in. It lifts the ban only from those that it brings back in full.
    """
    whole_hashes = [digest("exactly", chains[-1]), *(digest("whole", chain) for chain in chains)]
    if again:
        restored_ids = _find_by_hashes(session, wiki_id, whole_hashes) | _find_near_copies(
            session, wiki_id, messages, chains, in_full=True
        )
        session.exec(delete(Tombstone).where(col(Tombstone.transcript_id).in_(restored_ids)))
        return
    id_hash = digest("id", wiki_id, external_id) if external_id else digest("opening", chains[-1])
    if _find_by_hashes(session, wiki_id, [*whole_hashes, id_hash]) or _find_near_copies(
        session, wiki_id, messages, chains
    ):
        raise ForgottenError(
            "This conversation was forgotten on purpose, so it was not stored. If the user wants it back, "
            "add it with again=true (`wikifold add --again`)."
        )


def _find_by_hashes(session: Session, wiki_id: str, hashes: Collection[str]) -> set[str]:
    """The ids of the forgotten transcripts that have any of these hashes."""
    query = select(Tombstone.transcript_id).where(Tombstone.wiki_id == wiki_id)
    return {
        transcript_id
        for batch in batches(hashes)
        for transcript_id in session.exec(query.where(col(Tombstone.hash).in_(batch)))
    }


def _find_near_copies(
    session: Session, wiki_id: str, messages: Sequence[NewMessage], chains: list[str], *, in_full: bool = False
) -> set[str]:
    distinctive = [chain for chain, message in zip(chains, messages, strict=True) if is_distinctive_message(message)]
    lookup_hashes = _edge_hashes(wiki_id, messages) | {digest("opening", chain) for chain in distinctive[1:2]}
    if not (candidates := _find_by_hashes(session, wiki_id, lookup_hashes)):
        return set()
    sent, copied = SentConversation(wiki_id, messages), set()
    for transcript_id in candidates:
        hashes = set(session.exec(select(Tombstone.hash).where(Tombstone.transcript_id == transcript_id)))
        is_copy = sent.is_copy_of(hashes) if _has_runs(hashes) else _opens_mostly_alike(hashes, chains, distinctive)
        if is_copy and (not in_full or sent.has_all_of(hashes)):
            copied.add(transcript_id)
    return copied


def _opens_mostly_alike(hashes: set[str], chains: Sequence[str], distinctive: Sequence[str]) -> bool:
    """Compare with a tombstone that has only opening hashes: two distinctive turns, and half of all, must match."""
    shared = {chain for chain in chains if digest("opening", chain) in hashes}
    return len(shared.intersection(distinctive)) >= 2 and 2 * len(shared) >= len(hashes) - _HASHES_OF_THE_WHOLE


# Recognises a copy of a forgotten conversation under another id, in another format, or with a turn changed.
#
# The conversation's words are hashed in runs that don't overlap, so that one guessed run gives away no other.


class RunPlace(StrEnum):
    """Where a run stood. A stored hash starts with this letter, which no digest has, and its turn's number."""

    OPENING = "o"  # the person's first request, and whatever they said before it
    PERSON = "p"
    REPLY = "r"
    FACT = "q"  # what makes the conversation the person's own


def is_substantial(message: AnyMessage) -> bool:
    return message.role not in UNSPOKEN_ROLES and count_words(message.content[:200]) >= _SUBSTANTIAL_WORDS


def is_distinctive_message(message: AnyMessage) -> bool:
    """Whether a message can tell one conversation from another, as a prompt, a greeting or an "OK" can't."""
    return message.role != "assistant" and is_substantial(message)


def _edge_hashes(wiki_id: str, messages: Sequence[AnyMessage]) -> set[str]:
    """Hashes of each sentence's first and last words. They are few, yet find the conversations worth comparing."""
    texts = [message.content for message in _spoken(messages)]
    sentences = [text[start:end] for text in texts for start, end in fragment_spans(text, ":\n")]
    edges = [words_of(sentence[:_EDGE_CHARACTERS])[:_RUN_WORDS] for sentence in sentences]
    edges += [words_of(sentence[-_EDGE_CHARACTERS:])[-_RUN_WORDS:] for sentence in sentences]
    edges = [words for words in edges if len(words) == _RUN_WORDS]
    edges += [
        words_of(message.content[:_EDGE_CHARACTERS])[:_RUN_WORDS]
        for message in messages
        if is_distinctive_message(message)
    ]
    return {digest("edge", wiki_id, *words) for words in edges}


def _run_hashes(wiki_id: str, messages: Sequence[Message], quotes: Iterable[tuple[int, str]]) -> set[str]:
    """Hashes of the runs of a conversation that is being forgotten. Each quote comes with its message's number."""
    turns = [message for message in messages if message.role not in UNSPOKEN_ROLES]
    facts = _find_facts(turns, quotes)
    texts, part = [(RunPlace.FACT, number, text) for number, text in facts], RunPlace.OPENING
    with_facts = {number for number, _ in facts}
    for turn in turns:
        if turn.role == "assistant" or is_distinctive_message(turn) or turn.number in with_facts:
            texts.append((RunPlace.REPLY if turn.role == "assistant" else part, turn.number, turn.content))
        part = RunPlace.PERSON if is_distinctive_message(turn) else part
    return {
        f"{part}{number}:{_hash_run(wiki_id, run)}"
        for part, number, text in texts
        for run in _split_runs(words_of(text))
    }


def _find_facts(turns: Sequence[Message], quotes: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """By turn, what people said that was filed, or else all that they said; and the replies that repeat it."""
    human_turns = {turn.number: turn.content for turn in turns if turn.role != "assistant"}
    # A short quote can't be found inside a turn, so all of the turn stands for it.
    filed = [
        (number, quote if len(words_of(quote)) >= _RUN_WORDS else human_turns[number])
        for number, quote in quotes
        if number in human_turns
    ]
    substantial = [(turn.number, turn.content) for turn in turns if is_distinctive_message(turn)]
    facts = _without_requests(filed) or _without_requests(substantial) or substantial or list(human_turns.items())
    numbers = {number for number, _ in facts}
    for turn, reply in pairwise(turns):
        if turn.number in numbers and reply.role == "assistant":
            words = set(words_of(turn.content)) - STOP_WORDS
            if len(words.intersection(words_of(reply.content))) >= max(3, len(words) / 3):
                facts.append((reply.number, reply.content))
    return facts


def _without_requests(texts: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop requests that tell nothing of who makes them, which may be made every week in the same words."""
    return [(number, text) for number, text in texts if not _REQUEST.search(text) or _ABOUT_ONESELF.search(text)]


def _has_runs(hashes: Collection[str]) -> bool:
    return any(value[0] in tuple(RunPlace) for value in hashes)


class SentConversation:
    """A conversation that has been sent, ready to be compared with those that were forgotten."""

    def __init__(self, wiki_id: str, messages: Sequence[AnyMessage]) -> None:
        self._hashes: set[str] = set()
        self._turns = self._runs_by_people = 0
        for message in _spoken(messages):
            words = words_of(message.content)
            starts = range(max(len(words) - _RUN_WORDS, 0) + 1)
            self._hashes.update(_hash_run(wiki_id, words[start : start + _RUN_WORDS]) for start in starts)
            self._turns += message.role == "assistant" or is_distinctive_message(message)
            self._runs_by_people += 0 if message.role == "assistant" else len(words) // _RUN_WORDS

    def is_copy_of(self, hashes: Collection[str]) -> bool:
        """Whether this has most of a forgotten conversation's turns, and one of its facts.

        Turns alone won't do, since a bot's fixed lines are in every chat.
        """
        runs = self._match_runs(hashes)
        opening, later, replies, facts = (runs[part] for part in RunPlace)
        turns, own = opening | later | replies, later or opening
        present = {number for number, hits in turns.items() if _is_most(hits)}
        own_runs = sum(sum(own[number]) for number in present & own.keys())
        has_a_fact = any(_is_most(facts[number]) for number in present & facts.keys())
        if not has_a_fact and not (later and own_runs >= _MANY_RUNS):
            return False
        # A short conversation may be said again, in passing, in a conversation that is about other things.
        differs_in_one = len(turns) - len(present) <= 1
        is_outweighed = own_runs < _MANY_RUNS and 3 * sum(map(sum, turns.values())) < self._runs_by_people
        if is_outweighed and not (differs_in_one and len(present) >= max(2, self._turns - 1)):
            return False
        is_a_part = len(present) >= max(2, self._turns)
        return differs_in_one or 2 * len(present & own.keys()) > len(own) or is_a_part

    def has_all_of(self, hashes: Collection[str]) -> bool:
        """Whether this has every word that people said in a forgotten conversation."""
        runs = self._match_runs(hashes)
        turn_hits = [hits for part in (RunPlace.OPENING, RunPlace.PERSON) for hits in runs[part].values()]
        return bool(turn_hits) and all(map(all, turn_hits))

    def _match_runs(self, hashes: Collection[str]) -> dict[str, dict[str, list[bool]]]:
        """By part and turn, whether each of a forgotten conversation's runs is in this one."""
        runs: dict[str, dict[str, list[bool]]] = {part: defaultdict(list) for part in RunPlace}
        for value in hashes:
            if value[0] in runs:
                number, _, run = value[1:].partition(":")
                runs[value[0]][number].append(run in self._hashes)
        return runs


def _is_most(hits: Sequence[bool]) -> bool:
    return 3 * sum(hits) >= 2 * len(hits)


def _spoken(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return [message for message in messages if message.role not in UNSPOKEN_ROLES]


def _split_runs(words: list[str]) -> Iterator[list[str]]:
    """Split words into runs. The last overlaps, so that no word is left over. Fewer words than a run's are one run."""
    last = max(len(words) - _RUN_WORDS, 0)
    return (words[start : start + _RUN_WORDS] for start in (*range(0, last, _RUN_WORDS), last) if words)


def _hash_run(wiki_id: str, run: Sequence[str]) -> str:
    return digest("run", wiki_id, *run)
