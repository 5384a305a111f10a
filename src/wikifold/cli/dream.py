"""Commands of the Dream Cycle."""

import click

COMMANDS: list[click.Command] = []
