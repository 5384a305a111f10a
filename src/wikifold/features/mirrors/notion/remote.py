"""A wiki as a Notion database, under a page that was shared with the operator's connection."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import httpx
from notion_client import Client, RetryOptions
from notion_client.errors import HTTPResponseError, RequestTimeoutError
from notion_client.helpers import extract_notion_id, get_url, iterate_paginated_api

from wikifold.base.errors import InvalidInputError, SetupError
from wikifold.base.settings import Settings
from wikifold.features.mirrors.interface import Memory, PageCopy, RefusedError
from wikifold.features.mirrors.notion.blocks import Json, requests_for, rich_text
from wikifold.store.tables import Wiki
from wikifold.store.tables.mirrors import Mirror

SECONDS_PER_REQUEST = 1 / 3
_API_VERSION = "2026-03-11"
_PAGE_ID = "Wikifold ID"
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
            _PAGE_ID: {"rich_text": rich_text(copy.page_id)},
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
            title=rich_text(self._name),
            description=rich_text(self._marker),
            initial_data_source={"properties": {"Name": {"title": {}}, **_COLUMNS}},
        )


def _text_properties(title: str, tags: str, shelf: str) -> Json:
    return {
        "title": {"title": rich_text(title)},  # by its id, which stays when someone renames the column
        "Tags": {"rich_text": rich_text(tags)},
        "Shelf": {"rich_text": rich_text(shelf)},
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
