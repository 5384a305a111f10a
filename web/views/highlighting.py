"""Marks quotes in a rendered message, and a query's words in a snippet."""

import re
from collections.abc import Iterable
from html import escape, unescape

from wikifold.base.language.terms import analyse, fold, split
from wikifold.markdown.links import plain

_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"\w+")
_CLOSING = re.compile(r"[.!?。！？)\"”’%]*")
_SHORTEST_PREFIX = 3


def mark_quotes(html: str, quotes: Iterable[str]) -> str | None:
    """The renderer's HTML with each quote marked, or None if rendering has left one unrecognisable.

    A quote is a piece of Markdown source, so only letters and digits are compared.
    """
    pieces = _TAG.split(html)
    texts = [unescape(piece) for piece in pieces[::2]]
    whole = "".join(texts)
    places = [place for place, character in enumerate(whole) if character.isalnum()]
    letters = _letters(whole)
    spans = []
    for quote in quotes:
        wanted = next((form for form in (_letters(quote), _letters(plain(quote))) if form and form in letters), None)
        if wanted is None:
            return None
        first = letters.index(wanted)
        closing = _CLOSING.match(whole, places[first + len(wanted) - 1] + 1)
        assert closing
        spans.append((places[first], closing.end()))
    start = 0
    for index, text in enumerate(texts):
        if text.strip(" \n") or "\n" not in text:  # the line breaks between a table's or a list's tags are no text
            pieces[2 * index] = _marked(text, [(first - start, end - start) for first, end in spans])
        start += len(text)
    return "".join(pieces)


def mark_verbatim(text: str, quotes: Iterable[str]) -> str:
    spans = [(first, first + len(quote)) for quote in quotes if (first := text.find(quote)) >= 0]
    return f'<p class="verbatim">{_marked(text, spans)}</p>'


def mark_words(text: str, query: str) -> str:
    """Words are compared as search compares them. The last may be only half typed."""
    asked = analyse(query)
    terms = set(asked.telling or asked.every)
    words = split(query)[0]
    prefix = words[-1] if words and len(words[-1]) >= _SHORTEST_PREFIX and asked.every[-1] in terms else None
    spans = []
    for match in _WORD.finditer(text):
        found = terms.intersection(analyse(match[0]).every)
        if len(split(match[0])[0]) > 1:  # an identifier, or a script without spaces
            inside = (inner for term in found for inner in re.finditer(re.escape(term), match[0], re.IGNORECASE))
            spans += [(match.start() + inner.start(), match.start() + inner.end()) for inner in inside]
        elif found or (prefix and fold(match[0]).startswith(prefix)):
            spans.append(match.span())
    return _marked(text, spans)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _marked(text: str, spans: list[tuple[int, int]]) -> str:
    """Spans may overlap, and reach beyond the text."""
    html, done = [], 0
    for first, end in sorted(spans):
        start = max(first, done)
        if start < min(end, len(text)):
            html.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
            done = end
    return ("".join(html) + escape(text[done:])).replace("</mark><mark>", "").replace("</mark> <mark>", " ")
