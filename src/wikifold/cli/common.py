"""What commands share: their group, their options and their output."""

import io
import json
import re
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

import click

from wikifold.base.errors import InvalidInputError
from wikifold.client.rest import ROUTES

_Command = TypeVar("_Command", bound=Callable[..., Any])

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update({_JSON_FLAG: value}),
    help="Print JSON instead of text.",
)

EMPTY_LIST = "There are none."
_JSON_FLAG = "wikifold.json"  # the key under which `--json` is kept in Click's context

# Titles and snippets are other people's text, and must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


# The `wikifold` group, which each command joins, and the options that several take, so that each has one spelling.


class Command(click.Command):
    """A command that takes `--json`, as all do. `show` obeys it."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        json_option(self)


class _Group(click.Group):
    command_class = Command
    group_class = type  # Click's word for "this same class"


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="wikifold")
def wikifold() -> None:
    """Turn conversations into a wiki in which every statement cites its source."""


def argument_choices(operation: str, argument: str) -> list[str]:
    return list(ROUTES[operation]["arguments"][argument]["enum"])


def argument_default(operation: str, argument: str) -> Any:
    return ROUTES[operation]["arguments"][argument].get("default")


def argument_type(operation: str, argument: str) -> click.Choice[str] | click.IntRange:
    """The choices, or the range of whole numbers, that an operation's argument takes."""
    schema = ROUTES[operation]["arguments"][argument]
    return click.Choice(schema["enum"]) if "enum" in schema else click.IntRange(schema["minimum"], schema["maximum"])


def argument_option(operation: str, argument: str, *, help: str) -> Callable[[_Command], _Command]:
    """An option with the name, the choices or range, and the default of an operation's argument."""
    name, default = "--" + argument.replace("_", "-"), argument_default(operation, argument)
    return click.option(name, type=argument_type(operation, argument), default=default, show_default=True, help=help)


def combine_options(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


PAGE_TYPES = argument_type("create_page", "type")

wiki_option = click.option("--wiki", required=True, help="The wiki's name or id.")
any_wiki_option = click.option("--wiki", help="The wiki's name or id. All of yours by default.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
cursor_option = click.option("--cursor", help="Go on from an earlier listing.")
type_option = click.option("--type", type=PAGE_TYPES, help="Only those of this type.")

daily_options = combine_options(
    click.option("--at", metavar="HH:MM", help="Run daily at this time."),
    click.option("--zone", help="The zone of that time, such as Europe/Lisbon. By default, the service's."),
    click.option("--on/--off", "enabled", default=None, help="Resume or pause the schedule."),
)
timing_options = combine_options(
    click.option("--every", "every_minutes", type=click.IntRange(1), metavar="MINUTES", help="Run this often."),
    daily_options,
)


# What commands print and ask: JSON for programs, and text for people.


def configure_streams() -> None:
    """Write UTF-8 to pipes and files, whatever the locale. A terminal keeps its encoding, and gets ? for the rest."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


def wants_json() -> bool:
    """Whether the running command was given `--json`."""
    return bool(click.get_current_context().meta[_JSON_FLAG])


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
