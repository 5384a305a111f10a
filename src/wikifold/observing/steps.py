"""Watching every step that a worker takes, of whichever workflow."""

import asyncio
import time
from typing import Any

from opentelemetry.trace import SpanKind
from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from wikifold.librarian import jobs
from wikifold.librarian.jobs import Job, Outcome
from wikifold.observing import metrics
from wikifold.observing.logs import log_event, logging_with
from wikifold.observing.tracing import span


class WatchedSteps(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next)


class _Inbound(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        step = info.activity_type
        about: dict[str, str | int] = {"step": step, "workflow_id": info.workflow_id or "", "attempt": info.attempt}
        if input.args and isinstance(job := input.args[0], Job):
            about |= {"wiki_id": job.wiki_id, "job": job.label}
        started = time.perf_counter()
        ending: dict[str, str | int] = {"result": "error"}
        with span(step, SpanKind.CONSUMER, _attributes(about)) as current, logging_with(about):
            try:
                returned = await super().execute_activity(input)
                ending = _count(returned) if isinstance(returned, Outcome) else {"result": "ok"}
            except asyncio.CancelledError:
                ending = {"result": "cancelled"}
                raise
            finally:
                seconds = time.perf_counter() - started
                metrics.STEPS.labels(step, ending["result"]).inc()
                metrics.STEP_SECONDS.labels(step).observe(seconds)
                current.set_attributes(_attributes(ending))
                log_event("step", {**ending, "seconds": round(seconds, 4)})
        return returned


def _count(outcome: Outcome) -> dict[str, str | int]:
    if outcome.result == jobs.FILED:
        metrics.TRANSCRIPTS_FILED.inc(outcome.finished)
        metrics.STATEMENTS_FILED.inc(outcome.statements)
    elif outcome.result in (jobs.FAILED, jobs.HELD):
        metrics.FILING_FAILURES.labels(outcome.code).inc()
    return {name: value for name, value in vars(outcome).items() if value}


def _attributes(fields: dict[str, str | int]) -> dict[str, str | int]:
    return {f"wikifold.{name}": value for name, value in fields.items()}
