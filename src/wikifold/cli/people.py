"""Commands for users, sharing and tokens."""

import click

COMMANDS: list[click.Command] = []
