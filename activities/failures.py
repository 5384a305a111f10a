"""Reduces every activity failure to a code. Exceptions carry people's words, and Temporal's history is for ever."""

import logging
import sqlite3
from typing import Any

from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from wikifold.faults import fault_code, log_fault
from wikifold.workflows.retries import INTERNAL

logger = logging.getLogger(__name__)

# A full disk or a database that is away: no transcript is to blame, so the step waits it out.
# SQLAlchemy does not wrap what SQLite raises as a transaction begins.
_STORAGE_FAULTS = (OperationalError, sqlite3.OperationalError, InterfaceError, PoolTimeoutError, OSError)


class FailuresAsCodes(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next)


class _Inbound(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        try:
            return await super().execute_activity(input)
        except Exception as error:
            info = activity.info()
            log_fault(logger, f"The step {info.activity_type} of {info.workflow_id} failed", error)
            # Anything else gets one more try, in case it was a race.
            kind = "storage" if isinstance(error, _STORAGE_FAULTS) else "unexpected" if info.attempt == 1 else INTERNAL
            # Benign, because it has just been logged.
            raise ApplicationError(fault_code(error), type=kind, category=ApplicationErrorCategory.BENIGN) from None
