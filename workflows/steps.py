"""How workflows call activities. The SDK checks the types of a lone argument only, and these check them all."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar, TypeVarTuple

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from wikifold.activities.errors import INTERNAL

_MAX_RETRY_INTERVAL = timedelta(seconds=4)  # which is how long filing may idle once an outage is over

RETRY_FOREVER = RetryPolicy(maximum_interval=_MAX_RETRY_INTERVAL)
RETRY_UNLESS_BUG = RetryPolicy(maximum_interval=_MAX_RETRY_INTERVAL, non_retryable_error_types=[INTERNAL])

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


async def run_local_step(
    method: Callable[[Any, *_Arguments], Awaitable[_Result]],
    *arguments: *_Arguments,
    summary: str,
    retry: RetryPolicy = RETRY_FOREVER,
) -> _Result:
    """Run a quick database step in the worker, without a round trip to the server."""
    return await workflow.execute_local_activity_method(
        method, args=arguments, summary=summary, start_to_close_timeout=timedelta(minutes=2), retry_policy=retry
    )


def start_long_step(
    method: Callable[[Any, *_Arguments], Awaitable[_Result]],
    *arguments: *_Arguments,
    priority: Priority,
    summary: str | None = None,
) -> workflow.ActivityHandle[_Result]:
    """Start a step that any worker may take, and that another takes over soon after that one dies."""
    return workflow.start_activity_method(
        method,
        args=arguments,
        summary=summary,
        start_to_close_timeout=timedelta(hours=2),  # each model request has a much shorter deadline of its own
        heartbeat_timeout=timedelta(seconds=5),
        retry_policy=RETRY_UNLESS_BUG,
        priority=priority,
    )


def failure_of(error: ActivityError | ApplicationError) -> tuple[str, str]:
    """The type and the code of a step's failure. A local step raises its error bare."""
    cause = error.cause if isinstance(error, ActivityError) else error
    return (cause.type or INTERNAL, cause.message) if isinstance(cause, ApplicationError) else (INTERNAL, INTERNAL)
