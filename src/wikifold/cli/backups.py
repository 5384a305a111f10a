"""Commands that back up and restore."""

import click

COMMANDS: list[click.Command] = []
