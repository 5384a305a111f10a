"""The MCP server: tools, prompts and resources, over stateless HTTP with JSON replies."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import Completion, ListResourcesResult, Resource, ResourceTemplate, TextResourceContents
from pydantic import TypeAdapter
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from wikifold.api.mcp_base import as_protocol_error, new_server
from wikifold.api.mcp_tools import VIEW_URI, Tools, view_resource
from wikifold.base import limits
from wikifold.base.errors import NotFoundError
from wikifold.base.text import name_key
from wikifold.markdown.comments import without_comments
from wikifold.operations.pages import PageList, PageView
from wikifold.operations.wikis import WikiHead, WikiView
from wikifold.services.context import RequestContext
from wikifold.store.paging import decode_cursor, encode_cursor

_Context = ServerRequestContext[Any]

# Runs the tool of that name with keyword arguments, as the caller.
RunTool = Callable[..., Awaitable[Any]]

_MARKDOWN = "text/markdown"
_WIKI_URI = "wikifold://wiki/{wiki}"
_PAGE_URI = "wikifold://page/{page_id}"
_URI = re.compile(r"wikifold://(wiki|page)/(.+)")
_RESOURCES_PER_REPLY = 100
_MAX_COMPLETIONS = 100  # the protocol's limit
_CURSOR = TypeAdapter(tuple[str, str | None])  # a wiki, and the cursor of its pages

_TEMPLATES = [
    ResourceTemplate(
        uri_template=_WIKI_URI, name="wiki", description="A wiki's contents, by its name or id.", mime_type=_MARKDOWN
    ),
    ResourceTemplate(uri_template=_PAGE_URI, name="page", description="A page, by its id.", mime_type=_MARKDOWN),
]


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
            return await list_resources(self._run_as(context), request.cursor if request else None)

    async def _list_resource_templates(self, _: _Context, __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=_TEMPLATES)

    async def _read_resource(
        self, context: _Context, request: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if request.uri == VIEW_URI:
            return types.ReadResourceResult(contents=[view_resource()])
        with as_protocol_error(uri=request.uri):
            contents = await read_resource(self._run_as(context), request.uri)
        return types.ReadResourceResult(contents=[contents])

    async def _complete(self, context: _Context, request: types.CompleteRequestParams) -> types.CompleteResult:
        with as_protocol_error():
            completion = await complete(self._run_as(context), request.argument.name, request.argument.value)
        return types.CompleteResult(completion=completion)

    def _run_as(self, context: _Context) -> RunTool:
        return lambda name, **arguments: self._tools.run(_caller(context), name, arguments)


def _caller(context: _Context) -> RequestContext:
    assert context.request
    ctx: RequestContext = replace(context.request.state.ctx, via="agent")
    return ctx


# Wikis and pages as MCP resources. They are read through the tools, and so with the tools' access checks.


async def list_resources(run_tool: RunTool, cursor: str | None) -> ListResourcesResult:
    """List every wiki first, for hosts that follow no cursor; then the pages, wiki by wiki."""
    wikis = await _all_wikis(run_tool)
    first_id, page_cursor = decode_cursor(_CURSOR, cursor) if cursor else ("", None)
    resources = (
        []
        if cursor
        else [_resource(_WIKI_URI.format(wiki=wiki.wiki_id), wiki.name, wiki.description) for wiki in wikis]
    )
    for wiki in sorted((wiki for wiki in wikis if wiki.wiki_id >= first_id), key=lambda wiki: wiki.wiki_id):
        if len(resources) >= _RESOURCES_PER_REPLY:
            return ListResourcesResult(resources=resources, next_cursor=encode_cursor(_CURSOR, (wiki.wiki_id, None)))
        listing: PageList = await run_tool(
            "list_pages", wiki=wiki.wiki_id, cursor=page_cursor if wiki.wiki_id == first_id else None
        )
        resources += [
            _resource(_PAGE_URI.format(page_id=page.page_id), f"{wiki.name} › {page.title}", page.summary)
            for page in listing.pages
        ]
        if listing.next_cursor:
            next_cursor = encode_cursor(_CURSOR, (wiki.wiki_id, listing.next_cursor))
            return ListResourcesResult(resources=resources, next_cursor=next_cursor)
    return ListResourcesResult(resources=resources)


async def read_resource(run_tool: RunTool, uri: str) -> TextResourceContents:
    match = _URI.fullmatch(uri)
    if not match:
        raise NotFoundError(f"There is no such resource. Their addresses are {_WIKI_URI} and {_PAGE_URI}.")
    read = _read_wiki if match[1] == "wiki" else _read_page
    return TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=await read(run_tool, unquote(match[2])))


async def complete(run_tool: RunTool, argument: str, partial_name: str) -> Completion:
    """Complete a wiki's name, for the prompts and the resource template alike."""
    wikis = await _all_wikis(run_tool) if argument == "wiki" else []
    names = [wiki.name for wiki in wikis if name_key(partial_name) in name_key(wiki.name)]
    return Completion(values=names[:_MAX_COMPLETIONS], total=len(names), has_more=len(names) > _MAX_COMPLETIONS)


def _resource(uri: str, name: str, description: str) -> Resource:
    return Resource(uri=uri, name=name, description=without_comments(description) or None, mime_type=_MARKDOWN)


async def _read_wiki(run_tool: RunTool, name: str) -> str:
    wiki: WikiView = await run_tool("get_wiki", wiki=name)
    continuation = wiki.next_cursor and f'The list goes on: call `get_wiki` with the cursor "{wiki.next_cursor}".'
    return _paragraphs(f"# {wiki.name}", *map(without_comments, (wiki.description, wiki.content)), continuation)


async def _read_page(run_tool: RunTool, page_id: str) -> str:
    page: PageView = await run_tool("get_page", page_id=page_id)
    content, part = page.content, page
    while part.next_cursor:
        part = await run_tool("get_page", page_id=page_id, cursor=part.next_cursor)
        content += part.content
    content = without_comments(content)
    return _paragraphs(f"# {page.title}", content, f"---\n\nPage:{page.page_id}, revision {page.revision}, {page.url}")


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text.rstrip("\n") for text in texts if text) + "\n"


async def _all_wikis(run_tool: RunTool) -> list[WikiHead]:
    part = await run_tool("list_wikis")
    wikis: list[WikiHead] = list(part.wikis)
    while part.next_cursor:
        part = await run_tool("list_wikis", cursor=part.next_cursor)
        wikis += part.wikis
    return wikis
