"""One check in front of every route: Host, Origin, token, rate and size; and the end of a request on a revocation."""

import asyncio
import contextlib
import ipaddress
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
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wikifold.accounts.tokens import authenticate, note_use
from wikifold.api import bodies, oauth
from wikifold.api.refusals import json_rpc_refusal, refusal
from wikifold.base.errors import ForbiddenError, UnauthenticatedError, WikifoldError
from wikifold.base.text import mend_json
from wikifold.base.urls import MCP_PATH, OPENAPI_PATH, PREFIX
from wikifold.operations.operation import unexpected
from wikifold.services.context import RequestContext, Services
from wikifold.store.tables.accounts import TokenKind
from wikifold.web.handling import cookie_name, error_page

_WAITING_SECONDS = 1.0
_STREAMING_SECONDS = 0.05  # so that a fast download does not ask the database for every piece

_KNOCKS = (*oauth.ENDPOINTS, "/sign-in", "/join")  # what a stranger may post to
_USE_NOTED_SECONDS = 600

_Credential = tuple[str, tuple[TokenKind, ...]]  # a secret, and the kinds of token that it may be


async def run_while_valid(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, is_valid: Callable[[], Awaitable[bool]]
) -> None:
    """Raises if no reply had begun. One that had is cut off unfinished, so that it can't pass for whole."""
    checked_at, started = time.monotonic(), False
    watchers: list[asyncio.Task[None]] = []

    async def check() -> None:
        nonlocal checked_at
        if not await is_valid():
            request.cancel()
        checked_at = time.monotonic()

    async def watch() -> None:
        while True:
            await check()
            await asyncio.sleep(_WAITING_SECONDS)

    async def checked_send(message: Message) -> None:
        nonlocal started
        if message.get("more_body") and time.monotonic() - checked_at > _STREAMING_SECONDS:
            await check()
        if not request.cancel_called:
            started = True
            await send(message)

    # Most requests are over long before this, and so pay for a timer and no task.
    loop = asyncio.get_running_loop()
    timer = loop.call_later(_WAITING_SECONDS, lambda: watchers.append(loop.create_task(watch())))
    with anyio.CancelScope() as request:
        try:
            await app(scope, receive, checked_send)
        finally:
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()
    if request.cancel_called and not started:
        raise UnauthenticatedError("The token was revoked, or ran out, while this request was under way.")


def refuse(error: WikifoldError, request: Request) -> Response:
    """In the form that the sender reads: JSON-RPC, a web page or JSON."""
    path = request.scope["path"]
    if path == MCP_PATH:
        response = json_rpc_refusal(error)
        if isinstance(error, UnauthenticatedError):
            response.headers["WWW-Authenticate"] = oauth.challenge(request)
        return response
    if not path.startswith(PREFIX) and "text/html" in request.headers.get("accept", ""):
        return error_page(request, error)
    return refusal(error)


class Guard:
    """Leaves the holder of a valid token in `request.state.call`, and whether it was a cookie in `by_cookie`."""

    def __init__(self, app: ASGIApp, services: Services, bound_to: str) -> None:
        self._app = app
        self._services = services
        self._public = urlsplit(services.settings.public_url.lower())
        self._on_network = not _is_loopback(bound_to)
        self._names = {self._public.hostname} | (
            {bound_to, socket.gethostname().lower()} if self._on_network else set()
        )
        self._lately_used: TTLCache[str, bool] = TTLCache(50_000, _USE_NOTED_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.ctx = None
        try:
            self._check_host_and_origin(request.headers)
        except WikifoldError as error:
            # Never as a page, whose styles and links would be refused as well.
            return await (json_rpc_refusal if scope["path"] == MCP_PATH else refusal)(error)(scope, receive, send)
        try:
            credential = await self._admit(request)
            receive = await self._body(request, receive)
            if credential is None:
                return await self._app(scope, receive, send)
            return await run_while_valid(self._app, scope, receive, send, partial(self._is_valid, credential))
        except WikifoldError as error:
            return await refuse(error, request)(scope, receive, send)
        except ClientDisconnect:
            return None

    def _check_host_and_origin(self, headers: Headers) -> None:
        """A page on another site can reach a loopback port, by its address or by pointing its own name at it."""
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not (_is_loopback(name) or name in self._names or (self._on_network and _ip_address(name))):
            raise ForbiddenError("This service does not answer to that Host. If it should, set WIKIFOLD_PUBLIC_URL.")
        origin = headers.get("origin")
        own = (f"http://{host}", f"https://{host}", f"{self._public.scheme}://{self._public.netloc}")
        if origin is not None and origin.lower() not in own:
            raise ForbiddenError("Requests from that Origin are refused: only this service's own pages may call it.")

    async def _admit(self, request: Request) -> _Credential | None:
        """Finds who is calling, and counts the request against them."""
        if _is_knock(request):
            self._services.allowances.admit_knock(request.client.host if request.client else "")
        credential = self._credential(request)
        try:
            ctx = request.state.ctx = credential and await self._holder(credential)
        except SQLAlchemyError as fault:
            raise unexpected("Checking a token", fault) from None
        if ctx is None:
            if _is_api(request) and credential:
                raise UnauthenticatedError("That token is unknown, expired or revoked, or its user is disabled.")
            if _is_api(request):
                raise UnauthenticatedError("Send Authorization: Bearer <token>. The owner's token is in <home>/token.")
            return None
        self._services.allowances.admit(ctx.token_id, administrator=ctx.administrator)
        if ctx.token_id not in self._lately_used:
            self._lately_used[ctx.token_id] = True
            # Not awaited: a read must not queue behind the database's writers.
            asyncio.get_running_loop().run_in_executor(None, _note_use, ctx)
        return credential

    def _credential(self, request: Request) -> _Credential | None:
        """An app's token is good for MCP alone, and the cookie for the web view alone."""
        path = request.scope["path"]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        request.state.by_cookie = scheme.lower() != "bearer"
        if not request.state.by_cookie:
            return token.strip(), ("api", "app") if path == MCP_PATH else ("api",)
        if _is_api(request) or path.startswith("/static/"):
            return None
        cookie = request.cookies.get(cookie_name(self._services))
        return (cookie, ("browser",)) if cookie else None

    async def _holder(self, credential: _Credential) -> RequestContext | None:
        secret, kinds = credential
        return await asyncio.to_thread(authenticate, self._services, secret, *kinds)

    async def _is_valid(self, credential: _Credential) -> bool:
        try:
            return await self._holder(credential) is not None
        except SQLAlchemyError:
            return True  # nothing can be revoked, or read, while the database is away

    async def _body(self, request: Request, receive: Receive) -> Receive:
        ctx: RequestContext | None = request.state.ctx
        count = partial(self._services.allowances.count_sent, ctx.token_id) if ctx else lambda _: None
        if bodies.is_upload(request.scope):
            return bodies.limited(receive, request.headers, *bodies.UPLOAD_LIMIT, count)
        limit, advice = bodies.KNOCK_LIMIT if _is_knock(request) else bodies.BODY_LIMIT
        body = await Request(request.scope, bodies.limited(receive, request.headers, limit, advice, count)).body()
        if body and _is_api(request):
            body = mend_json(body.removeprefix(b"\xef\xbb\xbf"))
            # It can only be JSON, whatever `curl -d` calls it; no browser can forge a request that needs a token.
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        return bodies.replay(body, receive)


def _is_api(request: Request) -> bool:
    path: str = request.scope["path"]
    return path == MCP_PATH or (path.startswith(PREFIX) and path != OPENAPI_PATH)


def _is_knock(request: Request) -> bool:
    return request.method == "POST" and request.scope["path"] in _KNOCKS


def _note_use(ctx: RequestContext) -> None:
    with contextlib.suppress(SQLAlchemyError):
        note_use(ctx)


def _is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost"


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
