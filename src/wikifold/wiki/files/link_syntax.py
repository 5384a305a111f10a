"""Finding links in Markdown source, so that they can be replaced while every other byte, and every line, stays."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from wikifold.base.text import ID_PATTERN
from wikifold.markdown.compose import map_prose
from wikifold.markdown.links import HEADING_IN_LINK

REF = re.compile(rf"(?<![A-Za-z0-9])(Page|Transcript|Wiki):({ID_PATTERN})(?:#m(\d{{1,9}}))?(?![A-Za-z0-9])")
MAY_HOLD_CODE = re.compile(r"`|~~~|    |\t")
# Stands for the bar of `[[target|label]]` until it is known whether its line is a table's row.
BAR = "\x00"

_LINK = re.compile(
    r"\[\[(?P<name>[^\[\]|\n]{1,300}?)(?:\\?\|(?P<label>[^\[\]\n]{1,300}))?\]\](?!\()"
    r"|\]\((?P<address><[^<>\n]{1,2000}>|(?:[^\s()]|\([^\s()]{0,200}\)){1,2000}+)(?: \"(?P<title>[^\"\n]{0,300})\")?\)"
    rf"|(?<!\]: ){REF.pattern}"
)
_DEFINITION = re.compile(r"^( {0,3}\[[^\[\]\n]{1,300}\]: )(\S+)", re.MULTILINE)
_LINK_MARKERS = ("[[", "](", "]: ", "Page:", "Transcript:", "Wiki:")


class FoundLink(NamedTuple):
    """`[[target#anchor|label]]`, the end `](target "label")` of a Markdown link, or a bare `Page:<id>`."""

    form: Literal["wikilink", "address", "bare"]
    target: str
    label: str = ""
    anchor: str = ""


Replacer = Callable[[FoundLink], str | None]


def replace_links(text: str, replacement: Replacer) -> str:
    """Replace each link outside code, unless `replacement` returns None for it.

    For an address, only what stands between the parentheses is replaced.
    """
    if not any(marker in text for marker in _LINK_MARKERS):
        return text

    def link(match: re.Match[str]) -> str:
        if name := match["name"]:
            target = HEADING_IN_LINK.sub("", name)
            return (
                replacement(FoundLink("wikilink", target.strip(), match["label"] or "", name[len(target) :]))
                or match[0]
            )
        if address := match["address"]:
            new = replacement(FoundLink("address", address.strip("<>"), match["title"] or ""))
            return f"]({new})" if new else match[0]
        return replacement(FoundLink("bare", match[0])) or match[0]

    def definition(match: re.Match[str]) -> str:
        return match[1] + (replacement(FoundLink("address", match[2])) or match[2])

    replaced = _LINK.sub(link, text)
    if replaced != text and MAY_HOLD_CODE.search(text):  # only then is it worth parsing
        replaced = map_prose(text, lambda prose: _LINK.sub(link, prose))
    if "]: " in replaced:
        replaced = _DEFINITION.sub(definition, replaced)
    if BAR not in replaced:
        return replaced
    return "\n".join(line.replace(BAR, r"\|" if line.lstrip("> ")[:1] == "|" else "|") for line in replaced.split("\n"))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
