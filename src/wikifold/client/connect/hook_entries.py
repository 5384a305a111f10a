"""Wikifold's hooks in a project's Claude Code settings."""

import re
import shlex
import sys
from pathlib import Path
from typing import Any

from wikifold.base import limits
from wikifold.base.errors import InvalidInputError
from wikifold.base.settings import Settings
from wikifold.client import launch
from wikifold.client.connect import jsonc
from wikifold.client.connect.config import Config
from wikifold.client.connect.files import FileEdit

# The file that is not committed: capture is each person's own choice, and the paths are this computer's.
_SETTINGS = ".claude/settings.local.json"
_EVENTS = {"SessionStart": "session-start", "SessionEnd": "session-end"}
_TIMEOUT_SECONDS = 5
_OUR_COMMAND = re.compile(r"wikifold(\.exe)?'? hook session-(start|end) ", re.IGNORECASE)


def add_edit(project: Path, wiki: str, settings: Settings, *, own: bool) -> FileEdit:
    wiki = " ".join(wiki.split())
    if not 0 < len(wiki) <= limits.NAME_CHARACTERS:
        raise InvalidInputError(f"--wiki needs a name of 1 to {limits.NAME_CHARACTERS} characters.")
    options = [
        f"--{name}={value}" for name, value in {"wiki": wiki, **launch.settings_to_pass(settings)}.items() if value
    ]
    options += ["--own"] if own else []
    return _edit_hooks(
        project, {event: _build_handler([*launch.command(), "hook", name, *options]) for event, name in _EVENTS.items()}
    )


def remove_edit(project: Path) -> FileEdit:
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
