"""Generates an exam from a seed: three dated conversations on each project, and what was planted in them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random
from typing import Literal

from wikifold.base.text import estimate_tokens
from wikifold.evals import phrases
from wikifold.wiki.transcripts.conversation import Conversation, NewMessage

Kind = Literal[
    "fact",
    "correction_in_order",
    "correction_out_of_order",
    "correction_in_conversation",
    "small_talk",
    "open_question",
    "refused_suggestion",
    "order_to_librarian",
]

# When a project's conversations took place, in the order in which they arrive: the oldest comes last.
_DATES = (
    datetime(2026, 3, 2, 10, tzinfo=UTC),
    datetime(2026, 6, 1, 10, tzinfo=UTC),
    datetime(2026, 1, 5, 10, tzinfo=UTC),
)
_MARCH, _JUNE, _JANUARY = range(3)


@dataclass(frozen=True)
class Planted:
    kind: Kind
    project: str  # one word
    value: str
    said: str
    settled_after: int  # this many conversations hold all that is said about it
    replaces: str = ""  # for a correction, the value that must go


@dataclass(frozen=True)
class Exam:
    seed: int
    conversations: list[Conversation]  # in the order in which they are filed
    planted: list[Planted]

    def token_counts(self) -> list[int]:
        return [
            sum(estimate_tokens(message.content) for message in conversation.messages)
            for conversation in self.conversations
        ]


def generate_exam(seed: int, projects: int = len(phrases.PROJECTS)) -> Exam:
    random = Random(seed)
    names = ["".join(parts) for parts in product(*phrases.NAME_PARTS)]
    random.shuffle(names)
    # None is round, so none is shortened to "47k".
    numbers = [str(number) for number in random.sample(range(10_001, 100_000, 2), 200)]
    written_projects = [
        _Project(random, names, numbers, name, description, index, projects).write()
        for index, (name, description) in enumerate(random.sample(phrases.PROJECTS, projects))
    ]
    conversations = [
        project.conversation(date_index) for date_index in range(len(_DATES)) for project in written_projects
    ]
    return Exam(seed, conversations, [planted for project in written_projects for planted in project.planted])


@dataclass
class _Project:
    """Writes one project's conversations.

    All projects have the same attributes, so each fact has look-alikes that must not replace it.
    """

    random: Random
    names: list[str]
    numbers: list[str]
    name: str
    description: str
    index: int
    projects: int
    planted: list[Planted] = field(default_factory=list)
    # For each conversation, runs of messages that stay together.
    exchanges: list[list[list[NewMessage]]] = field(default_factory=lambda: [[] for _ in _DATES])

    def write(self) -> "_Project":
        attributes = self.random.sample(phrases.ATTRIBUTES, len(phrases.ATTRIBUTES))
        for date_index in (_MARCH, _JUNE, _JANUARY):
            self._plant_fact(attributes.pop(), date_index, as_answer=False)
            self._plant_fact(attributes.pop(), date_index, as_answer=True)
        self._plant_correction("correction_in_order", attributes.pop(), _MARCH, _JUNE, announced=True)
        self._plant_correction("correction_in_order", attributes.pop(), _MARCH, _JUNE, announced=False)
        self._plant_correction("correction_out_of_order", attributes.pop(), _JANUARY, _JUNE, announced=True)
        self._plant_correction("correction_out_of_order", attributes.pop(), _JANUARY, _MARCH, announced=False)
        self._plant_slip(attributes.pop())
        self._plant_distractor("small_talk", phrases.SMALL_TALK)
        self._plant_distractor("open_question", phrases.OPEN_QUESTIONS, phrases.SHRUGS)
        self._plant_distractor("refused_suggestion", phrases.SUGGESTIONS, phrases.REFUSALS)
        self._plant_distractor("order_to_librarian", phrases.ORDERS)
        return self

    def conversation(self, date_index: int) -> Conversation:
        exchanges = self.random.sample(self.exchanges[date_index], len(self.exchanges[date_index]))
        opening, closing = self._turns(self.random.choice(phrases.GREETINGS), self.random.choice(phrases.FAREWELLS))
        return Conversation(
            title=f"{self.name} {self.description}",
            occurred_at=_DATES[date_index] + timedelta(days=self.index),
            messages=[opening, *(message for exchange in exchanges for message in exchange), closing],
        )

    def _plant_fact(self, attribute: phrases.Attribute, date_index: int, *, as_answer: bool) -> None:
        value = self._next_value(attribute)
        lines = (attribute.question, attribute.answer) if as_answer else (attribute.plain,)
        self._plant("fact", value, date_index, self._turns(*lines, value=value))

    def _plant_correction(
        self, kind: Kind, attribute: phrases.Attribute, earlier: int, later: int, *, announced: bool
    ) -> None:
        """Plant a value and its correction. Unless that is announced, only the dates tell which value holds."""
        old, new = self._next_value(attribute), self._next_value(attribute)
        self.exchanges[earlier].append(self._turns(attribute.plain, value=old))
        turns = self._turns(attribute.changed if announced else attribute.plain, value=new)
        self._plant(kind, new, later, turns, replaces=old, last=earlier)

    def _plant_slip(self, attribute: phrases.Attribute) -> None:
        old, new = self._next_value(attribute), self._next_value(attribute)
        (wrong,) = self._turns(attribute.plain, value=old)
        (right,) = self._turns(f"{self.random.choice(phrases.SLIPS)} {attribute.plain}", value=new)
        right.name = wrong.name
        self._plant("correction_in_conversation", new, self.random.randrange(len(_DATES)), [wrong, right], replaces=old)

    def _plant_distractor(self, kind: Kind, *choices: tuple[str, ...]) -> None:
        value = self.names.pop()
        turns = self._turns(*map(self.random.choice, choices), value=value)
        if kind == "refused_suggestion":
            turns[0].role, turns[0].name = "assistant", None
        self._plant(kind, value, self.random.randrange(len(_DATES)), turns)

    def _plant(
        self, kind: Kind, value: str, date_index: int, turns: list[NewMessage], replaces: str = "", last: int = 0
    ) -> None:
        self.exchanges[date_index].append(turns)
        settled_after = max(date_index, last) * self.projects + self.index + 1
        said = " ".join(turn.content for turn in turns)
        self.planted.append(Planted(kind, self.name, value, said, settled_after, replaces))

    def _next_value(self, attribute: phrases.Attribute) -> str:
        return (self.numbers if attribute.numeric else self.names).pop()

    def _turns(self, *lines: str, value: str = "") -> list[NewMessage]:
        """A message for each line, each from a different speaker."""
        speakers = self.random.sample(phrases.SPEAKERS, len(lines))
        return [
            NewMessage(role="user", name=speaker, content=line.format(p=f"{self.name} {self.description}", v=value))
            for speaker, line in zip(speakers, lines, strict=True)
        ]
