"""Commands for mirrors."""

import click

COMMANDS: list[click.Command] = []
