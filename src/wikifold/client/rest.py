"""The REST client for the running service, which the commands share."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import httpx2

from wikifold.base.errors import InvalidInputError, NotFoundError, SetupError, WikifoldError
from wikifold.base.settings import Settings
from wikifold.client.address import is_https, locate

_TIMEOUT_SECONDS = 600
_ERRORS = {kind.code: kind for kind in WikifoldError.__subclasses__()}
# Stateless, and with no handshake or extra headers to repeat on each call.
_MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}


class ServiceClient:
    def __init__(self, settings: Settings | None = None, *, patience: float = _TIMEOUT_SECONDS) -> None:
        self._timeout = patience
        self._settings = settings = settings or Settings.from_environment()
        remote = is_https(settings.url)
        # A proxy from the environment must not be handed a loopback call's token; nor are certificates worth loading.
        self._http = httpx2.Client(timeout=httpx2.Timeout(patience, connect=5), trust_env=remote, verify=remote)
        self.has_answered = False

    def call(self, method: str, path: str, **arguments: Any) -> Any:
        """Call one REST operation. Arguments that are None are left out."""
        present = {name: value for name, value in arguments.items() if value is not None}
        if method in ("GET", "DELETE"):
            return self._send(method, f"/api/v1{path}", params=present)
        return self._send(method, f"/api/v1{path}", content=json.dumps(present))

    def post(self, path: str, body: bytes) -> Any:
        """Call a POST operation with arguments that are JSON already."""
        return self._send("POST", f"/api/v1{path}", content=body)

    def call_in_parts(self, path: str, field: str, **arguments: Any) -> Any:
        """Call a paged read, following its cursor to the end and joining the parts of `field`."""
        whole = part = self.call("GET", path, **arguments)
        while cursor := part["next_cursor"]:
            part = self.call("GET", path, **arguments, cursor=cursor)
            whole[field] += part[field]
        return whole | {"next_cursor": None}

    def wiki_id(self, name: str, *, own: bool = False) -> str:
        """The id of the wiki with this name. A name may hold a slash or a dot, so paths are made with the id."""
        return str(self.call("GET", "/wiki", wiki=name, own=own or None)["wiki_id"])

    def wiki_id_or_new(self, name: str, *, own: bool = False) -> str:
        try:
            return self.wiki_id(name, own=own)
        except NotFoundError:
            return str(self.call("POST", "/wikis", name=name)["wiki_id"])

    def mcp(self, method: str, parameters: dict[str, Any], *, all_tools: bool) -> dict[str, Any]:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})
        return dict(self._send("POST", "/mcp?tools=all" if all_tools else "/mcp", _MCP_HEADERS, content=request))

    def upload(self, path: str, data: IO[bytes], **query: str) -> Any:
        """Post a zip file as the body, from its start."""
        return self._send("POST", f"/api/v1{path}", {"Content-Type": "application/zip"}, content=data, params=query)

    def download(self, path: str, body: bytes, into: IO[bytes]) -> None:
        """Posts JSON, and writes the reply's bytes as they come."""
        with self._response("POST", f"/api/v1{path}", None, content=body) as response:
            if response.is_error:
                _json_or_raise(response)
            into.writelines(response.iter_bytes())

    def _send(self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any) -> Any:
        with self._response(method, path, headers, **options) as response:
            body = _json_or_raise(response)
        self.has_answered |= response.is_success
        return body

    @contextmanager
    def _response(
        self, method: str, path: str, headers: dict[str, str] | None, **options: Any
    ) -> Iterator[httpx2.Response]:
        """Open a response. A rate limit is waited out, since a request that met one was not acted on."""
        url, token = locate(self._settings)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **(headers or {})}
        deadline = time.monotonic() + self._timeout
        try:
            while True:
                if hasattr(options.get("content"), "seek"):
                    options["content"].seek(0)
                with self._http.stream(method, url + path, headers=headers, **options) as response:
                    wait = response.headers.get("retry-after", "")
                    if response.status_code != 429 or not wait.isdecimal() or time.monotonic() + int(wait) > deadline:
                        yield response
                        return
                time.sleep(max(int(wait), 1))
        except UnicodeEncodeError:
            raise InvalidInputError("An argument is not UTF-8, or the token is not ASCII. Type it again.") from None
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise SetupError(f"The certificate of {url} is not trusted. Name its CA in SSL_CERT_FILE.") from None
            raise SetupError(f"Wikifold does not answer at {url}. Start it with `wikifold serve`.") from None


def _json_or_raise(response: httpx2.Response) -> Any:
    """A response's JSON body. If that is an error, other than JSON-RPC's, it is raised."""
    try:
        body = json.loads(response.read())
    except ValueError:
        body = None
    if not isinstance(body, dict):
        origin = f"{response.url.scheme}://{response.url.netloc.decode()}"
        raise SetupError(f"What answers at {origin} is not Wikifold (HTTP {response.status_code}). Check WIKIFOLD_URL.")
    if response.is_error and "error" not in body:
        error = _ERRORS.get(body.get("code", ""), WikifoldError)(body.get("detail", response.reason_phrase))
        error.code = body.get("code", error.code)
        raise error
    return body
