"""The checker's rules for the words that a plan puts on a page."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from wikifold.base import limits
from wikifold.base.text import name_key, new_id, one_line, shorten
from wikifold.markdown import compose
from wikifold.markdown.blocks import block_tokens, parse
from wikifold.markdown.links import Citation, plain, refs_in, split_citations
from wikifold.markdown.relative_dates import relative_words
from wikifold.plans.briefing import MASK
from wikifold.wiki.grounding import ungrounded

_STATEMENT_CHARACTERS = 30_000  # room for a whole window's worth of code
_FAULTS_SHOWN = 4  # of one edit
_NEW_PAGE_LINK = re.compile(r"\bPage:(new\d+)\b")
_BULLET = re.compile(r"\A[-*+] (?!.*\n[-*+] )", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+] \d+")
_HEADING_MARKS = re.compile(r"^#+(?: |$)")  # but "#1" and "#general" are words
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")


class InvalidEditError(Exception):
    """What is wrong with one edit, in words that let a planner fix it."""

    def __init__(self, reason: str, details: str = "") -> None:
        """Only the planner is told the `details`: they may hold other transcripts' words, which a receipt must not."""
        super().__init__(f"{reason}: {details}" if details else reason)
        self.reason = reason


class UnsupportedEditError(InvalidEditError):
    """An edit whose sources are real, but beside the point. It adds no words, so leaving it out loses no fact."""


class TextChecker:
    def __init__(self, titles: Mapping[str, str], new_pages: Mapping[str, str]) -> None:
        """`titles` has every page that may be linked, by id; `new_pages` the id behind each of new1, new2…"""
        self._titles = titles
        self._new_pages = new_pages

    def statement(self, text: str, evidence: str) -> str:
        """Check a statement's text, and return it as it will stand on the page."""
        text = compose.as_prose(self.with_page_ids(_without_bullet(text.strip(), evidence)))
        if not text.strip():
            raise InvalidEditError("the text is empty")
        if len(text) > _STATEMENT_CHARACTERS:
            raise InvalidEditError("the text is too long for one statement")
        if MASK in text:
            raise InvalidEditError("the text holds words that were only quoted from the wiki")
        definitions: dict[str, object] = {}
        if any(token.type in ("heading_open", "hr") for token in block_tokens(text, definitions)) or definitions:
            raise InvalidEditError("the text may not hold a heading, a rule or a link definition")
        try:
            compose.statement_block(text, [Citation(new_id(), 1)])
        except compose.SpliceError:
            raise InvalidEditError("the text is not well-formed Markdown; is a code fence left open?") from None
        if invented := ungrounded(text, evidence):
            raise InvalidEditError(
                f"URLs and code must be copied exactly from the cited messages, which lack {invented}"
            )
        self._check_links(text, evidence)
        return text

    def with_page_ids(self, text: str) -> str:
        """A planner's text with ids in its links to new pages, and without any citations of its own."""
        return split_citations(_NEW_PAGE_LINK.sub(self._link_new_page, text))[0]

    def prose(self, text: str, evidence: str, *, paragraphs: int) -> str:
        text = self.statement(text, evidence)
        pieces = parse(text)
        if len(pieces) > paragraphs or any(piece.kind != "paragraph" for piece in pieces):
            raise InvalidEditError(
                f"the text must be prose: at most {paragraphs} paragraph(s), and no list, table or fence"
            )
        return text

    def consolidation(self, text: str, originals: list[str]) -> str:
        before = "\n\n".join(originals)
        text = self.prose(text, before, paragraphs=1)
        numbers = set(_NUMBER.findall(plain(text)))
        lost = ungrounded(before, text) + [number for number in _NUMBER.findall(plain(before)) if number not in numbers]
        lost += [f"{ref.kind}:{ref.target}" for ref in set(refs_in(before)) - set(refs_in(text))]
        if lost:
            raise InvalidEditError(
                f"the paragraph must keep every number, link and piece of code, and drops {lost[:8]}"
            )
        uses = Counter(words for original in originals for words in relative_words(original))
        if unclear := sorted(words for words in relative_words(text) if uses[words] > 1):
            raise InvalidEditError(
                f"{unclear[0]!r} may be another day in each statement; give the dates, or leave them apart"
            )
        if len(text) < len(before) / 3:
            raise InvalidEditError("the paragraph is too short to keep every fact of its statements")
        return text

    def _link_new_page(self, match: re.Match[str]) -> str:
        if match[1] not in self._new_pages:
            raise InvalidEditError(f"it links {match[0]}, which this plan does not create")
        return f"Page:{self._new_pages[match[1]]}"

    def _check_links(self, text: str, evidence: str) -> None:
        for ref in refs_in(text):
            if ref.kind == "Title":
                resolves = ref.target in map(name_key, self._titles.values())
            else:
                resolves = ref.kind == "Page" and ref.target in self._titles
            # A link that somebody said stays as they said it. Citations are ours alone to make.
            if ref.message is not None or not (resolves or ref.target in name_key(evidence)):
                raise InvalidEditError(f"the link to {ref.target} leads to no page in the briefing")


def _without_bullet(text: str, evidence: str) -> str:
    """Strip a leading bullet. The sign in "- 18 °C" is none, if a message has it so in mid-line."""
    signed = _SIGNED_NUMBER.match(text)
    is_sign = signed and re.search(rf"\S {re.escape(signed[0])}", evidence)
    return text if is_sign else _BULLET.sub("", text)


def explain(faults: Iterable[str]) -> str:
    """An edit's first few faults, as part of a sentence."""
    return "; ".join(fault.rstrip(".") for fault in list(faults)[:_FAULTS_SHOWN])


def label(text: str, kind: str) -> str:
    """Check a title, heading, shelf, tag or name, which must be one short line of plain text."""
    line = _HEADING_MARKS.sub("", one_line(text))
    if len(line) > limits.NAME_CHARACTERS:
        raise InvalidEditError(f"the {kind} is too long")
    if "://" in line or MASK in line or refs_in(line):
        raise InvalidEditError(f"the {kind} {shorten(line, 60)!r} must be plain words, without a link")
    return line


def heading(text: str, existing: set[str]) -> str:
    """A heading as Markdown. One that a page already has stays as it is written there."""
    if text in existing:
        return text
    # After a space, a last `#` would close the heading; in `C#` it is part of the name.
    return re.sub(r"(?: #+)+$", "", compose.escape(plain(compose.as_prose(label(text, "heading")))))
