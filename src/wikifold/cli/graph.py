"""Commands that show how pages are linked."""

import json
from pathlib import Path
from typing import Any

import click

from wikifold.cli.options import argument_option, wiki_option, wikifold
from wikifold.cli.output import show
from wikifold.client.rest import ROUTES, ServiceClient, call


@wikifold.command()
@wiki_option
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write graph.json to this file.")
def graph(wiki: str, output: Path | None) -> None:
    """Sum up a wiki's graph of links and relations, or with --json print it whole."""
    data = call("get_graph", wiki=wiki)
    counts = {part: len(data[part]) for part in ("nodes", "edges", "broken")}
    typed = sum(edge["relation"] != "link" for edge in data["edges"])
    text = f"Pages: {counts['nodes']:,}. Links: {counts['edges']:,}, typed: {typed:,}. Broken: {counts['broken']:,}."
    if output:
        output.write_text(json.dumps(data, ensure_ascii=False) + "\n", encoding="utf-8")
        show(counts | {"file": str(output)}, f"{text} Written to {output}.")
    else:
        show(data, text)


@wikifold.command()
@click.argument("page_id")
@argument_option("get_neighbours", "depth", help="How many steps to follow.")
@argument_option("get_neighbours", "relation", help="Follow only these.")
@argument_option("get_neighbours", "direction", help="Which way to follow links.")
def neighbours(**arguments: Any) -> None:
    """List the pages that a page links to (->) and that link to it (<-)."""
    # Each request walks the neighbourhood again, so ask for as many at once as possible.
    most = ROUTES["get_neighbours"]["arguments"]["limit"]["maximum"]
    listing = ServiceClient().call_in_parts("get_neighbours", "neighbours", limit=most, **arguments)
    by_parent: dict[str, list[dict[str, Any]]] = {}
    for neighbour in listing["neighbours"]:
        by_parent.setdefault(neighbour["via"], []).append(neighbour)

    def branches(via: str) -> list[str]:
        return [
            line
            for neighbour in by_parent.get(via, [])
            for line in (_describe_neighbour(neighbour), *branches(neighbour["page_id"]))
        ]

    lines = branches(listing["page_id"]) or ["  No links lead here or from here."]
    show(listing, f"{listing['title']} (Page:{listing['page_id']})", *lines)


def _describe_neighbour(neighbour: dict[str, Any]) -> str:
    links = [f"-> {kind}" for kind in neighbour["outgoing"]] + [f"<- {kind}" for kind in neighbour["incoming"]]
    return f"{'  ' * neighbour['distance']}{', '.join(links)}: {neighbour['title']} (Page:{neighbour['page_id']})"
