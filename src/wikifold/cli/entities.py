"""Commands of the entity registry."""

from typing import Any, get_args

import click

from wikifold.cli.history import service
from wikifold.cli.output import json_option, show, wiki_option
from wikifold.vocabulary import PageType

type_option = click.option("--type", type=click.Choice(get_args(PageType)))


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
    show(as_json, found, "\n".join(map(_line, found["entities"])) or "There are none.")


@entity.command()
@click.argument("name")
@wiki_option
@click.option("--alias", "aliases", multiple=True, help="Another name for it. May be repeated.")
@click.option("--page", "page_id", help="The page that covers it.")
@type_option
@json_option
def add(wiki: str, as_json: bool, **fields: Any) -> None:
    """Register NAME, or give it aliases, a type or a page."""
    changed = _call("POST", wiki, "", **fields)
    show(as_json, changed, _line(changed["entity"]))


@entity.command()
@click.argument("name")
@wiki_option
@json_option
def resolve(name: str, wiki: str, as_json: bool) -> None:
    """Find what NAME stands for."""
    found = _call("GET", wiki, "/resolve", name=name)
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
    found = _call("GET", wiki, "/duplicates")
    show(as_json, found, "\n\n".join("\n".join(map(_line, pair)) for pair in found["pairs"]) or "There are none.")


@entity.command()
@click.argument("entity")
@click.argument("into")
@wiki_option
@json_option
def merge(wiki: str, as_json: bool, **names: str) -> None:
    """Make ENTITY's names aliases of INTO."""
    changed = _call("POST", wiki, "/merge", **names)
    show(as_json, changed, f"{_line(changed['entity'])}\n`wikifold undo {changed['change_id']}` takes it back.")


@entity.command()
@click.argument("entity")
@wiki_option
@click.option("--alias", help="Remove only this alias.")
@json_option
def remove(wiki: str, as_json: bool, **names: str | None) -> None:
    """Take ENTITY out of the registry. No page's text changes."""
    changed = _call("DELETE", wiki, "", **names)
    show(as_json, changed, f"Removed. `wikifold undo {changed['change_id']}` takes it back.")


@entity.command()
@click.argument("names", nargs=-1)
@wiki_option
@click.option("--register", is_flag=True, help="Register what it finds, or only NAMES.")
@json_option
def scan(names: tuple[str, ...], wiki: str, register: bool, as_json: bool) -> None:
    """Find names on the pages that are not registered."""
    found = _call("POST", wiki, "/scan", names=names or None) if register else _call("GET", wiki, "/scan")
    lines = [
        f"{one['name']} ({one['type']}; mentions: {one['mentions']}) on {one['page_title']}" for one in found["names"]
    ]
    show(as_json, found, "\n".join([*lines, f"{'Registered' if register else 'Not registered'}: {found['total']:,}."]))


def _call(method: str, wiki: str, path: str, **arguments: Any) -> Any:
    client = service()
    return client.call(method, f"/wikis/{client.wiki_id(wiki)}/entities{path}", **arguments)


def _line(one: dict[str, Any]) -> str:
    covered = f" on {one['page_title']}" if one["page_id"] else ""
    return f"{one['entity_id']}  {' = '.join([one['name'], *one['aliases']])} ({one['type']}){covered}"


COMMANDS = [entity]
