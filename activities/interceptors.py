"""Activity interceptors: heartbeats, logs, metrics and traces, and errors reduced to codes that hold no user's text."""

import asyncio
import logging
import sqlite3
import time
from typing import Any

from opentelemetry.trace import SpanKind
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from wikifold.activities.errors import INTERNAL, StepError
from wikifold.base import telemetry
from wikifold.base.telemetry import describe_exception, log_context, log_event, log_exception, span
from wikifold.plans import jobs
from wikifold.plans.jobs import Job, Outcome

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1
# A full disk or a database that is away: no transcript is to blame, so the step waits it out.
# SQLAlchemy does not wrap what SQLite raises as a transaction begins.
_STORAGE_ERRORS = (OperationalError, sqlite3.OperationalError, InterfaceError, PoolTimeoutError, OSError)


class StepInterceptor(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _TelemetryInbound(_ErrorCodeInbound(_HeartbeatInbound(next)))


class _HeartbeatInbound(ActivityInboundInterceptor):
    """Tells Temporal that a long activity is alive, so that a dead worker's is soon taken up by another."""

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        if activity.info().is_local:
            return await super().execute_activity(input)
        heartbeats = asyncio.create_task(_send_heartbeats())
        try:
            return await super().execute_activity(input)
        finally:
            heartbeats.cancel()


async def _send_heartbeats() -> None:
    while True:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        activity.heartbeat()


class _ErrorCodeInbound(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        try:
            return await super().execute_activity(input)
        except StepError:
            raise
        except Exception as error:
            info = activity.info()
            log_exception(logger, f"The step {info.activity_type} of {info.workflow_id} failed", error)
            # Anything else gets one more try, in case it was a race.
            kind = "storage" if isinstance(error, _STORAGE_ERRORS) else "unexpected" if info.attempt == 1 else INTERNAL
            # Benign, because it has just been logged.
            raise ApplicationError(
                describe_exception(error), type=kind, category=ApplicationErrorCategory.BENIGN
            ) from None


class _TelemetryInbound(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        step = info.activity_type
        context: dict[str, str | int] = {"step": step, "workflow_id": info.workflow_id or "", "attempt": info.attempt}
        if input.args and isinstance(job := input.args[0], Job):
            context |= {"wiki_id": job.wiki_id, "job": job.label}
        started = time.perf_counter()
        result_fields: dict[str, str | int] = {"result": "error"}
        with span(step, SpanKind.CONSUMER, _attributes(context)) as current_span, log_context(context):
            try:
                result = await super().execute_activity(input)
                result_fields = _record_outcome(result) if isinstance(result, Outcome) else {"result": "ok"}
            except StepError as error:
                result_fields = {"result": error.kind, "code": error.message}
                if "job" in context:
                    telemetry.FILING_FAILURES.labels(error.message).inc()
                raise
            except asyncio.CancelledError:
                result_fields = {"result": "cancelled"}
                raise
            finally:
                seconds = time.perf_counter() - started
                telemetry.STEPS.labels(step, result_fields["result"]).inc()
                telemetry.STEP_SECONDS.labels(step).observe(seconds)
                current_span.set_attributes(_attributes(result_fields))
                log_event("step", {**result_fields, "seconds": round(seconds, 4)})
        return result


def _record_outcome(outcome: Outcome) -> dict[str, str | int]:
    if outcome.result == jobs.FILED:
        telemetry.TRANSCRIPTS_FILED.inc(outcome.finished)
        telemetry.STATEMENTS_FILED.inc(outcome.statements)
    elif outcome.result == jobs.FAILED:
        telemetry.FILING_FAILURES.labels(outcome.code).inc()
    return {name: value for name, value in vars(outcome).items() if value}


def _attributes(fields: dict[str, str | int]) -> dict[str, str | int]:
    return {f"wikifold.{name}": value for name, value in fields.items()}
