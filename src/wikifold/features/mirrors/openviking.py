"""The OpenViking mirror, over its HTTP API: pages go out as resources, and the user's memories come in."""

import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

import httpx2

from wikifold.base.errors import InvalidInputError, SetupError
from wikifold.base.settings import Settings
from wikifold.base.text import digest
from wikifold.features.mirrors.interface import Memory, PageCopy, RefusedError
from wikifold.markdown.compose import escape
from wikifold.store.tables import Wiki
from wikifold.store.tables.copies import Mirror

_FOLDER_PREFIX = "viking://resources/wikifold-"  # followed by the wiki's id
_MARKER = "*Mirrored from Wikifold. Edits made here are overwritten.*"
_MEMORIES = "viking://~/memories"
_PERSONA = ("soul.md", "identity.md")  # these describe the agent itself
_LISTED_AT_ONCE = 1_000
_MAX_DEPTH = 16
_BUSY_WAITS = (0.2, 0.5, 1, 2, 4, 8)  # a file is locked while its summary is being made


class OpenViking:
    def __init__(self, settings: Settings, mirror: Mirror, wiki: Wiki) -> None:
        if not settings.openviking_url:
            raise SetupError("Set WIKIFOLD_OPENVIKING_URL to the OpenViking server's address, and restart the service.")
        if mirror.parent:
            raise InvalidInputError("An OpenViking mirror takes no parent: it has a folder of its own under resources.")
        self._url = settings.openviking_url.rstrip("/")
        self._key = settings.openviking_key
        self._folder = _FOLDER_PREFIX + wiki.id
        secure = self._url.startswith("https:")
        self._http = httpx2.Client(timeout=httpx2.Timeout(60, connect=5), trust_env=secure, verify=secure)

    def open(self, known_place: str) -> str:
        """Find or create the wiki's folder. One that is new, or is on another server, gets a new name."""
        server = digest(self._url)
        try:
            if self._request("GET", "/fs/ls", params={"uri": self._folder, "simple": True, "limit": 1}) is None:
                self._request("POST", "/fs/mkdir", json={"uri": self._folder})
            elif known_place.startswith(server):
                return known_place
        except RefusedError as refusal:
            raise SetupError(f"OpenViking won't open {self._folder} ({refusal}).") from None
        return f"{server}-{time.time_ns()}"

    def list_copies(self) -> Iterator[tuple[str, str]]:
        for entry in self._list_files(self._folder, 1):
            yield PurePosixPath(entry["rel_path"]).stem, entry["uri"]

    def address(self, page_id: str, remote_id: str) -> str:
        return f"{self._folder}/{page_id}.md"  # by id, so that a new title moves nothing and an old one is not kept

    def put(self, copy: PageCopy, remote_id: str) -> str:
        uri = self.address(copy.page_id, remote_id)
        properties = {"Type": copy.type, "Status": copy.status, "Shelf": copy.shelf, "Tags": ", ".join(copy.tags)}
        header = "; ".join(f"{name}: {escape(value)}" for name, value in properties.items() if value)
        content = f"# {escape(copy.title)}\n\n{header}\n\n{_MARKER}\n\n{copy.markdown}"
        if self._request("POST", "/content/write", json={"uri": uri, "content": content, "mode": "replace"}) is None:
            raise RefusedError("404 NOT_FOUND")
        return uri

    def remove(self, remote_id: str) -> None:
        self._request("DELETE", "/fs", params={"uri": remote_id})

    def memories(self) -> Iterator[Memory]:
        for entry in self._list_files(_MEMORIES, _MAX_DEPTH):
            if (path := entry["rel_path"]) not in _PERSONA:
                title = f"OpenViking memory: {path.removesuffix('.md')}"
                yield Memory(entry["uri"], title, datetime.fromisoformat(entry["modTime"]), entry["size"])

    def read_memory(self, memory: Memory) -> str:
        text = self._request("GET", "/content/read", params={"uri": memory.address}) or ""
        return "" if _MARKER in text else "\n".join(line for line in text.split("\n") if _FOLDER_PREFIX not in line)

    def close(self) -> None:
        self._http.close()

    def _list_files(self, uri: str, depth: int) -> Iterator[dict[str, Any]]:
        query = {"uri": uri, "output": "original", "level_limit": depth, "limit": _LISTED_AT_ONCE}
        offset = 0
        while entries := self._request("GET", "/fs/tree", params=query | {"offset": offset}):
            yield from (entry for entry in entries if not entry["isDir"] and entry["uri"].endswith(".md"))
            offset += len(entries)

    def _request(self, method: str, path: str, **options: Any) -> Any:
        """Return a request's result, or None for a 404. Error messages may quote a page, so only codes are reported."""
        headers = {"X-API-Key": self._key} if self._key else {}
        try:
            for wait in (0, *_BUSY_WAITS):
                time.sleep(wait)
                response = self._http.request(method, f"{self._url}/api/v1{path}", headers=headers, **options)
                if response.status_code not in (409, 429):
                    break
            body = response.json()
            if response.is_success:
                return body["result"]
            code = f"{response.status_code} {body['error']['code']:.40}"
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise SetupError(
                f"OpenViking can't be reached ({type(error).__name__}). Check WIKIFOLD_OPENVIKING_URL."
            ) from None
        except (ValueError, LookupError, TypeError):
            raise SetupError("What answers at WIKIFOLD_OPENVIKING_URL is not OpenViking, or is failing.") from None
        if response.status_code == 404:
            return None
        if response.status_code in (400, 409, 413, 422):
            raise RefusedError(code)
        if response.status_code in (401, 403):
            raise SetupError(
                f"OpenViking answered {code}. Set WIKIFOLD_OPENVIKING_KEY to a user's key, not the root key."
            )
        raise SetupError(f"OpenViking answered {code}. The next run goes on from here.")
