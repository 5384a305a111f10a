"""Describing an unexpected exception without its message, which may hold people's words."""

import logging
import traceback
from pathlib import Path

from sqlalchemy.exc import DBAPIError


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
