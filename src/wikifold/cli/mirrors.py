"""Commands for mirrors."""

from collections import Counter
from typing import Any

import click

from wikifold.base.errors import WikifoldError
from wikifold.cli.options import argument_choices, timing_options, wiki_option, wikifold
from wikifold.cli.output import format_minute, show, warn
from wikifold.client.rest import ServiceClient, call

_COUNTED_FIELDS = ("created", "updated", "removed", "memories")

kind_argument = click.argument("kind", type=click.Choice(argument_choices("set_mirror", "kind"), case_sensitive=False))


def _describe(mirror: dict[str, Any]) -> str:
    ran = f"last run {format_minute(mirror['ran_at'])}" if mirror["ran_at"] else "not run yet"
    state = f"{mirror['pages']:,} copied, {mirror['waiting']:,} waiting, {ran}"
    when = mirror["schedule"]["when"] if mirror["schedule"] else "off"
    lines = [f"{mirror['wiki_name']} → {mirror['kind']}: {when}; {state}"]
    lines += [f"  {mirror['error']}"] if mirror["error"] else []
    return "\n".join(lines + [f"  {item} was refused: {reason}" for item, reason in mirror["refused"].items()])


@wikifold.group()
def mirror() -> None:
    """Keep a copy of a wiki in Notion or OpenViking."""


@mirror.command()
@kind_argument
@wiki_option
@click.option("--parent", metavar="LINK", help="For Notion: the page to put it under.")
@click.option(
    "--memories/--no-memories", default=None, help="For OpenViking: bring its memories in. The default, unless shared."
)
@timing_options
def add(**arguments: Any) -> None:
    """Start mirroring a wiki every 15 minutes, or change a mirror's schedule."""
    added = call("set_mirror", **arguments)
    show(added, _describe(added))


@mirror.command()
@kind_argument
@wiki_option
@click.option("--all", "everything", is_flag=True, help="Write every page again, to undo edits made over there.")
def run(kind: str, wiki: str, everything: bool) -> None:
    """Bring a mirror up to date now."""
    client = ServiceClient()
    wiki_id = client.wiki_id(wiki)
    totals: Counter[str] = Counter()
    refused: dict[str, str] = {}
    while True:
        turn = client.call("run_mirror", wiki=wiki_id, kind=kind, everything=everything)
        totals.update({name: turn[name] for name in _COUNTED_FIELDS})
        refused |= turn["refused"]
        summary = "{created:,} created, {updated:,} updated, {removed:,} removed".format_map(totals)
        summary += f"; memories brought in: {totals['memories']:,}" if kind == "openviking" else ""
        if turn["done"]:
            break
        everything = False
        warn(f"so far {summary}")
    lines = [summary, *(f"  {item} was refused: {reason}" for item, reason in refused.items())]
    show({**totals, "refused": refused}, *lines)
    if refused:
        raise WikifoldError(f"{len(refused):,} refused, and the rest done. The next run tries those again.")


@mirror.command(name="list")
def list_mirrors() -> None:
    """Show where your wikis are copied to, and how that is going."""
    listing = call("list_mirrors")
    show(listing, "\n".join(map(_describe, listing["mirrors"])) or "No wiki of yours is mirrored.")


@mirror.command()
@kind_argument
@wiki_option
def remove(kind: str, wiki: str) -> None:
    """Stop mirroring a wiki. The copy stays where it is."""
    removed = call("remove_mirror", wiki=wiki, kind=kind)
    show(removed, f"{removed['wiki_name']} is no longer mirrored to {kind}. Its copy is still there.")
