"""Wikifold's links: `Page:<id>`, `Transcript:<id>#m4`, `Wiki:<id>` and `[[Title]]`. Inside code they are only text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from wikifold.base.text import ID_PATTERN, name_key, one_line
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
