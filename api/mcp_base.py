"""What the MCP endpoint and the stdio bridge share: the server's name, instructions, prompts and errors."""

import contextlib
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from mcp import MCPError
from mcp.server.apps import EXTENSION_ID
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolResult,
    GetPromptRequestParams,
    GetPromptResult,
    ListPromptsResult,
    PaginatedRequestParams,
    Prompt,
    PromptArgument,
    PromptMessage,
    TextContent,
)

from wikifold.base.errors import WikifoldError
from wikifold.client.guidance import skills, wiki_instruction

_WIKI = PromptArgument(name="wiki", description="The wiki's name", required=False)

VERSION = version("wikifold")
INSTRUCTIONS = files("wikifold.api").joinpath("instructions.md").read_text(encoding="utf-8")


async def list_prompts(_: ServerRequestContext[Any], __: PaginatedRequestParams | None) -> ListPromptsResult:
    prompts = [Prompt(name=skill.name, description=skill.description, arguments=[_WIKI]) for skill in skills().values()]
    return ListPromptsResult(prompts=prompts)


async def get_prompt(_: ServerRequestContext[Any], request: GetPromptRequestParams) -> GetPromptResult:
    skill, arguments = skills().get(request.name), request.arguments or {}
    if skill is None:
        raise MCPError(INVALID_PARAMS, f"There is no such prompt. Choose from {', '.join(skills())}.")
    if arguments.keys() - {_WIKI.name}:
        raise MCPError(INVALID_PARAMS, f"The only argument of {skill.name} is {_WIKI.name}.")
    wiki = arguments.get(_WIKI.name, "").strip()
    text = f"{skill.body}\n\n{wiki_instruction(wiki)}" if wiki else skill.body
    return GetPromptResult(
        description=skill.description, messages=[PromptMessage(role="user", content=TextContent(text=text))]
    )


def new_server(**handlers: Any) -> Server[Any]:
    server: Server[Any] = Server(
        "wikifold",
        title="Wikifold",
        version=VERSION,
        instructions=INSTRUCTIONS,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        **handlers,
    )
    server.extensions[EXTENSION_ID] = {}
    return server


# Wikifold's errors in MCP's two forms: a failed tool result, and a protocol error.


def failed_call(error: WikifoldError) -> CallToolResult:
    """A tool's failure is a result, because that is what hosts show to the agent."""
    return CallToolResult(content=[TextContent(text=str(error))], is_error=True)


@contextlib.contextmanager
def as_protocol_error(**data: str) -> Iterator[None]:
    try:
        yield
    except WikifoldError as error:
        raise MCPError(INVALID_PARAMS if error.status < 500 else INTERNAL_ERROR, str(error), data or None) from None
