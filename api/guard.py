"""The checks in front of every route: Host, Origin, token, rate and size. Ends a request whose token is revoked."""

import asyncio
import contextlib
import ipaddress
import re
import socket
import time
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import urlsplit

import anyio
from cachetools import TTLCache
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wikifold.accounts.tokens import authenticate, record_token_use
from wikifold.api import oauth
from wikifold.base import limits
from wikifold.base.errors import ForbiddenError, TooLargeError, UnauthenticatedError, WikifoldError
from wikifold.base.text import repair_json
from wikifold.base.urls import MCP_PATH, OPENAPI_PATH, PREFIX
from wikifold.operations.operation import report_unexpected
from wikifold.services.context import RequestContext, Services
from wikifold.store.tables.accounts import TokenKind
from wikifold.web.handling import cookie_name, error_page

_RECHECK_SECONDS = 1.0
_STREAM_RECHECK_SECONDS = 0.05  # so that a fast download does not ask the database for every piece

_ANONYMOUS_PATHS = (*oauth.ENDPOINTS, "/sign-in", "/join")  # these take a POST without a token
_USE_NOTED_SECONDS = 600

_Credential = tuple[str, tuple[TokenKind, ...]]  # a secret, and the kinds of token that it may be

# An upload streams through to its route. Any other body is read by the guard, whole.
_UPLOAD_PATH = re.compile(rf"({PREFIX})?/wikis/[^/]+(/folder)?/uploads|/uploads")

_UPLOAD_LIMIT = (limits.UPLOAD_BYTES, "Use `wikifold add`, which reads a file of any size where it is.")
_BODY_LIMIT = (limits.BODY_BYTES, "Send a long conversation in parts, under one external_id.")
_ANONYMOUS_LIMIT = (limits.ANONYMOUS_BODY_BYTES, "")

_JSON_RPC_INVALID_REQUEST = -32600


async def run_while_valid(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, is_valid: Callable[[], Awaitable[bool]]
) -> None:
    """Run a request, and cancel it if its token stops being valid.

    Raises if no reply had begun. One that had is cut off unfinished, so that it can't pass for whole.
    """
    checked_at, started = time.monotonic(), False
    watchers: list[asyncio.Task[None]] = []

    async def check() -> None:
        nonlocal checked_at
        if not await is_valid():
            cancel_scope.cancel()
        checked_at = time.monotonic()

    async def watch() -> None:
        while True:
            await check()
            await asyncio.sleep(_RECHECK_SECONDS)

    async def checked_send(message: Message) -> None:
        nonlocal started
        if message.get("more_body") and time.monotonic() - checked_at > _STREAM_RECHECK_SECONDS:
            await check()
        if not cancel_scope.cancel_called:
            started = True
            await send(message)

    # Most requests are over long before this, and so pay for a timer and no task.
    loop = asyncio.get_running_loop()
    timer = loop.call_later(_RECHECK_SECONDS, lambda: watchers.append(loop.create_task(watch())))
    with anyio.CancelScope() as cancel_scope:
        try:
            await app(scope, receive, checked_send)
        finally:
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()
    if cancel_scope.cancel_called and not started:
        raise UnauthenticatedError("The token was revoked, or ran out, while this request was under way.")


def error_response_for(error: WikifoldError, request: Request) -> Response:
    """An error in the form that the request's sender reads: JSON-RPC, a web page or JSON."""
    path = request.scope["path"]
    if path == MCP_PATH:
        response = _json_rpc_error(error)
        if isinstance(error, UnauthenticatedError):
            response.headers["WWW-Authenticate"] = oauth.challenge(request)
        return response
    if not path.startswith(PREFIX) and "text/html" in request.headers.get("accept", ""):
        return error_page(request, error)
    return json_error(error)


class Guard:
    """Middleware that checks each request.

    It sets `request.state.ctx` to the caller's context or None, and `request.state.by_cookie` to how they signed in.
    """

    def __init__(self, app: ASGIApp, services: Services, bound_to: str) -> None:
        self._app = app
        self._services = services
        self._public = urlsplit(services.settings.public_url.lower())
        self._on_network = not _is_loopback(bound_to)
        self._host_names = {self._public.hostname} | (
            {bound_to, socket.gethostname().lower()} if self._on_network else set()
        )
        self._recently_used: TTLCache[str, bool] = TTLCache(50_000, _USE_NOTED_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.ctx = None
        try:
            self._check_host_and_origin(request.headers)
        except WikifoldError as error:
            # Never as a page, whose styles and links would be refused as well.
            return await (_json_rpc_error if scope["path"] == MCP_PATH else json_error)(error)(scope, receive, send)
        try:
            credential = await self._admit(request)
            receive = await self._limit_body(request, receive)
            if credential is None:
                return await self._app(scope, receive, send)
            return await run_while_valid(self._app, scope, receive, send, partial(self._is_valid, credential))
        except WikifoldError as error:
            return await error_response_for(error, request)(scope, receive, send)
        except ClientDisconnect:
            return None

    def _check_host_and_origin(self, headers: Headers) -> None:
        """Refuse other sites, whose pages can reach a loopback port by its address or by pointing their name at it."""
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not (_is_loopback(name) or name in self._host_names or (self._on_network and _ip_address(name))):
            raise ForbiddenError("This service does not answer to that Host. If it should, set WIKIFOLD_PUBLIC_URL.")
        origin = headers.get("origin")
        own_origins = (f"http://{host}", f"https://{host}", f"{self._public.scheme}://{self._public.netloc}")
        if origin is not None and origin.lower() not in own_origins:
            raise ForbiddenError("Requests from that Origin are refused: only this service's own pages may call it.")

    async def _admit(self, request: Request) -> _Credential | None:
        """Finds who is calling, and counts the request against them."""
        if _is_anonymous_post(request):
            self._services.rate_limits.admit_anonymous_request(request.client.host if request.client else "")
        credential = self._read_credential(request)
        try:
            ctx = request.state.ctx = credential and await self._authenticate(credential)
        except SQLAlchemyError as error:
            raise report_unexpected("Checking a token", error) from None
        if ctx is None:
            if _is_api(request) and credential:
                raise UnauthenticatedError("That token is unknown, expired or revoked, or its user is disabled.")
            if _is_api(request):
                raise UnauthenticatedError("Send Authorization: Bearer <token>. The owner's token is in <home>/token.")
            return None
        self._services.rate_limits.admit(ctx.token_id, administrator=ctx.administrator)
        if ctx.token_id not in self._recently_used:
            self._recently_used[ctx.token_id] = True
            # Not awaited: a read must not queue behind the database's writers.
            asyncio.get_running_loop().run_in_executor(None, _note_use, ctx)
        return credential

    def _read_credential(self, request: Request) -> _Credential | None:
        """The request's token or cookie. An app's token is good only for MCP, a cookie only for the web view."""
        path = request.scope["path"]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        request.state.by_cookie = scheme.lower() != "bearer"
        if not request.state.by_cookie:
            return token.strip(), ("api", "app") if path == MCP_PATH else ("api",)
        if _is_api(request) or path.startswith("/static/"):
            return None
        cookie = request.cookies.get(cookie_name(self._services))
        return (cookie, ("browser",)) if cookie else None

    async def _authenticate(self, credential: _Credential) -> RequestContext | None:
        secret, kinds = credential
        return await asyncio.to_thread(authenticate, self._services, secret, *kinds)

    async def _is_valid(self, credential: _Credential) -> bool:
        try:
            return await self._authenticate(credential) is not None
        except SQLAlchemyError:
            return True  # nothing can be revoked, or read, while the database is away

    async def _limit_body(self, request: Request, receive: Receive) -> Receive:
        ctx: RequestContext | None = request.state.ctx
        count = partial(self._services.rate_limits.count_sent, ctx.token_id) if ctx else lambda _: None
        if _is_upload(request.scope):
            return _with_size_limit(receive, request.headers, *_UPLOAD_LIMIT, count)
        limit, advice = _ANONYMOUS_LIMIT if _is_anonymous_post(request) else _BODY_LIMIT
        body = await Request(request.scope, _with_size_limit(receive, request.headers, limit, advice, count)).body()
        if body and _is_api(request):
            body = repair_json(body.removeprefix(b"\xef\xbb\xbf"))
            # It can only be JSON, whatever `curl -d` calls it; no browser can forge a request that needs a token.
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        return _replay(body, receive)


def _is_api(request: Request) -> bool:
    path: str = request.scope["path"]
    return path == MCP_PATH or (path.startswith(PREFIX) and path != OPENAPI_PATH)


def _is_anonymous_post(request: Request) -> bool:
    return request.method == "POST" and request.scope["path"] in _ANONYMOUS_PATHS


def _note_use(ctx: RequestContext) -> None:
    with contextlib.suppress(SQLAlchemyError):
        record_token_use(ctx)


def _is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost"


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


# Request bodies: how large each may be, and reading one ahead of its route.


def _is_upload(scope: Scope) -> bool:
    return scope["method"] == "POST" and bool(_UPLOAD_PATH.fullmatch(scope["path"]))


def _with_size_limit(
    receive: Receive, headers: Headers, limit: int, advice: str, count: Callable[[int], None]
) -> Receive:
    """Wrap `receive` with a size limit. A body declared too large is refused at once, and any other as it arrives."""

    def check(size: int) -> None:
        if size > limit:
            maximum = f"{limit // 2**20:,} MiB" if limit >= 2**20 else f"{limit // 2**10} KiB"
            raise TooLargeError(f"The request is too large: the limit is {maximum}. {advice}".strip())

    check(int(headers.get("content-length", 0)))
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if length := len(message.get("body", b"")):
            size += length
            count(length)
            check(size)
        return message

    return counted


def _replay(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return pending.pop() if pending else await receive()

    return replayed


# Errors as HTTP responses, in JSON for REST and in JSON-RPC for MCP.


def json_error(error: WikifoldError) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, UnauthenticatedError) else {}
    return JSONResponse({"code": error.code, "detail": str(error)}, error.status, error.headers | challenge)


def _json_rpc_error(error: WikifoldError) -> Response:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": _JSON_RPC_INVALID_REQUEST, "message": str(error)}}
    return JSONResponse(body, error.status, error.headers)
