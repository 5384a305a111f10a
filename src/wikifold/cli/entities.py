"""Commands of the entity registry."""

from typing import Any

import click

from wikifold.cli.common import EMPTY_LIST, PAGE_TYPES, show, type_option, wiki_option, wikifold
from wikifold.client.rest import ServiceClient, call


@wikifold.group()
def entity() -> None:
    """Keep the registry of people and things, by which each has one name."""


@entity.command("list")
@click.argument("query", default="")
@wiki_option
@type_option
def list_entities(**arguments: str | None) -> None:
    """List the entities, or search them for QUERY."""
    listing = ServiceClient().call_in_parts("list_entities", "entities", **arguments)
    show(listing, "\n".join(map(_describe, listing["entities"])) or EMPTY_LIST)


@entity.command()
@click.argument("name")
@wiki_option
@click.option("--alias", "aliases", multiple=True, help="Another name for it. May be repeated.")
@click.option("--page", "page_id", help="The page that covers it.")
@click.option("--type", type=PAGE_TYPES, help="What kind of thing it is.")
def add(**arguments: Any) -> None:
    """Register NAME, or give it aliases, a type or a page."""
    changed = call("register_entity", **arguments)
    show(changed, _describe(changed["entity"]))


@entity.command()
@click.argument("name")
@wiki_option
def resolve(name: str, wiki: str) -> None:
    """Find what NAME stands for."""
    result = call("resolve_entity", wiki=wiki, name=name)
    heading = "It may be:" if result["candidates"] else "No entity has that name, or one like it."
    lines = [_describe(result["entity"])] if result["entity"] else [heading, *map(_describe, result["candidates"])]
    show(result, *lines)


@entity.command()
@wiki_option
def duplicates(wiki: str) -> None:
    """List pairs of entities that may be one."""
    result = call("find_duplicate_entities", wiki=wiki)
    show(result, "\n\n".join("\n".join(map(_describe, pair)) for pair in result["pairs"]) or EMPTY_LIST)


@entity.command()
@click.argument("entity")
@click.argument("into")
@wiki_option
def merge(**arguments: str) -> None:
    """Make ENTITY's names aliases of INTO."""
    changed = call("merge_entities", **arguments)
    show(changed, f"{_describe(changed['entity'])}\n`wikifold undo {changed['change_id']}` takes it back.")


@entity.command()
@click.argument("entity")
@wiki_option
@click.option("--alias", help="Remove only this alias.")
def remove(**arguments: str | None) -> None:
    """Take ENTITY out of the registry. No page's text changes."""
    changed = call("remove_entity", **arguments)
    show(changed, f"Removed. `wikifold undo {changed['change_id']}` takes it back.")


@entity.command()
@click.argument("names", nargs=-1)
@wiki_option
@click.option("--register", is_flag=True, help="Register what it finds, or only NAMES.")
def scan(names: tuple[str, ...], wiki: str, register: bool) -> None:
    """Find names on the pages that are not registered."""
    if register:
        result = call("register_scanned_entities", wiki=wiki, names=names or None)
    else:
        result = call("scan_entities", wiki=wiki)
    lines = [
        f"{candidate['name']} ({candidate['type']}; mentions: {candidate['mentions']}) on {candidate['page_title']}"
        for candidate in result["names"]
    ]
    show(result, *lines, f"{'Registered' if register else 'Not registered'}: {result['total']:,}.")


def _describe(entity: dict[str, Any]) -> str:
    on_page = f" on {entity['page_title']}" if entity["page_id"] else ""
    return f"{entity['entity_id']}  {' = '.join([entity['name'], *entity['aliases']])} ({entity['type']}){on_page}"
