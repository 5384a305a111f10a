"""Errors as HTTP responses, in JSON for REST and in JSON-RPC for MCP."""

from starlette.responses import JSONResponse, Response

from wikifold.base.errors import UnauthenticatedError, WikifoldError

_JSON_RPC_INVALID_REQUEST = -32600


def json_error(error: WikifoldError) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, UnauthenticatedError) else {}
    return JSONResponse({"code": error.code, "detail": str(error)}, error.status, error.headers | challenge)


def json_rpc_error(error: WikifoldError) -> Response:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": _JSON_RPC_INVALID_REQUEST, "message": str(error)}}
    return JSONResponse(body, error.status, error.headers)
