"""The errors that activities raise. Temporal's history shows their type and message, so both are codes."""

from datetime import timedelta
from typing import Literal

from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

# The failure type of a bug in our own code.
INTERNAL = "internal"


class StepError(ApplicationError):
    """A step's work could not be done, and the database already says why. Unless `retry` is set, that is final."""

    def __init__(
        self,
        kind: Literal["failed", "held", "busy"],
        code: str,
        *,
        retry: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(
            code,
            type=kind,
            non_retryable=not retry,
            next_retry_delay=timedelta(seconds=retry_after) if retry_after else None,
            category=ApplicationErrorCategory.BENIGN,  # or the SDK would log it as well
        )
        self.kind = kind
