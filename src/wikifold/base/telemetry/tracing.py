"""Optional OpenTelemetry traces.

The provider is never made the global one. FastAPI and the MCP and model SDKs trace through that, and their spans hold
addresses, queries and error messages.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from opentelemetry.trace import INVALID_SPAN, Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wikifold.base.errors import WikifoldError
from wikifold.base.telemetry.logs import Fields, log_context
from wikifold.base.tracebacks import describe_exception

logger = logging.getLogger(__name__)

MISSING_EXTRA = "No traces are sent, though an OTLP endpoint is set: Wikifold was installed without its `otel` extra."

_tracer: Tracer | None = None


def is_tracing_configured() -> bool:
    return any(os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}ENDPOINT") for signal in ("", "TRACES_"))


@contextmanager
def sending_traces(role: str) -> Iterator[None]:
    """Export traces while the block runs. The standard OTEL_* variables say whether, where and how many."""
    global _tracer
    if not is_tracing_configured():
        yield
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        logger.warning(MISSING_EXTRA)
        yield
        return
    attributes = {"service.version": version("wikifold"), "wikifold.role": role}
    name = os.environ.get("OTEL_SERVICE_NAME") or "wikifold"
    provider = TracerProvider(resource=Resource.create(attributes | {"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("wikifold")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


@contextmanager
def span(name: str, kind: SpanKind, attributes: Fields | None = None, traceparent: str = "") -> Iterator[Span]:
    """A span, if tracing is on. Only the ids of a caller's trace are used: `tracestate` and `baggage` are free text."""
    if _tracer is None:
        yield INVALID_SPAN
        return
    parent = TraceContextTextMapPropagator().extract({"traceparent": traceparent}) if traceparent else None
    with (
        _tracer.start_as_current_span(
            name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
        ) as current,
        log_context({"trace_id": f"{current.get_span_context().trace_id:032x}"}),
    ):
        try:
            yield current
        except Exception as error:
            current.set_attribute(
                "error.type", error.code if isinstance(error, WikifoldError) else describe_exception(error)
            )
            if not isinstance(error, WikifoldError) or error.status >= 500:  # a refusal is no fault of the service
                current.set_status(StatusCode.ERROR)
            raise
