"""Commands that move a wiki to and from a Markdown folder."""

import click

COMMANDS: list[click.Command] = []
