"""Find the suggestions that were turned down, so that none stands on a page as if it were a decision."""

from typing import NamedTuple

from wikifold.base.language import english
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence

_TURNS_TO_REFUSE = 3


class Refusal(NamedTuple):
    suggestion: list[SpokenSentence]  # with what goes on about it, code included
    reply: list[SpokenSentence]


def find_refusals(talk: ParsedConversation) -> dict[int, Refusal]:
    """By the turn of the reply."""
    refusals: dict[int, Refusal] = {}
    taken: set[SpokenSentence] = set()
    for index, turn in enumerate(talk.turns):
        reply = _refusing(turn, talk)
        suggestion = [sentence for sentence in _suggestion(reply, talk) if sentence not in taken] if reply else []
        has_prose = any(not sentence.piece.is_block for sentence in suggestion)
        if has_prose and (not talk.is_spoken or any(sentence.kept for sentence in (*suggestion, *reply))):
            taken.update(suggestion, reply)
            refusals[index] = Refusal(suggestion, reply)
    return refusals


def _refusing(turn: list[SpokenSentence], talk: ParsedConversation) -> list[SpokenSentence]:
    """The sentence that says no, with its reason if it is too short to hold one."""
    for at, sentence in enumerate(turn[:3]):
        if sentence.says(talk.language.refusal) and not sentence.is_context and not sentence.is_question:
            question = talk.question_before(sentence)
            if question and question.says(english.ANYTHING_ELSE) and not sentence.stems:
                return []
            reasons = turn[at + 1 : at + 2] if sentence.length < 6 else []
            return [sentence, *(reason for reason in reasons if reason.kept and not reason.piece.is_block)]
    return []


def _suggestion(reply: list[SpokenSentence], talk: ParsedConversation) -> list[SpokenSentence]:
    index, stems = reply[0].turn, frozenset().union(*(sentence.stems for sentence in reply))
    # Whatever an assistant has just said is advice, unless the "no" only answers a question that it asked.
    any_advice = talk.question_before(reply[0]) is None

    def could_be(sentence: SpokenSentence) -> bool:
        if sentence.is_context or sentence.piece.is_block or sentence.message.speaker == reply[0].message.speaker:
            return False
        is_adjacent = sentence.turn == index - 1
        if sentence.says(talk.language.proposal):
            return bool(sentence.stems if is_adjacent else sentence.stems & stems)
        return is_adjacent and any_advice and sentence.kept and sentence.message.role == "assistant"

    def likelihood(sentence: SpokenSentence) -> tuple[float, int]:
        return len(sentence.stems & stems) + 1.5 * sentence.says(talk.language.proposal), sentence.turn

    recent = (sentence for turn in talk.turns[max(index - _TURNS_TO_REFUSE, 0) : index] for sentence in turn)
    best = max(filter(could_be, recent), key=likelihood, default=None)
    return _passage_around(best, talk.turns[best.turn]) if best else []


def _passage_around(sentence: SpokenSentence, turn: list[SpokenSentence]) -> list[SpokenSentence]:
    start = end = turn.index(sentence)
    while start and turn[start].leans_back:
        start -= 1
    for following in turn[end + 1 :]:
        if not (following.leans_back or following.piece.is_block or (following.kept and len(turn) <= 4)):
            break
        end += 1
    return turn[start : end + 1]
