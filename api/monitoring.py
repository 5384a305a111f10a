"""`/readyz` and `/metrics`, and the measuring of every other request.

This stands in front of the guard, because probes and scrapers name a node by whatever Host their network gives it, and
must be answered while the database, in which the guard looks tokens up, is away.
"""

import asyncio
import hmac
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPMethod
from typing import TypeVar

from opentelemetry.trace import SpanKind, StatusCode
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wikifold.accounts.tokens import authenticate
from wikifold.api.refusals import refusal
from wikifold.core import Core
from wikifold.errors import UnauthenticatedError
from wikifold.health.readiness import why_not_ready
from wikifold.observing import metrics
from wikifold.observing.gauges import NodeGauges, ServiceGauges
from wikifold.observing.logs import log_event, logging_with
from wikifold.observing.tracing import span
from wikifold.text import new_id

_PROBE_SECONDS = 2
_GAUGES_SECONDS = 5
_POLLED = ("/healthz", "/wikis/{wiki}/pulse")  # counted, but too frequent to be worth a line

_Answer = TypeVar("_Answer")


def monitoring_app(core: Core) -> ASGIApp:
    """All that a worker serves."""
    return Monitoring(Router([Route("/healthz", JSONResponse({"status": "ok"}))]), core, is_worker=True)


class Monitoring:
    def __init__(self, app: ASGIApp, core: Core, *, is_worker: bool = False) -> None:
        self._app = app
        self._core = core
        self._is_worker = is_worker
        # Threads of their own, so that a busy node still answers and a database that hangs ties up no others.
        self._probing, self._scraping = ThreadPoolExecutor(1, "probe"), ThreadPoolExecutor(1, "scrape")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif scope["path"] == "/readyz":
            cause = await self._why_not_ready()
            await JSONResponse({"ready": not cause, "cause": cause}, 503 if cause else 200)(scope, receive, send)
        elif scope["path"] == "/metrics":
            await (await self._metrics(Headers(scope=scope)))(scope, receive, send)
        else:
            await self._measure(scope, receive, send)

    async def _why_not_ready(self) -> str:
        probe = partial(why_not_ready, self._core, needs_temporal=self._is_worker)
        return await _within(_PROBE_SECONDS, self._probing, probe, "database")

    async def _metrics(self, headers: Headers) -> Response:
        if not await self._may_scrape(headers):
            detail = "Send Authorization: Bearer with WIKIFOLD_METRICS_TOKEN, or with an administrator's token."
            return refusal(UnauthenticatedError(detail))
        cause = await self._why_not_ready()
        metrics.READY.set(not cause)
        text = await asyncio.to_thread(
            lambda: generate_latest(metrics.REGISTRY) + generate_latest(NodeGauges(self._core))
        )
        if not self._is_worker and cause != "database":
            text += await _within(
                _GAUGES_SECONDS, self._scraping, lambda: generate_latest(ServiceGauges(self._core)), b""
            )
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})

    async def _may_scrape(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            return False
        if hmac.compare_digest(token.encode("latin-1"), self._core.settings.metrics_token.encode()):
            return True
        try:
            call = await asyncio.to_thread(authenticate, self._core, token)
        except SQLAlchemyError:
            return False
        return bool(call and call.administrator)

    async def _measure(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Only a route's pattern is recorded: addresses hold names, queries and sign-in codes."""
        started, request_id, status = time.perf_counter(), new_id(), 500
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": headers}
            await send(message)

        parent = Headers(scope=scope).get("traceparent", "")
        with span(method, SpanKind.SERVER, None, parent) as current, logging_with({"request_id": request_id}):
            try:
                await self._app(scope, receive, noting)
            finally:
                seconds, route = time.perf_counter() - started, _route_of(scope)
                metrics.REQUESTS.labels(method, route, status).inc()
                metrics.REQUEST_SECONDS.labels(method, route).observe(seconds)
                current.update_name(f"{method} {route}")
                current.set_attributes(
                    {"http.request.method": method, "http.route": route, "http.response.status_code": status}
                )
                if status >= 500:
                    current.set_status(StatusCode.ERROR)
                if route not in _POLLED:
                    log_event(
                        "request", {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
                    )


def _route_of(scope: Scope) -> str:
    if route := scope.get("route"):
        return str(route.path)
    # A plain route, such as MCP's, leaves only its endpoint. Without parameters, its pattern is the path.
    return str(scope["path"]) if "endpoint" in scope and not scope.get("path_params") else "unrouted"


async def _within(seconds: float, thread: ThreadPoolExecutor, work: Callable[[], _Answer], late: _Answer) -> _Answer:
    try:
        return await asyncio.wait_for(asyncio.get_running_loop().run_in_executor(thread, work), seconds)
    except TimeoutError:
        return late
