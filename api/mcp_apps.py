"""MCP Apps: three tools whose results a host can show in the chat, and the one document that shows them."""

from typing import Any

from mcp.server.apps import APP_MIME_TYPE
from mcp.types import CallToolResult, TextContent, TextResourceContents

from wikifold.api.mcp_errors import failed_call
from wikifold.api.mcp_tools import OfferedTool, Tools
from wikifold.base.errors import WikifoldError
from wikifold.operations.operation import Operation
from wikifold.services.context import RequestContext
from wikifold.web import chat

VIEW_URI = "ui://wikifold/view.html"

_VIEWS = {view.__name__: view for view in (chat.show_wiki, chat.show_page, chat.show_transcript)}


class ToolsWithViews(Tools):
    """The tools plus the in-chat views, which are not in the catalogue since over REST the web view does their job."""

    def __init__(self) -> None:
        super().__init__()
        for name, view in _VIEWS.items():
            self._tools[name] = OfferedTool(Operation(view, "GET", path=""), {"ui": {"resourceUri": VIEW_URI}})

    async def call(self, ctx: RequestContext, name: str, arguments: dict[str, Any]) -> CallToolResult:
        if name not in _VIEWS:
            return await super().call(ctx, name, arguments)
        try:
            view_result = await self.run(ctx, name, arguments)
        except WikifoldError as error:
            return failed_call(error)
        assert isinstance(view_result, chat.ChatView)
        # A stateless server can't always tell whether its host shows views, so every result serves both kinds.
        return CallToolResult(
            content=[TextContent(text=f"# {view_result.title}\n{view_result.url}\n\n{view_result.text}")],
            structured_content=view_result.model_dump(),
            _meta={"wikifold/html": view_result.html},
        )


def view_resource() -> TextResourceContents:
    """The document that shows the views. It declares no domains, so the host lets it load nothing."""
    return TextResourceContents(
        uri=VIEW_URI, mime_type=APP_MIME_TYPE, text=chat.shell(), _meta={"ui": {"prefersBorder": True}}
    )
