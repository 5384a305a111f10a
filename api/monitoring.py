"""`/readyz` and `/metrics` with the gauges that it reads, and the measuring of every other request."""

import asyncio
import hmac
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPMethod
from typing import TypeVar

from opentelemetry.trace import SpanKind, StatusCode
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wikifold.accounts.tokens import authenticate
from wikifold.api.guard import json_error
from wikifold.base import telemetry
from wikifold.base.errors import UnauthenticatedError
from wikifold.base.telemetry import log_context, log_event, span
from wikifold.base.text import new_id
from wikifold.features.health.filing import read_backlog
from wikifold.llm.holds import spent_today
from wikifold.operations.health import why_not_ready
from wikifold.services.context import Services

_PROBE_SECONDS = 2
_GAUGES_SECONDS = 5
_POLLED_ROUTES = ("/healthz", "/wikis/{wiki}/pulse")  # counted, but too frequent to be worth logging

_Result = TypeVar("_Result")


class NodeGauges(Collector):
    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        services = self._services
        yield _gauge("temporal_up", "Whether this node reaches Temporal.", services.temporal.state == "running")
        yield _gauge("disk_free_bytes", "Free space where the home is.", shutil.disk_usage(services.settings.home).free)
        waiting = int(services.search.health()["passages_waiting"])
        yield _gauge("passages_waiting", "Passages on this node that wait for their vectors.", waiting)


class ServiceGauges(Collector):
    """Gauges read from the database. Every API node gives the same figures, so take their maximum, not their sum."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        try:
            with self._services.database.reading() as session:
                backlog, spent = read_backlog(session), spent_today(session)
        except SQLAlchemyError:
            return  # no figure is better than a false zero; `wikifold_ready` says why
        unfiled = {"pending": backlog.pending, "failed": backlog.failed}
        ages = {"live": backlog.live_seconds, "imported": backlog.imported_seconds}
        yield _gauges("backlog_transcripts", "Transcripts that are not filed.", "status", unfiled)
        yield _gauges("backlog_age_seconds", "How long the oldest transcript has waited.", "queue", ages)
        yield _gauges("wikis_held", "Wikis that are not filing.", "code", backlog.holds)
        yield _gauge("spent_today_dollars", "What models have cost since midnight UTC.", spent)
        yield _gauge("daily_budget_dollars", "The cap on that.", self._services.settings.daily_budget)


def _gauge(name: str, description: str, value: float) -> Metric:
    return GaugeMetricFamily(f"wikifold_{name}", description, float(value))


def _gauges(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"wikifold_{name}", description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def monitoring_app(services: Services) -> ASGIApp:
    """The app that a worker serves: health, readiness and metrics."""
    return Monitoring(Router([Route("/healthz", JSONResponse({"status": "ok"}))]), services, is_worker=True)


class Monitoring:
    def __init__(self, app: ASGIApp, services: Services, *, is_worker: bool = False) -> None:
        self._app = app
        self._services = services
        self._is_worker = is_worker
        # Threads of their own, so that a busy node still answers and a database that hangs ties up no others.
        self._probe_thread, self._scrape_thread = ThreadPoolExecutor(1, "probe"), ThreadPoolExecutor(1, "scrape")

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
        probe = partial(why_not_ready, self._services, needs_temporal=self._is_worker)
        return await _run_with_timeout(_PROBE_SECONDS, self._probe_thread, probe, "database")

    async def _metrics(self, headers: Headers) -> Response:
        if not await self._may_scrape(headers):
            detail = "Send Authorization: Bearer with WIKIFOLD_METRICS_TOKEN, or with an administrator's token."
            return json_error(UnauthenticatedError(detail))
        cause = await self._why_not_ready()
        telemetry.READY.set(not cause)
        text = await asyncio.to_thread(
            lambda: generate_latest(telemetry.REGISTRY) + generate_latest(NodeGauges(self._services))
        )
        if not self._is_worker and cause != "database":
            text += await _run_with_timeout(
                _GAUGES_SECONDS, self._scrape_thread, lambda: generate_latest(ServiceGauges(self._services)), b""
            )
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})

    async def _may_scrape(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            return False
        if hmac.compare_digest(token.encode("latin-1"), self._services.settings.metrics_token.encode()):
            return True
        try:
            ctx = await asyncio.to_thread(authenticate, self._services, token)
        except SQLAlchemyError:
            return False
        return bool(ctx and ctx.administrator)

    async def _measure(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Time, trace and log a request by its route's pattern, since URLs hold names, queries and sign-in codes."""
        started, request_id, status = time.perf_counter(), new_id(), 500
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"

        async def send_with_request_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": headers}
            await send(message)

        parent = Headers(scope=scope).get("traceparent", "")
        with span(method, SpanKind.SERVER, None, parent) as request_span, log_context({"request_id": request_id}):
            try:
                await self._app(scope, receive, send_with_request_id)
            finally:
                seconds, route = time.perf_counter() - started, _route_of(scope)
                telemetry.REQUESTS.labels(method, route, status).inc()
                telemetry.REQUEST_SECONDS.labels(method, route).observe(seconds)
                request_span.update_name(f"{method} {route}")
                request_span.set_attributes(
                    {"http.request.method": method, "http.route": route, "http.response.status_code": status}
                )
                if status >= 500:
                    request_span.set_status(StatusCode.ERROR)
                if route not in _POLLED_ROUTES:
                    log_event(
                        "request", {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
                    )


def _route_of(scope: Scope) -> str:
    if route := scope.get("route"):
        return str(route.path)
    # A plain route, such as MCP's, leaves only its endpoint. Without parameters, its pattern is the path.
    return str(scope["path"]) if "endpoint" in scope and not scope.get("path_params") else "unrouted"


async def _run_with_timeout(
    seconds: float, thread: ThreadPoolExecutor, work: Callable[[], _Result], default: _Result
) -> _Result:
    try:
        return await asyncio.wait_for(asyncio.get_running_loop().run_in_executor(thread, work), seconds)
    except TimeoutError:
        return default
