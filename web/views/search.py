"""The search screen's results, which also complete titles as someone types."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape, unescape
from typing import Any

from pydantic import ConfigDict, model_validator

from wikifold.base.language.terms import analyse, fold, split
from wikifold.base.text import Text, shorten
from wikifold.base.urls import page_path, transcript_path
from wikifold.markdown.links import plain
from wikifold.markdown.tasks import without_checkbox
from wikifold.operations.operation import arguments_model
from wikifold.operations.search import search
from wikifold.search.service import Result
from wikifold.services.context import RequestContext
from wikifold.web.views.shelves import complete_title

_TITLE_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_RESULTS_PER_PART = 12
_TITLE_COMPLETIONS = 3
_MARKED_CHARACTERS = 2_000
_SNIPPET_CHARACTERS = 360

_SearchArguments: Any = arguments_model(search, "query", "limit", "mode")

_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"\w+")
_CLOSING = re.compile(r"[.!?。！？)\"”’%]*")
_MIN_PREFIX = 3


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
    lines = _TITLE_LINK.sub(r"\1", without_checkbox(snippet) if result and result.state else snippet).split("\n")
    first = next((index for index, line in enumerate(lines) if "<mark>" in mark_words(line, query)), 0)
    excerpt = shorten(" ".join(lines[first:]), _SNIPPET_CHARACTERS)
    return SearchHit(path, mark_words(title, query), mark_words(excerpt, query), result)


# Marks quotes in a rendered message, and a query's words in a snippet.


def mark_quotes(html: str, quotes: Iterable[str]) -> str | None:
    """The renderer's HTML with each quote marked, or None if rendering has left one unrecognisable.

    A quote is a piece of Markdown source, so only letters and digits are compared.
    """
    pieces = _TAG.split(html)
    texts = [unescape(piece) for piece in pieces[::2]]
    full_text = "".join(texts)
    offsets = [place for place, character in enumerate(full_text) if character.isalnum()]
    letters = _letters(full_text)
    spans = []
    for quote in quotes:
        needle = next((form for form in (_letters(quote), _letters(plain(quote))) if form and form in letters), None)
        if needle is None:
            return None
        first = letters.index(needle)
        closing = _CLOSING.match(full_text, offsets[first + len(needle) - 1] + 1)
        assert closing
        spans.append((offsets[first], closing.end()))
    start = 0
    for index, text in enumerate(texts):
        if text.strip(" \n") or "\n" not in text:  # the line breaks between a table's or a list's tags are no text
            pieces[2 * index] = _mark_spans(text, [(first - start, end - start) for first, end in spans])
        start += len(text)
    return "".join(pieces)


def mark_verbatim(text: str, quotes: Iterable[str]) -> str:
    spans = [(first, first + len(quote)) for quote in quotes if (first := text.find(quote)) >= 0]
    return f'<p class="verbatim">{_mark_spans(text, spans)}</p>'


def mark_words(text: str, query: str) -> str:
    """HTML with the query's words marked. They are compared as search compares them; the last may be half typed."""
    analysis = analyse(query)
    terms = set(analysis.telling or analysis.every)
    words = split(query)[0]
    prefix = words[-1] if words and len(words[-1]) >= _MIN_PREFIX and analysis.every[-1] in terms else None
    spans = []
    for match in _WORD.finditer(text):
        matched_terms = terms.intersection(analyse(match[0]).every)
        if len(split(match[0])[0]) > 1:  # an identifier, or a script without spaces
            inside = (
                inner for term in matched_terms for inner in re.finditer(re.escape(term), match[0], re.IGNORECASE)
            )
            spans += [(match.start() + inner.start(), match.start() + inner.end()) for inner in inside]
        elif matched_terms or (prefix and fold(match[0]).startswith(prefix)):
            spans.append(match.span())
    return _mark_spans(text, spans)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _mark_spans(text: str, spans: list[tuple[int, int]]) -> str:
    """The text as HTML with these spans marked. They may overlap, and reach beyond the text."""
    html, position = [], 0
    for first, end in sorted(spans):
        start = max(first, position)
        if start < min(end, len(text)):
            html.append(f"{escape(text[position:start])}<mark>{escape(text[start:end])}</mark>")
            position = end
    return ("".join(html) + escape(text[position:])).replace("</mark><mark>", "").replace("</mark> <mark>", " ")
