"""Wikifold's entry among a client's MCP servers. It starts the stdio bridge, so it holds no token."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.settings import Settings
from wikifold.client import launch
from wikifold.client.connect import jsonc, toml
from wikifold.client.connect.clients import ChatClient
from wikifold.client.connect.config import Config
from wikifold.client.connect.files import FileEdit

_NAME = "wikifold"
_VARIABLE = re.compile(r"\$[{\w]")


def add_edit(client: ChatClient, path: Path, settings: Settings) -> FileEdit:
    program, *arguments = [*launch.command(), "mcp"]
    variables = {f"WIKIFOLD_{name.upper()}": value for name, value in launch.settings_to_pass(settings).items()}
    environment = {name: value for name, value in variables.items() if value}
    for text in (program, *environment.values()):
        if _VARIABLE.search(text) and not client.toml:
            raise InvalidInputError(f"{client.label} may take the $ in {text} for a variable. Use a path without one.")

    def add(config: Config, keys: list[str]) -> None:
        entry = config.get(keys)
        if entry is None:
            transport = {"type": "stdio"} if client.names_transport else {}
            entry = {**transport, "command": program, "args": arguments}
            config.put(keys, entry | ({"env": environment} if environment else {}))
            return
        # Key by key, to keep what the user has added, such as a time-out or --all-tools.
        options = _bridge_options(entry)
        config.put([*keys, "command"], program)
        config.put([*keys, "args"], arguments + options)
        for name, value in variables.items():
            if value:
                config.put([*keys, "env", name], value)
            else:
                config.remove([*keys, "env", name])

    return _edit_entry(client, path, add)


def remove_edit(client: ChatClient, path: Path) -> FileEdit:
    return _edit_entry(client, path, Config.remove)


def _edit_entry(client: ChatClient, path: Path, edit: Callable[[Config, list[str]], None]) -> FileEdit:
    def change(text: str) -> str:
        config = Config(text, toml if client.toml else jsonc)
        edit(config, [client.servers_key, _NAME])
        return config.text

    return FileEdit(path, change, private=True)


def _bridge_options(entry: Any) -> list[Any]:
    arguments = entry.get("args") if isinstance(entry, dict) else None
    if not (isinstance(arguments, list) and "mcp" in arguments and _NAME in f"{entry.get('command')} {arguments}"):
        raise ConflictError(
            f'it has a server called "{_NAME}" that is not `wikifold mcp`. Rename it, or take it out with --remove.'
        )
    return arguments[arguments.index("mcp") + 1 :]
