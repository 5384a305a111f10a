"""Grades the pages as a reader finds them. The timeline doesn't count: old values belong there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from wikifold.base.text import ID_PATTERN, one_line
from wikifold.evals import phrases
from wikifold.evals.exam import Kind, Planted
from wikifold.markdown.citations import CITATION
from wikifold.markdown.document import Document
from wikifold.store.tables import Page

_PAGE_LINK = re.compile(rf"Page:({ID_PATTERN})")
_THOUSANDS = re.compile(r"(?<=\b\d\d)[,.'’\s](?=\d{3}(?!\d))")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_REFUSAL = re.compile(
    r"\b(?:no|not|never|against|reject\w*|declin\w+|refus\w+|dismiss\w+|veto\w*|dropp\w+|down|ruled)\b|n['’]t\b", re.I
)
_PROJECTS = {name.casefold() for name, _ in phrases.PROJECTS}


class Mark(BaseModel):
    kind: Kind
    right: bool
    said: str
    on_pages: list[str]  # whatever holds its value, or the one that it replaces


@dataclass(frozen=True)
class _PagePassage:
    text: str
    words: set[str]
    projects: set[str]


def grade(planted: Iterable[Planted], pages: Sequence[Page]) -> list[Mark]:
    passages = list(_passages(pages))
    marks = []
    for item in planted:
        with_value = [passage for passage in passages if item.value.casefold() in passage.words]
        stale = [passage for passage in passages if item.replaces.casefold() in passage.words]
        if item.kind == "fact" or item.replaces:
            right = not stale and any(item.project.casefold() in passage.projects for passage in with_value)
        elif item.kind == "refused_suggestion":  # the prompt lets it be kept, as something that was turned down
            right = all(_REFUSAL.search(passage.text) for passage in with_value)
        else:
            right = not with_value
        on_pages = list(dict.fromkeys(passage.text for passage in (*with_value, *stale)))
        marks.append(Mark(kind=item.kind, right=right, said=item.said, on_pages=on_pages))
    return marks


def _passages(pages: Sequence[Page]) -> Iterator[_PagePassage]:
    titles = {page.id: page.title for page in pages}
    for page in pages:
        document = Document(page.content)
        for label in (page.title, page.shelf, *page.tags, *(piece.title for piece in document.pieces())):
            yield _PagePassage(label, _words(label), set())
        for placed in document.placed():
            text = CITATION.sub("", placed.block.text)
            text = one_line(_PAGE_LINK.sub(lambda link: titles.get(link[1], ""), text))
            # It is about the projects that it names; failing that, those of its heading, and then of its page.
            projects = (_words(label) & _PROJECTS for label in (text, placed.topic, page.title))
            yield _PagePassage(text, _words(text), next(filter(None, projects), set()))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_THOUSANDS.sub("", text).casefold()))
