"""MCP on standard input and output: a bridge to the running service, for hosts that only start commands."""

import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import BaseModel

from wikifold.api.mcp_base import as_protocol_error, failed_call, new_server
from wikifold.base.errors import SetupError, WikifoldError
from wikifold.base.text import repair_json

# Sends one JSON-RPC method and its parameters to the service, and returns the whole reply.
Forward = Callable[[str, dict[str, Any]], dict[str, Any]]

_Context = ServerRequestContext[Any]
_Result = TypeVar("_Result", bound=BaseModel)


class _SanitizedStdin(anyio.AsyncFile[str]):
    async def readline(self) -> str:
        line = await anyio.to_thread.run_sync(sys.stdin.buffer.readline, abandon_on_cancel=True)
        return repair_json(line).decode(errors="replace")


async def serve_stdio(forward: Forward, *, all_tools: bool) -> None:
    async def call_service(result_type: type[_Result], context: _Context) -> _Result:
        # `_meta` describes the host's connection, whose protocol version need not be the bridge's own.
        parameters = {name: value for name, value in (context.params or {}).items() if name != "_meta"}
        reply = await anyio.to_thread.run_sync(forward, context.method, parameters, abandon_on_cancel=True)
        if "error" in reply:
            raise MCPError(**reply["error"])
        return result_type.model_validate(reply["result"])

    def forwarding(result_type: type[_Result]) -> Callable[[_Context, object], Awaitable[_Result]]:
        async def handle(context: _Context, _: object) -> _Result:
            with as_protocol_error():
                return await call_service(result_type, context)

        return handle

    async def list_tools(context: _Context, _: object) -> types.ListToolsResult:
        try:
            return await call_service(types.ListToolsResult, context)
        except SetupError:
            # Hosts ask once, and give up on a server that fails. This way each call says what is wrong, and
            # the tools work as soon as the service runs.
            return types.ListToolsResult(tools=await anyio.to_thread.run_sync(_local_tools, all_tools))

    async def call_tool(context: _Context, _: object) -> types.CallToolResult:
        try:
            return await call_service(types.CallToolResult, context)
        except WikifoldError as error:
            return failed_call(error)

    server = new_server(
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=forwarding(types.ListResourcesResult),
        on_list_resource_templates=forwarding(types.ListResourceTemplatesResult),
        on_read_resource=forwarding(types.ReadResourceResult),
        on_completion=forwarding(types.CompleteResult),
    )
    async with stdio_server(stdin=_SanitizedStdin(sys.stdin)) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _local_tools(all_tools: bool) -> list[types.Tool]:
    from wikifold.api.mcp_tools import Tools  # imports every operation

    return Tools().listing(with_upkeep=all_tools)
