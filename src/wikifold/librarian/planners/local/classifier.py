"""Tells what each clause is doing: stating a fact, running an errand, taking something back, and so on.

Two linear models score a clause alone, by its words and by its embedding. A small network then weighs their scores with
those of its neighbours and with its place in the conversation. `scripts/training/README.md` defines the labels.
"""

import math
from itertools import pairwise

import numpy as np

from wikifold.base.clock import UNDATED
from wikifold.base.language.english import ENGLISH
from wikifold.base.language.words import Word, WordKind, is_negation
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation, is_named, parse_conversation
from wikifold.librarian.planners.local.model import Meanings, Network, score_rows, score_terms, softmax
from wikifold.plans.briefing import BriefedMessage, Window
from wikifold.search.embedder import Vectors

LASTING = ("fact", "decision", "rule", "task", "idea")
IDLE = ("chat", "errand", "step", "advice")
LABELS = (*LASTING, "query", "assign", "offer", "yes", "worked", "no", "wrong", "later", "guess", *IDLE)
FLAGS = ("change", "done", "leans")  # each holds or not, whatever the label

_SURELY_IDLE = 0.9  # by its words alone. Embedding is what takes the time, and most of a long answer is spared it
_BY_KIND = (WordKind.NUMBER, WordKind.LITERAL, WordKind.NAME, WordKind.TIME)


def classify(conversation: ParsedConversation, meanings: Meanings) -> None:
    """Give each clause its odds."""
    if not (clauses := conversation.clauses):
        return
    by_words = score_terms("words", map(terms_of, clauses))
    by_meaning = np.zeros_like(by_words)
    for index in np.flatnonzero(is_unsettled(by_words)):
        if (vector := meaning_features(clauses[index], meanings)) is not None:
            by_meaning[index] = score_rows("meaning", vector[np.newaxis])[0]
    scores = Network.named("context")(context_features(conversation, by_words, by_meaning))
    for clause, odds in zip(clauses, as_odds(scores).tolist(), strict=True):
        if not clause.segment.is_block:
            clause.odds.update(zip((*LABELS, *FLAGS), odds, strict=True))


def flags_of(text: str, meanings: Meanings) -> tuple[float, float]:
    """The odds that a text, read alone, announces a change, and that it reports work done."""
    clauses = classified_alone(text, meanings)
    change, done = (max((clause.chance(flag) for clause in clauses), default=0) for flag in ("change", "done"))
    return change, done


def classified_alone(text: str, meanings: Meanings) -> list[Clause]:
    message = BriefedMessage(1, "", 1, "user", "User", UNDATED, False, text)
    conversation = parse_conversation(Window("", "", [message]))
    classify(conversation, meanings)
    return conversation.clauses


def as_odds(scores: Vectors) -> Vectors:
    return np.hstack([softmax(scores[:, : len(LABELS)]), 1 / (1 + np.exp(-scores[:, len(LABELS) :]))])


def is_unsettled(by_words: Vectors) -> Vectors:
    unsettled: Vectors = as_odds(by_words)[:, len(LABELS) - len(IDLE) : len(LABELS)].sum(axis=1) < _SURELY_IDLE
    return unsettled


def terms_of(clause: Clause) -> set[str]:
    """Its words and pairs of words, and the same by their kinds alone, which carry over to other languages."""
    tokens = ["<", *(f"<{word.kind.name}" if word.kind in _BY_KIND else word.lower for word in clause.words), ">"]
    kinds = ["<", *(_kind_of(word, clause) for word in clause.words), ">"]
    role = "<assistant" if clause.by_assistant else "<person"
    pairs = [" ".join(pair) for sequence in (tokens, kinds) for pair in pairwise(sequence)]
    opening = " ".join(tokens[:3])
    return {*tokens, *kinds, *pairs, opening, role, *(f"{role} {token}" for token in {*tokens, *kinds, opening})}


def _kind_of(word: Word, clause: Clause) -> str:
    if word.kind is WordKind.MARK:
        return word.text
    if is_negation(word, clause.language):
        return "<not"
    return "<me" if word.lower in clause.language.first_person else f"<{word.kind.name}"


def meaning_features(clause: Clause, meanings: Meanings) -> Vectors | None:
    """Its vector, and again in a place of its own for each role, since the same words weigh differently."""
    vector = None if clause.segment.is_block else meanings.of(clause.text, clause.language)
    if vector is None:
        return None
    return np.hstack([vector, vector * (0.7 * clause.by_assistant), clause.by_assistant], dtype=np.float32)


def context_features(conversation: ParsedConversation, by_words: Vectors, by_meaning: Vectors) -> Vectors:
    """A row for each clause: its own scores, its neighbours' odds and its shape."""
    clauses, has_meaning = conversation.clauses, by_meaning.any(axis=1, keepdims=True)
    own = as_odds(np.where(has_meaning, 0.6 * (by_words + by_meaning), by_words))
    own *= np.array([[not clause.segment.is_block] for clause in clauses])
    nothing = np.zeros_like(own[:1])
    odds = np.vstack([own, nothing])  # the last row stands for a neighbour that isn't there
    place = {clause: index for index, clause in enumerate(clauses)}
    starts = [place[turn[0]] for turn in conversation.turns]
    sizes = np.array([[len(turn)] for turn in conversation.turns])
    turn_means = np.vstack([np.add.reduceat(own, starts) / sizes, nothing])
    turn_peaks = np.vstack([np.maximum.reduceat(own, starts), nothing])
    indexes, turns = np.arange(len(clauses)), np.array([clause.turn for clause in clauses])
    lead_ins = [place[clause.lead_in] if clause.lead_in else -1 for clause in clauses]
    shapes = [_shape(clause, index - starts[clause.turn], conversation) for index, clause in enumerate(clauses)]
    neighbours = [odds[indexes - 1], odds[indexes + 1], odds[lead_ins], turn_means[turns], turn_peaks[turns - 1]]
    return np.hstack([by_words / 4, by_meaning / 4, has_meaning, own, *neighbours, shapes], dtype=np.float32)


def _shape(clause: Clause, position: int, conversation: ParsedConversation) -> list[float]:
    segment, language, turn = clause.segment, clause.language, conversation.turns[clause.turn]
    before = conversation.turns[clause.turn - 1][-3:] if clause.turn else []
    heard = frozenset().union(*(other.stems for other in before))
    kinds = [word.kind for word in clause.words]
    cues = (language.back_reference, language.proposal, language.refusal, language.correction)
    return [
        clause.by_assistant,
        conversation.has_assistant,
        conversation.is_spoken,
        len(conversation.turns) == 1,
        conversation.language is ENGLISH,
        is_named(clause.message.speaker),
        bool(before) and before[0].message.speaker == clause.message.speaker,
        any(other.is_question for other in before),
        position == 0,
        clause is turn[-1],
        clause.text != clause.sentence,
        clause.is_question,
        clause.introduces,
        segment.in_list,
        segment.is_label,
        bool(segment.section),
        "**" in clause.text,
        math.log1p(clause.length) / 3,
        math.log1p(sum(word.weight for word in clause.words)) / 3,
        min(math.log(len(turn)), 3) / 3,
        len(clause.stems & heard) / (len(clause.stems) + 1),
        *(min(kinds.count(kind), 3) / 3 for kind in (*_BY_KIND, WordKind.SOCIAL)),
        *(not segment.is_block and bool(cue.search(clause.text)) for cue in cues),
    ]
