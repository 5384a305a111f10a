"""Writes a conversation's notes. A reply may complete, accept or take back what came before it."""

from wikifold.base.language.english import cue
from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local import thresholds
from wikifold.librarian.planners.local.claims import claim_of
from wikifold.librarian.planners.local.classifier import LASTING
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation
from wikifold.librarian.planners.local.minutes import for_the_minutes, is_fluent
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.selection import leans, points_at, select_notes

_REPLIES = ("yes", "no", "worked", "later")
_LIKELY = 0.4
_SURE = 0.75
_HINTED = 0.15
_TAKES_BACK = 0.3  # lower, since a false statement costs more than a missing one
_OPENING = 3  # clauses of a message, among which its reply stands
_TURNS_TO_REPLY = 2
_TURNS_TO_DISPROVE = 8
_TELLING_WORDS = 3.0  # the weight of shared words: two fairly rare ones
_SHORT_MESSAGE = 5  # clauses
_LONGEST_QUESTION = 30  # words
_BARE_ANSWER = 4
_LONGEST_FIX = 800  # characters; a longer one is better read in its conversation
_TURNS_TO_REPORT = 4
_JOINABLE = {"fact", "decision", "rule", "idea"}
_UNDO = cue(r"(?:\w+,?\ ){0,3}(?:revert|undo|roll\ back)\ (?:that|it|this)\b")
_DOUBTS = cue(r"\b(?:are\ you\ sure|i\ thought|(?:was|is|does|did)n['’]?t\ (?:it|that)|wait|really|since\ when)\b")
_CONCEDES = cue(r"\b(?:sorry|oops|my\ (?:bad|mistake)|you['’]?re\ right)\b")
_WHO_CAN = cue(r"who\ (?:can|could|will|wants\ to)\b")
_TO_COME = cue(r"['’]ll\b|\b(?:will|let(?:['’]s|\ me)|going\ to|need\ to|should|if)\b|^\w+ing\b")
_STANDING = cue(r"\b(?:always|never|don['’]?t|do\ not|no|only|every|whenever|from\ now)\b")


def write_notes(conversation: ParsedConversation) -> list[Note]:
    notes = _NoteWriter(conversation).write()
    return for_the_minutes(notes, conversation) if conversation.is_verbatim else notes


class _NoteWriter:
    def __init__(self, conversation: ParsedConversation) -> None:
        self._conversation = conversation
        self._threshold = thresholds.for_conversation(conversation)
        self._notes: list[Note] = []
        self._answered: set[Clause] = set()

    def write(self) -> list[Note]:
        for turn in self._conversation.turns:
            if turn[0].is_context:
                continue
            notes = select_notes(turn, self._conversation, self._threshold)
            notes = self._with_reply(turn, notes) or self._bare_answer(turn)
            self._notes += [note for note in notes if self._complete(note)]
            self._notes += self._tentative(turn)
            for clause in () if self._is_challenge_settled(turn) else turn:
                if clause.chance("wrong") >= _TAKES_BACK or _UNDO.match(clause.text):
                    self._take_back(clause)
        return [note for note in self._notes if not self._is_carried_out(note)]

    def _tentative(self, turn: list[Clause]) -> list[Note]:
        """A note for each passing remark that something has changed or is done. Only the pages can tell its worth."""
        taken = {clause for note in self._notes[-len(turn) :] for clause in (*note.clauses, *note.replies)}
        return [
            Note(self._conversation, [clause], is_tentative=True)
            for clause in turn
            if clause not in taken and clause.stems and not (clause.is_question or clause.introduces or leans(clause))
            if clause.chance("guess", "offer", "advice", "task") < _TAKES_BACK and not _TO_COME.search(clause.text)
            if clause.chance(*LASTING, *["step"] * clause.by_assistant) >= _HINTED
            if max(clause.chance("change"), clause.chance("done")) >= _HINTED
            or clause.language.correction.search(clause.text)
        ]

    def _is_carried_out(self, note: Note) -> bool:
        """Whether a note only asks an agent for work that it goes on to report, in better words."""
        is_accepted = note.kind == "decision" and note.clauses[0].by_assistant and note.chance("yes") >= _LIKELY
        is_order = not note.clauses[0].by_assistant and note.is_order and not _STANDING.search(note.clauses[0].text)
        reports = (other for other in self._notes if 0 < other.turn - note.turn <= _TURNS_TO_REPORT)
        return (is_accepted or is_order) and any(
            _shared_weight(report.clauses[0], note.stems) >= _TELLING_WORDS
            for report in reports
            if report.clauses[0].by_assistant and not report.is_tentative and report.chance("change", "done") >= _LIKELY
        )

    def _last_note(self) -> Note | None:
        return next((note for note in reversed(self._notes) if not note.is_tentative), None)

    def _heard_before(self, turn: list[Clause], turns: int = 1) -> list[Clause]:
        """What others said just before a message, and has had no answer."""
        earlier = self._conversation.turns[max(turn[0].turn - turns, 0) : turn[0].turn]
        said = [clause for other in earlier for clause in other if other[0].message.speaker != turn[0].message.speaker]
        return [clause for clause in said if not clause.is_context and clause not in self._answered]

    def _bare_answer(self, turn: list[Clause]) -> list[Note]:
        """A name or a figure, which is a fact with the question that it answers."""
        asked = [clause for clause in self._heard_before(turn)[-1:] if clause.chance("query") >= 0.5]
        asked = [clause for clause in asked if clause.stems and not _is_choice(clause, self._conversation)]
        is_bare = turn[0].length <= _BARE_ANSWER and turn[0].stems and not turn[0].is_question
        is_answer = (is_bare and turn[0].chance(*_REPLIES, "guess", "step") < _LIKELY) or turn[0].segment.is_block
        return (
            [Note(self._conversation, [*asked, turn[0]])]
            if asked and is_answer and not self._conversation.is_verbatim
            else []
        )

    def _complete(self, note: Note) -> bool:
        """Give a note that leans on an earlier message what it needs. False if it joined another, or is useless."""
        first = note.clauses[0]
        if len(note.speakers) > 1 or first.segment.is_block:
            return True
        turn, last = self._conversation.turns[first.turn], self._last_note()
        questions = [clause for clause in self._heard_before(turn, _TURNS_TO_REPLY) if clause.is_question]
        question = questions[-1] if questions and questions[-1].length <= _LONGEST_QUESTION else None
        may_join = last and 0 < first.turn - last.turn <= _TURNS_TO_REPLY and {last.kind, note.kind} <= _JOINABLE
        is_reason = question and question.words[0].lower == "why" and question.length <= _BARE_ANSWER
        if last and may_join and first is turn[0] and (is_reason or points_at(first, last.clauses[-1])):
            self._answered.update(questions)
            last.clauses += note.clauses
            return False
        if not leans(first):
            return True
        if question and (question.stems or question.chance("query") >= _SURE):
            self._answered.add(question)
            note.clauses.insert(0, question)
            return True
        if last and may_join and first.language.back_reference.search(first.text):
            last.clauses += note.clauses
            return False
        return not first.language.back_reference.search(first.text) and len(note.stems) > 1

    def _with_reply(self, turn: list[Clause], notes: list[Note]) -> list[Note]:
        """A message's notes, and one for whatever its opening accepts, refuses, confirms or leaves open."""
        odds, label, reply = max(
            ((clause.chance(label), label, clause) for clause in turn[:_OPENING] for label in _REPLIES),
            key=lambda candidate: candidate[0],
        )
        if odds < _LIKELY or reply.by_assistant:
            return notes
        heard = self._heard_before(turn, _TURNS_TO_REPLY)
        prompts = {"yes": ("assign", "offer", "query"), "no": ("offer", "query"), "later": ("query", "offer")}
        candidates = [clause for clause in heard if clause.chance(*prompts.get(label, ("offer",))) >= _LIKELY]
        prompt = max(candidates, key=lambda clause: (len(clause.stems & reply.stems), clause.turn), default=None)
        if prompt is None:
            note = self._accepted_answer(turn, reply) if label in ("yes", "worked") else None
        else:
            self._answered.add(prompt)
            note = self._settled(prompt, label, reply)
        if note is None:
            return notes
        reasons = [
            other for other in notes[:1] if note.kind == "decision" and (label == "no" or leans(other.clauses[0]))
        ]
        note.clauses += [clause for other in reasons for clause in other.clauses if clause not in note.clauses]
        self._notes = [other for other in self._notes if set(other.clauses).isdisjoint(note.clauses)]
        return [note, *(other for other in notes if set(other.clauses).isdisjoint(note.clauses))]

    def _settled(self, prompt: Clause, label: str, reply: Clause) -> Note | None:
        conversation, asked = self._conversation, max(("assign", "offer", "query"), key=prompt.chance)
        asked = "assign" if label == "yes" and _WHO_CAN.match(prompt.text) else asked
        last = self._last_note()
        is_bare = leans(prompt) or not any(word.is_topical for word in prompt.words)
        if last and last.kind == "task" and is_bare and prompt.turn - last.turn <= _TURNS_TO_REPLY:
            last.replies += [prompt, reply]  # "By Wednesday?" "Sure."
            return None
        passage = self._passage_around(prompt)
        if sum(len(clause.stems) for clause in passage) < (1 if asked == "assign" else 2):
            return None
        # In speech, "Yeah." mostly means "go on".
        if conversation.is_verbatim and not (
            is_fluent(prompt) and not leans(prompt) and min(prompt.chance(asked), reply.chance(label)) >= _SURE
        ):
            return None
        if conversation.is_verbatim and asked == "query" and label != "later":
            return None
        if asked == "assign":
            return Note(conversation, passage, "task", [reply], reply.message.speaker) if label == "yes" else None
        if label == "later":
            is_open = not prompt.by_assistant and asked == "query"
            return Note(conversation, passage, "question", [reply]) if is_open else None
        if label == "worked":
            return Note(conversation, [*self._problem_before(prompt), *passage], "fact", [reply])
        if (
            label == "yes"
            and prompt.by_assistant
            and reply.stems
            and not leans(reply)
            and reply.chance(*LASTING) >= _LIKELY
        ):
            return None  # it says in its own words what was chosen
        return Note(conversation, [*passage, reply], "fact" if asked == "query" else "decision")

    def _accepted_answer(self, turn: list[Clause], reply: Clause) -> Note | None:
        """What an assistant advised and a person then took up, if it is clear which part that is."""
        heard = [clause for clause in self._heard_before(turn) if clause.by_assistant]
        if (last := self._last_note()) and last.turn == turn[0].turn - 1:
            return None
        has_worked = reply.chance("worked") >= _LIKELY
        blocks = [clause for clause in heard if clause.segment.is_block]
        advice = [clause for clause in heard if clause.chance("advice", "offer") >= _LIKELY and not clause.introduces]
        named = max([*blocks, *advice], key=lambda clause: _shared_weight(clause, reply.stems), default=None)
        if len(blocks) == 1 and (has_worked or blocks[0].text.startswith("|")):
            passage = [*filter(None, [blocks[0].lead_in]), blocks[0]]
        elif not has_worked:  # "I'll try X" is said of much that is never tried
            return None
        elif named and _shared_weight(named, reply.stems) >= _TELLING_WORDS:
            passage = self._passage_around(named)
        elif 0 < len(advice) <= _SHORT_MESSAGE and not blocks:
            passage = advice
        else:
            return None
        if sum(len(clause.text) for clause in passage) > _LONGEST_FIX:
            return None
        problem = self._problem_before(passage[0]) if has_worked else []
        return Note(self._conversation, [*problem, *passage], "fact", [reply])

    def _problem_before(self, fix: Clause) -> list[Clause]:
        """The words to which a fix replied, so that it says what it fixes."""
        told = [clause for clause in self._heard_before(self._conversation.turns[fix.turn]) if len(clause.stems) > 1]
        fitting = [clause for clause in told if clause.length <= _LONGEST_QUESTION]
        return [max(fitting, key=lambda clause: len(clause.stems))] if fitting else []

    def _passage_around(self, clause: Clause) -> list[Clause]:
        """A clause with those that it leans on, and the block that it introduces."""
        turn = self._conversation.turns[clause.turn]
        start = end = turn.index(clause)
        while start and leans(turn[start]) and end - start < _OPENING and not turn[start - 1].segment.is_block:
            start -= 1
        while (
            end + 1 < len(turn)
            and turn[end + 1].lead_in is clause
            and (clause.introduces or turn[end + 1].segment.is_block)
        ):
            end += 1
        return turn[start : end + 1]

    def _is_challenge_settled(self, turn: list[Clause]) -> bool:
        """Act on a short reply that gives another figure, or on a "Sorry" from a claim's speaker after a doubt."""
        claim, reply = self._last_note(), turn[0]
        if not claim or claim.kind in ("task", "question") or reply.by_assistant or self._conversation.is_verbatim:
            return False
        is_own, turns_since = reply.message.speaker in claim.speakers, reply.turn - claim.turn
        if (
            turns_since == 1
            and not is_own
            and len(turn) == 1
            and reply.length <= _BARE_ANSWER
            and not reply.is_question
        ):
            old, new = (claim_of(clause.text, (), reply.language) for clause in (claim.clauses[-1], reply))
            if new.differs_in_measure(old):
                claim.clauses.append(reply)
                return True
        between = self._conversation.turns[reply.turn - 1] if turns_since == _TURNS_TO_REPLY and is_own else []
        if _CONCEDES.search(reply.sentence) and any(_DOUBTS.search(clause.text) for clause in between):
            self._notes.remove(claim)
            return True
        return False

    def _take_back(self, denial: Clause) -> None:
        """Drop the claim that a clause says is wrong: one that it names, or else the last that was made."""
        place = {clause: index for index, clause in enumerate(self._conversation.turns[denial.turn])}
        claims = [
            note
            for note in self._notes
            if note.kind not in ("task", "question")
            and denial.turn - note.turn <= _TURNS_TO_DISPROVE
            and place.get(note.clauses[-1], -1) < place[denial]
        ]
        recent = [note for note in claims if denial.turn - note.turn <= 1]
        recent = [note for note in recent if note.turn == recent[-1].turn]
        shared = {note: max(_shared_weight(clause, denial.stems) for clause in note.clauses) for note in claims}
        is_own = {note for note in claims if note.message.speaker == denial.message.speaker}
        is_fresh = {*recent, *(note for note in is_own if denial.turn - note.turn <= _TURNS_TO_REPLY)}
        denied = [note for note in claims if shared[note] >= (1 if note in is_fresh else _TELLING_WORDS)]
        if not denied and (denial.chance("wrong") >= _SURE or sum(word.is_topical for word in denial.words) <= 1):
            denied = recent if recent and recent[-1].message.role == "assistant" else recent[-1:]
            denied = denied or [note for note in claims[-1:] if note in is_fresh and denial.chance("wrong") >= _LIKELY]
        turn = self._conversation.turns[denial.turn]
        if denied and (amendment := _amendment(denied[-1], turn[place[denial] :][:2])):
            self._notes = [note for note in self._notes if set(note.clauses).isdisjoint(amendment)]
            denied[-1].clauses += amendment
        else:
            self._notes = [note for note in self._notes if note not in denied]


def _is_choice(question: Clause, conversation: ParsedConversation) -> bool:
    """Whether it asks to pick from a list, so that its answer means nothing without that."""
    return any(clause.segment.in_list for clause in conversation.turns[question.turn])


def _amendment(claim: Note, denial: list[Clause]) -> list[Clause]:
    """The words that put a figure or a day right, and mean nothing alone: "Sorry, I meant Wednesday"."""
    kinds = {word.kind for clause in claim.clauses for word in clause.words} & {WordKind.NUMBER, WordKind.TIME}
    for index, clause in enumerate(denial):
        if any(word.kind in kinds and word.stem not in claim.stems for word in clause.words):
            is_bare = sum(word.is_topical for word in clause.words) <= 1 and not clause.is_question
            return denial[: index + 1] if is_bare else []
    return []


def _shared_weight(clause: Clause, stems: frozenset[str]) -> float:
    return sum({word.stem: word.weight for word in clause.words if word.stem in stems}.values())
