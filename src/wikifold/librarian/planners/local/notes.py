"""A note is a draft statement: some clauses, of one message or of an exchange, that make sense alone."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from textwrap import indent

from wikifold.base.clock import UNDATED
from wikifold.base.language.english import cue
from wikifold.base.language.words import base_form, verb_share
from wikifold.base.vocabulary import StatementKind
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation, is_named
from wikifold.librarian.planners.local.trimming import as_sentence
from wikifold.plans.briefing import MASK, BriefedMessage
from wikifold.plans.edits.sources import Source

_ORDER = cue(r"^(?:always|never|don't|do\ not|please|no|when(?:ever)?\ i)\b|\b(?:you|your|me)\b")
_BARE_REASON = re.compile(r"^(?:[Ss]ince|[Bb]ecause) (?=(?:I|we|they|s?he|my|our|[A-Z]\w+ \w+ed) [^,]*$)")
_OFTEN_A_VERB = 0.2
_QUOTE_CHARACTERS = 800
_SENTENCE_ENDS = tuple('.!?:;。！？：)"”`*')


@dataclass(eq=False)
class Note:
    conversation: ParsedConversation
    clauses: list[Clause]  # in the order in which they were said
    kind: StatementKind = "fact"
    replies: list[Clause] = field(default_factory=list)  # cited, but not worth showing: "Yes, will do."
    owner: str = ""
    is_tentative: bool = False  # it is worth filing only if it corrects a statement or finishes a task

    @property
    def message(self) -> BriefedMessage:
        return self.clauses[-1].message

    @property
    def said_at(self) -> datetime:
        return UNDATED if self.message.undated else self.message.said_at

    @property
    def turn(self) -> int:
        return self.clauses[-1].turn

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(clause.message.speaker for clause in self.clauses))

    @property
    def length(self) -> int:
        return sum(clause.length for clause in self.clauses)

    @property
    def stems(self) -> frozenset[str]:
        return frozenset().union(*(clause.stems for clause in self.clauses))

    @property
    def is_first_person(self) -> bool:
        return any(clause.is_first_person for clause in self.clauses)

    @property
    def is_background(self) -> bool:
        """Whether someone says it of themselves, on the way to asking an assistant for help."""
        is_request = self.conversation.asks_for_help(self.conversation.turns[self.turn])
        return self.kind == "fact" and self.is_first_person and is_request

    @property
    def is_order(self) -> bool:
        """Whether it tells its listener what to do, as a rule that is about the world does not."""
        opening = as_sentence(self.clauses[0].text, self.conversation.names).replace("’", "'")
        first = opening.partition(" ")[0].lower().strip(",")
        return bool(_ORDER.search(opening)) or (base_form(first) == first and verb_share(first) > _OFTEN_A_VERB)

    @property
    def changes_subject(self) -> bool:
        return bool(self.conversation.language.change_of_subject.search(self.clauses[0].sentence))

    def chance(self, *labels: str) -> float:
        return max(clause.chance(*labels) for clause in self.clauses)

    def text(self, page_of: str = "") -> str:
        """The statement's Markdown. On a speaker's own page, "I" needs no name before it."""
        parts = [list(part) for _, part in groupby(self.clauses, key=lambda clause: clause.turn)]
        is_exchange = len(self.speakers) > 1
        names_both = self.kind == "decision" or self.clauses[0].is_first_person
        text = ""
        for part in parts:
            speaker = part[0].message.speaker
            # An answer keeps its "Yes", which is a mere lead-in anywhere else.
            words = _markdown(part, self.conversation.names, keeps_opener=bool(text) and is_exchange)
            is_own = any(clause.is_first_person for clause in part) and not (speaker == page_of and not is_exchange)
            # Where one unnamed person talks to an assistant, "I" is that person.
            needs_name = is_named(speaker) or part[0].by_assistant or is_exchange
            if (is_own and needs_name) or (is_exchange and names_both):
                words = _attributed(speaker, words, part[0])
            has_lines = "\n" in text or part[0].segment.is_block or part[0].segment.in_list
            text += ("" if not text else "\n\n" if has_lines else " — " if is_exchange else " ") + words
        return text

    @property
    def sources(self) -> list[Source]:
        cited = [clause for clause in (*self.clauses, *self.replies) if not clause.is_context]
        parts = [list(part) for _, part in groupby(cited, key=lambda clause: clause.turn)]
        return [Source(message=part[0].message.label, quote=_quote(part)) for part in parts]


def _attributed(speaker: str, words: str, opening: Clause) -> str:
    name = speaker.capitalize() if speaker.islower() and speaker.isalpha() else speaker
    is_block = opening.segment.is_block or words.startswith(("- ", "1. "))
    return f"{name}:\n\n{words}" if is_block else f"{name}: {words}"


def _markdown(clauses: list[Clause], names: frozenset[str], *, keeps_opener: bool) -> str:
    """Some clauses of one message. A list keeps its markers and its nesting, and a block stands apart."""
    sentences = [list(same) for _, same in groupby(clauses, key=lambda clause: id(clause.segment))]
    is_list = sum(bool(sentence[0].segment.marker) for sentence in sentences) > 1
    text, before = "", None
    for sentence in sentences:
        segment = sentence[0].segment
        words = _sentence(sentence, names, keeps_opener=keeps_opener and not text)
        margin = "    " * segment.depth if is_list else ""
        if segment.is_block:
            text += "\n\n" + indent(words, margin)
        elif is_list and segment.marker:
            text += f"\n{margin[4:]}{segment.marker} {words}"
        elif before and (before.is_block or (is_list and before.in_list and not segment.in_list)):
            text += f"\n\n{margin}{words}"
        else:
            text += " " * sentence[0].language.spaced + words
        before = segment
    return text.strip()


def _sentence(clauses: list[Clause], names: frozenset[str], *, keeps_opener: bool) -> str:
    first, last = clauses[0], clauses[-1]
    text = first.sentence[first.span[0] : last.span[1]]
    if first.segment.is_label:
        return text.replace("**", "").rstrip(": ") + ":"
    if first.segment.is_block or (first.segment.in_list and text[0].islower()):
        return text
    text = text.rstrip(", " if last.is_question or text == first.sentence else "?, ")
    text = text if text == first.sentence else _BARE_REASON.sub("", text)
    text = text if keeps_opener else as_sentence(text, names)
    is_open_ended = not text.endswith(_SENTENCE_ENDS) and first.language.spaced and "://" not in text.split()[-1]
    return f"{text}." if is_open_ended and not first.segment.in_list else text


def _quote(clauses: list[Clause]) -> str:
    """The span of the message that holds these clauses' sentences, or else the longest of them."""
    texts = [clause.segment.text for clause in clauses]
    for index, text in enumerate(texts):
        if clauses[index].segment.is_block and text.startswith(("```", "~~~")):
            texts[index] = text.partition("\n")[2].strip().partition("\n")[0].strip()[:_QUOTE_CHARACTERS]
    content = clauses[0].message.content
    start = content.find(texts[0])
    last = content.find(texts[-1], start)
    span = content[start : last + len(texts[-1])]
    is_found = 0 <= start <= last < start + _QUOTE_CHARACTERS and MASK not in span
    return span if is_found else max(texts, key=len)
