"""The pages as they will be once the plan is applied, so that each decision sees those made before it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from wikifold.librarian.briefing.parts import Briefing, OpenPage
from wikifold.librarian.plan import Add, Move, Plan, Source
from wikifold.librarian.planners.local.bags import Bag
from wikifold.librarian.planners.local.language import Language
from wikifold.librarian.planners.local.languages import language_of
from wikifold.librarian.planners.local.words import Kind, Word, is_negation, read_words
from wikifold.text import name_key
from wikifold.vocabulary import PageType

_SAMPLE = 32  # statements that stand for a page, so that a long one costs no more than a short one
_SECTION_SAMPLE = 8
_CHARACTERS_READ = 3_000  # the rest of a statement is compared as code is, letter by letter
_FENCE = re.compile(r"\n *(?:```|~~~)")


class Reading(NamedTuple):
    """What is compared of a statement."""

    words: list[Word]  # of its prose
    stems: frozenset[str]
    exact: tuple[str, ...]  # numbers, dates, code and negations, in order


@lru_cache(maxsize=8_000)
def read_statement(text: str, speakers: tuple[str, ...], language: Language) -> Reading:
    for speaker in speakers:
        text = text.replace(f"{speaker}: ", "").replace(f"{speaker.capitalize()}: ", "")
    prose, *code = _FENCE.split("\n" + text, maxsplit=1)
    words = read_words(prose[:_CHARACTERS_READ], language)
    code += [prose[_CHARACTERS_READ:]] if len(prose) > _CHARACTERS_READ else []
    exact = [
        "not" if is_negation(word, language) else word.stem
        for word in words
        if word.kind in (Kind.NUMBER, Kind.TIME, Kind.LITERAL) or is_negation(word, language)
    ]
    return Reading(words, frozenset(word.stem for word in words if word.weight), (*exact, *code))


@dataclass(eq=False)
class Entry:
    handle: str
    heading: str
    text: str
    speakers: tuple[str, ...]
    reading: Reading
    by_hand: bool = False


@dataclass(eq=False)
class Draft:
    id: str
    title: str
    language: Language
    entries: list[Entry] = field(default_factory=list)
    type: PageType = "concept"
    was: OpenPage | None = None  # as briefed
    parent: "Draft | None" = None  # what it was split from
    is_new: bool = False
    is_changed: bool = False

    @property
    def may_rename(self) -> bool:
        is_known = self.is_new or not (self.was is None or self.was.title_by_hand or self.was.hidden)
        return is_known and self.type != "person" and ": " not in self.title  # an offshoot keeps its family name

    def sample(self) -> list[Entry]:
        return self.entries[:: len(self.entries) // _SAMPLE + 1]

    def sections(self) -> dict[str, list[Entry]]:
        sections: dict[str, list[Entry]] = {}
        for entry in self.entries:
            sections.setdefault(entry.heading, []).append(entry)
        return sections

    def bag(self) -> Bag:
        return self.bag_of(self.title, self.sample())

    def section_bags(self) -> dict[str, Bag]:
        # From its opening statements, which stay the same as the section grows, and so does their embedding.
        return {
            heading: self.bag_of(heading, entries[:_SECTION_SAMPLE]) for heading, entries in self.sections().items()
        }

    def bag_of(self, name: str, entries: list[Entry]) -> Bag:
        named = read_statement(name, (), self.language).words
        said = [word for entry in entries for word in entry.reading.words]
        return Bag([*named, *named, *said], self.language, first_names(entries))


def first_names(entries: list[Entry]) -> frozenset[str]:
    """Of those who spoke, in lower case: they come up often, and are not the subject."""
    return frozenset(speaker.partition(" ")[0].lower() for entry in entries for speaker in entry.speakers)


class Drafts:
    """The open pages and the new ones, and the plan that gets them there."""

    def __init__(self, briefing: Briefing) -> None:
        self.plan = Plan()
        self.pages = [_draft_of(page) for page in briefing.open_pages]
        self._listed = {name_key(page.title): page for page in briefing.pages}
        self._pairs: list[tuple[Draft, Entry, Entry]] = []

    def titled(self, title: str, language: Language) -> Draft | None:
        """The page with this title, even if it was only listed."""
        key = name_key(title)
        found = next((page for page in self.pages if page.title.casefold() == title.casefold()), None)
        if found or not (listed := self._listed.get(key)):
            return found
        if all(page.id != listed.id for page in self.pages):
            self.pages.append(Draft(listed.id, listed.title, language, type=listed.type))
        return next(page for page in self.pages if page.id == listed.id)

    def create(self, title: str, language: Language, type: PageType = "concept") -> Draft:
        number = sum(page.is_new for page in self.pages) + 1
        self.pages.append(Draft(f"new{number}", title, language, type=type, is_new=True))
        return self.pages[-1]

    def add(
        self,
        page: Draft,
        heading: str,
        text: str,
        speakers: tuple[str, ...],
        sources: list[Source],
        after: Entry | None = None,
    ) -> None:
        self.plan.add.append(Add(page=page.id, heading=heading, text=text, sources=sources))
        reading = read_statement(text, speakers, page.language)
        page.entries.append(Entry(f"a{len(self.plan.add)}", heading, text, speakers, reading))
        page.is_changed = True
        if after:
            self._pairs.append((page, after, page.entries[-1]))

    def finished(self) -> Plan:
        # Last, when headings are settled. A move keeps its statements together, the first staying where it is.
        for page, first, second in self._pairs:
            if not first.by_hand and first.heading == second.heading:
                self.plan.move.append(
                    Move(statements=[first.handle, second.handle], page=page.id, heading=first.heading)
                )
        return self.plan

    def move(self, entries: list[Entry], origin: Draft, page: Draft, heading: str) -> None:
        filed = []
        for entry in entries:
            entry.heading = heading
            if add := self.pending(entry):
                add.page, add.heading = page.id, heading
            else:
                filed.append(entry.handle)
        if filed:
            self.plan.move.append(Move(statements=filed, page=page.id, heading=heading))
        if page is not origin:
            moved = set(entries)
            origin.entries = [entry for entry in origin.entries if entry not in moved]
            page.entries += entries
        origin.is_changed = page.is_changed = True

    def pending(self, entry: Entry) -> Add | None:
        """The edit that adds this entry, if it is not on its page yet."""
        return self.plan.add[int(entry.handle[1:]) - 1] if entry.handle.startswith("a") else None


def _draft_of(page: OpenPage) -> Draft:
    opening = " ".join(statement.text[:300] for statement in page.statements[:6])
    language = language_of(f"{page.page.title} {opening}")
    entries = [
        Entry(s.handle, s.heading, s.text, s.speakers, read_statement(s.text, s.speakers, language), s.by_hand)
        for s in page.statements
    ]
    return Draft(page.page.id, page.page.title, language, entries, page.page.type, was=page)
