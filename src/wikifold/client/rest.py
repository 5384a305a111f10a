"""The REST client for the running service, which calls operations by name.

Every command imports this, so it must load fast. It knows the operations from `routes.json`, which
`scripts/reference.py` writes from the catalogue, and it imports its HTTP library only for the first call.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypedDict
from urllib.parse import quote

from wikifold.base.errors import InvalidInputError, NotFoundError, SetupError, WikifoldError
from wikifold.base.settings import Settings
from wikifold.base.urls import MCP_PATH, PREFIX
from wikifold.client.address import is_https, locate

if TYPE_CHECKING:
    import httpx2

_TIMEOUT_SECONDS = 600
_ERRORS = {kind.code: kind for kind in WikifoldError.__subclasses__()}
# Stateless, and with no handshake or extra headers to repeat on each call.
_MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
# Any id, and a name that no proxy would rewrite. A wiki with another name, such as "a/b", is looked up first.
_FITS_IN_PATH = re.compile(r"\w[\w -]*")


class Route(TypedDict):
    method: str
    path: str
    arguments: dict[str, dict[str, Any]]  # each with its `enum`, `minimum`, `maximum` and `default`, if it has them


ROUTES: dict[str, Route] = json.loads(Path(__file__).with_name("routes.json").read_bytes())


def build_request(operation: str, arguments: Mapping[str, Any]) -> tuple[str, str, dict[str, Any]]:
    """An operation's method, its path, and the arguments that are neither in the path nor None."""
    route = ROUTES[operation]
    if unknown := arguments.keys() - route["arguments"].keys():
        raise TypeError(f"{operation} does not take {', '.join(sorted(unknown))}.")
    others = {name: value for name, value in arguments.items() if value is not None}
    path = re.sub(r"{(\w+)}", lambda name: _path_segment(others.pop(name[1])), route["path"])
    return route["method"], PREFIX + path, others


def _path_segment(name: str) -> str:
    """Quote a name or id as one path segment, so that nothing typed leads to another route."""
    if "/" in name or not name.strip(". "):
        raise NotFoundError(f"Nothing has the name or id {name!r}.")
    return quote(name, safe="", errors="replace")


def call(operation: str, /, **arguments: Any) -> Any:
    """Make one call to the service that the environment names."""
    return ServiceClient().call(operation, **arguments)


class ServiceClient:
    def __init__(self, settings: Settings | None = None, *, patience: float = _TIMEOUT_SECONDS) -> None:
        self._timeout = patience
        self._settings = settings or Settings.from_environment()
        self.has_answered = False

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Call an operation. Arguments that are None are left out."""
        method, path, others = self._build_request(operation, arguments)
        if method in ("GET", "DELETE"):
            return self._send(method, path, params=others)
        return self._send(method, path, content=json.dumps(others))

    def call_in_parts(self, operation: str, field: str, /, **arguments: Any) -> Any:
        """Call a paged read, following its cursor to the end and joining the parts of `field`."""
        whole = part = self.call(operation, **arguments)
        while cursor := part["next_cursor"]:
            part = self.call(operation, **arguments, cursor=cursor)
            whole[field] += part[field]
        return whole | {"next_cursor": None}

    def upload(self, operation: str, body: bytes | IO[bytes], /, **arguments: str) -> Any:
        """Call an operation with a ready-made body: JSON as bytes, or a zip file, which is sent from its start."""
        method, path, query = self._build_request(operation, arguments)
        headers = None if isinstance(body, bytes) else {"Content-Type": "application/zip"}
        return self._send(method, path, headers, content=body, params=query)

    def download(self, operation: str, body: bytes, into: IO[bytes], /, **arguments: str) -> None:
        """Call an operation with a body of JSON, and write the reply's bytes as they come."""
        method, path, query = self._build_request(operation, arguments)
        with self._response(method, path, None, content=body, params=query) as response:
            if response.is_error:
                _json_or_raise(response)
            into.writelines(response.iter_bytes())

    def wiki_id(self, name: str, *, own: bool = False) -> str:
        return str(self.call("find_wiki", wiki=name, own=own or None)["wiki_id"])

    def wiki_id_or_new(self, name: str, *, own: bool = False) -> str:
        try:
            return self.wiki_id(name, own=own)
        except NotFoundError:
            return str(self.call("create_wiki", name=name)["wiki_id"])

    def mcp(self, method: str, parameters: dict[str, Any], *, all_tools: bool) -> dict[str, Any]:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})
        return dict(self._send("POST", MCP_PATH + ("?tools=all" if all_tools else ""), _MCP_HEADERS, content=request))

    @cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        remote = is_https(self._settings.url)
        # A proxy from the environment must not be handed a loopback call's token; nor are certificates worth loading.
        return httpx2.Client(timeout=httpx2.Timeout(self._timeout, connect=5), trust_env=remote, verify=remote)

    def _build_request(self, operation: str, arguments: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
        if "{wiki}" in ROUTES[operation]["path"] and not _FITS_IN_PATH.fullmatch(arguments["wiki"]):
            arguments = arguments | {"wiki": self.wiki_id(arguments["wiki"])}
        return build_request(operation, arguments)

    def _send(self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any) -> Any:
        with self._response(method, path, headers, **options) as response:
            body = _json_or_raise(response)
        self.has_answered |= response.is_success
        return body

    @contextmanager
    def _response(
        self, method: str, path: str, headers: dict[str, str] | None, **options: Any
    ) -> Iterator["httpx2.Response"]:
        """Open a response. A rate limit is waited out, since a request that met one was not acted on."""
        import httpx2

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


def _json_or_raise(response: "httpx2.Response") -> Any:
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
