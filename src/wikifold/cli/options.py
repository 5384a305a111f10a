"""The `wikifold` group, which each command joins, and the options that several take, so that each has one spelling."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from wikifold.cli.output import JSON_FLAG
from wikifold.client.rest import ROUTES

_Command = TypeVar("_Command", bound=Callable[..., Any])

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update({JSON_FLAG: value}),
    help="Print JSON instead of text.",
)


class Command(click.Command):
    """A command that takes `--json`, as all do. `output.show` obeys it."""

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
