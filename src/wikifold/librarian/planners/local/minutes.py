"""What of a verbatim record is worth keeping. Most of a meeting sounds like a decision or a task, and is neither."""

from wikifold.base.language.english import cue
from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.classifier import LASTING
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.speech import is_readable

_LIKELY = 0.7  # the odds that a clause lasts
_SURE = 0.8
_RECURS = 3  # clauses
_LONG_TALK = 120  # clauses
_SHARE = 0.04  # of a long talk's words
_LEAST_ROOM = 150  # words
_DECIDES = cue(
    r"""\b(?:decid\w+|decision|agreed?|settled|carried|approved?|committed|allowed|banned|aiming|planning
    |(?:go|going)\ (?:in\ )?(?:for|with)|we(?:\ will|\ won't|\ can't|'re\ (?:having|using|keeping)))\b|^no\ """
)
_REQUIRES = cue(r"\b(?:should|must|ha(?:s|ve)\ to|needs?|wants?|(?:it|we)'ll)\b")
_ASSIGNS = cue(
    r"""(?<!we)(?<!it)(?:'ll|\ will|\ (?:is|are|am)\ (?:going\ to|gonna))\ (?!be\b|have\ to)|\bnext\ (?:meeting|time)"""
)
_AT_ONCE = cue(r"\b(?:now|today|first|briefly|quickly|just)\b")
# The running of the meeting, as against its subject.
_PROCEDURE = cue(
    r"""\b(?:agenda|presentations?|present|lunch|whiteboard|discuss\w*|go\ through|start\ off|evaluat\w+|this\ meeting
    |you(?:r|\ guys)?)\b"""
)


def is_fluent(clause: Clause) -> bool:
    is_sure = clause.chance(*LASTING) >= _SURE and bool(_DECIDES.search(clause.text) or _REQUIRES.search(clause.text))
    return bool(clause.words) and is_readable(clause.text, clause.words, is_sure=is_sure)


def for_the_minutes(notes: list[Note], conversation: ParsedConversation) -> list[Note]:
    """The notes that are plainly what they are taken for, and of a long talk only the best of those."""
    if _is_short(conversation):
        return [note for note in notes if note.replies or note.is_tentative or _worth(note)]
    worths = {note: worth for note in notes if (worth := _worth(note))}
    room, kept = max(_SHARE * sum(clause.length for clause in conversation.clauses), _LEAST_ROOM), set()
    for note in sorted(worths, key=worths.__getitem__, reverse=True):
        if not note.is_tentative and note.length <= room:
            room -= note.length
            kept.add(note)
    return [note for note in notes if note in kept]


def _is_short(conversation: ParsedConversation) -> bool:
    return len(conversation.clauses) < _LONG_TALK and not conversation.is_continued


def _worth(note: Note) -> float:
    """Nothing, for one that is to be left out. It also settles the note's kind."""
    clause, conversation = note.clauses[0], note.conversation
    odds, is_short_talk = note.chance(*LASTING, "offer"), _is_short(conversation)
    if note.kind == "question":
        return 1
    has_owner = clause.is_first_person or any(word.lower in conversation.names for word in clause.words[:4])
    if note.kind == "task" and has_owner and _ASSIGNS.search(clause.text):
        return 2 * odds * (odds >= _LIKELY and not _AT_ONCE.search(clause.text))
    if note.replies:
        return 0
    decides, requires = bool(_DECIDES.search(clause.text)), bool(_REQUIRES.search(clause.text))
    if note.kind != "idea" and len(note.speakers) == 1:
        note.kind = "decision" if decides or (requires and note.kind != "fact") else "fact"
    # A long talk strays. What matters in it comes up again.
    recurring = {word.stem for word in clause.words if word.is_topical and conversation.mentions[word.stem] >= _RECURS}
    is_central = len(recurring) > 1 or is_short_talk
    has_figure = any(word.kind is WordKind.NUMBER and word.lower != "one" for word in clause.words)
    if decides or (requires and is_short_talk):
        is_worthy = is_central or odds >= _SURE
    else:
        is_worthy = is_central + has_figure + (odds >= (_LIKELY if is_short_talk or requires else _SURE)) > 1
    is_worthy = is_worthy and (is_short_talk or not _PROCEDURE.search(clause.text))
    return is_worthy * odds * (1 + decides + 0.5 * has_figure + 0.1 * min(len(recurring), 4))
