"""Commands that show how pages are linked."""

import json
from pathlib import Path
from typing import Any, get_args

import click

from wikifold.base.vocabulary import Relation
from wikifold.cli.calls import call_wiki, segment, service_client
from wikifold.cli.options import json_option, wiki_option
from wikifold.cli.output import show


@click.command()
@wiki_option
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write graph.json to this file.")
@json_option
def graph(wiki: str, output: Path | None, as_json: bool) -> None:
    """Sum up a wiki's graph of links and relations, or with --json print it whole."""
    data = call_wiki("GET", wiki, "/graph.json")
    counts = {part: len(data[part]) for part in ("nodes", "edges", "broken")}
    typed = sum(edge["relation"] != "link" for edge in data["edges"])
    text = f"Pages: {counts['nodes']:,}. Links: {counts['edges']:,}, typed: {typed:,}. Broken: {counts['broken']:,}."
    if output:
        output.write_text(json.dumps(data, ensure_ascii=False) + "\n", encoding="utf-8")
        show(as_json, counts | {"file": str(output)}, f"{text} Written to {output}.")
    else:
        show(as_json, data, text)


@click.command()
@click.argument("page_id")
@click.option("--depth", type=click.IntRange(1, 3), default=1, show_default=True, help="How many steps to follow.")
@click.option("--relation", type=click.Choice(["link", *get_args(Relation)]), help="Follow only these.")
@click.option(
    "--direction",
    type=click.Choice(["both", "out", "in"]),
    default="both",
    show_default=True,
    help="Which way to follow links.",
)
@json_option
def neighbours(page_id: str, as_json: bool, **options: Any) -> None:
    """List the pages that a page links to (->) and that link to it (<-)."""
    # Each request walks the neighbourhood again, so ask for as many at once as possible.
    listing = service_client().call_in_parts(
        f"/pages/{segment(page_id)}/neighbours", "neighbours", limit=10_000, **options
    )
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
    show(as_json, listing, "\n".join([f"{listing['title']} (Page:{listing['page_id']})", *lines]))


def _describe_neighbour(neighbour: dict[str, Any]) -> str:
    links = [f"-> {kind}" for kind in neighbour["outgoing"]] + [f"<- {kind}" for kind in neighbour["incoming"]]
    return f"{'  ' * neighbour['distance']}{', '.join(links)}: {neighbour['title']} (Page:{neighbour['page_id']})"


COMMANDS = [graph, neighbours]
