"""The catalogue's operations as MCP tools, so that REST and MCP cannot drift apart; and the in-chat views."""

import asyncio
import contextlib
import json
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from mcp import MCPError
from mcp.server.apps import APP_MIME_TYPE
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent, TextResourceContents, Tool, ToolAnnotations
from pydantic import BaseModel

from wikifold.api.mcp_base import failed_call
from wikifold.base.errors import InvalidInputError, WikifoldError
from wikifold.base.text import shorten
from wikifold.operations.catalogue import OPERATIONS
from wikifold.operations.operation import Operation, compact_schema, validate
from wikifold.services.context import UNLIMITED, RequestContext, Scope
from wikifold.web import chat

VIEW_URI = "ui://wikifold/view.html"

# A host can show these tools' results in the chat (MCP Apps). Over REST the web view does their job.
_VIEWS = [Operation(view, "GET", path="") for view in (chat.show_wiki, chat.show_page, chat.show_transcript)]


class OfferedTool:
    """An operation as an MCP tool. Its schemas are built on first use, so that a start doesn't wait for them all."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation

    @cached_property
    def listing(self) -> Tool:
        operation = self.operation
        return Tool(
            name=operation.name,
            description=operation.description,
            input_schema=compact_schema(operation.model()),
            # Hosts run read-only tools unasked, so one that can write at all, as `ask` can, does not claim it.
            annotations=ToolAnnotations(
                read_only_hint=operation.read_only, destructive_hint=operation.destructive, open_world_hint=False
            ),
            _meta={"ui": {"resourceUri": VIEW_URI}} if operation in _VIEWS else None,
        )

    def parse(self, arguments: dict[str, Any]) -> BaseModel:
        properties = self.listing.input_schema["properties"]
        for name in arguments.keys() - properties.keys():
            suggestion = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name[:60], properties, n=1))
            accepted = ", ".join(properties) or "no arguments"
            raise InvalidInputError(
                f"Unknown argument {shorten(name, 60)!r}.{suggestion} {self.operation.name} takes {accepted}."
            )
        for name, value in arguments.items():
            # Some hosts send a list or an object as JSON inside a string.
            if isinstance(value, str) and properties[name].get("type") in ("array", "object"):
                with contextlib.suppress(ValueError, RecursionError):
                    arguments[name] = json.loads(value)
        return validate(self.operation.model(), arguments)


class Tools:
    def __init__(self) -> None:
        offered = (operation for operation in (*OPERATIONS, *_VIEWS) if operation.tool != "never")
        self._tools = {operation.name: OfferedTool(operation) for operation in offered}

    def listing(self, *, with_upkeep: bool, scope: Scope = UNLIMITED) -> list[Tool]:
        offered = (tool for tool in self._tools.values() if with_upkeep or tool.operation.tool == "always")
        return [tool.listing for tool in offered if _is_usable(tool.operation, scope)]

    def input_schema(self, name: str) -> dict[str, Any] | None:
        return self._tools[name].listing.input_schema if name in self._tools else None

    async def run(self, ctx: RequestContext, name: str, arguments: dict[str, Any]) -> BaseModel:
        if name not in self._tools:
            # The specification makes this an error of the protocol, unlike a failure of the tool.
            raise MCPError(INVALID_PARAMS, f"There is no tool {shorten(name, 60)!r}.")
        tool = self._tools[name]
        # Checking a long conversation takes a while; for anything else a thread would cost more than it saves.
        parsed = await asyncio.to_thread(tool.parse, arguments) if "messages" in arguments else tool.parse(arguments)
        return await tool.operation.run(ctx, dict(parsed))

    async def call(self, ctx: RequestContext, name: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            result = await self.run(ctx, name, arguments)
        except WikifoldError as error:
            return failed_call(error)
        if isinstance(result, chat.ChatView):
            # A stateless server can't always tell whether its host shows views, so every result serves both kinds.
            return CallToolResult(
                content=[TextContent(text=f"# {result.title}\n{result.url}\n\n{result.text}")],
                structured_content=result.model_dump(),
                _meta={"wikifold/html": result.html},
            )
        return CallToolResult(
            content=[TextContent(text=result.model_dump_json())], structured_content=result.model_dump(mode="json")
        )


def view_resource() -> TextResourceContents:
    """The document that shows the views. It declares no domains, so the host lets it load nothing."""
    return TextResourceContents(
        uri=VIEW_URI, mime_type=APP_MIME_TYPE, text=chat.shell(), _meta={"ui": {"prefersBorder": True}}
    )


def _is_usable(operation: Operation, scope: Scope) -> bool:
    """Whether to list a tool for this scope. It only spares an agent refusals: the operations check access."""
    if scope.app and operation.name in ("delete_wiki", "describe_wiki", "reindex", "schedule_dream"):
        return False
    if scope.access == "add":
        return operation.name in ("list_wikis", "add_transcript")
    return scope.access == "full" or operation.read_only or operation.name == "ask"
