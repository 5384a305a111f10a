"""Refusals over HTTP, in the form that each kind of client reads."""

import logging
import sqlite3

from sqlalchemy import exc
from starlette.responses import JSONResponse, Response

from wikifold.errors import InternalError, SetupError, UnauthenticatedError, WikifoldError
from wikifold.faults import fault_code, log_fault

logger = logging.getLogger(__name__)

_JSON_RPC_INVALID_REQUEST = -32600
_RETRY_SECONDS = 5


def refusal(error: WikifoldError) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, UnauthenticatedError) else {}
    return JSONResponse({"code": error.code, "detail": str(error)}, error.status, error.headers | challenge)


def json_rpc_refusal(error: WikifoldError) -> Response:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": _JSON_RPC_INVALID_REQUEST, "message": str(error)}}
    return JSONResponse(body, error.status, error.headers)


def unexpected(doing: str, fault: Exception) -> WikifoldError:
    """Logs a fault, and gives what the caller is told of it."""
    log_fault(logger, f"{doing} failed", fault)
    if isinstance(fault, exc.OperationalError | exc.TimeoutError | sqlite3.OperationalError):
        message = f"The database can't be used just now ({fault_code(fault)}). Try again; if it lasts, see the log."
        return SetupError(message, retry_after=_RETRY_SECONDS)
    if isinstance(fault, OSError):
        message = f"The disk can't be used just now ({fault_code(fault)}). `wikifold doctor` says whether it is full."
        return SetupError(message, retry_after=_RETRY_SECONDS)
    return InternalError(f"Wikifold met an internal error ({fault_code(fault)}). Its log says more.")
