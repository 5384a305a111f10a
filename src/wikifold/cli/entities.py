"""Commands of the entity registry."""

import click

COMMANDS: list[click.Command] = []
