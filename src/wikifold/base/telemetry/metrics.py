"""What this process counts. Summed over processes, each gives the whole service's figure.

A label's values come from the code, never from a request, a wiki or a person, so their number is bounded.
"""

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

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
