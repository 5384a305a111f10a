"""The pages as they will be once the plan is applied, so that each decision sees those made before it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from wikifold.base.language.english import Language
from wikifold.base.language.languages import language_of
from wikifold.base.language.sentences import split_sentences
from wikifold.base.language.words import Word, WordKind, is_negation, read_words
from wikifold.base.text import name_key
from wikifold.base.vocabulary import PageType
from wikifold.librarian.planners.local.similarity import BagOfWords
from wikifold.plans.briefing import Briefing, OpenPage
from wikifold.plans.edits.sources import Source
from wikifold.plans.edits.statements import Move
from wikifold.plans.edits.writes import Add
from wikifold.plans.plan import Plan

_SAMPLE = 32  # statements that stand for a page, so that a long one costs no more than a short one
_SECTION_SAMPLE = 8
_CHARACTERS_READ = 3_000  # the rest of a statement is compared as code is, letter by letter
_FENCE = re.compile(r"\n *(?:```|~~~)")


class ParsedStatement(NamedTuple):
    """The parts of a statement that are used to compare it with others."""

    prose: str  # without its speakers and code
    words: list[Word]  # of its prose
    stems: frozenset[str]
    exact: tuple[str, ...]  # numbers, dates, code and negations, in order

    def sentences(self, language: Language) -> list[list[Word]]:
        return [read_words(sentence, language) for sentence in split_sentences(self.prose)]


@lru_cache(maxsize=8_000)
def parse_statement(text: str, speakers: tuple[str, ...], language: Language) -> ParsedStatement:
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
    stems = frozenset(word.stem for word in words if word.weight)
    return ParsedStatement(prose[:_CHARACTERS_READ], words, stems, (*exact, *code))


@dataclass(eq=False)
class DraftStatement:
    handle: str
    heading: str
    text: str
    speakers: tuple[str, ...]
    parsed: ParsedStatement
    by_hand: bool = False


@dataclass(eq=False)
class DraftPage:
    id: str
    title: str
    language: Language
    statements: list[DraftStatement] = field(default_factory=list)
    type: PageType = "concept"
    briefed: OpenPage | None = None  # the page before this plan
    parent: "DraftPage | None" = None  # what it was split from
    is_new: bool = False
    is_changed: bool = False

    @property
    def may_rename(self) -> bool:
        is_renamable = self.is_new or not (self.briefed is None or self.briefed.title_by_hand or self.briefed.hidden)
        return is_renamable and self.type != "person" and ": " not in self.title  # an offshoot keeps its family name

    def sample(self) -> list[DraftStatement]:
        return self.statements[:: len(self.statements) // _SAMPLE + 1]

    def sections(self) -> dict[str, list[DraftStatement]]:
        sections: dict[str, list[DraftStatement]] = {}
        for statement in self.statements:
            sections.setdefault(statement.heading, []).append(statement)
        return sections

    def bag(self) -> BagOfWords:
        return self.bag_of(self.title, self.sample())

    def section_bags(self) -> dict[str, BagOfWords]:
        # From its opening statements, which stay the same as the section grows, and so does their embedding.
        return {
            heading: self.bag_of(heading, statements[:_SECTION_SAMPLE])
            for heading, statements in self.sections().items()
        }

    def bag_of(self, name: str, statements: list[DraftStatement]) -> BagOfWords:
        name_words = parse_statement(name, (), self.language).words
        statement_words = [word for statement in statements for word in statement.parsed.words]
        return BagOfWords([*name_words, *name_words, *statement_words], self.language, first_names(statements))


def first_names(statements: list[DraftStatement]) -> frozenset[str]:
    """The speakers' first names in lower case. They come up often, and are not the subject."""
    return frozenset(speaker.partition(" ")[0].lower() for statement in statements for speaker in statement.speakers)


class DraftPages:
    """The open pages and the new ones, and the plan that gets them there."""

    def __init__(self, briefing: Briefing) -> None:
        self.plan = Plan()
        self.pages = [_to_draft_page(page) for page in briefing.open_pages]
        self._listed = {name_key(page.title): page for page in briefing.pages}
        self._pairs: list[tuple[DraftPage, DraftStatement, DraftStatement]] = []

    def find_by_title(self, title: str, language: Language) -> DraftPage | None:
        """The page with this title, even if it was only listed."""
        key = name_key(title)
        draft = next((page for page in self.pages if page.title.casefold() == title.casefold()), None)
        if draft or not (listed := self._listed.get(key)):
            return draft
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
        parsed = parse_statement(text, speakers, page.language)
        page.statements.append(DraftStatement(f"a{len(self.plan.add)}", heading, text, speakers, parsed))
        page.is_changed = True
        if after:
            self._pairs.append((page, after, page.statements[-1]))

    def finish(self) -> Plan:
        # Last, when headings are settled. A move keeps its statements together, the first staying where it is.
        for page, first, second in self._pairs:
            if not first.by_hand and first.heading == second.heading:
                self.plan.move.append(
                    Move(statements=[first.handle, second.handle], page=page.id, heading=first.heading)
                )
        return self.plan

    def move(self, statements: list[DraftStatement], origin: DraftPage, page: DraftPage, heading: str) -> None:
        filed_handles = []
        for statement in statements:
            statement.heading = heading
            if add := self.pending_add(statement):
                add.page, add.heading = page.id, heading
            else:
                filed_handles.append(statement.handle)
        if filed_handles:
            self.plan.move.append(Move(statements=filed_handles, page=page.id, heading=heading))
        if page is not origin:
            moved = set(statements)
            origin.statements = [statement for statement in origin.statements if statement not in moved]
            page.statements += statements
        origin.is_changed = page.is_changed = True

    def pending_add(self, statement: DraftStatement) -> Add | None:
        """The edit that adds this statement, if it is not on its page yet."""
        return self.plan.add[int(statement.handle[1:]) - 1] if statement.handle.startswith("a") else None


def _to_draft_page(page: OpenPage) -> DraftPage:
    opening = " ".join(statement.text[:300] for statement in page.statements[:6])
    language = language_of(f"{page.page.title} {opening}")
    drafts = [
        DraftStatement(
            briefed.handle,
            briefed.heading,
            briefed.text,
            briefed.speakers,
            parse_statement(briefed.text, briefed.speakers, language),
            briefed.by_hand,
        )
        for briefed in page.statements
    ]
    return DraftPage(page.page.id, page.page.title, language, drafts, page.page.type, briefed=page)
