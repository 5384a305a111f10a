"""Wikifold's errors in MCP's two forms: a failed tool result, and a protocol error."""

import contextlib
from collections.abc import Iterator

from mcp import MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS, CallToolResult, TextContent

from wikifold.base.errors import WikifoldError


def failed_call(error: WikifoldError) -> CallToolResult:
    """A tool's failure is a result, because that is what hosts show to the agent."""
    return CallToolResult(content=[TextContent(text=str(error))], is_error=True)


@contextlib.contextmanager
def as_protocol_error(**data: str) -> Iterator[None]:
    try:
        yield
    except WikifoldError as error:
        raise MCPError(INVALID_PARAMS if error.status < 500 else INTERNAL_ERROR, str(error), data or None) from None
