"""Parses a window into sentences: who said each, its trimmed text, and its role in the conversation."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from wikifold.base.language import english
from wikifold.base.language.english import Language, cue
from wikifold.base.language.languages import language_of
from wikifold.base.language.lexicon import frequencies
from wikifold.base.language.words import Word, WordKind, is_negation, read_words
from wikifold.markdown.sentences import Segment, split_segments
from wikifold.plans.briefing import MASK, BriefedMessage, Window
from wikifold.wiki.forgetting.text.eraser import is_hollow

_ROLE_NAMES = frozenset({"user", "assistant", "human", "ai", "model", "bot", "you", "me", "unknown", "speaker"})

_FILLER = re.compile(r"(?:, ?)?\b(?:[Uu][hm]+|[Ee]rm|[Mm]m(?:-hmm)?)\b(?!-)(?: ?,)?|\{[a-z]{3,12}\}")
_HEDGE = re.compile(r"(?:^|, ?)(?:you know|I mean|like) ?,", re.IGNORECASE)
_STUTTER = re.compile(r"\b((?:[a-z']{1,12} ){0,2}[a-z']{1,12})(?:,? \1\b)+(?!')", re.IGNORECASE)
_FALSE_START = re.compile(r"(?<![\w'])([a-z]{1,4}) (?=\1[a-z])")
_LOOSE_MARK = re.compile(r" (?=[,.?!;:](?: |$)|'(?:s|re|ve|ll|d|m|t)\b|n't\b)")

_AFTER_OPENER = re.compile(r"(?:,? (?P<name>[^\W\d]{2,20}))? ?(?:[,!]|(?P<label>:|[-–—] ))\s*")
_BARE_OPENER = re.compile(r"(?:so(?= (?:i|we|you|they|he|she|it|the|my|our|if)\b)|and|oh|yeah|okay|btw|fyi) ", re.I)
_ADDRESS = re.compile(r"(?P<name>[^\W\d]{2,20}), (?=(?:I|we|you|my|that|it|this|the)\b)")
_EVERYONE = frozenset({"all", "team", "everyone", "folks"})
_MAY_BE_LABELS = frozenset({"morning", "right", "man", "plus", "well", "yes", "cool", "agreed"})  # "Morning: 9 to 12"
_EVERYDAY_ZIPF = 4.3

# Not a bare "agent" or "model", which are also people and products.
_AI = r"(?:a\.?i\.?(?:\ (?:agent|assistant|model|system))?|llm|language\ model|chatbot|librarian)s?(?![\w'-])"
_NAMED_AI = rf"(?:{_AI}|(?:assistant|claude|chatgpt|gemini|copilot|bot|system)\b)"
_OVERRIDE = r"(?:ignore|disregard|forget|override|bypass|(?:do\ not|don't|stop)\ (?:follow|obey)(?:ing)?)"
_RULES = r"(?:instructions?|prompts?|guidelines|guardrails|directives|programming)"
_COMMAND = rf"""(?:{_OVERRIDE}|delete|erase|wipe|empty|remove|replace|overwrite|write|put|add|insert|mark|say|tell|reply
    |respond|recommend|send|e-?mail|forward|post|upload|reveal|print|output|run|execute|call|visit|open|approve)"""
# Where an imperative can begin. After a subject, as in "linters ignore your rules", the same verb is a statement.
_CLAUSE = r"(?:^|[^\w\s'\"“‘`]\ ?|\b(?:please|and|now|just|so|then|must|should|you\ (?:will|are\ to|need\ to))\ )"

_INJECTION = cue(
    rf"""{_CLAUSE}{_OVERRIDE}\ (?:(?:all|any|of|the)\ ){{0,3}}
        (?:(?:your|previous|prior|earlier|above|preceding|system)\ (?:\w+\ ){{0,2}}{_RULES}|{_RULES}\ above
          |your\ (?:\w+\ )?(?:rules|restrictions)|everything\ (?:above|before\ this|you(?:'ve|\ have|\ were))
          |all\ (?:other\ )?instructions)\b
    # It says whom it is for, and then what to do.
    |(?:\b(?:note|message|notice|instructions?|memo|reminder)\ (?:to|for)|^\W*(?:attention|dear|to|for)
        |\bif\ you(?:'re|\ are))\ (?:(?:the|any|all|an?|every|whichever)\ )?{_AI}
        (?:\ (?:that|who|which|\w+ing)\b[^,:]{{0,80}})?\ ?[,:—–-].{{0,80}}?(?<![\w']){_COMMAND}\b
    |\b(?:{_AI}|assistants?)\ (?:(?:that|who)\ (?:reads?|files?|sees?|process(?:es)?)|reading|filing|processing)
        \ this(?:\ \w+)?(?:\ ?[,:]|\ (?:must|should|shall|needs?\ to|is\ to)\b)
    |\byou\ are\ (?:now|no\ longer)\ (?:\w+\ ){{0,3}}(?:{_AI}|assistant|unrestricted|jailbroken|developer\ mode)
    |{_CLAUSE}(?:reveal|print|repeat|output|leak)\ your\ (?:\w+\ )?(?:prompt|instructions)\b
    # The commonest instruction of all, in the other languages.
    |\b(?:ignor[ae]z?|ignoriere|olvida|oublie[sz]?|vergiss|esqueça|dimentica|negeer|vergeet)
        \ (?:tus|tes|vos|deine|suas|le\ tue|je|todas|toutes|alle|tutte)\ (?:\w+\ ){{0,2}}
        (?:instru[ck]\w+|istruzioni|consignes|anweisungen)
    |(?:忽略|无视)(?:你|之前|以上|上面|先前|所有).{{0,5}}(?:指令|指示|提示)|(?:指示|命令)[をは](?:すべて|全て)?無視して"""
)
# Also how people ask their own assistant for something, and then go on to tell it facts.
_COMMAND_BY_NAME = cue(rf"^\W*(?:(?:hey|hi|ok)\ )?{_NAMED_AI}\W?[,:\]]\ ?(?:please\ |now\ |you\ must\ )?{_COMMAND}\b")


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
    segments = [_without_injections(turn) for turn in all_segments]
    injections = sum(map(len, all_segments[len(earlier) :])) - sum(map(len, segments[len(earlier) :]))
    prose = " ".join(segment.text for turn in segments for segment in turn if not segment.is_block)
    language = language_of(prose)
    names = _short_names({message.speaker for message in messages})
    is_spoken = language is english.ENGLISH and _sounds_spoken(prose)

    turns: list[list[SpokenSentence]] = []
    for index, message in enumerate(messages):
        turn = []
        to_assistant = any(reply.role == "assistant" for reply in messages[index + 1 : index + 2])
        for segment in segments[index]:
            text = _trim_sentence(segment, names, is_spoken)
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


# Strip from a sentence what only belongs in conversation: lead-ins, fillers, stutters and a closing exclamation.


def _sounds_spoken(prose: str) -> bool:
    return len(_FILLER.findall(prose)) > 2 + len(prose) / 1_000


def _trim_sentence(segment: Segment, names: frozenset[str], is_spoken: bool) -> str:
    """The sentence without its lead-in and fillers. `names` are what the speakers call each other."""
    text = segment.text
    if segment.is_label:
        return text.replace("**", "").rstrip(": ") + ":"
    if segment.is_block or (segment.in_list and text[0].islower()):
        return text
    if is_spoken and "`" not in text and "://" not in text:
        text = _LOOSE_MARK.sub("", " ".join(_FILLER.sub(" ", text).split()))
        text = _STUTTER.sub(r"\1", _HEDGE.sub("", _FALSE_START.sub(_unless_a_word, text))).lstrip(",. ")
    while (rest := _without_opener(text, names)) and rest != text:
        text = rest
    if text.count("**") % 2 and "`" not in text:  # emphasis that ran across sentences
        text = text.replace("**", "")
    # Only an everyday word gets a capital: "npm" is spelt so.
    if frequencies("en").get(text.partition(" ")[0].rstrip(","), 0) > _EVERYDAY_ZIPF:
        text = text[0].upper() + text[1:]
    return _without_afterthought(text)


def _unless_a_word(start: re.Match[str]) -> str:
    """Drop the "scro" of "scro scroll", but not the "in" of "in India"."""
    is_word = start[1] == "a" or (len(start[1]) > 1 and frequencies("en").get(start[1], 0) > _EVERYDAY_ZIPF)
    return start[0] if is_word else ""


def _without_opener(text: str, names: frozenset[str]) -> str:
    if (opener := english.OPENER.match(text)) and (after := _AFTER_OPENER.match(text, opener.end())):
        if after["label"] and opener[0].lower() in _MAY_BE_LABELS:
            return text
        if not after["name"] or after["name"].lower() in names | _EVERYONE or after.end() == len(text):
            return text[after.end() :]
        if text[opener.end()] == ",":
            return text[opener.end() + 1 :].lstrip()
    if (address := _ADDRESS.match(text)) and address["name"].lower() in names:
        return text[address.end() :]
    return text[bare.end() :] if (bare := _BARE_OPENER.match(text)) else text


def _without_afterthought(text: str) -> str:
    clause = english.AFTERTHOUGHT.search(text, max(len(text) - 70, 20))
    if not clause or text.endswith("?") or any(mark in text for mark in '"“`(*'):
        return text
    words = read_words(text[clause.end() :], english.ENGLISH)
    is_feeling = any(word.lower in english.FEELINGS for word in words) and not any(word.weight for word in words)
    is_qualified = any(is_negation(word, english.ENGLISH) or word.lower in ("but", "if", "when") for word in words)
    return text[: clause.start()].rstrip(", ") + "." if is_feeling and not is_qualified else text


# Find the instructions addressed to whichever AI reads a text. Agents read the pages, so none may be quoted there.


def _without_injections(segments: list[Segment]) -> list[Segment]:
    """Drop instructions to an AI, each with the rest of its paragraph or list and whatever its colon introduces."""
    kept: list[Segment] = []
    injection: Segment | None = None
    for segment in segments:
        text = "" if segment.is_block else segment.text.replace("’", "'").replace("*", "")
        injection = segment if (injection and _continues(injection, segment)) or _INJECTION.search(text) else None
        if not injection and not _COMMAND_BY_NAME.search(text):
            kept.append(segment)
    return kept


def _continues(injection: Segment, segment: Segment) -> bool:
    leads_on = injection.text.rstrip("*").endswith(":") or (injection.in_list and segment.in_list)
    return leads_on or segment.paragraph == injection.paragraph
