"""The options that say when a scheduled job runs."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = [
    click.option("--at", metavar="HH:MM", help="Run daily at this time."),
    click.option("--zone", help="The zone of that time, such as Europe/Lisbon. By default, the service's."),
    click.option("--every", "every_minutes", type=click.IntRange(1), metavar="MINUTES", help="Run this often."),
    click.option("--on/--off", "enabled", default=None, help="Resume or pause the schedule."),
]


def timing_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def describe_schedule(schedule: dict[str, Any] | None) -> str:
    return str(schedule["when"]) if schedule else "off"
