"""Commands that say how things stand."""

import click

COMMANDS: list[click.Command] = []
