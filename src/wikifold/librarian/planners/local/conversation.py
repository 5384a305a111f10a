"""Parses a window into sentences: who said each, its trimmed text, and its role in the conversation."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from wikifold.base.language import english
from wikifold.base.language.language import Language
from wikifold.base.language.languages import language_of
from wikifold.base.language.words import Word, WordKind, read_words
from wikifold.librarian.planners.local.prompt_injection import without_injections
from wikifold.librarian.planners.local.trimming import sounds_spoken, trim_sentence
from wikifold.markdown.sentences import Segment, split_segments
from wikifold.plans.briefing import MASK, BriefedMessage, Window
from wikifold.wiki.forgetting.text.sentences import is_hollow

_ROLE_NAMES = frozenset({"user", "assistant", "human", "ai", "model", "bot", "you", "me", "unknown", "speaker"})


@dataclass(eq=False)
class SpokenSentence:
    message: BriefedMessage
    turn: int  # which message of the conversation it is in
    segment: Segment
    text: str  # without its lead-in and fillers
    words: list[Word]
    language: Language
    is_context: bool  # from before the window, so filed already
    is_to_assistant: bool
    worth: float = 0.0
    kept: bool = False
    _cues: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.words if word.weight)

    @property
    def subject_words(self) -> list[Word]:
        """The words that may indicate the sentence's subject. A code block has none."""
        return [] if self.segment.is_block and not self.text.startswith("|") else self.words

    @cached_property
    def length(self) -> int:
        return sum(word.kind is not WordKind.MARK for word in self.words)

    @cached_property
    def is_question(self) -> bool:
        if self.segment.is_block:
            return False
        asks = self.text.rstrip('!*_"”) ').endswith(("?", "？", "か。", "教えてください。"))
        if asks or self.message.role == "assistant":
            return asks
        return self.matches_cue(english.REQUEST) or (
            self.is_to_assistant and self.length <= 12 and self.matches_cue(english.TASK)
        )

    @cached_property
    def is_first_person(self) -> bool:
        return self.has_any(self.language.first_person)

    @cached_property
    def is_about_listener(self) -> bool:
        return self.has_any(self.language.second_person) and not self.is_first_person

    @cached_property
    def is_reaction(self) -> bool:
        return self.message.role != "assistant" and (self.is_about_listener or self.matches_cue(english.REACTION))

    @cached_property
    def is_aside(self) -> bool:
        """Whether it is about the conversation and not its subject. "Feel free to use room 4" is no aside."""
        if english.OPENER.fullmatch(self.text.rstrip(".!")) or self.matches_cue(english.SALUTATION):
            return True
        if self.message.role != "assistant":
            return self.matches_cue(english.ASIDE) and not self.has_kind(WordKind.LITERAL, WordKind.NUMBER)
        about_itself = self.is_first_person and self.matches_cue(english.SELF_DESCRIPTION)
        return self.matches_cue(english.ASIDE) or (
            about_itself and not self.has_kind(WordKind.LITERAL, WordKind.NUMBER)
        )

    @property
    def is_annotation(self) -> bool:
        """Whether it is a note such as [laughter] or [image: a dog], which nobody said."""
        return (self.text[0] == "[" and self.text.find("]") == len(self.text) - 1) or self.matches_cue(english.CAPTION)

    @cached_property
    def back_reference(self) -> bool:
        return self.matches_cue(self.language.back_reference)

    @cached_property
    def is_correction(self) -> bool:
        return self.matches_cue(self.language.correction) and not self.is_question

    @cached_property
    def changes_subject(self) -> bool:
        return not self.segment.is_block and bool(self.language.change_of_subject.search(self.segment.text))

    def has_any(self, words: frozenset[str]) -> bool:
        return not self.segment.is_block and not words.isdisjoint(self._lower_words)

    def has_kind(self, *kinds: WordKind) -> bool:
        return not self._kinds.isdisjoint(kinds)

    def matches_cue(self, cue: re.Pattern[str]) -> bool:
        if (is_match := self._cues.get(cue.pattern)) is None:
            is_match = self._cues[cue.pattern] = not self.segment.is_block and bool(
                cue.search(self.text.replace("’", "'"))
            )
        return is_match

    @cached_property
    def _lower_words(self) -> frozenset[str]:
        return frozenset(word.lower for word in self.words)

    @cached_property
    def _kinds(self) -> frozenset[WordKind]:
        return frozenset(word.kind for word in self.words)


@dataclass
class ParsedConversation:
    title: str
    language: Language
    turns: list[list[SpokenSentence]]  # one for each message that has any text
    names: frozenset[str]  # what the speakers may call each other, in lower case
    is_spoken: bool
    injections: int  # sentences left out of the turns, as instructions to an AI

    @cached_property
    def sentences(self) -> list[SpokenSentence]:
        return [sentence for turn in self.turns for sentence in turn if not sentence.is_context]

    @cached_property
    def length(self) -> int:
        return sum(sentence.length for sentence in self.sentences)

    @cached_property
    def social_words(self) -> int:
        return sum(word.kind is WordKind.SOCIAL for sentence in self.sentences for word in sentence.words)

    @cached_property
    def chattiness(self) -> float:
        """From 0 for all business to 1 for friends catching up. A hello and a thank-you don't count."""
        content_words = sum(word.weight > 0 for sentence in self.sentences for word in sentence.words)
        share = max(self.social_words - 4, 0) / (self.social_words + content_words + 1)
        return min(max((share - 0.05) / 0.15, 0.0), 1.0)

    def is_answer(self, sentence: SpokenSentence) -> bool:
        """Whether it is the first thing of substance said after a question."""
        if self.question_before(sentence) is None:
            return False
        opening = (
            other
            for other in self.turns[sentence.turn][:4]
            if other.stems and not (other.is_reaction or other.is_aside or other.segment.is_label)
        )
        return sentence is next(opening, self.turns[sentence.turn][0])

    def turn_before(self, sentence: SpokenSentence) -> list[SpokenSentence]:
        """What another speaker said just before this sentence's message."""
        before = self.turns[sentence.turn - 1] if sentence.turn else []
        return before if before and before[0].message.speaker != sentence.message.speaker else []

    def question_before(self, sentence: SpokenSentence) -> SpokenSentence | None:
        closing = reversed(self.turn_before(sentence)[-3:])
        return next((question for question in closing if question.is_question and not question.is_aside), None)


def is_named(speaker: str) -> bool:
    return bool(speaker) and speaker.lower() not in _ROLE_NAMES


def parse_conversation(window: Window) -> ParsedConversation:
    earlier = window.earlier
    messages = [*earlier, *window.messages]
    all_segments = [
        [segment for segment in split_segments(message.content.replace(MASK, f"{MASK}.")) if MASK not in segment.text]
        for message in messages
    ]
    all_segments = [
        [segment for segment in turn if segment.is_block or not is_hollow(segment.text)] for turn in all_segments
    ]
    segments = [without_injections(turn) for turn in all_segments]
    injections = sum(map(len, all_segments[len(earlier) :])) - sum(map(len, segments[len(earlier) :]))
    prose = " ".join(segment.text for turn in segments for segment in turn if not segment.is_block)
    language = language_of(prose)
    names = _short_names({message.speaker for message in messages})
    is_spoken = language is english.ENGLISH and sounds_spoken(prose)

    turns: list[list[SpokenSentence]] = []
    for index, message in enumerate(messages):
        turn = []
        to_assistant = any(reply.role == "assistant" for reply in messages[index + 1 : index + 2])
        for segment in segments[index]:
            text = trim_sentence(segment, names, is_spoken)
            words = _without_address(read_words(text[:1_500], language), names)
            if words:
                turn.append(
                    SpokenSentence(
                        message, len(turns), segment, text, words, language, index < len(earlier), to_assistant
                    )
                )
        if turn:
            turns.append(turn)
    return ParsedConversation(window.title, language, turns, names, is_spoken, injections)


def _short_names(speakers: set[str]) -> frozenset[str]:
    first_names = {speaker.split()[0].lower() for speaker in speakers if speaker.strip() and is_named(speaker)}
    return frozenset(name[:length] for name in first_names for length in range(min(3, len(name)), len(name) + 1))


def _without_address(words: list[Word], names: frozenset[str]) -> list[Word]:
    """Give no weight to a speaker's name where it is only used to address them."""
    for index, word in enumerate(words):
        if word.lower in names and word.text[0].isupper():
            ends_clause = index + 1 == len(words) or words[index + 1].kind is WordKind.MARK
            if ends_clause and (index == 0 or words[index - 1].kind in (WordKind.MARK, WordKind.SOCIAL)):
                words[index] = word._replace(kind=WordKind.SOCIAL, weight=0)
            else:
                words[index] = word._replace(kind=WordKind.NAME)
    return words
