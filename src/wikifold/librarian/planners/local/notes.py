"""Put the kept sentences together as notes: draft statements that make sense alone."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from wikifold.base.language import english
from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence
from wikifold.plans.briefing import MASK
from wikifold.plans.edits.sources import Source

_LONGEST_NOTE = 60  # words; a sentence that refers to the one before may go past it
_SHORT_ITEM = 12  # words, on average
_QUOTE_CHARACTERS = 800

_TURNS_TO_REFUSE = 3


@dataclass(eq=False)
class Note:
    sentences: list[SpokenSentence]  # of one message
    prompt: list[SpokenSentence]  # the question that it answers, or the suggestion that it turns down
    refuses: bool = False

    @property
    def speaker(self) -> str:
        return self.sentences[0].message.speaker

    @property
    def turn(self) -> int:
        return self.sentences[0].turn

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(sentence.message.speaker for sentence in (*self.sentences, *self.prompt)))

    @property
    def length(self) -> int:
        return sum(sentence.length for sentence in self.sentences)

    @property
    def is_correction(self) -> bool:
        return any(sentence.is_correction for sentence in self.sentences)

    @property
    def is_first_person(self) -> bool:
        return any(sentence.is_first_person for sentence in self.sentences)

    @property
    def all_sentences(self) -> list[SpokenSentence]:
        return [*self.prompt, *self.sentences]

    @property
    def text(self) -> str:
        return self.to_markdown(page_of="")

    def to_markdown(self, page_of: str) -> str:
        """The statement's Markdown. On a speaker's own page, "I" needs no name before it."""
        first = self.sentences[0]
        # An answer keeps its "Yes", which is a mere lead-in anywhere else.
        opening = first.segment.text if self.prompt and _says_yes_or_no(first) and len(first.segment.text) < 200 else ""
        text = _join_sentences(self.sentences, opening)
        opinion = any(sentence.matches_cue(sentence.language.proposal) for sentence in self.sentences)
        if self.refuses or ((self.is_first_person or opinion) and self.speaker != page_of):
            text = _attribute_to(self.speaker, text)
        if not self.prompt:
            return text
        prompt = _join_sentences(self.prompt)
        if self.refuses:
            prompt = _attribute_to(self.prompt[0].message.speaker, prompt)
        return f"{prompt}\n\n{text}" if first.segment.is_block else f"{prompt} — {text}"

    @property
    def sources(self) -> list[Source]:
        parts = (self.sentences, self.prompt)
        return [Source(message=part[0].message.label, quote=_source_quote(part)) for part in parts if part]


def write_notes(conversation: ParsedConversation) -> list[Note]:
    refusals = _find_refusals(conversation)
    paired = {sentence for refusal in refusals.values() for sentence in (*refusal.suggestion, *refusal.reply)}
    notes: list[Note] = []
    for index, turn in enumerate(conversation.turns):
        if refusal := refusals.get(index):
            prose = [sentence for sentence in refusal.suggestion if not sentence.segment.is_block]
            notes.append(Note(refusal.reply, prose, refuses=True))
        if not turn[0].is_context:
            notes.extend(_notes_from_turn([sentence for sentence in turn if sentence not in paired], conversation))
    return notes


def _notes_from_turn(turn: list[SpokenSentence], conversation: ParsedConversation) -> list[Note]:
    notes: list[Note] = []
    short_items = _short_list_items(turn)
    for index, sentence in enumerate(turn):
        before = turn[index - 1] if index else None
        last = notes[-1] if notes and not notes[-1].sentences[-1].segment.is_block else None
        follows = last is not None and last.sentences[-1] is before
        if sentence.is_annotation and not sentence.kept:
            pointing = [
                note for note in notes if any(earlier.matches_cue(english.POINTS_AT) for earlier in note.sentences)
            ]
            if pointing and len(sentence.stems) > 2 and not pointing[-1].sentences[-1].segment.is_block:
                pointing[-1].sentences.append(sentence)
            continue
        if not (sentence.kept or sentence in short_items or _settles_a_question(sentence, conversation)):
            continue
        if last and follows and (sentence in short_items or _continues(last, sentence, conversation.chattiness > 0.5)):
            last.sentences.append(sentence)
        elif before and _introduces(before, sentence, sentence in short_items):
            notes.append(Note([before, sentence], []))
        elif last and sentence.back_reference and last.length < _LONGEST_NOTE:
            last.sentences.append(sentence)
        else:
            notes.append(Note([sentence], []))

    if (
        notes
        and (question := conversation.question_before(turn[0]))
        and _needs_question(notes[0], question, conversation)
    ):
        notes[0].prompt = [question]
    # "Here are the steps:" is nothing without them.
    return [note for note in notes if not (note.sentences[-1].text.endswith(":") and note.sentences[-1].worth < 6)]


def _continues(note: Note, sentence: SpokenSentence, is_chatty: bool) -> bool:
    before = note.sentences[-1]
    if sentence.segment.is_block:
        return True
    if sentence.segment.paragraph != before.segment.paragraph:
        return before.text.endswith(":") and not sentence.segment.in_list
    if sentence.changes_subject:
        return False
    if sentence.back_reference or before.text.endswith((":", "**")) or not before.stems:
        return note.length < 2 * _LONGEST_NOTE
    belongs = sentence.segment.in_list or (
        note.is_first_person and sentence.is_first_person and (is_chatty or bool(before.stems & sentence.stems))
    )
    return belongs and note.length + sentence.length <= _LONGEST_NOTE


def _introduces(before: SpokenSentence, sentence: SpokenSentence, is_short_item: bool) -> bool:
    """Whether a sentence that was not kept for itself is needed to understand the next."""
    if before.segment.is_block:
        return False
    if sentence.segment.is_block or is_short_item:
        return before.text.endswith((":", "：")) or (bool(before.stems) and before.worth > 0)
    if before.is_correction or (before.segment.is_label and sentence.back_reference):
        return True
    return sentence.back_reference and not before.is_question and any(word.is_topical for word in before.words)


def _short_list_items(turn: list[SpokenSentence]) -> set[SpokenSentence]:
    """The items of lists such as a recipe's ingredients, which only make sense together."""
    short: set[SpokenSentence] = set()
    for in_list, run in groupby(turn, key=lambda sentence: sentence.segment.in_list):
        items = list(run)
        fits = len(items) <= 20 and sum(item.length for item in items) <= _SHORT_ITEM * len(items)
        are_phrases = sum(item.text.endswith(".") for item in items) < len(items) / 2
        if in_list and fits and are_phrases and any(item.kept for item in items):
            short.update(items)
    return short


def _says_yes_or_no(sentence: SpokenSentence) -> bool:
    return bool(english.YES_OR_NO.match(sentence.segment.text))


def _settles_a_question(sentence: SpokenSentence, conversation: ParsedConversation) -> bool:
    """A bare "Yes." is a fact if the question was exact: "Is staging on Postgres 16?"."""
    if sentence is not conversation.turns[sentence.turn][0] or conversation.is_spoken or not _says_yes_or_no(sentence):
        return False
    question = conversation.question_before(sentence)
    if not question or question.is_context or question.has_any(question.language.second_person):
        return False
    return (
        len(question.stems) >= 2
        and conversation.chattiness < 0.5
        and question.has_kind(WordKind.NUMBER, WordKind.LITERAL, WordKind.NAME)
    )


def _needs_question(note: Note, question: SpokenSentence, conversation: ParsedConversation) -> bool:
    """Whether the note is an answer that leaves out what it is about."""
    first = note.sentences[0]
    if (
        question.is_context
        or question.length > 30
        or not (conversation.is_answer(first) or _settles_a_question(first, conversation))
    ):
        return False
    opens_with = first.words[0]
    is_fragment = (
        first.length <= 4
        or opens_with.kind is WordKind.NUMBER
        or (opens_with.lower in english.PREPOSITIONS and "," not in first.text)
    )
    if first.segment.is_block or is_fragment:
        return True
    question_weights = {word.stem: word.weight for word in question.words if word.is_topical}
    if not question_weights or first.back_reference:
        return bool(question_weights)
    # The question says little, and the answer is full enough to do without it.
    is_vague = sum(question_weights.values()) < 1.2 and first.length > 12
    if is_vague or first.is_first_person or conversation.chattiness > 0.5 or conversation.is_spoken:
        return False
    repeated = sum(weight for stem, weight in question_weights.items() if stem in first.stems) / sum(
        question_weights.values()
    )
    return repeated < (0.6 if first.has_any(english.PRONOUNS) else 0.25)


def _attribute_to(speaker: str, text: str) -> str:
    name = speaker.capitalize() if speaker.islower() and speaker.isalpha() else speaker
    return f"{name}: {text}" if name else text


def _join_sentences(sentences: list[SpokenSentence], opening: str = "") -> str:
    text = opening or sentences[0].text
    for before, sentence in pairwise(sentences):
        if sentence.segment.is_block:
            text += "\n\n"
        elif sentence.segment.paragraph != before.segment.paragraph and text[-1] not in ".!?:;,。！？：":
            text += "; "
        elif sentence.language.spaced:
            text += " "
        text += sentence.text
    return text


def _source_quote(sentences: list[SpokenSentence]) -> str:
    """The span of the message that holds these sentences, or else the longest of them."""
    texts = [sentence.segment.text for sentence in sentences]
    if sentences[-1].segment.is_block and texts[-1].startswith(("```", "~~~")):
        texts[-1] = texts[-1].partition("\n")[2].rpartition("\n")[0].strip()[:_QUOTE_CHARACTERS]
    content = sentences[0].message.content
    start = content.find(texts[0])
    last = content.find(texts[-1], start)
    span = content[start : last + len(texts[-1])]
    is_found = 0 <= start <= last < start + _QUOTE_CHARACTERS and MASK not in span
    return span if is_found else max(texts, key=len)


# Find the suggestions that were turned down, so that none stands on a page as if it were a decision.


class Refusal(NamedTuple):
    suggestion: list[SpokenSentence]  # with what goes on about it, code included
    reply: list[SpokenSentence]


def _find_refusals(conversation: ParsedConversation) -> dict[int, Refusal]:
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
