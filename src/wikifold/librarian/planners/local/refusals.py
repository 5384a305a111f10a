"""Find the suggestions that were turned down, so that none stands on a page as if it were a decision."""

from typing import NamedTuple

from wikifold.base.language import english
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence

_TURNS_TO_REFUSE = 3


class Refusal(NamedTuple):
    suggestion: list[SpokenSentence]  # with what goes on about it, code included
    reply: list[SpokenSentence]


def find_refusals(conversation: ParsedConversation) -> dict[int, Refusal]:
    """The suggestions that were turned down, by the turn of the reply."""
    refusals: dict[int, Refusal] = {}
    paired: set[SpokenSentence] = set()
    for index, turn in enumerate(conversation.turns):
        reply = _refusing_sentences(turn, conversation)
        suggestion = (
            [sentence for sentence in _find_suggestion(reply, conversation) if sentence not in paired] if reply else []
        )
        has_prose = any(not sentence.segment.is_block for sentence in suggestion)
        if has_prose and (not conversation.is_spoken or any(sentence.kept for sentence in (*suggestion, *reply))):
            paired.update(suggestion, reply)
            refusals[index] = Refusal(suggestion, reply)
    return refusals


def _refusing_sentences(turn: list[SpokenSentence], conversation: ParsedConversation) -> list[SpokenSentence]:
    """The sentence that says no, with its reason if it is too short to hold one."""
    for index, sentence in enumerate(turn[:3]):
        if sentence.matches_cue(conversation.language.refusal) and not sentence.is_context and not sentence.is_question:
            question = conversation.question_before(sentence)
            if question and question.matches_cue(english.ANYTHING_ELSE) and not sentence.stems:
                return []
            reasons = turn[index + 1 : index + 2] if sentence.length < 6 else []
            return [sentence, *(reason for reason in reasons if reason.kept and not reason.segment.is_block)]
    return []


def _find_suggestion(reply: list[SpokenSentence], conversation: ParsedConversation) -> list[SpokenSentence]:
    index, stems = reply[0].turn, frozenset().union(*(sentence.stems for sentence in reply))
    # Whatever an assistant has just said is advice, unless the "no" only answers a question that it asked.
    any_advice = conversation.question_before(reply[0]) is None

    def is_candidate(sentence: SpokenSentence) -> bool:
        if sentence.is_context or sentence.segment.is_block or sentence.message.speaker == reply[0].message.speaker:
            return False
        is_adjacent = sentence.turn == index - 1
        if sentence.matches_cue(conversation.language.proposal):
            return bool(sentence.stems if is_adjacent else sentence.stems & stems)
        return is_adjacent and any_advice and sentence.kept and sentence.message.role == "assistant"

    def likelihood(sentence: SpokenSentence) -> tuple[float, int]:
        return len(sentence.stems & stems) + 1.5 * sentence.matches_cue(conversation.language.proposal), sentence.turn

    recent = (sentence for turn in conversation.turns[max(index - _TURNS_TO_REFUSE, 0) : index] for sentence in turn)
    best = max(filter(is_candidate, recent), key=likelihood, default=None)
    return _passage_around(best, conversation.turns[best.turn]) if best else []


def _passage_around(sentence: SpokenSentence, turn: list[SpokenSentence]) -> list[SpokenSentence]:
    start = end = turn.index(sentence)
    while start and turn[start].back_reference:
        start -= 1
    for following in turn[end + 1 :]:
        if not (following.back_reference or following.segment.is_block or (following.kept and len(turn) <= 4)):
            break
        end += 1
    return turn[start : end + 1]
