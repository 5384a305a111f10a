"""Markdown as Notion blocks, cut to fit the API's limits. What doesn't fit is continued, never dropped."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from wikifold.markdown.links import new_parser

Json = dict[str, Any]

# https://developers.notion.com/reference/request-limits
_TEXT_UNITS = 2_000  # UTF-16 code units, in a piece of text or a URL
_ARRAY_ITEMS = 100  # in any list of blocks or of rich text
_REQUEST_BLOCKS = 1_000
_REQUEST_BYTES = 450_000  # of 500 KB; the rest is for the page's properties
_BLOCK_BYTES = 200_000
_MAX_DEPTH = 2  # levels of children in one request

_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_LINKABLE = re.compile(r"https?://[^/\s?#]\S*|mailto:\S+")
_TASK = re.compile(r"\[([ xX])\] ")
_LANGUAGES = {
    **{name: name for name in ("bash", "c", "c#", "c++", "css", "dart", "diff", "docker", "elixir", "go", "graphql")},
    **{name: name for name in ("haskell", "hcl", "html", "java", "javascript", "json", "kotlin", "latex", "lua")},
    **{name: name for name in ("makefile", "markdown", "mermaid", "php", "powershell", "python", "r", "ruby", "rust")},
    **{name: name for name in ("scala", "scss", "shell", "sql", "swift", "toml", "typescript", "xml", "yaml")},
    "cpp": "c++",
    "cs": "c#",
    "csharp": "c#",
    "dockerfile": "docker",
    "js": "javascript",
    "md": "markdown",
    "py": "python",
    "rs": "rust",
    "sh": "shell",
    "console": "shell",
    "ts": "typescript",
    "yml": "yaml",
}

_parser = new_parser()


def requests_for(markdown: str) -> list[list[Json]]:
    """Convert a page to blocks, in lists that each fit one request."""
    return _split_to_fit(_blocks(SyntaxTreeNode(_parser.parse(markdown)).children, 0), _REQUEST_BYTES)


def rich_text(text: str, url: str = "", styles: Sequence[str] = ()) -> list[Json]:
    link = {"link": {"url": url}} if len(url) <= _TEXT_UNITS and _LINKABLE.fullmatch(url) else {}
    if url and not link and url != text:
        text = f"{text} ({url})"
    annotations = {"annotations": dict.fromkeys(styles, True)} if styles else {}
    step = _TEXT_UNITS if max(text, default="") <= "\uffff" else _TEXT_UNITS // 2
    return [{"text": {"content": text[at : at + step], **link}, **annotations} for at in range(0, len(text), step)]


def _blocks(nodes: Sequence[SyntaxTreeNode], depth: int) -> list[Json]:
    return [block for node in nodes for block in _convert(node, depth)]


def _convert(node: SyntaxTreeNode, depth: int) -> list[Json]:
    match node.type:
        case "heading":
            return _text_blocks(f"heading_{min(int(node.tag[1]), 3)}", _inline(node))
        case "bullet_list" | "ordered_list":
            kind = "bulleted_list_item" if node.type == "bullet_list" else "numbered_list_item"
            return [block for item in node.children for block in _container(kind, item, depth)]
        case "blockquote":
            return _container("quote", node, depth)
        case "fence" | "code_block":
            language = _LANGUAGES.get(next(iter(node.info.lower().split()), ""), "plain text")
            return _text_blocks("code", rich_text(node.content.removesuffix("\n")), language=language)
        case "table":
            return _table(
                [[_inline(cell) for cell in row.children] for part in node.children for row in part.children], depth
            )
        case "hr":
            return [_block("divider")]
        case _:
            return _text_blocks("paragraph", _inline(node))


def _container(kind: str, node: SyntaxTreeNode, depth: int) -> list[Json]:
    """Convert a list item or a quote: its first paragraph is its own text, and the rest are its children."""
    has_text = bool(node.children) and node.children[0].type == "paragraph"
    text, fields = _inline(node.children[0]) if has_text else [], {}
    if kind == "bulleted_list_item" and text and (task := _TASK.match(text[0]["text"]["content"])):
        text[0]["text"]["content"] = text[0]["text"]["content"][task.end() :]
        kind, fields = "to_do", {"checked": task[1] != " "}
    text_blocks = _text_blocks(kind, text, **fields)
    children = _blocks(node.children[has_text:], depth + 1)
    nested = _block(kind, **text_blocks[-1][kind], children=children)
    fits = (
        0 < len(children) <= _ARRAY_ITEMS
        and _count_blocks(nested) <= _REQUEST_BLOCKS
        and _json_size(nested) <= _BLOCK_BYTES
    )
    return [*text_blocks[:-1], nested] if fits and depth < _MAX_DEPTH else text_blocks + children


def _table(rows: list[list[list[Json]]], depth: int) -> list[Json]:
    """Convert a table. A long one becomes several, each with the header."""
    width = len(rows[0])
    header, *body = as_rows = [_block("table_row", cells=cells) for cells in rows]
    too_large = any(_json_size(row) > _BLOCK_BYTES // 2 for row in as_rows)
    if too_large or depth >= _MAX_DEPTH or max(width, *(len(cell) for row in rows for cell in row)) > _ARRAY_ITEMS:
        lines = [[piece for cell in row for piece in (*cell, *rich_text(" | "))][:-1] for row in rows]
        return [block for line in lines for block in _text_blocks("paragraph", line)]
    parts = _split_to_fit(body, _BLOCK_BYTES // 2, _ARRAY_ITEMS - 1) or [[]]
    return [_block("table", table_width=width, has_column_header=True, children=[header, *part]) for part in parts]


def _inline(node: SyntaxTreeNode) -> list[Json]:
    tokens = (node.children[0].token.children or []) if node.children and node.children[0].token else []
    runs: list[tuple[list[str], str, list[str]]] = []
    for text, url, styles in _styled_runs(tokens):
        if runs and runs[-1][1:] == (url, styles):
            runs[-1][0].append(text)
        else:
            runs.append(([text], url, styles))
    return [piece for texts, url, styles in runs for piece in rich_text("".join(texts), url, styles)]


def _styled_runs(tokens: Sequence[Token]) -> Iterator[tuple[str, str, list[str]]]:
    url = ""
    styles: list[str] = []
    for token in tokens:
        if token.tag in _STYLES:
            styles = [*styles, _STYLES[token.tag]] if token.nesting == 1 else styles[:-1]
        elif token.tag == "a":
            url = str(token.attrs.get("href", ""))
        elif token.type == "image":  # a link, as in the web view: Notion would fetch an embedded one
            yield token.content or "Image", url or str(token.attrs["src"]), styles
        elif token.type in ("softbreak", "hardbreak"):
            yield " " if token.type == "softbreak" else "\n", url, styles
        elif token.content:
            yield token.content, url, [*styles, "code"] if token.type == "code_inline" else styles


def _text_blocks(kind: str, text: list[Json], **fields: object) -> list[Json]:
    return [_block(kind, rich_text=part, **fields) for part in _split_to_fit(text, _BLOCK_BYTES) or [[]]]


def _block(kind: str, **fields: object) -> Json:
    return {"type": kind, kind: fields}


def _split_to_fit(items: list[Json], max_bytes: int, max_items: int = _ARRAY_ITEMS) -> list[list[Json]]:
    groups: list[list[Json]] = []
    size = count = 0
    for item in items:
        item_size, item_count = _json_size(item), _count_blocks(item)
        size, count = size + item_size, count + item_count
        if not groups or len(groups[-1]) == max_items or size > max_bytes or count > _REQUEST_BLOCKS:
            groups.append([])
            size, count = item_size, item_count
        groups[-1].append(item)
    return groups


def _json_size(value: object) -> int:
    return len(json.dumps(value)) + 2


def _count_blocks(item: Json) -> int:
    children = item[item["type"]].get("children", ()) if "type" in item else ()
    return 1 + sum(map(_count_blocks, children))
