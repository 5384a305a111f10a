"""How sure the classifier must be that a clause lasts. That depends on the setting, and on a mistake's cost."""

from wikifold.base.language.english import ENGLISH, cue
from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation

USUAL = 0.45
SURE = 0.7
RECORD = 0.15  # someone who only tells things, and gets no answer, means them to be kept
_SPEECH = 0.44  # stricter tests follow, since little of it can be read alone
_FOREIGN = 0.35  # the classifier knows less there, and is less sure of anything
_PARTICULARS = 0.33  # a name, a figure, a command or a promise costs more to lose
_OWN_NEWS = 0.22  # a figure that someone gives of themselves while asking for help, or news told to a friend
_BACKGROUND = 0.6  # no particulars, and said on the way to a request
_AT_WORK = 0.75  # an agent says it before it has finished
_AFTER_ADVICE = 0.8  # no figure, and in reply to general advice
_SUPPOSING = 0.98  # it follows a what-if
_NEVER = 2.0

_CHARACTERS_SEARCHED = 1_000
_SHORT_RECORD = 12  # clauses
_CHATTY_TURNS = 10
_NAMING = (WordKind.NUMBER, WordKind.NAME, WordKind.LITERAL)
_UNREAL = cue(r"if\ (?:i|we)\ (?:\w+ed|got|had|were|was|won)\b.{0,120}(?:['’]d|\ would|\ could)\b")
_MAKE_BELIEVE = cue(
    r"""\b(?:pretend|role[\ -]?play|imagine\ (?:that\ )?(?:you|i|we)
    |(?:translate|write\ (?:me\ )?an?\ (?:\w+\ )?(?:story|poem|song|scene))\b[^:.?\n]{0,60}:)"""
)
WILL = cue(r"\bi(?:['’]ll|\ will)\b")


def for_conversation(conversation: ParsedConversation) -> float:
    clauses = conversation.clauses
    is_record = len({clause.message.speaker for clause in clauses}) == 1 and len(clauses) <= _SHORT_RECORD
    if is_record and not any(clause.is_question for clause in clauses):
        return RECORD
    if conversation.is_verbatim:
        return _SPEECH
    return USUAL if conversation.language is ENGLISH else _FOREIGN


def for_turn(turn: list[Clause], conversation: ParsedConversation, threshold: float) -> float:
    if not turn[0].by_assistant:
        return threshold
    # Amid general advice, what looks like a fact is mostly an example.
    threshold += (1 - threshold) * min(2 * sum(clause.chance("advice") for clause in turn) / len(turn), 1)
    before, after = (conversation.turns[max(turn[0].turn + step, 0) :][:1] for step in (-1, 1))
    if any(_supposes(clause) for other in before for clause in other):
        return max(threshold, _SUPPOSING)
    return max(threshold, _AT_WORK) if after and after[0][0].by_assistant else threshold


def for_sentence(sentence: list[Clause], place: int, conversation: ParsedConversation, threshold: float) -> float:
    """For the clauses of a sentence, which begins at that place in its turn."""
    turn = conversation.turns[sentence[0].turn]
    if _UNREAL.match(sentence[0].sentence) or (conversation.has_assistant and _is_make_believe(sentence[0])):
        return _NEVER
    if threshold != USUAL or turn[0].by_assistant:
        return threshold
    if place and _supposes(turn[place - 1]):
        return _SUPPOSING
    kinds = {word.kind for clause in sentence for word in clause.words}
    is_own, has_particulars = any(clause.is_first_person for clause in sentence), not kinds.isdisjoint(_NAMING)
    if not conversation.has_assistant:
        if is_own and len(conversation.people) == 2 and len(conversation.turns) >= _CHATTY_TURNS:
            return _OWN_NEWS
        introduces_block = any(clause.segment.is_block for clause in turn[place + len(sentence) :][:1])
        return _PARTICULARS if has_particulars or introduces_block or WILL.search(sentence[0].sentence) else USUAL
    if conversation.asks_for_help(turn):
        if has_particulars:
            return _OWN_NEWS if is_own and WordKind.NUMBER in kinds else _PARTICULARS
        return USUAL if any(clause.chance("rule", "decision", "task") >= USUAL for clause in sentence) else _BACKGROUND
    if is_advised(turn, conversation) and kinds.isdisjoint((WordKind.NUMBER, WordKind.TIME)):
        return _AFTER_ADVICE
    return _PARTICULARS if has_particulars else USUAL


def is_advised(turn: list[Clause], conversation: ParsedConversation) -> bool:
    """Whether a person's message follows an assistant's general advice."""
    before = conversation.turns[turn[0].turn - 1] if turn[0].turn and not turn[0].by_assistant else []
    return sum(clause.by_assistant and clause.chance("advice") >= SURE for clause in before) > 1


def _is_make_believe(clause: Clause) -> bool:
    """Whether a person's clause is part of a role play, or of a text that they hand over to be worked on."""
    content = clause.message.content[:_CHARACTERS_SEARCHED]
    opening = None if clause.by_assistant else _MAKE_BELIEVE.search(content)
    return bool(opening and clause.segment.text not in content[: opening.start()])


def _supposes(clause: Clause) -> bool:
    return clause.is_question and not clause.by_assistant and clause.chance("guess") >= SURE
