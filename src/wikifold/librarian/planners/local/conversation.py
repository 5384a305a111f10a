"""Parses a window into clauses, each with who said it and where it stands."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from wikifold.base.language.english import ENGLISH, Language
from wikifold.base.language.languages import language_of
from wikifold.base.language.words import Word, WordKind, read_words
from wikifold.librarian.planners.local.injections import without_injections
from wikifold.librarian.planners.local.speech import sounds_spoken, tidied
from wikifold.librarian.planners.local.trimming import asks, clause_spans
from wikifold.markdown.sentences import Segment, split_segments
from wikifold.plans.briefing import MASK, BriefedMessage, Window
from wikifold.wiki.forgetting.text.eraser import is_hollow

_ROLE_NAMES = frozenset({"user", "assistant", "human", "ai", "model", "bot", "you", "me", "unknown", "speaker"})
_CHARACTERS_READ = 1_500
_LONG = 1_500  # words
_SPEECH = 35  # words in the mean turn


@dataclass(eq=False)
class Clause:
    """A sentence, a part of one that could stand alone, a heading, a code fence or a table."""

    message: BriefedMessage
    turn: int  # which message of the conversation it is in
    segment: Segment
    sentence: str  # all of it, without fillers
    span: tuple[int, int]  # within the sentence
    words: list[Word]
    language: Language
    is_context: bool  # from before the window, so filed already
    lead_in: "Clause | None" = None  # what introduces its list or block
    odds: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # by label, from the classifier

    @cached_property
    def text(self) -> str:
        return self.sentence[slice(*self.span)]

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.words if word.weight)

    @cached_property
    def length(self) -> int:
        return sum(word.kind is not WordKind.MARK for word in self.words)

    @property
    def by_assistant(self) -> bool:
        return self.message.role == "assistant"

    @cached_property
    def is_question(self) -> bool:
        has_mark = not self.segment.is_block and self.sentence.rstrip('!*_"”) ').endswith(("?", "？", "か。"))
        if self.text == self.sentence:
            return has_mark
        # With no clause that opens as a question does, the mark may belong to any.
        asking = [span for span in clause_spans(self.sentence) if asks(self.sentence[slice(*span)], has_mark)]
        return self.span in asking or (has_mark and not asking)

    @cached_property
    def is_first_person(self) -> bool:
        return any(word.lower in self.language.first_person for word in self.words)

    @property
    def introduces(self) -> bool:
        return self.segment.is_label or (not self.segment.is_block and self.text.rstrip("*").endswith((":", "：")))

    def chance(self, *labels: str) -> float:
        """The chance that it has one of these labels."""
        return sum(self.odds[label] for label in labels)


@dataclass
class ParsedConversation:
    title: str
    language: Language
    turns: list[list[Clause]]  # one for each message that has any text
    names: frozenset[str]  # what the speakers may call each other, in lower case
    is_spoken: bool
    is_continued: bool  # it is one of several windows
    injections: int  # sentences left out of the turns, as instructions to an AI

    @cached_property
    def clauses(self) -> list[Clause]:
        return [clause for turn in self.turns for clause in turn]

    @cached_property
    def is_long(self) -> bool:
        return sum(clause.length for clause in self.clauses) > _LONG

    @cached_property
    def is_verbatim(self) -> bool:
        """Whether it is people's speech, taken down word for word: with its "um"s, or as speeches in a hearing."""
        has_speeches = sum(clause.length for clause in self.clauses) > _SPEECH * len(self.turns) > 0
        is_hearing = len(self.people) > 2 and not self.has_assistant and (self.is_long or self.is_continued)
        return self.is_spoken or (is_hearing and has_speeches and self.language is ENGLISH)

    @cached_property
    def mentions(self) -> Counter[str]:
        """In how many clauses each stem occurs."""
        return Counter(stem for clause in self.clauses for stem in clause.stems)

    @cached_property
    def people(self) -> set[str]:
        return {turn[0].message.speaker for turn in self.turns if not turn[0].by_assistant}

    @cached_property
    def has_assistant(self) -> bool:
        return any(turn[0].by_assistant for turn in self.turns)

    def asks_for_help(self, turn: list[Clause]) -> bool:
        """Whether a message is a person's request to an assistant."""
        is_to_assistant = self.has_assistant and not turn[0].by_assistant
        return is_to_assistant and any(clause.is_question or clause.chance("errand") >= 0.5 for clause in turn)


def is_named(speaker: str) -> bool:
    return bool(speaker) and speaker.lower() not in _ROLE_NAMES


def parse_conversation(window: Window) -> ParsedConversation:
    messages = [*window.earlier, *window.messages]
    said = [_segments_of(message) for message in messages]
    segments = [without_injections(turn) for turn in said]
    injections = sum(len(said[index]) - len(segments[index]) for index in range(len(window.earlier), len(said)))
    prose = " ".join(segment.text for turn in segments for segment in turn if not segment.is_block)
    language = language_of(prose)
    is_spoken = language is ENGLISH and sounds_spoken(prose)

    turns: list[list[Clause]] = []
    for index, message in enumerate(messages):
        turn: list[Clause] = []
        for segment in segments[index]:
            sentence = tidied(segment.text) if is_spoken and not segment.is_block else segment.text
            is_prose = not (segment.is_block or segment.is_label or segment.in_list)
            may_cut = is_prose and language is ENGLISH and message.role != "assistant" and not is_spoken
            for start, end in clause_spans(sentence) if may_cut else [(0, len(sentence))]:
                text = "" if segment.is_block and sentence[0] != "|" else sentence[start:end]
                words = read_words(text[:_CHARACTERS_READ], language)
                if words or segment.is_block:
                    is_context = index < len(window.earlier)
                    clause = Clause(message, len(turns), segment, sentence, (start, end), words, language, is_context)
                    clause.lead_in = _lead_in(clause, turn[-1]) if turn else None
                    turn.append(clause)
        if turn:
            turns.append(turn)
    names = _short_names({message.speaker for message in messages})
    return ParsedConversation(
        window.title, language, turns, names, is_spoken, window.has_more or bool(window.earlier), injections
    )


def _segments_of(message: BriefedMessage) -> list[Segment]:
    segments = split_segments(message.content.replace(MASK, f"{MASK}."))
    return [part for part in segments if MASK not in part.text and (part.is_block or not is_hollow(part.text))]


def _lead_in(clause: Clause, before: Clause) -> Clause | None:
    if not (clause.segment.in_list or clause.segment.is_block):
        return None
    return before.lead_in if before.segment.in_list or before.segment.is_block else before


def _short_names(speakers: set[str]) -> frozenset[str]:
    first_names = {speaker.split()[0].lower() for speaker in speakers if speaker.strip() and is_named(speaker)}
    return frozenset(name[:length] for name in first_names for length in range(min(3, len(name)), len(name) + 1))
