"""How the service introduces itself, over HTTP and through the stdio bridge alike."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from mcp.server.apps import EXTENSION_ID
from mcp.server.lowlevel import Server

from wikifold.api.mcp_prompts import get_prompt, list_prompts

VERSION = version("wikifold")
INSTRUCTIONS = files("wikifold.api").joinpath("instructions.md").read_text(encoding="utf-8")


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
