"""Chooses what lasts in one message, and keeps with it whatever it would be false or senseless without."""

import re
from itertools import groupby, pairwise, takewhile
from typing import cast

from wikifold.base.language.english import ENGLISH, PREPOSITIONS, cue
from wikifold.base.language.words import WordKind, read_words
from wikifold.base.vocabulary import StatementKind
from wikifold.librarian.planners.local import thresholds
from wikifold.librarian.planners.local.claims import VALUES
from wikifold.librarian.planners.local.classifier import LASTING
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation
from wikifold.librarian.planners.local.minutes import is_fluent
from wikifold.librarian.planners.local.notes import Note

_SAME_SENTENCE = 0.4  # for a clause beside one that is kept
_PLEASANTRY = 0.9

_AGENDA_ITEM = 4  # words
_LONGEST_NOTE = 70  # words, up to which a sentence joins the one that it leans on
_LONGEST_RUN = 35  # words, past which a sentence's clauses are statements of their own
_SHORT_BLOCK = 300  # characters
_LOOKS_BACK = 3  # clauses
_IT = ("it", "it's", "its")
_POINTS_BACK = ("that", "this", "those", "these")
_POINTS_AHEAD = cue(r"\b(?:following|these|below)\b")
# Over an assistant's report, such a heading changes nothing in what stands under it.
_REPORT_HEADING = cue(r"\W*(?:summary|changes|done|results?|(?:here's\ )?what\ (?:i\ did|(?:i\ )?changed))\W*$")
_PROMISE = cue(
    r"""\bi(?:'ll|ll|\ will|\ (?:still\ |also\ )?(?:need|have)\ to|'?m\ (?:going\ to|gonna))
    \ (?!go\ with|use|stick|keep|need|be\b)"""
)
_OWN_STORY = cue(r"i(?:'m|'ve|\ am|\ was|\ had)\ (?!got\ to|supposed\ to|meant\ to)")
_PROMISE_WEIGHT = 4
_DECIDED = cue(r"\b(?:i|we)(?:'ve|\ have)?\ (?:decided|chosen?|settled\ on|agreed)\b")
_OBLIGATION = cue(
    r"""'ll\b|\b(?:will|must|should|needs?|ha(?:s|ve)\ to|got\ to|going\ to|gonna|to[\ -]?do|action|remind|please
    |(?:by|before)\ (?:the\ )?(?:\d|end|next|then|we|i|tomorrow|\w+day
        |jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*
    |due|(?:is|are)\ to|yet|outstanding|pending|on\ (?:me|my\ list))\b"""
)
# An agent's diagnosis that it then goes on to test.
_DIAGNOSIS = cue(
    r"""\b(?:caus(?:e[ds]?|ing)|due\ to|explains?|accounts?\ for|culprit|(?:problem|issue|failure|bug)\ is
    |looks\ like|seems|suspect|probably|likely)\b"""
)
_NEXT_STEP = cue(r"\b(?:i['’]ll|i\ will|let\ me(?!\ know)|let['’]s|going\ to)\b|^\w+ing\b")
_QUALIFIES = cue(r"(?:but\ (?:only|not|never|just)|except|unless|only\ (?:if|when)|as\ long\ as|provided)\b")
_OBJECT = cue(r"\w\ (?:it|them|one(?=\ before|\W*$))\b(?!['’]|\ (?:is|was|has|will|would|takes?)\b)")
_CHECKBOX = re.compile(r"\[ \] ")


def leans(clause: Clause) -> bool:
    """Whether a clause can't be understood without what came before it."""
    if _QUALIFIES.match(clause.text):
        return True
    if clause.language.back_reference.search(clause.text):
        return clause.chance("leans") >= 0.1 or clause.language is not ENGLISH or clause.words[0].lower in _IT
    is_fragment = bool(clause.words) and clause.words[0].lower in PREPOSITIONS and "," not in clause.text
    return clause.chance("leans") >= (0.2 if is_fragment else 0.55)


def _dangles(clause: Clause) -> bool:
    """Whether it has an "it" for which it names nothing: "I aim to finish it by May"."""
    if clause.language is not ENGLISH or not (pronoun := _OBJECT.search(clause.text)):
        return False
    return sum(word.is_topical for word in read_words(clause.text[: pronoun.end()], ENGLISH)) <= 1


def points_at(clause: Clause, before: Clause) -> bool:
    """Whether a clause speaks of "that fee", which the one before has named."""
    return any(word.lower in _POINTS_BACK and noun.stem in before.stems for word, noun in pairwise(clause.words))


def kind_of(clauses: list[Clause]) -> StatementKind:
    odds = {label: sum(clause.chance(label) for clause in clauses) / len(clauses) for label in LASTING}
    first = clauses[0]
    if first.language is ENGLISH and not (first.segment.in_list or first.by_assistant):
        # What the classifier takes for a task is often a remark, and a promise often passes for a decision.
        text = " ".join(clause.text for clause in clauses).replace("’", "'")
        is_promise = (promise := _PROMISE.search(text)) and text.count(" ", 0, promise.start()) < _LOOKS_BACK
        is_told = bool(_OWN_STORY.match(text)) and not is_promise
        odds["task"] *= _PROMISE_WEIGHT if is_promise else bool(_OBLIGATION.search(text)) and not is_told
        odds["decision"] += odds["fact"] * bool(_DECIDED.search(text))
    return cast(StatementKind, max(odds, key=odds.__getitem__))


def select_notes(turn: list[Clause], conversation: ParsedConversation, threshold: float) -> list[Note]:
    """A message's notes. The first may still lean on the message before."""
    threshold = thresholds.for_turn(turn, conversation, threshold)
    notes: list[Note] = []
    index = 0
    while index < len(turn):
        clause = turn[index]
        if clause.segment.in_list or clause.segment.is_block:
            body = list(takewhile(lambda part: part.segment.in_list or part.segment.is_block, turn[index:]))
            _add_body(body, turn[:index], notes, conversation, threshold)
            index += len(body)
            continue
        sentence = list(next(groupby(turn[index:], key=lambda part: id(part.segment)))[1])
        if notes and notes[-1].clauses[-1] is turn[index - 1] and _QUALIFIES.match(clause.text):
            notes[-1].clauses += sentence  # "But only downstairs."
        elif not conversation.is_verbatim or (is_fluent(clause) and not leans(clause)):
            for run in _kept_runs(sentence, thresholds.for_sentence(sentence, index, conversation, threshold)):
                _add_run(run, turn[: turn.index(run[0], index)], notes, conversation)
        index += len(sentence)
    # "Here are the steps:" is nothing without them.
    for note in notes:
        while note.clauses and note.clauses[-1].introduces:
            note.clauses.pop()
    return [note for note in notes if note.clauses and not _is_untested(note, turn) and not _is_intention(note)]


def _is_intention(note: Note) -> bool:
    """Whether someone answers an assistant's advice with "I'll try that", and names no time for it."""
    has_time = any(word.kind is WordKind.TIME for clause in note.clauses for word in clause.words)
    is_promise = note.kind == "task" and any(thresholds.WILL.search(clause.text) for clause in note.clauses)
    return is_promise and not has_time and thresholds.is_advised(note.conversation.turns[note.turn], note.conversation)


def _is_untested(note: Note, turn: list[Clause]) -> bool:
    is_at_work = turn[-1].by_assistant and bool(_NEXT_STEP.search(turn[-1].text))
    return is_at_work and any(_DIAGNOSIS.search(clause.text) for clause in note.clauses)


def _kept_runs(sentence: list[Clause], threshold: float) -> list[list[Clause]]:
    def stays(clause: Clause) -> bool:
        is_telling = threshold == thresholds.RECORD or any(word.kind in VALUES for word in clause.words)
        needed = min(_SAME_SENTENCE, threshold) if is_telling or len(sentence) == 1 else _SAME_SENTENCE
        if clause.is_question:  # no cut gets the fact out of "How do I spend my $500 from the Arts Council?"
            is_open = clause.text.lower().startswith(("how", "what"))  # "…, right?" only guesses
            return is_telling and is_open and not clause.by_assistant and clause.chance(*LASTING) >= needed
        return clause.chance(*LASTING) >= needed

    staying = set(filter(stays, sentence))
    # What stands before a colon may turn the rest round, as "A common myth:" does.
    for before, after in pairwise(sentence):
        if before.sentence[before.span[1] :].startswith(":") and staying & {before, after} and not after.is_question:
            is_preamble = max(map(before.chance, ("change", "errand"))) >= thresholds.SURE
            if is_preamble or before.chance("chat") >= _PLEASANTRY:
                staying.discard(before)
            else:
                staying |= {before, after}
    # "…, and I installed it on Monday" needs the clause that says what.
    for before, after in reversed(list(pairwise(sentence))):
        if after in staying and _dangles(after):
            staying.add(before)
    runs = [list(run) for is_kept, run in groupby(sentence, key=staying.__contains__) if is_kept]
    runs = [part for run in runs for part in _cut_short(run)]
    return [run for run in runs if any(_says_enough(clause) and clause.chance(*LASTING) >= threshold for clause in run)]


def _says_enough(clause: Clause) -> bool:
    is_long_enough = clause.length > 2 - clause.is_first_person or not clause.language.spaced or leans(clause)
    if clause.length <= _AGENDA_ITEM and clause.language.change_of_subject.match(clause.text):
        return clause.chance(*LASTING) >= thresholds.SURE  # "Second item, fines."
    return bool(clause.stems) and (is_long_enough or any(word.kind is WordKind.LITERAL for word in clause.words))


def _cut_short(run: list[Clause]) -> list[list[Clause]]:
    """A run of clauses, or its parts if it is long or holds statements of different kinds."""
    is_long = sum(clause.length for clause in run) > _LONGEST_RUN
    parts = [run[:1]]
    for before, clause in pairwise(run):
        joint = clause.sentence[before.span[1] : clause.span[0]]
        is_free = "and" in joint and not leans(clause) and not _dangles(clause)
        is_apart = is_free and (is_long or kind_of([before]) != kind_of([clause]))
        parts[-1:] = [parts[-1], [clause]] if is_apart else [[*parts[-1], clause]]
    return parts


def _add_run(run: list[Clause], before: list[Clause], notes: list[Note], conversation: ParsedConversation) -> None:
    last = notes[-1] if notes else None
    if leans(run[0]) or (before and (points_at(run[0], before[-1]) or _dangles(run[0]))):
        telling = (clause for clause in reversed(before[-_LOOKS_BACK:]) if _may_be_leant_on(clause))
        antecedent = next(telling, None)
        if last and (antecedent is None or antecedent in last.clauses) and last.clauses[-1] in before[-_LOOKS_BACK:]:
            if last.length < _LONGEST_NOTE:
                last.clauses += run
            return
        if antecedent and antecedent.chance("guess", "offer", "advice") >= thresholds.USUAL:
            return  # it goes on about something that was only supposed
        if antecedent and antecedent.chance("chat") >= _PLEASANTRY:
            return
        run = [antecedent, *run] if antecedent else run
    heading = next((clause for clause in reversed(before) if clause.segment.is_label), None)
    if heading and not any(clause.segment.is_label for clause in run) and _is_needed(heading, run):
        if last and heading in last.clauses and last.clauses[-1].segment.paragraph == run[0].segment.paragraph:
            last.clauses += run
            return
        run = [heading, *run]
    notes.append(Note(conversation, run, kind_of(run[-1:] if leans(run[-1]) else run)))


def _may_be_leant_on(clause: Clause) -> bool:
    return any(word.is_topical for word in clause.words) and (not clause.is_question or clause.length <= _LONGEST_RUN)


def _is_needed(heading: Clause, clauses: list[Clause]) -> bool:
    """Whether a heading or a lead-in may change the sense of what it stands over, as "Myths" does."""
    is_repeated = bool(heading.stems) and all(heading.stems <= clause.stems for clause in clauses)
    return not (heading.by_assistant and _REPORT_HEADING.match(heading.text)) and not is_repeated


def _add_body(
    body: list[Clause], before: list[Clause], notes: list[Note], conversation: ParsedConversation, threshold: float
) -> None:
    """Keep a list or a block whole and with its lead-in, or else item by item if that loses nothing."""
    lead_in, last = before[-1] if before else None, notes[-1] if notes else None
    continues = last is not None and last.clauses[-1] is lead_in
    prose = [clause for clause in body if not clause.segment.is_block]
    if not prose:
        is_pasted_for_help = conversation.has_assistant and not body[0].by_assistant
        turn = conversation.turns[body[0].turn]
        if is_pasted_for_help and (len(body[0].text) > _SHORT_BLOCK or conversation.asks_for_help(turn)):
            return
        if last and continues:
            last.clauses += body
        elif last and lead_in and lead_in.introduces and last.clauses[-1] in before[-2:] and leans(lead_in):
            last.clauses += [lead_in, *body]  # "Start it with:"
        elif last and lead_in and lead_in.introduces and lead_in.chance(*LASTING) >= thresholds.USUAL:
            notes.append(Note(conversation, [lead_in, *body]))
        elif threshold == thresholds.RECORD:
            notes.append(Note(conversation, [*before[-1:], *body]))
        return
    if lead_in and not (lead_in.introduces or _POINTS_AHEAD.search(lead_in.text)):
        lead_in, continues = next((clause for clause in reversed(before) if clause.segment.is_label), None), False
    items = _items(body)
    lasts = sum(clause.chance(*LASTING) for clause in prose) / len(prose) >= threshold
    are_tasks = all(_CHECKBOX.match(item[0].text) for item in items) or (
        lead_in is not None and kind_of([lead_in, *prose]) == kind_of(prose) == "task" and (lasts or continues)
    )
    if are_tasks:
        notes += [Note(conversation, item, "task") for item in items]
    elif body[0].segment.marker == "-" and not (lead_in and _is_needed(lead_in, prose)):
        kept = [item for item in items if max(clause.chance(*LASTING) for clause in item) >= threshold]
        notes += [Note(conversation, item, kind_of(item)) for item in kept]
    elif last and continues and lead_in and lead_in.chance(*LASTING) >= threshold:
        last.clauses += body
    elif lasts:
        sentence = [clause for clause in before if lead_in and clause.segment is lead_in.segment]
        notes.append(Note(conversation, [*sentence, *body], kind_of(prose)))


def _items(body: list[Clause]) -> list[list[Clause]]:
    """A list's outermost items, each with all that is nested in it."""
    items: list[list[Clause]] = []
    for clause in body:
        if not items or (clause.segment.marker and clause.segment.depth == 1):
            items.append([])
        items[-1].append(clause)
    return items
