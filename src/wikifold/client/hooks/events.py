"""What Claude Code's hooks do. Anything slow is left to the sender, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from wikifold.base.errors import InvalidInputError
from wikifold.base.settings import Settings
from wikifold.client import launch
from wikifold.client.hooks.spool import Spool, SpoolEntry


def session_start(payload: bytes, wiki: str, settings: Settings, *, own: bool = False) -> dict[str, Any]:
    from wikifold.client.hooks.session_start import build_session_context

    spool = Spool(settings.home)
    earlier = spool.entries()
    spool.save(_parse_entry(payload, wiki, settings, ended=False, own=own))
    session_context = build_session_context(wiki, settings, own=own)
    notices = [session_context.warning] if session_context.warning else []
    if any(entry.error for entry in earlier):
        notices.append("Wikifold could not file an earlier session. `wikifold hook status` says why.")
    # A service that runs from this home looks after its spool; one elsewhere can't.
    if any(entry.url and not entry.error for entry in earlier):
        start_sender(settings)
    reply = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": session_context.context}}
    return reply | ({"systemMessage": " ".join(notices)} if notices else {})


def session_end(payload: bytes, wiki: str, settings: Settings, *, own: bool = False) -> None:
    entry = _parse_entry(payload, wiki, settings, ended=True, own=own)
    if Path(entry.log).exists():  # a session in which nothing was said has no log
        Spool(settings.home).save(entry)
        start_sender(settings)


def sender_command(settings: Settings) -> list[str]:
    return [*launch.command(), "hook", "send", f"--home={settings.home}", "--unattended"]


def start_sender(settings: Settings) -> None:
    """Start the sender detached and with none of the hook's pipes, since the client waits for those to close."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        sender_command(settings),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=settings.home,
        start_new_session=True,
        creationflags=flags,
    )


def _parse_entry(payload: bytes, wiki: str, settings: Settings, *, ended: bool, own: bool) -> SpoolEntry:
    try:
        event = json.loads(payload)
        log = Path(event["transcript_path"]).expanduser()
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".").absolute()
    except (ValueError, LookupError, TypeError):
        log = project = Path()
    if not log.name or "\0" in f"{log}{project}":
        raise InvalidInputError("A hook needs Claude Code's JSON, with a transcript_path, on standard input.")
    return SpoolEntry(str(log.absolute()), wiki, settings.url, str(project), ended, own=own)
