"""The search screen's results, which also complete titles as someone types."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, model_validator

from wikifold.base.text import Text, shorten
from wikifold.base.urls import page_path, transcript_path
from wikifold.operations.operation import arguments_model
from wikifold.operations.search import search
from wikifold.search.results import Result
from wikifold.services.context import RequestContext
from wikifold.web.views.highlighting import mark_words
from wikifold.web.views.shelves import complete_title

_TITLE_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_RESULTS_PER_PART = 12
_TITLE_COMPLETIONS = 3
_MARKED_CHARACTERS = 2_000
_SNIPPET_CHARACTERS = 360

_SearchArguments: Any = arguments_model(search, "query", "limit", "mode")


class SearchQuery(_SearchArguments):  # type: ignore[misc]
    """The search screen's address: the words as `q`, and the wiki, filters and cursor as `search` takes them."""

    model_config = ConfigDict(extra="ignore")

    q: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Drop blank fields, since a form also sends the filters that were left empty."""
        return {name: value for name, value in fields.items() if value and str(value).strip()}

    @property
    def filters(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None and name not in ("q", "wiki", "cursor")}


@dataclass(frozen=True)
class SearchHit:
    path: str
    title: str  # HTML
    snippet: str  # HTML
    result: Result | None = None  # unset for a page that was found by the letters of its name alone


def find_results(ctx: RequestContext, question: SearchQuery) -> tuple[list[SearchHit], str | None]:
    """The results and their next cursor. Search knows only whole words, so titles that complete one come first."""
    if not question.q:
        return [], None
    results = search(ctx, question.q, question.wiki, _RESULTS_PER_PART, cursor=question.cursor, **question.filters)
    hits = highlight_results(results.results, question.q)
    if question.wiki and not (question.filters or question.cursor):
        by_path = {hit.path: hit for hit in hits}
        title_hits = [
            by_path.get(page_path(page.id)) or _highlight(page_path(page.id), page.title, page.summary, question.q)
            for page in complete_title(ctx, question.wiki, question.q[:_MARKED_CHARACTERS], _TITLE_COMPLETIONS)
        ]
        hits = title_hits + [hit for hit in hits if hit not in title_hits]
    return hits, results.next_cursor


def highlight_results(results: list[Result], query: str) -> list[SearchHit]:
    return [_highlight(_path(result), result.title, result.snippet, query, result) for result in results]


def _path(result: Result) -> str:
    kind, _, subject_id = result.ref.partition(":")
    return page_path(subject_id) if kind == "Page" else transcript_path(subject_id, result.message)


def _highlight(path: str, title: str, snippet: str, query: str, result: Result | None = None) -> SearchHit:
    query = query[:_MARKED_CHARACTERS]
    # A snippet's lines are blocks or turns. Those before the first match would push it out of sight.
    lines = _TITLE_LINK.sub(r"\1", snippet).split("\n")
    first = next((index for index, line in enumerate(lines) if "<mark>" in mark_words(line, query)), 0)
    excerpt = shorten(" ".join(lines[first:]), _SNIPPET_CHARACTERS)
    return SearchHit(path, mark_words(title, query), mark_words(excerpt, query), result)
