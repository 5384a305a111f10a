"""Logs, metrics and traces."""

import json
import logging
import os
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from types import MappingProxyType

import prometheus_client
from opentelemetry.trace import INVALID_SPAN, Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from sqlalchemy.exc import DBAPIError

from wikifold.base.errors import WikifoldError
from wikifold.base.redaction import redact

Fields = Mapping[str, str | int | float]

_events = logging.getLogger("wikifold.events")
_context: ContextVar[Fields] = ContextVar("log_context", default=MappingProxyType({}))

logger = logging.getLogger(__name__)

MISSING_EXTRA = "No traces are sent, though an OTLP endpoint is set: Wikifold was installed without its `otel` extra."

_tracer: Tracer | None = None


# Log lines for people, or one JSON object a line for programs.


@contextmanager
def log_context(fields: Fields) -> Iterator[None]:
    """Add these fields to every line that is logged inside the block, by any module or thread."""
    reset_token = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(reset_token)


def log_event(event: str, fields: Fields) -> None:
    """Log a routine event, such as a request."""
    _events.info(event, extra={"fields": fields})


def configure_logs(log_format: str, level: str, role: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(role) if log_format == "json" else _TextFormatter())
    # Below warnings, libraries log addresses, queries and request bodies. So the level applies to our lines alone.
    logging.basicConfig(level=logging.ERROR if level == "error" else logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("wikifold").setLevel(level.upper())
    # A collector wants every request and filing. A terminal doesn't, unless asked.
    _events.disabled = log_format != "json" and level != "debug"
    logging.captureWarnings(True)


def _split_record(record: logging.LogRecord) -> tuple[str, dict[str, object], str]:
    """The message, the fields and the stack. An exception's own message is left out: it may quote its input."""
    message = record.getMessage()
    if not record.name.startswith("wikifold"):
        message = redact(message)
    fields: dict[str, object] = {**_context.get(), **getattr(record, "fields", {})}
    error = record.exc_info[1] if record.exc_info else getattr(record, "fault", None)
    if error is None:
        return message, fields, ""
    return (
        message,
        fields | {"fault": describe_exception(error)},
        "".join(traceback.format_tb(error.__traceback__)).rstrip(),
    )


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message, fields, stack = _split_record(record)
        pairs = "".join(
            f" {name}={value}" for name, value in fields.items() if name != "fault" or str(value) not in message
        )
        return f"{self.formatTime(record)} {record.levelname} {message}{pairs}\n{stack}".rstrip()


class _JsonFormatter(logging.Formatter):
    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role

    def format(self, record: logging.LogRecord) -> str:
        message, fields, stack = _split_record(record)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self._role,
            "logger": record.name,
            "message": message,
        }
        return json.dumps(line | fields | ({"stack": stack} if stack else {}))


# What this process counts. Summed over processes, each gives the whole service's figure.
#
# A label's values come from the code, never from a request, a wiki or a person, so their number is bounded.


prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_FAST_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30)
_SLOW_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2, 5, 15, 30, 60, 180, 600)


def _counter(name: str, description: str, *labels: str) -> Counter:
    return Counter(f"wikifold_{name}", description, labels, registry=REGISTRY)


def _histogram(name: str, description: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
    return Histogram(f"wikifold_{name}", description, labels, buckets=buckets, registry=REGISTRY)


READY = Gauge("wikifold_ready", "Whether /readyz answers 200.", registry=REGISTRY)
REQUESTS = _counter("http_requests", "HTTP requests answered.", "method", "route", "status")
REQUEST_SECONDS = _histogram(
    "http_request_seconds", "Time to answer an HTTP request.", _FAST_BUCKETS, "method", "route"
)
OPERATIONS = _counter("operations", "Operations run over MCP or REST: ok, or an error's code.", "operation", "result")
OPERATION_SECONDS = _histogram("operation_seconds", "Time that an operation took.", _FAST_BUCKETS, "operation")
STEPS = _counter("steps", "Steps of workflows that this worker ran.", "step", "result")
STEP_SECONDS = _histogram("step_seconds", "Time that a step took. `plan` includes the model's.", _SLOW_BUCKETS, "step")
TRANSCRIPTS_FILED = _counter("transcripts_filed", "Transcripts that the librarian filed to their end.")
STATEMENTS_FILED = _counter("statements_filed", "Statements that the librarian filed.")
FILING_FAILURES = _counter("filing_failures", "Attempts that failed or put a wiki on hold.", "code")

_MODEL_CALLS = _counter("model_calls", "Requests that a model answered.")
_MODEL_TOKENS = _counter("model_tokens", "Tokens. The three kinds add up to all.", "kind")
_MODEL_COST = _counter("model_cost_dollars", "What models cost, at list prices.")
_INPUT, _CACHED, _OUTPUT = (_MODEL_TOKENS.labels(kind) for kind in ("input", "cached_input", "output"))


def count_usage(calls: int, input_tokens: int, cached_tokens: int, output_tokens: int, cost: float) -> None:
    _MODEL_CALLS.inc(calls)
    _INPUT.inc(max(input_tokens - cached_tokens, 0))
    _CACHED.inc(cached_tokens)
    _OUTPUT.inc(output_tokens)
    _MODEL_COST.inc(cost)


# Optional OpenTelemetry traces.
#
# The provider is never made the global one. FastAPI and the MCP and model SDKs trace through that, and their spans hold
# addresses, queries and error messages.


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


# Describing an unexpected exception without its message, which may hold people's words.


def describe_exception(error: BaseException) -> str:
    """An exception's type and where it was raised."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}{place}"


def log_exception(logger: logging.Logger, message: str, error: BaseException) -> None:
    # The system's own word for the cause, such as a full disk, is fixed text.
    source = error.orig if isinstance(error, DBAPIError) else error
    cause = next(filter(None, (getattr(source, name, "") for name in ("sqlite_errorname", "sqlstate", "strerror"))), "")
    # Not as `exc_info`, whose message any handler but ours would print.
    logger.error("%s: %s %s", message, describe_exception(error), cause, extra={"fault": error})
