"""Marks quotes in a rendered message, and a query's words in a snippet."""

import re
from collections.abc import Iterable
from html import escape, unescape

from wikifold.base.language.terms import analyse, fold, split
from wikifold.markdown.links import plain

_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"\w+")
_CLOSING = re.compile(r"[.!?。！？)\"”’%]*")
_MIN_PREFIX = 3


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
