"""Reads stories from a folder, and chooses an exam from them by a seed. docs/scoring.md has their format."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import estimate_tokens, one_line
from wikifold.evals.words import Wording, words_in
from wikifold.wiki.transcripts.conversation import Conversation, Instant

SHIPPED_STORIES = Path(__file__).parent / "stories"

_LATE_EVERY = 3  # in one story of this many, the first conversation arrives last
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def _require_word(phrase: str) -> str:
    if not words_in(phrase):
        raise ValueError("must have a word or a number")
    return phrase


Phrase = Annotated[str, AfterValidator(_require_word)]
Phrases = Annotated[list[Phrase], Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt key would silently change the score


class Item(_Strict):
    words: Phrases
    what: str = ""  # for whoever reads the story


class Untrue(Item):
    taken_back_at_once: bool = False
    unless: list[Phrase] = []


class Correction(_Strict):
    old: Phrases
    new: Phrases


class StoryTask(Item):
    done: bool = False


class DatedConversation(Conversation):
    occurred_at: Instant


class Story(_Strict):
    conversations: Annotated[list[DatedConversation], Field(min_length=1)]  # oldest first
    keep: list[Item] = []
    noise: list[Item] = []
    untrue: list[Untrue] = []
    corrections: list[Correction] = []
    look_alikes: list[Item] = []
    tasks: list[StoryTask] = []

    @model_validator(mode="after")
    def _sort_and_check(self) -> Self:
        self.conversations.sort(key=lambda conversation: conversation.occurred_at)
        for place, words in self._sought():
            if not self.mentions(words):
                raise ValueError(f"{place}: no message has all of {json.dumps(words, ensure_ascii=False)}")
        return self

    def mentions(self, words: Sequence[str]) -> list[int]:
        """The indexes of the conversations in which one message has all these words."""
        return [
            index
            for index, conversation in enumerate(self.conversations)
            if any(Wording(message.content).has_all(words) for message in conversation.messages)
        ]

    def quote(self, words: Sequence[str]) -> str:
        """The first sentence that has all these words, or failing that the first message."""
        texts = [message.content for conversation in self.conversations for message in conversation.messages]
        sentences = [sentence for text in texts for sentence in _SENTENCE_END.split(text)]
        return next(one_line(text) for text in (*sentences, *texts) if Wording(text).has_all(words))

    def _sought(self) -> Iterator[tuple[str, list[str]]]:
        for key in ("keep", "noise", "untrue", "look_alikes", "tasks"):
            for index, item in enumerate(getattr(self, key)):
                yield f"{key}[{index}].words", item.words
        for index, correction in enumerate(self.corrections):
            yield f"corrections[{index}].old", correction.old
            yield f"corrections[{index}].new", correction.new


def load_stories(folder: Path = SHIPPED_STORIES) -> dict[str, Story]:
    """Each `.json` file's story, by the file's name."""
    paths = sorted(path for path in folder.glob("*.json") if not path.name.startswith("."))
    if not paths:
        raise InvalidInputError(f"{folder} has no stories. Each story is a .json file.")
    return {path.stem: _load_story(path) for path in paths}


def _load_story(path: Path) -> Story:
    try:
        found = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidInputError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(found, dict):
        raise InvalidInputError(f'{path} is not a story: it must be one object, with "conversations".')
    try:
        return Story.model_validate(found)
    except ValidationError as error:
        raise InvalidInputError(f"{path} is not a story: {InvalidInputError.of(error.errors())}") from None


@dataclass(frozen=True)
class Sitting:
    """A story as a librarian gets it."""

    name: str
    story: Story
    order: list[int]  # the indexes of its conversations, as they arrive

    @property
    def conversations(self) -> list[Conversation]:
        return [self.story.conversations[index] for index in self.order]


@dataclass(frozen=True)
class Exam:
    seed: int
    sittings: list[Sitting]

    @property
    def conversations(self) -> list[Conversation]:
        return [conversation for sitting in self.sittings for conversation in sitting.conversations]

    def token_counts(self) -> list[int]:
        return [
            sum(estimate_tokens(message.content) for message in conversation.messages)
            for conversation in self.conversations
        ]


def load_exam(seed: int, count: int | None = None, folder: Path = SHIPPED_STORIES) -> Exam:
    """`count` of a folder's stories, or all. With one seed, a shorter exam is the start of a longer one."""
    stories = load_stories(folder)
    if count and count > len(stories):
        raise InvalidInputError(f"{count} stories were asked for, but {folder} has only {len(stories)}.")
    sittings = []
    for place, name in enumerate(Random(seed).sample(list(stories), len(stories))[:count]):
        first, *rest = range(len(stories[name].conversations))
        sittings.append(Sitting(name, stories[name], [first, *rest] if place % _LATE_EVERY else [*rest, first]))
    return Exam(seed, sittings)
