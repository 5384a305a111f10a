"""Commands that show how pages are linked."""

import json
from pathlib import Path
from typing import Any, get_args

import click

from wikifold.base.vocabulary import Relation
from wikifold.cli.calls import call_wiki, segment, service
from wikifold.cli.options import json_option, wiki_option
from wikifold.cli.output import show


@click.command()
@wiki_option
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write graph.json to this file.")
@json_option
def graph(wiki: str, output: Path | None, as_json: bool) -> None:
    """Sum up a wiki's graph of links and relations, or with --json print it whole."""
    found = call_wiki("GET", wiki, "/graph.json")
    counts = {part: len(found[part]) for part in ("nodes", "edges", "broken")}
    typed = sum(edge["relation"] != "link" for edge in found["edges"])
    text = f"Pages: {counts['nodes']:,}. Links: {counts['edges']:,}, typed: {typed:,}. Broken: {counts['broken']:,}."
    if output:
        output.write_text(json.dumps(found, ensure_ascii=False) + "\n", encoding="utf-8")
        show(as_json, counts | {"file": str(output)}, f"{text} Written to {output}.")
    else:
        show(as_json, found, text)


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
def neighbours(page_id: str, as_json: bool, **choices: Any) -> None:
    """List the pages that a page links to (->) and that link to it (<-)."""
    # Each part walks the neighbourhood afresh, so they are as large as can be.
    found = service().call_in_parts(f"/pages/{segment(page_id)}/neighbours", "neighbours", limit=10_000, **choices)
    beyond: dict[str, list[dict[str, Any]]] = {}
    for one in found["neighbours"]:
        beyond.setdefault(one["via"], []).append(one)

    def branches(via: str) -> list[str]:
        return [line for one in beyond.get(via, []) for line in (_line(one), *branches(one["page_id"]))]

    lines = branches(found["page_id"]) or ["  No links lead here or from here."]
    show(as_json, found, "\n".join([f"{found['title']} (Page:{found['page_id']})", *lines]))


def _line(one: dict[str, Any]) -> str:
    ways = [f"-> {kind}" for kind in one["outgoing"]] + [f"<- {kind}" for kind in one["incoming"]]
    return f"{'  ' * one['distance']}{', '.join(ways)}: {one['title']} (Page:{one['page_id']})"


COMMANDS = [graph, neighbours]
