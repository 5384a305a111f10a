"""The options that several commands take, so that one idea has one spelling."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from wikifold.base.vocabulary import PageType

_Command = TypeVar("_Command", bound=Callable[..., Any])

PAGE_TYPES = click.Choice(get_args(PageType))


def combine_options(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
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
