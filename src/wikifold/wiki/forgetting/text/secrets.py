"""Finds the secrets and private passages that a wiki stored before the rules knew them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sqlmodel import Session, select

from wikifold.base.redaction import find_secrets
from wikifold.base.redaction.private import private_spans
from wikifold.markdown.blocks import parse
from wikifold.markdown.compose import escape
from wikifold.markdown.links import plain
from wikifold.store.tables import Evidence, Message, Page, Revision, Statement, Wiki
from wikifold.wiki.forgetting.text.eraser import strings_in
from wikifold.wiki.forgetting.text.scan import TEXT_COLUMNS, texts_in
from wikifold.wiki.forgetting.text.spans import ErasedSpan, merge_spans, replace_spans
from wikifold.wiki.forgetting.words import owes, stems_of

_SHORTEST_COPIED = 6
_LONGEST_WORD = 14
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]")
_ANY_SECRET = "[redacted secret]"
_PRIVATE = ""  # private text leaves no marker


class StoredSecrets:
    """A secret is known by what stands near it, so its value is also looked for where it was copied without that."""

    def __init__(self, session: Session, wiki_id: str) -> None:
        self._session = session
        self._found: dict[str, str] = {}  # the marker of each value
        self._messages: list[tuple[str, int]] = []
        self.private_blocks: dict[str, str] = {}  # by hash, what is left of each block inside a longer private passage
        for table in TEXT_COLUMNS:
            for key, texts in texts_in(session, wiki_id, table):
                found = {text[start:end]: marker for text in strings_in(texts) for start, end, marker in _spans(text)}
                self._found |= found
                self._messages += [key] if found and table is Message else []
                if _PRIVATE in found.values() and table in (Page, Revision, Wiki):
                    self.private_blocks.update(block for text in strings_in(texts) for block in _private_blocks(text))
        copied = [value for value, marker in self._found.items() if marker != _PRIVATE and _is_unique(value)]
        self._markers = {_letters(form): self._found[value] for value in copied for form in (value, *_parts(value))}
        patterns = (pattern for value in sorted(copied, key=len, reverse=True) for pattern in _patterns(value))
        self._copy = re.compile(rf"(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])") if copied else None

    @property
    def kinds(self) -> dict[str, int]:
        """How many different ones there are of each kind."""
        values = {_letters(value): marker for value, marker in self._found.items()}
        # A title or quote may hold only the beginning of one.
        whole = (one for one, following in pairwise([*sorted(values), ""]) if not following.startswith(one) or not one)
        return Counter(values[one].strip("[]").removeprefix("redacted ") or "private text" for one in whole)

    def __call__(self, text: str) -> list[ErasedSpan]:
        copies = self._copy.finditer(text) if self._copy else ()
        spans = (ErasedSpan(*match.span(), self._markers.get(_letters(match[0]), _ANY_SECRET)) for match in copies)
        return merge_spans([*_spans(text), *spans])

    def statements_giving_away(self) -> Iterator[Statement]:
        """Those that would still have a word of one: a PIN out of its context, or a private passage reworded."""
        for transcript_id, number in self._messages:
            content = self._session.get_one(Message, (transcript_id, number)).content
            spans = self(content)
            lost = stems_of(content[start:end] for start, end, _ in spans)
            left = stems_of([replace_spans(content, spans)])
            cited = (
                select(Statement, Evidence.quote).join(Evidence).filter_by(transcript_id=transcript_id, message=number)
            )
            for statement, quote in self._session.exec(cited).all():
                start = content.find(quote)
                is_quoted = any(span.start < start + len(quote) and span.end > start for span in spans)
                if is_quoted and owes(plain(replace_spans(statement.text, self(statement.text))), lost, left):
                    yield statement


def _spans(text: str) -> list[ErasedSpan]:
    private = (ErasedSpan(start, end, _PRIVATE) for start, end in private_spans(text))
    return merge_spans([*private, *(ErasedSpan(*secret) for secret in find_secrets(text))])


def _private_blocks(content: str) -> Iterator[tuple[str, str]]:
    """Filed blocks are left out: the tags around one may come from two other conversations."""
    spans, end = private_spans(content, closed_only=True), 0
    for piece in parse(content) if spans else ():
        start = end + len(piece.gap)
        end = start + len(piece.source)
        for opened, closed in spans:
            if opened < start < closed and not piece.all_citations:
                yield piece.hash, content[closed:end].strip()


def _is_unique(value: str) -> bool:
    """`POSTGRES_PASSWORD=postgres` is no reason to redact the word everywhere."""
    is_a_word = value.isalpha() and len(value) <= _LONGEST_WORD and (value[1:].islower() or value.isupper())
    return len(value) >= _SHORTEST_COPIED and not is_a_word


def _patterns(value: str) -> list[str]:
    """A planner may have changed the case or spacing of a value, or made a heading of a part of it."""
    exact = [re.escape(value), re.escape(escape(value))]
    if not any(map(str.isdigit, value)) or len(_letters(value)) < _SHORTEST_COPIED:
        return exact
    loose = [r"[\W_]{1,3}".join(_ALPHANUMERIC.findall(value)), *_parts(value)]
    return [*exact, *(f"(?i:{pattern})" for pattern in loose)]


def _parts(value: str) -> list[str]:
    """Those that look random by themselves."""
    return [part for part in _ALPHANUMERIC.findall(value) if len(part) >= _SHORTEST_COPIED and _RANDOM.search(part)]


def _letters(value: str) -> str:
    return "".join(_ALPHANUMERIC.findall(value)).lower()
