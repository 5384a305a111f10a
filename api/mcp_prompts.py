"""The skills as MCP prompts, for hosts that read no SKILL.md. They need no database, so the bridge serves them too."""

from typing import Any

from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.types import (
    INVALID_PARAMS,
    GetPromptRequestParams,
    GetPromptResult,
    ListPromptsResult,
    PaginatedRequestParams,
    Prompt,
    PromptArgument,
    PromptMessage,
    TextContent,
)

from wikifold.client.guidance import naming, skills

_WIKI = PromptArgument(name="wiki", description="The wiki's name", required=False)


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
    text = f"{skill.body}\n\n{naming(wiki)}" if wiki else skill.body
    return GetPromptResult(
        description=skill.description, messages=[PromptMessage(role="user", content=TextContent(text=text))]
    )
