"""Commands that show how pages are linked."""

import click

COMMANDS: list[click.Command] = []
