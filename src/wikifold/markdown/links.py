"""Wikifold's additions to Markdown: links and citations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, cast

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from wikifold.base.text import ID_PATTERN, name_key, one_line, shorten
from wikifold.markdown.comments import blank_comments

_REF = rf"(Page|Transcript|Wiki):({ID_PATTERN})(?:#m(\d{{1,9}}))?"
_TARGET = re.compile(_REF)
_IN_TEXT = re.compile(
    rf"(?<![A-Za-z0-9]){_REF}(?![A-Za-z0-9])|\[\[([^\[\]|\n]{{1,300}})(?:\|([^\[\]\n]{{1,300}}))?\]\]"
)
# `[[Title#Heading]]` leads to the page, but the `#` of `[[C#]]` is part of its name.
HEADING_IN_LINK = re.compile(r"(?<=.)#[^\s#].*")
# Text with none of these needs no parser: to find its links, and to be plain.
_MAY_HIDE_A_LINK = re.compile(r"[\\`<&~@\x00\t\r\n]|%%|//|\]\(|\]:|    |\[\[[^\]]{0,600}[*_]")
_MAY_BE_MARKUP = re.compile(r"[\\`*_\[<&~|@\x00]|%%|//|(?:\A|[\r\n])(?![^\W\d_])")

_CITATION_TARGET = rf"Transcript:({ID_PATTERN})#m(\d{{1,9}})"
_LABEL_CHARACTERS = 120
_NOTE_SEPARATOR = "; from that day, "
CITATION = re.compile(rf"\[([^\[\]\r\n]{{0,{_LABEL_CHARACTERS}}})\]\({_CITATION_TARGET}\)|\b{_CITATION_TARGET}\b")
CITATION_AND_SPACE = re.compile(rf"[ \t]?(?:{CITATION.pattern})")
_MARKUP = re.compile(r"[\[\]\\`*<>|]")


# Wikifold's links: `Page:<id>`, `Transcript:<id>#m4`, `Wiki:<id>` and `[[Title]]`. Inside code they are only text.


@dataclass(frozen=True)
class Ref:
    kind: Literal["Page", "Transcript", "Wiki", "Title"]
    target: str  # an id, or the key of a title
    message: int | None = None


def _ref(kind: str, target: str, message: str | None) -> Ref:
    return Ref(cast(Literal["Page", "Transcript", "Wiki"], kind), target, int(message) if message else None)


def _ref_in_text(match: re.Match[str]) -> Ref:
    kind, target, message, title, _ = match.groups()
    return _ref(kind, target, message) if kind else Ref("Title", name_key(HEADING_IN_LINK.sub("", title)))


def _mark_links(state: StateCore) -> None:
    """Give each of our links a `ref` in its opening token's meta, making tokens for the bare ones."""
    for inline in state.tokens:
        if not inline.children:
            continue
        children: list[Token] = []
        in_link = False
        for token in inline.children:
            if token.type in ("link_open", "link_close"):
                in_link = token.type == "link_open"
                if in_link and (match := _TARGET.fullmatch(str(token.attrs["href"]))):
                    token.meta["ref"] = _ref(*match.groups())
            children.extend(_split_text(token) if token.type == "text" and not in_link else [token])
        inline.children = children


def _split_text(token: Token) -> Iterator[Token]:
    position = 0
    for match in _IN_TEXT.finditer(token.content):
        kind, _, _, title, label = match.groups()
        before = token.content[position : match.start()]
        yield Token("text", "", 0, content=before if kind else before.removesuffix("!"))  # an embed is shown as a link
        yield Token("link_open", "a", 1, meta={"ref": _ref_in_text(match), "bare": bool(kind)})
        yield Token("text", "", 0, content=label or title or match[0])
        yield Token("link_close", "a", -1)
        position = match.end()
    yield Token("text", "", 0, content=token.content[position:]) if position else token


def _hide_comments(state: StateCore) -> None:
    state.src = blank_comments(state.src)


def new_parser() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False, "linkify": True}).enable(["table", "strikethrough", "linkify"])
    assert markdown.linkify
    markdown.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # or `setup.py` would be a web address
    markdown.core.ruler.before("block", "hide_comments", _hide_comments)
    markdown.core.ruler.before("text_join", "wikifold_links", _mark_links)
    return markdown


_parser = new_parser()


def inline_tokens(text: str) -> Iterator[Token]:
    """Code blocks and the inline tokens of everything else, in order."""
    for token in _parser.parse(text):
        if token.children:
            yield from token.children
            yield Token("softbreak", "br", 0)
        elif token.type in ("fence", "code_block"):
            yield token


def refs_in(text: str) -> list[Ref]:
    matches = list(_IN_TEXT.finditer(text)) if ":" in text or "[[" in text else []
    if not (matches and _MAY_HIDE_A_LINK.search(text)):
        return list(map(_ref_in_text, matches))
    return [token.meta["ref"] for token in inline_tokens(text) if "ref" in token.meta]


def plain(text: str) -> str:
    """Markdown as one line of plain text."""
    if not _MAY_BE_MARKUP.search(text):
        return one_line(text)
    breaks = ("softbreak", "hardbreak")
    return one_line("".join(" " if token.type in breaks else token.content for token in inline_tokens(text)))


# Citations: the links at a block's end that lead to the messages behind it.


@dataclass(frozen=True)
class Citation:
    transcript_id: str
    message: int
    label: str = field(default="", compare=False)

    @classmethod
    def of(cls, transcript_id: str, message: int, speaker: str, day: str, notes: Iterable[str] = ()) -> "Citation":
        """Make a labelled citation. `notes` resolve the statement's relative dates; the label takes all that fit."""
        label, separator = f"{shorten(_MARKUP.sub('', speaker), 60)}, {day}", _NOTE_SEPARATOR
        for note in notes:
            if len(label + separator + note) <= _LABEL_CHARACTERS:
                label, separator = label + separator + note, " and "
        return cls(transcript_id, message, label)

    @property
    def speaker(self) -> str:
        return self.label.partition(_NOTE_SEPARATOR)[0].rpartition(", ")[0]

    @property
    def date_note(self) -> str:
        return date_note_in(self.label)

    def with_notes_on(self, text: str) -> "Citation":
        """The citation with only those of its date notes whose words are in the text."""
        source, _, note = self.label.partition(_NOTE_SEPARATOR)
        notes = [each for each in re.split(" and (?=“)", note) if each[1:].partition("”")[0].lower() in text.lower()]
        label = source + _NOTE_SEPARATOR + " and ".join(notes) if any(notes) else source
        return Citation(self.transcript_id, self.message, label)

    @property
    def ref(self) -> str:
        return f"Transcript:{self.transcript_id}#m{self.message}"

    def __str__(self) -> str:
        return f"[{self.label}]({self.ref})" if self.label else self.ref


def date_note_in(label: str) -> str:
    """A label's date note, if it has one, such as "said 2026-03-03; from that day, “yesterday” is 2026-03-02"."""
    source, separator, note = label.partition(_NOTE_SEPARATOR)
    return f"said {source.rpartition(', ')[2]}{separator}{note}" if note else ""


def distinct_citations(citations: Iterable[Citation]) -> list[Citation]:
    """One citation for each message, in order, and with a note on relative dates if any had one."""
    kept: dict[Citation, Citation] = {}
    for citation in citations:
        if citation not in kept or (citation.date_note and not kept[citation].date_note):
            kept[citation] = citation
    return list(kept.values())


def split_citations(source: str) -> tuple[str, tuple[Citation, ...]]:
    """The text before the citations at its end, and those citations."""
    end = len(source)
    citations: list[Citation] = []
    for match in reversed(list(CITATION.finditer(source))) if "Transcript:" in source else ():
        if source[match.end() : end].strip():
            break
        citations.append(_from_match(match))
        end = match.start()
    return source[:end].rstrip(" \t\r\n"), tuple(reversed(citations))


def find_citations(source: str) -> tuple[Citation, ...]:
    return tuple(map(_from_match, CITATION.finditer(source)))


def _from_match(match: re.Match[str]) -> Citation:
    label, *targets = match.groups()
    transcript_id, message = filter(None, targets)
    return Citation(transcript_id, int(message), label or "")
