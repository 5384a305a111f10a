"""What commands print and ask: JSON for programs, and text for people."""

import io
import json
import re
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import click

from wikifold.base.errors import InvalidInputError

EMPTY_LIST = "There are none."
JSON_FLAG = "wikifold.json"  # the key under which `--json` is kept in Click's context

# Titles and snippets are other people's text, and must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def configure_streams() -> None:
    """Write UTF-8 to pipes and files, whatever the locale. A terminal keeps its encoding, and gets ? for the rest."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


def wants_json() -> bool:
    """Whether the running command was given `--json`."""
    return bool(click.get_current_context().meta[JSON_FLAG])


def show(data: object, *lines: str) -> None:
    """Print a command's result: the data with `--json`, and otherwise the lines."""
    if wants_json():
        click.echo(json.dumps(data, indent=2))
    else:
        say("\n".join(lines))


def say(text: str, *, err: bool = False) -> None:
    """Print text without control characters, replacing what can't be encoded: file names may be in any encoding."""
    click.echo(_CONTROL.sub("", text).encode(errors="replace").decode(), err=err)


def warn(*lines: str) -> None:
    for line in lines:
        say(f"wikifold: {line}", err=True)


def ask_if_attended(question: str, *, default: bool = False) -> None:
    """Ask a yes-or-no question if there is a terminal; a script goes ahead without `--yes`. A no ends the command."""
    if sys.stdin.isatty():
        click.confirm(_CONTROL.sub("", question), default=default, abort=True, err=True)


def confirm(consequence: str) -> None:
    """Require a yes at the terminal. With no terminal, fail and point to `--yes`."""
    if not sys.stdin.isatty():
        raise InvalidInputError(f"{consequence} There is no terminal to ask at. Add --yes to go ahead.")
    ask_if_attended(f"{consequence} Go on?")


def describe_error(error: Exception) -> str:
    """An error's message, on one line."""
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return " ".join(message.split())


def format_minute(timestamp: str) -> str:
    """Format an ISO 8601 timestamp to the minute, with its offset."""
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M %Z}"


def next_cursor_hint(listing: Mapping[str, Any]) -> list[str]:
    """The line that leads on to a listing's next part, if it has one."""
    return [f"There is more: add --cursor {listing['next_cursor']}"] if listing["next_cursor"] else []


def table(rows: list[list[str]], if_empty: str = EMPTY_LIST) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows) or if_empty
