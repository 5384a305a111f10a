"""Notion's API, version 2026-03-11, as far as the mirror uses it. It refuses what the reference says Notion refuses.

Built from developers.notion.com/reference (request-limits, trash-page, get-block-children) and the request types of
Notion's JavaScript SDK.
"""

import itertools
import json
import re
import time
import uuid

from tests.features.mirrors.loopback import Loopback

TOKEN = "ntn_stand_in_token_0123456789"
PARENT = "0f3c9a52-7d41-4b6e-9c0a-5e2b8d7f1a64"

_TEXT = {"rich_text"}
_FIELDS = {
    **dict.fromkeys(("heading_1", "heading_2", "heading_3"), _TEXT),
    **dict.fromkeys(("paragraph", "bulleted_list_item", "numbered_list_item", "quote"), _TEXT | {"children"}),
    "to_do": _TEXT | {"checked", "children"},
    "code": _TEXT | {"language"},
    "divider": set(),
    "table": {"table_width", "has_column_header", "children"},
    "table_row": {"cells"},
}
_LANGUAGES = {"plain text", "python", "shell", "javascript", "sql"}  # those that the tests use


class ApiError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise ApiError(400, "validation_error", message)


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def check_text(pieces):
    require(len(pieces) <= 100, "rich_text.length should be ≤ 100")
    for piece in pieces:
        require(set(piece) <= {"type", "text", "annotations", "plain_text"}, "unknown field in rich text")
        require(_units(piece["text"]["content"]) <= 2000, "text.content.length should be ≤ 2000")
        require(set(piece.get("annotations", ())) <= {"bold", "italic", "strikethrough", "code"}, "unknown annotation")
        if link := piece["text"].get("link"):
            require(_units(link["url"]) <= 2000 and re.fullmatch(r"(https?://|mailto:)\S+", link["url"]), "Invalid URL")


def check_blocks(blocks, depth=0):
    """Returns how many there are in all."""
    require(len(blocks) <= 100, "children.length should be ≤ 100")
    require(depth <= 2 or not blocks, "children may be nested two levels deep")
    total = len(blocks)
    for block in blocks:
        kind, fields = block["type"], block[block["type"]]
        require(kind in _FIELDS and set(fields) <= _FIELDS[kind], f"unknown block or field: {kind}")
        require(kind != "code" or fields["language"] in _LANGUAGES, "unknown language")
        for pieces in fields.get("cells") or [fields.get("rich_text", [])]:
            check_text(pieces)
        if kind == "table":
            widths = {len(row["table_row"]["cells"]) for row in fields["children"]}
            require(widths == {fields["table_width"]} and max(widths) <= 100, "rows must match the table's width")
        total += check_blocks(fields.get("children", []), depth + 1)
    require(total <= 1000, "a request may hold 1000 blocks")
    return total


def pieces_in(blocks):
    for block in blocks:
        fields = block[block["type"]]
        for pieces in fields.get("cells") or [fields.get("rich_text", [])]:
            yield from pieces
        yield {"text": {"content": "\n"}}
        yield from pieces_in(fields.get("children", []))


def plain(pieces):
    return "".join(piece["text"]["content"] for piece in pieces)


def _as_read(pieces):
    return [piece | {"plain_text": piece["text"]["content"]} for piece in pieces]


class NotionStandIn(Loopback):
    def __init__(self):
        self.rows, self.databases = {}, {}
        self.parent_blocks = [{"id": str(uuid.uuid4()), "type": "paragraph"} for _ in range(120)]
        self.requests, self.refusals = [], []
        self.bot = "the connection"  # the id of the token's user
        self.query_limit = 10_000
        self.rate, self._allowance, self._counted_at = None, 3.0, time.monotonic()
        self.before = self.after = lambda method, path, body: None  # may raise ApiError
        self._clock = itertools.count()

    @property
    def settings(self):
        return {"notion_url": self.url, "notion_token": TOKEN}

    def live(self):
        """By title. No two may share a page id."""
        rows = [row for row in self.rows.values() if not row["in_trash"]]
        assert len({plain(row["properties"]["Wikifold ID"]["rich_text"]) for row in rows}) == len(rows)
        return {plain(row["properties"]["Name"]["title"]): row for row in rows}

    def text(self, title):
        return plain(pieces_in(self.live()[title]["blocks"]))

    def links(self, title):
        return [link["url"] for piece in pieces_in(self.live()[title]["blocks"]) if (link := piece["text"].get("link"))]

    def everything(self):
        """With the trash, and the columns' options."""
        return json.dumps([self.rows, self.databases], ensure_ascii=False)

    def answer(self, method, path, query, body, headers):
        path = path.removeprefix("/v1/")
        self.requests.append((method, path))
        try:
            if headers["Authorization"] != f"Bearer {TOKEN}":
                raise ApiError(401, "unauthorized", "API token is invalid.")
            self._limit_rate()
            require(headers["Notion-Version"] == "2026-03-11", "unknown version")
            require(int(headers.get("Content-Length", 0)) <= 500_000, "a request may be 500 KB")
            check_blocks(body.get("children", []))
            self.before(method, path, body)
            noun, *rest = path.split("/")
            handler = getattr(self, "_".join(["", method.lower(), noun, *rest[1:]]))
            result = handler(*rest[:1], **query, **body)
            self.after(method, path, body)
        except ApiError as error:
            status, code, message = error.args
            self.refusals.append(code)
            return status, {"object": "error", "status": status, "code": code, "message": message}, {"Retry-After": 1}
        return 200, result, {}

    def _limit_rate(self):
        """An average, with a small burst."""
        if self.rate:
            since, self._counted_at = self._counted_at, time.monotonic()
            self._allowance = min(self._allowance + (self._counted_at - since) * self.rate, 3)
            if self._allowance < 1:
                raise ApiError(429, "rate_limited", "Slow down.")
            self._allowance -= 1

    def _find(self, among, key):
        if key not in among:
            raise ApiError(404, "object_not_found", "Could not find it.")
        return among[key]

    def _source(self, source_id):
        return self._find({one["data_sources"][0]["id"]: one for one in self.databases.values()}, source_id)

    def _paged(self, results, start_cursor, page_size):
        require(int(page_size) <= 100, "page_size should be ≤ 100")
        start = int(start_cursor or 0)
        end = start + int(page_size)
        more = end < len(results)
        return {
            "object": "list",
            "results": results[start:end],
            "has_more": more,
            "next_cursor": str(end) if more else None,
        }

    def _get_users(self, user_id):
        return self._find({"me": {"object": "user", "id": self.bot}}, user_id)

    def _get_blocks_children(self, block_id, start_cursor=None, page_size=100):
        databases = [
            {"id": key, "type": "child_database"} for key, one in self.databases.items() if not one["in_trash"]
        ]
        return self._paged(self._find({PARENT: self.parent_blocks + databases}, block_id), start_cursor, page_size)

    def _patch_blocks_children(self, block_id, children):
        row = self._find(self.rows, block_id)
        require(not row["in_trash"], "Can't edit block that is archived.")
        row["blocks"] += children
        return {"object": "list", "results": []}

    def _post_databases(self, parent, title, description, initial_data_source):
        self._find({PARENT: None}, parent["page_id"])
        check_text(title + description)
        columns = initial_data_source["properties"]
        require(sum("title" in column for column in columns.values()) == 1, "there must be one title column")
        database = {"id": str(uuid.uuid4()), "title": title, "description": _as_read(description), "in_trash": False}
        database |= {
            "data_sources": [{"id": str(uuid.uuid4())}],
            "columns": columns,
            "created_by": self._get_users("me"),
        }
        return self.databases.setdefault(database["id"], database)

    def _get_databases(self, database_id):
        return self._find(self.databases, database_id)

    def _get_data_sources(self, source_id):
        database = self._source(source_id)
        return {"id": source_id, "properties": database["columns"]} | {
            name: database[name] for name in ("in_trash", "created_by")
        }

    def _patch_data_sources(self, source_id, properties):
        self._source(source_id)["columns"] |= properties
        return self._get_data_sources(source_id)

    def _post_data_sources_query(self, source_id, sorts, filter=None, start_cursor=None, page_size=100):
        self._source(source_id)
        require(sorts == [{"timestamp": "created_time", "direction": "ascending"}], "unknown sort")
        since = filter["created_time"]["on_or_after"] if filter else ""
        rows = [row for row in self.rows.values() if row["source"] == source_id and not row["in_trash"]]
        rows = [row for row in rows if row["created_time"] >= since]
        status = {"type": "incomplete" if len(rows) > self.query_limit else "complete"}
        return self._paged(rows[: self.query_limit], start_cursor, page_size) | {"request_status": status}

    def _post_pages(self, parent, properties, children=()):
        minute = next(self._clock) // 10  # Notion rounds to the minute, so neighbours share a time
        row = {"id": str(uuid.uuid4()), "source": parent["data_source_id"], "in_trash": False, "properties": {}}
        row |= {"created_time": f"2027-01-01T{minute // 60:02}:{minute % 60:02}:00.000Z", "blocks": list(children)}
        row["created_by"] = self._get_users("me")
        self._set(row, properties)
        return self.rows.setdefault(row["id"], row)

    def _patch_pages(self, page_id, properties=None, erase_content=False, in_trash=None):
        row = self._find(self.rows, page_id)
        require(not (row["in_trash"] and (properties or erase_content)), "Can't edit block that is archived.")
        self._set(row, properties or {})
        row["blocks"] = [] if erase_content else row["blocks"]
        row["in_trash"] = row["in_trash"] if in_trash is None else in_trash
        return row

    def _set(self, row, properties):
        columns = self._source(row["source"])["columns"]
        for key, value in properties.items():
            name, ((kind, given),) = "Name" if key == "title" else key, value.items()
            require(kind in columns.get(name, ()), f"{name} is not a property that exists.")
            if kind == "select":
                require("," not in given["name"] and len(given["name"]) <= 100, "Invalid select option")
                columns[name]["select"].setdefault("options", []).append(given)
            else:
                check_text(given)
            row["properties"][name] = {kind: given if kind == "select" else _as_read(given)}
