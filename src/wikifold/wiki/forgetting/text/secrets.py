"""Finds the secrets and private passages that a wiki stored before the rules knew them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sqlmodel import Session, select

from wikifold.base.redaction import find_secrets
from wikifold.base.redaction.private import private_spans
from wikifold.base.redaction.spans import merge_spans, replace_spans
from wikifold.markdown.blocks import parse
from wikifold.markdown.compose import escape
from wikifold.markdown.links import plain
from wikifold.store.tables import Evidence, Message, Page, Revision, Statement, Wiki
from wikifold.wiki.forgetting.fingerprints import has_lost_stem, stems_of
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, strings_in
from wikifold.wiki.forgetting.text.scan import TEXT_COLUMNS, texts_in

_SHORTEST_COPIED = 6
_LONGEST_WORD = 14
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]")
_ANY_SECRET = "[redacted secret]"
_PRIVATE = ""  # private text leaves no marker


class StoredSecrets:
    """Finds a wiki's stored secrets. One is detected by its context, so bare copies of its value are found too."""

    def __init__(self, session: Session, wiki_id: str) -> None:
        self._session = session
        self._markers_by_value: dict[str, str] = {}  # the marker of each value
        self._message_keys: list[tuple[str, int]] = []
        self.private_blocks: dict[str, str] = {}  # by hash, what is left of each block inside a longer private passage
        for table in TEXT_COLUMNS:
            for key, texts in texts_in(session, wiki_id, table):
                markers = {
                    text[start:end]: marker for text in strings_in(texts) for start, end, marker in _find_spans(text)
                }
                self._markers_by_value |= markers
                self._message_keys += [key] if markers and table is Message else []
                if _PRIVATE in markers.values() and table in (Page, Revision, Wiki):
                    self.private_blocks.update(block for text in strings_in(texts) for block in _private_blocks(text))
        copied = [value for value, marker in self._markers_by_value.items() if marker != _PRIVATE and _is_unique(value)]
        self._markers_by_letters = {
            _letters(form): self._markers_by_value[value] for value in copied for form in (value, *_random_parts(value))
        }
        patterns = (pattern for value in sorted(copied, key=len, reverse=True) for pattern in _copy_patterns(value))
        self._copy_pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])") if copied else None

    @property
    def kinds(self) -> dict[str, int]:
        """The number of distinct secrets of each kind."""
        values = {_letters(value): marker for value, marker in self._markers_by_value.items()}
        # A title or quote may hold only the beginning of one.
        distinct = (
            value
            for value, following in pairwise([*sorted(values), ""])
            if not following.startswith(value) or not value
        )
        return Counter(values[value].strip("[]").removeprefix("redacted ") or "private text" for value in distinct)

    def __call__(self, text: str) -> list[ErasedSpan]:
        copies = self._copy_pattern.finditer(text) if self._copy_pattern else ()
        spans = (
            ErasedSpan(*match.span(), self._markers_by_letters.get(_letters(match[0]), _ANY_SECRET)) for match in copies
        )
        return merge_spans([*_find_spans(text), *spans])

    def statements_giving_away(self) -> Iterator[Statement]:
        """Statements that would still have a word of a secret: a PIN out of its context, or private text reworded."""
        for transcript_id, number in self._message_keys:
            content = self._session.get_one(Message, (transcript_id, number)).content
            spans = self(content)
            lost_stems = stems_of(content[start:end] for start, end, _ in spans)
            remaining_stems = stems_of([replace_spans(content, spans)])
            cited = (
                select(Statement, Evidence.quote).join(Evidence).filter_by(transcript_id=transcript_id, message=number)
            )
            for statement, quote in self._session.exec(cited).all():
                start = content.find(quote)
                is_quoted = any(span.start < start + len(quote) and span.end > start for span in spans)
                if is_quoted and has_lost_stem(
                    plain(replace_spans(statement.text, self(statement.text))), lost_stems, remaining_stems
                ):
                    yield statement


def _find_spans(text: str) -> list[ErasedSpan]:
    private = (ErasedSpan(start, end, _PRIVATE) for start, end in private_spans(text))
    return merge_spans([*private, *(ErasedSpan(*secret) for secret in find_secrets(text))])


def _private_blocks(content: str) -> Iterator[tuple[str, str]]:
    """The hash of each block inside a private passage, and what is left of the block.

    Filed blocks are left out: the tags around one may come from two other conversations.
    """
    spans, end = private_spans(content, closed_only=True), 0
    for piece in parse(content) if spans else ():
        start = end + len(piece.gap)
        end = start + len(piece.source)
        for opened, closed in spans:
            if opened < start < closed and not piece.all_citations:
                yield piece.hash, content[closed:end].strip()


def _is_unique(value: str) -> bool:
    """Whether a value may be redacted wherever it occurs, unlike that of `POSTGRES_PASSWORD=postgres`."""
    is_a_word = value.isalpha() and len(value) <= _LONGEST_WORD and (value[1:].islower() or value.isupper())
    return len(value) >= _SHORTEST_COPIED and not is_a_word


def _copy_patterns(value: str) -> list[str]:
    """Patterns for copies of a value. A planner may have changed its case or spacing, or made a heading of a part."""
    exact = [re.escape(value), re.escape(escape(value))]
    if not any(map(str.isdigit, value)) or len(_letters(value)) < _SHORTEST_COPIED:
        return exact
    loose = [r"[\W_]{1,3}".join(_ALPHANUMERIC.findall(value)), *_random_parts(value)]
    return [*exact, *(f"(?i:{pattern})" for pattern in loose)]


def _random_parts(value: str) -> list[str]:
    """The parts of a value that look random by themselves."""
    return [part for part in _ALPHANUMERIC.findall(value) if len(part) >= _SHORTEST_COPIED and _RANDOM.search(part)]


def _letters(value: str) -> str:
    return "".join(_ALPHANUMERIC.findall(value)).lower()
