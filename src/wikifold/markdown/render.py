"""Renders Markdown as HTML for the web screens. Parsing is cached, and leaves slots that links are filled into."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from html import escape
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache, cached
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from wikifold.base.text import ID_PATTERN
from wikifold.markdown.checkboxes import as_task, find_checkboxes, html_token
from wikifold.markdown.links import Ref, date_note_in, new_parser

# The label holds nothing that Markdown could read as markup.
_PLAIN_CITATION = re.compile(rf"\[((?:[^\W_]|[ ,.'()-]){{1,120}})\]\((Transcript:{ID_PATTERN}#m[0-9]{{1,9}})\)")
# With bare domains and e-mail addresses off, every address that can become a link has one of these.
_MAY_HOLD_ADDRESS = re.compile("//|@")

_SLOT = "\x00"  # the parser replaces any NUL in its input
_HIGHLIGHTED_CHARACTERS = 10_000  # lexers are slow, and some are worse than linear
_CACHED_CHARACTERS = 4_000_000


def with_shortcuts(markdown: MarkdownIt) -> MarkdownIt:
    """Add two shortcuts that halve the time to parse a page full of citations, and change no token."""
    markdown.inline.ruler.before("link", "plain_citation", _plain_citation)
    assert markdown.linkify
    markdown.linkify.pretest = _MAY_HOLD_ADDRESS.search
    return markdown


def _plain_citation(state: StateInline, silent: bool) -> bool:
    match = _PLAIN_CITATION.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("link_open", "a", 1).attrs = {"href": match[2]}
        state.push("text", "", 0).content = match[1]
        state.push("link_close", "a", -1)
    state.pos = match.end()
    return True


_parser = with_shortcuts(new_parser())
_formatter = HtmlFormatter(nowrap=True, classprefix="t-")


@dataclass(frozen=True)
class Target:
    title: str
    url: str
    summary: str = ""  # previewed beside the link


@dataclass(frozen=True)
class CitedSource:
    """What stands behind one citation."""

    url: str
    quotes: Sequence[str]
    speaker: str
    date: str
    edited: bool = False  # a person has reworded the block, so the quotes are not its words


class BlockLabel(NamedTuple):
    """What is shown with the block on these lines."""

    lines: range
    kind: str = ""
    edited: bool = False
    dispute_url: str = ""  # where its dispute can be settled, if it has one


@dataclass(frozen=True)
class PageStyle:
    """How a text is shown when it is a page: with checkboxes, and with labels on its blocks."""

    today: date  # which tells what is overdue
    tick_url: str = ""  # empty for a reader who can't tick
    labels: tuple[BlockLabel, ...] = ()


class Heading(NamedTuple):
    level: int
    text: str
    anchor: str


class RenderedLink(NamedTuple):
    ref: Ref
    html: str
    text: str
    bare: bool  # it shows its target's title
    citation: bool
    line: int


@dataclass(frozen=True)
class ParsedMarkdown:
    pieces: Sequence[str]  # the HTML before, between and after the links
    links: Sequence[RenderedLink]
    outline: Sequence[Heading]


@dataclass
class LinkRenderer:
    """Fills the slots of the texts on one screen, which share their citations' numbers.

    A link that `targets` leaves out is shown as missing.
    """

    targets: Mapping[Ref, Target]
    source_of: Callable[[RenderedLink], CitedSource | None] = lambda link: None
    _numbers: dict[Ref, int] = field(default_factory=dict)
    _tip_count: int = 0

    def fill(self, parsed: ParsedMarkdown) -> str:
        filled = (self._render_link(link) + piece for link, piece in zip(parsed.links, parsed.pieces[1:], strict=True))
        return parsed.pieces[0] + "".join(filled)

    def _render_link(self, link: RenderedLink) -> str:
        target = self.targets.get(link.ref)
        if target is None:
            return f'{" " * link.citation}<span class="missing" title="Nothing is here">{link.html}</span>'
        if link.citation:
            return self._render_citation(link, target)
        label = escape(target.title) if link.bare else link.html
        preview = target.summary and f"<strong>{escape(target.title)}</strong>{escape(target.summary)}"
        return self._render_anchor(f'href="{escape(target.url)}"', label, preview)

    def _render_citation(self, link: RenderedLink, target: Target) -> str:
        number = self._numbers.setdefault(link.ref, len(self._numbers) + 1)
        source = self.source_of(link)
        attribution = escape(f"{source.speaker}, {source.date}" if source else "" if link.bare else link.text)
        quotes = "".join(f"<q>{escape(quote)}</q>" for quote in source.quotes) if source else ""
        url, title = escape(source.url if source else target.url), escape(target.title)
        classes, name = "citation", f"Source {number}"
        if source and source.edited:
            classes, name = "citation edited", f"{name}, since edited by a person"
            quotes = f"<em>A person has edited this. The source says:</em>{quotes}"
        attributes = f'class="{classes}" href="{url}" aria-label="{name}: {attribution or title}"'
        mark = self._render_anchor(
            attributes, str(number), f"{quotes}<strong>{attribution}</strong><cite>{title}</cite>"
        )
        # In plain sight, since "yesterday" misleads a reader who doesn't see when it was said.
        note = date_note_in(link.text)
        return mark + (f' <span class="quiet small">({escape(note)})</span> ' if note else "<wbr>")

    def _render_anchor(self, attributes: str, label: str, tip: str) -> str:
        if not tip:
            return f"<a {attributes}>{label}</a>"
        self._tip_count += 1
        return (
            f'<span class="has-tip"><a {attributes} aria-describedby="tip{self._tip_count}">{label}</a>'
            f'<span class="tip" role="tooltip" id="tip{self._tip_count}">{tip}</span></span>'
        )


def _cache_size(parsed: ParsedMarkdown) -> int:
    return sum(map(len, parsed.pieces)) + 200 * (len(parsed.links) + 1)


@cached(LRUCache(_CACHED_CHARACTERS, getsizeof=_cache_size), lock=Lock())
def parse_for_reading(text: str, anchors: bool = False, page: PageStyle | None = None) -> ParsedMarkdown:
    """Render a text, with slots for its links. Only one text on a screen may have `anchors`, or ids could clash."""
    environment: dict[str, object] = {}
    tokens = _parser.parse(text, environment)
    outline = _anchor_headings(tokens) if anchors else []
    links: list[RenderedLink] = []
    if page:
        _show_checkboxes(tokens, text, page)
    for index, token in enumerate(tokens):
        if token.children:
            token.children = _extract_links(token.children, token.map[0] if token.map else 0, links)
            if token.children and all(child.content == _SLOT for child in token.children) and links[-1].citation:
                tokens[index - 1].attrs["class"] = "sources"  # of the table or code above
        elif token.type in ("fence", "code_block"):
            token.type, token.content = "html_block", _render_code(token.content, token.info)
        elif token.type in ("table_open", "table_close"):
            opening = '<div class="table" tabindex="0"><table>\n'  # focusable, so that keys can scroll it
            token.type, token.content = "html_block", opening if token.nesting == 1 else "</table></div>\n"
        elif style := token.attrs.pop("style", None):  # the content security policy forbids inline styles
            token.attrs["class"] = str(style).replace("text-align:", "align-")
    if page and page.labels:
        _show_labels(tokens, page.labels)
    html = str(_parser.renderer.render(tokens, _parser.options, environment))
    return ParsedMarkdown(html.split(_SLOT), links, outline)


def _show_checkboxes(tokens: list[Token], text: str, page: PageStyle) -> None:
    checkboxes = {checkbox.line: checkbox for checkbox in find_checkboxes(text)}
    for index, token in enumerate(tokens) if checkboxes else ():
        if token.children and token.map and (checkbox := checkboxes.get(token.map[0])):
            end = _citations_start(token.children)
            token.children[:end] = as_task(token.children[:end], checkbox, page.today, page.tick_url)
            if index > 1 and tokens[index - 2].type == "list_item_open" and tokens[index - 2].markup in "-*+":
                tokens[index - 2].attrs["class"] = "with-tick"  # in place of its bullet


def _show_labels(tokens: list[Token], labels: Sequence[BlockLabel]) -> None:
    """Put each block's kind before its first words, and its marks after its last citation."""
    prose_or_code = {
        token.map[0]: token
        for index, token in enumerate(tokens)
        if token.map and (token.type == "html_block" or (token.children and tokens[index - 1].type == "paragraph_open"))
    }
    for label in labels:
        if not (shown := [prose_or_code[line] for line in label.lines if line in prose_or_code]):
            continue
        kind = label.kind and f'<span class="kind">{label.kind.capitalize()}</span> '
        marks = ' <span class="edited-mark" title="A person has changed these words">edited</span>' * label.edited
        if label.dispute_url:
            marks += f' <a class="badge warn" href="{escape(label.dispute_url)}">Disputed</a>'
        first, last = shown[0], shown[-1]
        if first.children:
            first.children.insert(1 if first.children[0].meta.get("is_checkbox") else 0, html_token(kind))
        elif kind:
            first.content = f"<p>{kind}</p>{first.content}"
        if last.children:
            last.children.append(html_token(marks))
        elif marks:
            last.content = f"<p>{marks}</p>{last.content}"


def _anchor_headings(tokens: list[Token]) -> list[Heading]:
    outline = []
    seen: Counter[str] = Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in tokens[index + 1].children or ())
            slug = "-".join(re.findall(r"\w+", text.casefold()))[:80]
            seen[slug] += 1
            # The prefix keeps stored text from naming one of the screen's own elements.
            token.attrs["id"] = anchor = f"s-{slug}" + (f"--{seen[slug]}" if seen[slug] > 1 else "")
            outline.append(Heading(int(token.tag[1]), text, anchor))
    return outline


def _extract_links(children: list[Token], line: int, links: list[RenderedLink]) -> list[Token]:
    """The tokens with a slot in place of each of our links, which is added to `links`."""
    result: list[Token] = []
    citations_start = _citations_start(children)
    remaining = iter(enumerate(children))
    for index, token in remaining:
        if token.type != "link_open":
            if index == citations_start - 1:
                token.content = token.content.rstrip(" ")  # so that a mark never wraps by itself
            if index < citations_start and (token.content or token.type != "text"):
                result.append(_image_link(token) if token.type == "image" else token)
            elif token.nesting:
                result.append(token)
            continue
        label: list[Token] = []
        for _, inner in remaining:
            if inner.type == "link_close":
                break
            label.append(Token("text", "", 0, content=inner.content) if inner.type == "image" else inner)
        if ref := token.meta.get("ref"):
            html = _parser.renderer.render([Token("inline", "", 0, children=label)], _parser.options, {})
            text = "".join(part.content for part in label)
            links.append(RenderedLink(ref, html, text, bool(token.meta.get("bare")), index >= citations_start, line))
            result.append(html_token(_SLOT))
        else:
            token.attrs["rel"] = "noreferrer nofollow"
            result += [token, *label, html_token("</a>")]
    return result


def _citations_start(children: Sequence[Token]) -> int:
    """Where the run of message links at the end begins. Past the end, if there is none."""
    start, in_link = len(children) + 1, False
    for index in reversed(range(len(children))):
        token = children[index]
        if token.type == "link_close":
            in_link = True
        elif token.type == "link_open":
            if "ref" not in token.meta or token.meta["ref"].message is None:
                break
            start, in_link = index, False
        elif not in_link and (token.content.strip() or token.type == "image"):
            break
    return start


def _render_code(code: str, info: str) -> str:
    lexer = _lexer(info.split()[0].lower()) if info.strip() and len(code) <= _HIGHLIGHTED_CHARACTERS else None
    return f'<pre tabindex="0"><code>{highlight(code, lexer, _formatter) if lexer else escape(code)}</code></pre>\n'


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _image_link(image: Token) -> Token:
    """A link in place of an image, since loading a remote one would tell its host who is reading what."""
    address = escape(str(image.attrs["src"]))
    attributes = f'class="image" target="_blank" rel="noreferrer nofollow" href="{address}" title="{address}"'
    return html_token(f"<a {attributes}>{escape(image.content) or address}</a>")
