"""Commands of the entity registry."""

from typing import Any

import click

from wikifold.cli.calls import call_wiki, service
from wikifold.cli.options import PAGE_TYPES, json_option, type_option, wiki_option
from wikifold.cli.output import NONE, show


@click.group()
def entity() -> None:
    """Keep the registry of people and things, by which each has one name."""


@entity.command("list")
@click.argument("query", default="")
@wiki_option
@type_option
@json_option
def list_entities(query: str, wiki: str, type: str | None, as_json: bool) -> None:
    """List the entities, or search them for QUERY."""
    client = service()
    found = client.call_in_parts(f"/wikis/{client.wiki_id(wiki)}/entities", "entities", query=query, type=type)
    show(as_json, found, "\n".join(map(_line, found["entities"])) or NONE)


@entity.command()
@click.argument("name")
@wiki_option
@click.option("--alias", "aliases", multiple=True, help="Another name for it. May be repeated.")
@click.option("--page", "page_id", help="The page that covers it.")
@click.option("--type", type=PAGE_TYPES, help="What kind of thing it is.")
@json_option
def add(wiki: str, as_json: bool, **fields: Any) -> None:
    """Register NAME, or give it aliases, a type or a page."""
    changed = call_wiki("POST", wiki, "/entities", **fields)
    show(as_json, changed, _line(changed["entity"]))


@entity.command()
@click.argument("name")
@wiki_option
@json_option
def resolve(name: str, wiki: str, as_json: bool) -> None:
    """Find what NAME stands for."""
    found = call_wiki("GET", wiki, "/entities/resolve", name=name)
    doubt = "It may be:" if found["candidates"] else "No entity has that name, or one like it."
    show(
        as_json,
        found,
        _line(found["entity"]) if found["entity"] else "\n".join([doubt, *map(_line, found["candidates"])]),
    )


@entity.command()
@wiki_option
@json_option
def duplicates(wiki: str, as_json: bool) -> None:
    """List pairs of entities that may be one."""
    found = call_wiki("GET", wiki, "/entities/duplicates")
    show(as_json, found, "\n\n".join("\n".join(map(_line, pair)) for pair in found["pairs"]) or NONE)


@entity.command()
@click.argument("entity")
@click.argument("into")
@wiki_option
@json_option
def merge(wiki: str, as_json: bool, **names: str) -> None:
    """Make ENTITY's names aliases of INTO."""
    changed = call_wiki("POST", wiki, "/entities/merge", **names)
    show(as_json, changed, f"{_line(changed['entity'])}\n`wikifold undo {changed['change_id']}` takes it back.")


@entity.command()
@click.argument("entity")
@wiki_option
@click.option("--alias", help="Remove only this alias.")
@json_option
def remove(wiki: str, as_json: bool, **names: str | None) -> None:
    """Take ENTITY out of the registry. No page's text changes."""
    changed = call_wiki("DELETE", wiki, "/entities", **names)
    show(as_json, changed, f"Removed. `wikifold undo {changed['change_id']}` takes it back.")


@entity.command()
@click.argument("names", nargs=-1)
@wiki_option
@click.option("--register", is_flag=True, help="Register what it finds, or only NAMES.")
@json_option
def scan(names: tuple[str, ...], wiki: str, register: bool, as_json: bool) -> None:
    """Find names on the pages that are not registered."""
    method, chosen = ("POST", names or None) if register else ("GET", None)
    found = call_wiki(method, wiki, "/entities/scan", names=chosen)
    lines = [
        f"{one['name']} ({one['type']}; mentions: {one['mentions']}) on {one['page_title']}" for one in found["names"]
    ]
    show(as_json, found, "\n".join([*lines, f"{'Registered' if register else 'Not registered'}: {found['total']:,}."]))


def _line(one: dict[str, Any]) -> str:
    covered = f" on {one['page_title']}" if one["page_id"] else ""
    return f"{one['entity_id']}  {' = '.join([one['name'], *one['aliases']])} ({one['type']}){covered}"


COMMANDS = [entity]
