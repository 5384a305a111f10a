"""The workflows' retry policies, and how they run a local activity."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

# The failure type of a bug in our own code. Any other is retried for as long as it takes.
INTERNAL = "internal"

_MAX_RETRY_INTERVAL = timedelta(seconds=4)  # which is how long filing may idle once an outage is over

RETRY_FOREVER = RetryPolicy(maximum_interval=_MAX_RETRY_INTERVAL)
RETRY_UNLESS_BUG = RetryPolicy(maximum_interval=_MAX_RETRY_INTERVAL, non_retryable_error_types=[INTERNAL])

_STEP_TIMEOUT = timedelta(minutes=2)


async def run_local_activity(name: str, arguments: list[object], result: type, summary: str, retry: RetryPolicy) -> Any:
    """Run a quick database step in the worker without a round trip to the server."""
    return await workflow.execute_local_activity(
        name,
        args=arguments,
        result_type=result,
        summary=summary,
        start_to_close_timeout=_STEP_TIMEOUT,
        retry_policy=retry,
    )


def failure_code(error: ActivityError | ApplicationError) -> str:
    cause = error.cause if isinstance(error, ActivityError) else error
    return cause.message if isinstance(cause, ApplicationError) else INTERNAL
