"""Watching an operation, whether it came over MCP or REST."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry.trace import SpanKind

from wikifold.errors import WikifoldError
from wikifold.observing import metrics
from wikifold.observing.logs import log_event, logging_with
from wikifold.observing.tracing import span


@contextmanager
def watched(operation: str, user_id: str) -> Iterator[None]:
    started, result = time.perf_counter(), "cancelled"
    with span(operation, SpanKind.INTERNAL), logging_with({"operation": operation, "user_id": user_id}):
        try:
            yield
            result = "ok"
        except Exception as error:
            result = error.code if isinstance(error, WikifoldError) else "internal"
            raise
        finally:
            seconds = time.perf_counter() - started
            metrics.OPERATIONS.labels(operation, result).inc()
            metrics.OPERATION_SECONDS.labels(operation).observe(seconds)
            log_event("operation", {"result": result, "seconds": round(seconds, 4)})
