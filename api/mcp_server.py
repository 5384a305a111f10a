"""The MCP server: tools, prompts and resources, over stateless HTTP with JSON replies."""

from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from wikifold.api import mcp_resources
from wikifold.api.mcp_base import new_server
from wikifold.api.mcp_errors import as_protocol_error
from wikifold.api.mcp_tools import VIEW_URI, Tools, view_resource
from wikifold.base import limits
from wikifold.services.context import RequestContext

_Context = ServerRequestContext[Any]


class McpEndpoint:
    """The ASGI app at `/mcp`. The guard has checked Host, Origin and token before a request gets here."""

    def __init__(self) -> None:
        self._tools = Tools()
        self.server: Server[Any] = new_server(
            get_tool_input_schema=self._tools.input_schema,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_completion=self._complete,
        )
        self._sessions = StreamableHTTPSessionManager(
            self.server, stateless=True, json_response=True, max_request_body_size=limits.BODY_BYTES
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._sessions.handle_request(scope, receive, send)

    async def _list_tools(self, context: _Context, _: object) -> types.ListToolsResult:
        assert context.request
        with_upkeep = QueryParams(context.request.scope["query_string"]).get("tools") == "all"
        tools = self._tools.listing(with_upkeep=with_upkeep, scope=_caller(context).scope)
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context: _Context, request: types.CallToolRequestParams) -> types.CallToolResult:
        return await self._tools.call(_caller(context), request.name, request.arguments or {})

    async def _list_resources(
        self, context: _Context, request: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        with as_protocol_error():
            return await mcp_resources.list_resources(self._run_as(context), request.cursor if request else None)

    async def _list_resource_templates(self, _: _Context, __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=mcp_resources.TEMPLATES)

    async def _read_resource(
        self, context: _Context, request: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if request.uri == VIEW_URI:
            return types.ReadResourceResult(contents=[view_resource()])
        with as_protocol_error(uri=request.uri):
            contents = await mcp_resources.read_resource(self._run_as(context), request.uri)
        return types.ReadResourceResult(contents=[contents])

    async def _complete(self, context: _Context, request: types.CompleteRequestParams) -> types.CompleteResult:
        with as_protocol_error():
            completion = await mcp_resources.complete(
                self._run_as(context), request.argument.name, request.argument.value
            )
        return types.CompleteResult(completion=completion)

    def _run_as(self, context: _Context) -> mcp_resources.RunTool:
        return lambda name, **arguments: self._tools.run(_caller(context), name, arguments)


def _caller(context: _Context) -> RequestContext:
    assert context.request
    ctx: RequestContext = replace(context.request.state.ctx, via="agent")
    return ctx
