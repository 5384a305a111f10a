"""A wiki as a Notion database, under a page that was shared with the operator's connection."""

import json
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import httpx
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from notion_client import Client, RetryOptions
from notion_client.errors import HTTPResponseError, RequestTimeoutError
from notion_client.helpers import extract_notion_id, get_url, iterate_paginated_api

from wikifold.base.errors import InvalidInputError, SetupError
from wikifold.base.settings import Settings
from wikifold.features.mirrors.interface import Memory, PageCopy, RefusedError
from wikifold.markdown.links import new_parser
from wikifold.store.tables import Wiki
from wikifold.store.tables.copies import Mirror

SECONDS_PER_REQUEST = 1 / 3
_API_VERSION = "2026-03-11"
_PAGE_ID = "Wikifold ID"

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

# Tags and shelves are text, as a select's options would outlive the words' being forgotten.
_COLUMNS: Json = {
    "Type": {"select": {}},
    "Status": {"select": {}},
    "Tags": {"rich_text": {}},
    "Shelf": {"rich_text": {}},
    _PAGE_ID: {"rich_text": {}},
}

# The SDK logs Notion's messages, which quote what was sent.
_silent_logger = logging.Logger("notion")
_silent_logger.disabled = True


class _GoneError(RefusedError):
    pass


class _RateLimiter:
    """Spaces out requests. Notion's rate limit is for the token, so all of this process's mirrors share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_at = 0.0

    def __call__(self, _: httpx.Request) -> None:
        with self._lock:
            time.sleep(max(self._next_at - time.monotonic(), 0))
            self._next_at = time.monotonic() + SECONDS_PER_REQUEST


_rate_limiter = _RateLimiter()


class Notion:
    def __init__(self, settings: Settings, mirror: Mirror, wiki: Wiki) -> None:
        if not (settings.notion_token and settings.notion_token.isascii()):
            raise SetupError("Set WIKIFOLD_NOTION_TOKEN to a Notion connection's token, and restart the service.")
        if not mirror.parent:
            raise InvalidInputError("Name the Notion page to put the wiki under, by its link or id (--parent).")
        if not (parent := extract_notion_id(mirror.parent.rpartition("://")[2])):  # it knows too few of Notion's hosts
            raise InvalidInputError("The parent is not a Notion page's link or id. In Notion, choose Copy link.")
        self._parent = parent
        self._name = wiki.name
        self._marker = f"A mirror of Wiki:{wiki.id}. Edits made here are overwritten."
        self._source = ""
        secure = settings.notion_url.startswith("https:")
        self._client = Client(
            client=httpx.Client(event_hooks={"request": [_rate_limiter]}, trust_env=secure, verify=secure),
            auth=settings.notion_token,
            base_url=settings.notion_url.rstrip("/"),
            notion_version=_API_VERSION,
            retry=RetryOptions(max_retries=3),
            logger=_silent_logger,
        )

    def open(self, known_place: str) -> str:
        try:
            if known_place and self._is_in_use(known_place):
                self._source = known_place
            else:
                self._source = (self._find_database() or self._make_database())["data_sources"][0]["id"]
        except _GoneError:
            raise SetupError(
                "Notion can't find the parent page. Add the connection to it, under Connections."
            ) from None
        except RefusedError as refusal:
            raise SetupError(f"Notion won't make a database under the parent page ({refusal}).") from None
        return self._source

    def list_copies(self) -> Iterator[tuple[str, str]]:
        """List the copies that our connection made. A page that a person duplicated has our id on it too."""
        source = _request(self._client.data_sources.retrieve, data_source_id=self._source)
        our_user_ids = {source["created_by"]["id"], _request(self._client.users.me)["id"]}
        query: Json = {
            "data_source_id": self._source,
            "sorts": [{"timestamp": "created_time", "direction": "ascending"}],
        }
        while True:
            response = _request(self._client.data_sources.query, **query)
            for row in response["results"]:
                page_id = _plain_text(row["properties"].get(_PAGE_ID, {}).get("rich_text", []))
                if page_id and row["created_by"]["id"] in our_user_ids:
                    yield page_id, row["id"]
            if response["has_more"]:
                query["start_cursor"] = response["next_cursor"]
            elif response.get("request_status", {}).get("type") == "incomplete":  # a query stops at 10,000 rows
                since = {"on_or_after": response["results"][-1]["created_time"]}
                query |= {"filter": {"timestamp": "created_time", "created_time": since}, "start_cursor": None}
            else:
                return

    def address(self, page_id: str, remote_id: str) -> str:
        return get_url(remote_id) if remote_id else ""

    def put(self, copy: PageCopy, remote_id: str) -> str:
        properties = _text_properties(copy.title, ", ".join(copy.tags), copy.shelf) | {
            "Type": {"select": {"name": copy.type}},
            "Status": {"select": {"name": copy.status}},
            _PAGE_ID: {"rich_text": _rich_text(copy.page_id)},
        }
        requests = requests_for(copy.markdown)
        if not (remote_id and self._clear_page(remote_id, properties)):
            parent = {"type": "data_source_id", "data_source_id": self._source}
            first = requests.pop(0) if requests else []
            remote_id = _request(self._client.pages.create, parent=parent, properties=properties, children=first)["id"]
        for blocks in requests:
            _request(self._client.blocks.children.append, block_id=remote_id, children=blocks)
        return remote_id

    def remove(self, remote_id: str) -> None:
        # The API can't empty the trash, so the text is erased first.
        if self._clear_page(remote_id, _text_properties("Removed", "", "")):
            _request(self._client.pages.update, page_id=remote_id, in_trash=True)

    def memories(self) -> list[Memory]:
        return []

    def read_memory(self, memory: Memory) -> str:
        raise RefusedError("one_way")

    def close(self) -> None:
        self._client.close()

    def _clear_page(self, remote_id: str, properties: Json) -> bool:
        """Empty a page and give it these properties. Returns False if it is gone."""
        update = partial(_request, self._client.pages.update, page_id=remote_id)
        try:
            update(properties=properties, erase_content=True)
        except _GoneError:
            return False
        except RefusedError:
            # It may be in the trash, where it can't be edited. Whatever the cause, the old text must go.
            update(in_trash=False)
            update(erase_content=True)
            update(properties=properties)
        return True

    def _is_in_use(self, source_id: str) -> bool:
        with suppress(_GoneError):
            if not (source := _request(self._client.data_sources.retrieve, data_source_id=source_id))["in_trash"]:
                self._add_missing_columns(source)
                return True
        return False

    def _add_missing_columns(self, source: Json) -> None:
        if missing := {name: kind for name, kind in _COLUMNS.items() if name not in source["properties"]}:
            _request(self._client.data_sources.update, data_source_id=source["id"], properties=missing)

    def _find_database(self) -> Json | None:
        """Find a database that an earlier run made but never recorded, or that a restored backup doesn't know of."""
        for block in iterate_paginated_api(partial(_request, self._client.blocks.children.list), block_id=self._parent):
            if block["type"] == "child_database":
                with suppress(RefusedError):  # a linked view of another's database
                    database = _request(self._client.databases.retrieve, database_id=block["id"])
                    if self._marker in _plain_text(database["description"]):
                        return database
        return None

    def _make_database(self) -> Json:
        return _request(
            self._client.databases.create,
            parent={"type": "page_id", "page_id": self._parent},
            title=_rich_text(self._name),
            description=_rich_text(self._marker),
            initial_data_source={"properties": {"Name": {"title": {}}, **_COLUMNS}},
        )


def _text_properties(title: str, tags: str, shelf: str) -> Json:
    return {
        "title": {"title": _rich_text(title)},  # by its id, which stays when someone renames the column
        "Tags": {"rich_text": _rich_text(tags)},
        "Shelf": {"rich_text": _rich_text(shelf)},
    }


def _plain_text(text: list[Json]) -> str:
    return "".join(piece["plain_text"] for piece in text)


def _request(endpoint: Callable[..., object], **arguments: object) -> Json:
    """Call the API, and report errors by code only. The SDK already waits out rate limits and makes safe retries."""
    try:
        response = endpoint(**arguments)
    except HTTPResponseError as error:
        code = f"{error.status} {getattr(error.code, 'value', error.code)}"
        if error.status in (400, 404, 413):
            raise (_GoneError if error.status == 404 else RefusedError)(code) from None
        advice = {
            401: "Check WIKIFOLD_NOTION_TOKEN.",
            403: "The connection must be allowed to read, update and insert content.",
        }
        raise SetupError(
            f"Notion answered {code}. {advice.get(error.status, 'The next run goes on from here.')}"
        ) from None
    except (RequestTimeoutError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise SetupError(f"Notion can't be reached ({type(error).__name__}). The next run goes on from here.") from None
    assert isinstance(response, dict)
    return response


# Markdown as Notion blocks, cut to fit the API's limits. What doesn't fit is continued, never dropped.


def requests_for(markdown: str) -> list[list[Json]]:
    """Convert a page to blocks, in lists that each fit one request."""
    return _split_to_fit(_blocks(SyntaxTreeNode(_parser.parse(markdown)).children, 0), _REQUEST_BYTES)


def _rich_text(text: str, url: str = "", styles: Sequence[str] = ()) -> list[Json]:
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
            return _text_blocks("code", _rich_text(node.content.removesuffix("\n")), language=language)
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
        lines = [[piece for cell in row for piece in (*cell, *_rich_text(" | "))][:-1] for row in rows]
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
    return [piece for texts, url, styles in runs for piece in _rich_text("".join(texts), url, styles)]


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
