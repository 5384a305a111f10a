"""The pages as they will be once the plan is applied, so that each decision sees those made before it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from wikifold.base.language.language import Language
from wikifold.base.language.languages import language_of
from wikifold.base.language.words import Word, WordKind, is_negation, read_words
from wikifold.base.text import name_key
from wikifold.base.vocabulary import PageType
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.plans.briefing import Briefing, OpenPage
from wikifold.plans.plan import Add, Move, Plan, Source

_SAMPLE = 32  # statements that stand for a page, so that a long one costs no more than a short one
_SECTION_SAMPLE = 8
_CHARACTERS_READ = 3_000  # the rest of a statement is compared as code is, letter by letter
_FENCE = re.compile(r"\n *(?:```|~~~)")


class ParsedStatement(NamedTuple):
    """What is compared of a statement."""

    words: list[Word]  # of its prose
    stems: frozenset[str]
    exact: tuple[str, ...]  # numbers, dates, code and negations, in order


@lru_cache(maxsize=8_000)
def read_statement(text: str, speakers: tuple[str, ...], language: Language) -> ParsedStatement:
    for speaker in speakers:
        text = text.replace(f"{speaker}: ", "").replace(f"{speaker.capitalize()}: ", "")
    prose, *code = _FENCE.split("\n" + text, maxsplit=1)
    words = read_words(prose[:_CHARACTERS_READ], language)
    code += [prose[_CHARACTERS_READ:]] if len(prose) > _CHARACTERS_READ else []
    exact = [
        "not" if is_negation(word, language) else word.stem
        for word in words
        if word.kind in (WordKind.NUMBER, WordKind.TIME, WordKind.LITERAL) or is_negation(word, language)
    ]
    return ParsedStatement(words, frozenset(word.stem for word in words if word.weight), (*exact, *code))


@dataclass(eq=False)
class DraftStatement:
    handle: str
    heading: str
    text: str
    speakers: tuple[str, ...]
    reading: ParsedStatement
    by_hand: bool = False


@dataclass(eq=False)
class DraftPage:
    id: str
    title: str
    language: Language
    entries: list[DraftStatement] = field(default_factory=list)
    type: PageType = "concept"
    was: OpenPage | None = None  # as briefed
    parent: "DraftPage | None" = None  # what it was split from
    is_new: bool = False
    is_changed: bool = False

    @property
    def may_rename(self) -> bool:
        is_known = self.is_new or not (self.was is None or self.was.title_by_hand or self.was.hidden)
        return is_known and self.type != "person" and ": " not in self.title  # an offshoot keeps its family name

    def sample(self) -> list[DraftStatement]:
        return self.entries[:: len(self.entries) // _SAMPLE + 1]

    def sections(self) -> dict[str, list[DraftStatement]]:
        sections: dict[str, list[DraftStatement]] = {}
        for entry in self.entries:
            sections.setdefault(entry.heading, []).append(entry)
        return sections

    def bag(self) -> BagOfWords:
        return self.bag_of(self.title, self.sample())

    def section_bags(self) -> dict[str, BagOfWords]:
        # From its opening statements, which stay the same as the section grows, and so does their embedding.
        return {
            heading: self.bag_of(heading, entries[:_SECTION_SAMPLE]) for heading, entries in self.sections().items()
        }

    def bag_of(self, name: str, entries: list[DraftStatement]) -> BagOfWords:
        named = read_statement(name, (), self.language).words
        said = [word for entry in entries for word in entry.reading.words]
        return BagOfWords([*named, *named, *said], self.language, first_names(entries))


def first_names(entries: list[DraftStatement]) -> frozenset[str]:
    """Of those who spoke, in lower case: they come up often, and are not the subject."""
    return frozenset(speaker.partition(" ")[0].lower() for entry in entries for speaker in entry.speakers)


class DraftPages:
    """The open pages and the new ones, and the plan that gets them there."""

    def __init__(self, briefing: Briefing) -> None:
        self.plan = Plan()
        self.pages = [_draft_of(page) for page in briefing.open_pages]
        self._listed = {name_key(page.title): page for page in briefing.pages}
        self._pairs: list[tuple[DraftPage, DraftStatement, DraftStatement]] = []

    def titled(self, title: str, language: Language) -> DraftPage | None:
        """The page with this title, even if it was only listed."""
        key = name_key(title)
        found = next((page for page in self.pages if page.title.casefold() == title.casefold()), None)
        if found or not (listed := self._listed.get(key)):
            return found
        if all(page.id != listed.id for page in self.pages):
            self.pages.append(DraftPage(listed.id, listed.title, language, type=listed.type))
        return next(page for page in self.pages if page.id == listed.id)

    def create(self, title: str, language: Language, type: PageType = "concept") -> DraftPage:
        number = sum(page.is_new for page in self.pages) + 1
        self.pages.append(DraftPage(f"new{number}", title, language, type=type, is_new=True))
        return self.pages[-1]

    def add(
        self,
        page: DraftPage,
        heading: str,
        text: str,
        speakers: tuple[str, ...],
        sources: list[Source],
        after: DraftStatement | None = None,
    ) -> None:
        self.plan.add.append(Add(page=page.id, heading=heading, text=text, sources=sources))
        reading = read_statement(text, speakers, page.language)
        page.entries.append(DraftStatement(f"a{len(self.plan.add)}", heading, text, speakers, reading))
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

    def move(self, entries: list[DraftStatement], origin: DraftPage, page: DraftPage, heading: str) -> None:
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

    def pending(self, entry: DraftStatement) -> Add | None:
        """The edit that adds this entry, if it is not on its page yet."""
        return self.plan.add[int(entry.handle[1:]) - 1] if entry.handle.startswith("a") else None


def _draft_of(page: OpenPage) -> DraftPage:
    opening = " ".join(statement.text[:300] for statement in page.statements[:6])
    language = language_of(f"{page.page.title} {opening}")
    entries = [
        DraftStatement(s.handle, s.heading, s.text, s.speakers, read_statement(s.text, s.speakers, language), s.by_hand)
        for s in page.statements
    ]
    return DraftPage(page.page.id, page.page.title, language, entries, page.page.type, was=page)
