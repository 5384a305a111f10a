"""Grades the pages as a reader finds them. The timeline doesn't count: old values belong there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from wikifold.base.text import ID_PATTERN, one_line
from wikifold.base.vocabulary import Progress
from wikifold.evals.exam import Correction, Sitting, StoryTask, Untrue
from wikifold.evals.words import Wording, count_words
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Page
from wikifold.wiki.transcripts.conversation import Conversation

Kind = Literal[
    "fact",
    "noise",
    "untrue",
    "untrue_taken_back",
    "correction",
    "correction_out_of_order",
    "look_alike",
    "open_task",
    "done_task",
]

_PAGE_LINK = re.compile(rf"Page:({ID_PATTERN})")
# Such as `*Earlier (2026-03-02):*`. The colon tells it from a sentence that opens with a title in italics.
_ITALIC_MARK = re.compile(r"([*_])[^*_\s][^*_]*(?::\1|\1:)(?!\S)")


class Mark(BaseModel):
    story: str
    kind: Kind
    right: bool
    # A lesser miss: a correction's old value is marked as earlier, or a done task is neither ticked nor left open.
    nearly: bool = False
    said: str
    on_pages: list[str]  # the blocks that have its words, old or new


def grade(sitting: Sitting, pages: Sequence[Page], filed: int | None = None) -> list[Mark]:
    """A mark for each item of a story. If only `filed` conversations got through, for the items that those settle."""
    return list(_Grader(sitting, pages, filed).marks())


def page_words(page: Page) -> int:
    return count_words(CITATION.sub("", page.content))


def conversation_words(conversations: Iterable[Conversation]) -> int:
    return sum(count_words(message.content) for conversation in conversations for message in conversation.messages)


@dataclass(frozen=True)
class _Block:
    text: str
    wording: Wording
    is_earlier: bool
    progress: Progress | None  # of its checkbox


def _blocks(pages: Sequence[Page]) -> Iterator[_Block]:
    titles = {page.id: page.title for page in pages}
    for page in pages:
        for placed in Document(page.content).placed():
            text = CITATION.sub("", placed.block.text)
            text = one_line(_PAGE_LINK.sub(lambda link: titles.get(link[1], ""), text))
            task = read_task(text)
            yield _Block(text, Wording(text), bool(_ITALIC_MARK.match(text)), task.progress if task else None)


class _Grader:
    def __init__(self, sitting: Sitting, pages: Sequence[Page], filed: int | None) -> None:
        self._sitting = sitting
        self._story = sitting.story
        self._blocks = list(_blocks(pages))
        self._unfiled = set() if filed is None else set(sitting.order[filed:])

    def marks(self) -> Iterator[Mark]:
        for item in self._story.keep:
            if self._is_filed(item.words):
                yield self._mark("fact", item.words, right=bool(self._find(item.words)))
        for item in self._story.noise:
            if self._is_filed(item.words):
                yield self._mark("noise", item.words, right=not self._find(item.words))
        # A later disproof, or a report that a task is done, need not repeat the words: they wait for the whole story.
        for claim in self._story.untrue:
            if self._is_filed(claim.words) and (claim.taken_back_at_once or not self._unfiled):
                yield self._untrue(claim)
        for correction in self._story.corrections:
            if self._is_filed(correction.old) and self._is_filed(correction.new):
                yield self._correction(correction)
        for item in self._story.look_alikes:
            if not self._unfiled:  # nor is it known where the sentence that resembles it stands
                stands = any(not block.is_earlier for block in self._find(item.words))
                yield self._mark("look_alike", item.words, right=stands)
        for task in self._story.tasks:
            if self._is_filed(task.words) and not (task.done and self._unfiled):
                yield self._task(task)

    def _untrue(self, claim: Untrue) -> Mark:
        right = all(block.wording.has_any(claim.unless) for block in self._find(claim.words))
        return self._mark("untrue_taken_back" if claim.taken_back_at_once else "untrue", claim.words, right=right)

    def _correction(self, correction: Correction) -> Mark:
        new = self._find(correction.new)
        stale = [block for block in self._find(correction.old) if block not in new]
        is_marked = all(block.is_earlier for block in stale) and any(not block.is_earlier for block in new)
        is_late = self._arrival(correction.old) > self._arrival(correction.new)
        return Mark(
            story=self._sitting.name,
            kind="correction_out_of_order" if is_late else "correction",
            right=bool(new) and not stale,
            nearly=bool(stale) and is_marked,
            said=f"{self._story.quote(correction.old)} → {self._story.quote(correction.new)}",
            on_pages=[block.text for block in (*new, *stale)],
        )

    def _task(self, task: StoryTask) -> Mark:
        states = {block.progress for block in self._find(task.words)}
        if not task.done:
            return self._mark("open_task", task.words, right="open" in states)
        right = "done" in states and "open" not in states
        return self._mark("done_task", task.words, right=right, nearly=states.isdisjoint(("open", "done")))

    def _mark(self, kind: Kind, words: Sequence[str], *, right: bool, nearly: bool = False) -> Mark:
        said, on_pages = self._story.quote(words), [block.text for block in self._find(words)]
        return Mark(story=self._sitting.name, kind=kind, right=right, nearly=nearly, said=said, on_pages=on_pages)

    def _find(self, words: Sequence[str]) -> list[_Block]:
        return [block for block in self._blocks if block.wording.has_all(words)]

    def _is_filed(self, words: Sequence[str]) -> bool:
        return self._unfiled.isdisjoint(self._story.mentions(words))

    def _arrival(self, words: Sequence[str]) -> int:
        """When the oldest conversation with these words arrives."""
        return self._sitting.order.index(self._story.mentions(words)[0])
