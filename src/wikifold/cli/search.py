"""Commands that find pages: by search, and by their links."""

import json
import textwrap
from pathlib import Path
from typing import Any

import click

from wikifold.cli.common import (
    any_wiki_option,
    argument_default,
    argument_option,
    argument_type,
    cursor_option,
    next_cursor_hint,
    show,
    type_option,
    wants_json,
    warn,
    wiki_option,
    wikifold,
)
from wikifold.client.rest import ROUTES, ServiceClient, call

# `wikifold search` and `wikifold reindex`.


@wikifold.command()
@click.argument("words", nargs=-1, required=True)
@any_wiki_option
@click.option("--limit", type=int, help="How many results.")
@argument_option("search", "kind", help="Only pages, only transcripts, or only statements of one kind.")
@argument_option("search", "state", help="Only statements in this state.")
@click.option("--mode", type=argument_type("search", "mode"), help="Hybrid, the default, also goes by meaning.")
@type_option
@argument_option("search", "status", help="Archived pages are found only with this.")
@click.option("--tag", help="Only pages with this tag.")
@click.option("--since", metavar="YYYY-MM-DD", help="Only what was said on this day or later.")
@click.option("--until", metavar="YYYY-MM-DD", help="Only what was said on this day or earlier.")
@cursor_option
def search(words: tuple[str, ...], **options: Any) -> None:
    """Search pages and transcripts. Put `--` before a query that starts with a dash."""
    reply = call("search", query=" ".join(words), **options)
    sections = [_describe_hit(result) for result in reply["results"]] or ["Nothing found."]
    show(reply, "\n\n".join(sections + next_cursor_hint(reply)))
    if not wants_json() and reply["mode"] != (options["mode"] or argument_default("search", "mode")):
        warn("Searched by keyword only: the embedding model is not loaded. /healthz says why.")


def _describe_hit(result: dict[str, Any]) -> str:
    location = " › ".join(result[field] for field in ("wiki", "title", "heading") if result.get(field))
    outdated = f", superseded by {result['superseded_by']}" if result.get("superseded_by") else ""
    outdated += ", disputed" if result.get("disputed") else ""
    disputed = ", disputed" if result.get("state") == "disputed" else ""
    date = "undated" if result.get("undated") else result["date"]
    lines = [f"{location} ({result['ref']}, {date}{outdated}{disputed})", result["snippet"], result["url"]]
    return textwrap.indent("\n".join(filter(None, lines)), "  ").lstrip()


@wikifold.command()
@any_wiki_option
def reindex(wiki: str | None) -> None:
    """Build a wiki's search index afresh. It heals itself, so this is rarely needed."""
    client = ServiceClient()
    wikis = [client.call("find_wiki", wiki=wiki)] if wiki else client.call("list_wikis")["wikis"]
    results = [client.call("reindex", wiki=target["wiki_id"]) for target in wikis]
    passages = sum(result["passages"] for result in results)
    show({"wikis": results}, f"Wikis indexed: {len(results):,}. Passages: {passages:,}.")


# Commands that show how pages are linked.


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
