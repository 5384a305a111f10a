"""`wikifold search` and `wikifold reindex`."""

import textwrap
from typing import Any

import click

from wikifold.cli.options import (
    any_wiki_option,
    argument_default,
    argument_option,
    argument_type,
    cursor_option,
    type_option,
    wikifold,
)
from wikifold.cli.output import next_cursor_hint, show, wants_json, warn
from wikifold.client.rest import ServiceClient, call


@wikifold.command()
@click.argument("words", nargs=-1, required=True)
@any_wiki_option
@click.option("--limit", type=int, help="How many results.")
@argument_option("search", "kind", help="Only pages, or only transcripts.")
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
    sections = [_describe(result) for result in reply["results"]] or ["Nothing found."]
    show(reply, "\n\n".join(sections + next_cursor_hint(reply)))
    if not wants_json() and reply["mode"] != (options["mode"] or argument_default("search", "mode")):
        warn("Searched by keyword only: the embedding model is not loaded. /healthz says why.")


def _describe(result: dict[str, Any]) -> str:
    location = " › ".join(result[field] for field in ("wiki", "title", "heading") if result.get(field))
    outdated = f", superseded by {result['superseded_by']}" if result.get("superseded_by") else ""
    date = "undated" if result.get("undated") else result["date"]
    lines = [f"{location} ({result['ref']}, {date}{outdated})", result["snippet"], result["url"]]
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
