"""`wikifold search` and `wikifold reindex`."""

import textwrap
from typing import Any, get_args

import click

from wikifold.cli.output import json_option, show, warn
from wikifold.vocabulary import PageStatus, PageType


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--wiki", help="The wiki's name or id. All of yours by default.")
@click.option("--limit", type=int, help="How many results.")
@click.option("--kind", type=click.Choice(["page", "transcript"]), help="Only pages, or only transcripts.")
@click.option("--mode", type=click.Choice(["hybrid", "keyword"]), help="Hybrid, the default, also goes by meaning.")
@click.option("--type", type=click.Choice(get_args(PageType)), help="Only pages of this type.")
@click.option("--status", type=click.Choice(get_args(PageStatus)), help="Archived pages are found only with this.")
@click.option("--tag", help="Only pages with this tag.")
@click.option("--since", metavar="YYYY-MM-DD", help="Only what was said on this day or later.")
@click.option("--until", metavar="YYYY-MM-DD", help="Only what was said on this day or earlier.")
@click.option("--cursor", help="Go on from an earlier search.")
@json_option
def search(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search pages and transcripts. Put `--` before a query that starts with a dash."""
    from wikifold.connecting.client import Service

    found = Service().call("GET", "/search", query=" ".join(words), **options)
    sections = [_describe(result) for result in found["results"]] or ["Nothing found."]
    if found["next_cursor"]:
        sections.append(f"There is more: add --cursor {found['next_cursor']}")
    show(as_json, found, "\n\n".join(sections))
    if not as_json and found["mode"] != (options["mode"] or "hybrid"):
        warn("Searched by keyword only: the embedding model is not loaded. /healthz says why.")


def _describe(result: dict[str, Any]) -> str:
    place = " › ".join(result[field] for field in ("wiki", "title", "heading") if result.get(field))
    outdated = f", superseded by {result['superseded_by']}" if result.get("superseded_by") else ""
    lines = [f"{place} ({result['ref']}, {result['date']}{outdated})", result["snippet"], result["url"]]
    return textwrap.indent("\n".join(filter(None, lines)), "  ").lstrip()


@click.command()
@click.option("--wiki", help="The wiki's name or id. All of yours by default.")
@json_option
def reindex(wiki: str | None, as_json: bool) -> None:
    """Build a wiki's search index afresh. It heals itself, so this is rarely needed."""
    from wikifold.connecting.client import Service

    service = Service()
    wikis = [service.call("GET", "/wiki", wiki=wiki)] if wiki else service.call("GET", "/wikis")["wikis"]
    results = [service.call("POST", f"/wikis/{each['wiki_id']}/reindex") for each in wikis]
    passages = sum(result["passages"] for result in results)
    show(as_json, {"wikis": results}, f"Wikis indexed: {len(results):,}. Passages: {passages:,}.")


COMMANDS = [search, reindex]
