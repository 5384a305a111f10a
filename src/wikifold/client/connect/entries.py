"""Wikifold's entries in a client's settings: its MCP server, and its hooks."""

import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wikifold.base import limits
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.settings import Settings
from wikifold.client import address
from wikifold.client.connect import jsonc, toml
from wikifold.client.connect.clients import ChatClient
from wikifold.client.connect.config import Config
from wikifold.client.connect.files import FileEdit

_NAME = "wikifold"
_VARIABLE = re.compile(r"\$[{\w]")

# The file that is not committed: capture is each person's own choice, and the paths are this computer's.
_SETTINGS = ".claude/settings.local.json"
_EVENTS = {"SessionStart": "session-start", "SessionEnd": "session-end"}
_TIMEOUT_SECONDS = 5
_OUR_COMMAND = re.compile(r"wikifold(\.exe)?'? hook session-(start|end) ", re.IGNORECASE)


# Wikifold's entry among a client's MCP servers. It starts the stdio bridge, so it holds no token.


def add_server(client: ChatClient, path: Path, settings: Settings) -> FileEdit:
    program, *arguments = [*address.command(), "mcp"]
    variables = {f"WIKIFOLD_{name.upper()}": value for name, value in address.settings_to_pass(settings).items()}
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


def remove_server(client: ChatClient, path: Path) -> FileEdit:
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


# Wikifold's hooks in a project's Claude Code settings.


def add_hooks(project: Path, wiki: str, settings: Settings, *, own: bool) -> FileEdit:
    wiki = " ".join(wiki.split())
    if not 0 < len(wiki) <= limits.NAME_CHARACTERS:
        raise InvalidInputError(f"--wiki needs a name of 1 to {limits.NAME_CHARACTERS} characters.")
    options = [
        f"--{name}={value}" for name, value in {"wiki": wiki, **address.settings_to_pass(settings)}.items() if value
    ]
    options += ["--own"] if own else []
    return _edit_hooks(
        project,
        {event: _build_handler([*address.command(), "hook", name, *options]) for event, name in _EVENTS.items()},
    )


def remove_hooks(project: Path) -> FileEdit:
    return _edit_hooks(project, {})


def _build_handler(command: list[str]) -> dict[str, Any]:
    # On Windows the shell may be Bash or PowerShell, which quote differently; `args` runs it without one.
    run = {"command": command[0], "args": command[1:]} if sys.platform == "win32" else {"command": shlex.join(command)}
    return {"type": "command", **run, "timeout": _TIMEOUT_SECONDS}


def _edit_hooks(project: Path, wanted: dict[str, dict[str, Any]]) -> FileEdit:
    def change(text: str) -> str:
        config = Config(text, jsonc)
        for event in _EVENTS:
            present = _our_handlers(config, event)
            if event in wanted and [config.get(keys) for keys in present] == [wanted[event]]:
                continue
            for keys in reversed(present):
                group = keys[:-2]
                config.remove(group if len(config.get(keys[:-1])) == 1 else keys)
            if event in wanted:
                config.put(["hooks", event, 0], {"hooks": [wanted[event]]})
        return config.text

    return FileEdit(project / _SETTINGS, change)


def _our_handlers(config: Config, event: str) -> list[list[str | int]]:
    key_paths: list[list[str | int]] = []
    groups = config.get(["hooks", event])
    for number, group in enumerate(groups if isinstance(groups, list) else []):
        handlers = group.get("hooks") if isinstance(group, dict) else None
        for position, handler in enumerate(handlers if isinstance(handlers, list) else []):
            if isinstance(handler, dict) and _OUR_COMMAND.search(_command_line(handler)):
                key_paths.append(["hooks", event, number, "hooks", position])
    return key_paths


def _command_line(handler: dict[str, Any]) -> str:
    arguments = handler.get("args")
    return " ".join(map(str, [handler.get("command"), *(arguments if isinstance(arguments, list) else [])]))
