"""`wikifold page` and `wikifold wiki`: reading and editing by hand."""

from typing import Any, BinaryIO

import click

from wikifold.cli.common import (
    EMPTY_LIST,
    PAGE_TYPES,
    argument_option,
    argument_type,
    confirm,
    show,
    type_option,
    wants_json,
    warn,
    wiki_option,
    wikifold,
    yes_option,
)
from wikifold.client.rest import ServiceClient, call

_page_argument = click.argument("page_id")


def _show_saved(saved: dict[str, Any]) -> None:
    lines = [f"{saved['title']} (Page:{saved['page_id']}) is {saved['status']}, at revision {saved['revision']}."]
    lines += [f"  Linked from {other['title']} (Page:{other['page_id']})" for other in saved.get("linked_from", [])]
    show(saved, *lines)


@wikifold.group()
def page() -> None:
    """Read and edit pages."""


@page.command(name="list")
@wiki_option
@type_option
@click.option(
    "--status",
    type=argument_type("list_pages", "status"),
    help="Archived and deleted pages are listed only with this.",
)
def list_pages(**arguments: str | None) -> None:
    """List a wiki's pages."""
    listing = ServiceClient().call_in_parts("list_pages", "pages", **arguments)
    lines = [f"Page:{entry['page_id']}  {entry['title']}" for entry in listing["pages"]]
    show(listing, "\n".join(lines) or EMPTY_LIST)


@page.command(name="show")
@_page_argument
@click.option("--revision", type=int, help="As it was at this revision.")
@click.option("--as-of", help="As it was on this date.")
@click.option(
    "--dated-by",
    type=argument_type("get_page", "dated_by"),
    help="Whether --as-of goes by when things were said, or filed. By default filed, if the page existed then.",
)
def show_page(**arguments: str | int | None) -> None:
    """Print a page's Markdown."""
    page_view = ServiceClient().call_in_parts("get_page", "content", **arguments)
    version = f"revision {page_view['revision']}" if page_view["revision"] else f"as of {arguments['as_of']}"
    show(page_view, f"# {page_view['title']} ({version})\n\n{page_view['content']}")
    for mark in [] if wants_json() else page_view.get("marks", []):
        for other in mark.get("disputed_by", []):
            warn(f"Disputed: “{mark['text']}” may conflict with “{other}”")
        if quotes := mark.get("edited_from"):
            warn(f"Edited by a person: “{mark['text']}” Its source is {quotes[0]}")


@page.command()
@_page_argument
@click.argument("task")
@argument_option("set_task_state", "state", help="`open` reopens it.")
def tick(**arguments: str | None) -> None:
    """Tick the task or question that has the words TASK, or that statement id."""
    task = call("set_task_state", **arguments)
    outcome = f"now {task['state']}, as change {task['change_id']}" if task["change_id"] else f"{task['state']} already"
    show(task, f"“{task['text']}” is {outcome}.")


@page.command()
@_page_argument
@click.argument("words")
def why(page_id: str, words: str) -> None:
    """Show the quotes behind the statement that holds WORDS, and what it replaced."""
    listing = call("explain_statement", page_id=page_id, words=words)
    lines = []
    for statement in listing["statements"]:
        lines.append(f"{statement['text']} ({_describe_date(statement)}{', by hand' if statement['by_hand'] else ''})")
        for evidence in statement["quotes"]:
            lines.append(
                f"  {evidence['speaker']}, {_describe_date(evidence)}: “{evidence['quote']}” {evidence['source']}"
            )
            lines += [f"    From that day, {meaning}" for meaning in evidence.get("relative_dates", [])]
        lines += [f"  Replaced ({_describe_date(old)}): {old['text']}" for old in statement["replaced"]]
    show(listing, *lines)


def _describe_date(item: dict[str, object]) -> str:
    return f"undated, added {item['date']}" if item.get("undated") else str(item["date"])


@page.command()
@_page_argument
@click.option("--section", help="Replace the section under this heading. Needs --base-revision.")
@click.option("--find", help="Replace this exact text.")
@click.option("--text", help="What to put there.")
@click.option("--file", type=click.File("rb"), help="Or read that from a file; - is standard input.")
@click.option("--base-revision", type=int, help="The revision that you read.")
def edit(text: str | None, file: BinaryIO | None, **target: str | int | None) -> None:
    """Replace one section of a page, or one piece of its text."""
    if (text is None) == (file is None):
        raise click.UsageError("Give either --text or --file.")
    if file:
        from wikifold.base.decoding import describe_guess, read_text
        from wikifold.base.errors import UnreadableError

        try:
            text, encoding = read_text(file.read())
        except UnreadableError as error:
            raise UnreadableError(f"{file.name}: {error}") from None
        if guess := describe_guess(encoding):
            warn(f"{file.name}: {guess}")
    _show_saved(call("edit_page", text=text, **target))


@page.command(name="set")
@_page_argument
@click.option("--title", help="The old one stays as an alias.")
@click.option("--type", type=PAGE_TYPES, help="What kind of thing it is about.")
@click.option("--status", type=argument_type("update_page", "status"), help="`archived` takes it out of the contents.")
@click.option("--shelf", help="Its heading in the contents.")
@click.option("--tags", help="Separated by commas.")
def set_fields(page_id: str, tags: str | None, **fields: str | None) -> None:
    """Set a page's title, type, status, shelf or tags."""
    client = ServiceClient()
    tag_list = None if tags is None else [tag for tag in tags.split(",") if tag.strip()]
    revision = client.call("get_page", page_id=page_id)["revision"]
    _show_saved(client.call("update_page", page_id=page_id, base_revision=revision, tags=tag_list, **fields))


@page.command()
@_page_argument
@click.argument("event")
@click.option("--source", required=True, help="Transcript:<id>#m<number>, a URL, or who said so.")
@click.option("--at", help="When it happened, if not now.")
def note(**entry: str | None) -> None:
    """Add an entry to a page's timeline."""
    _show_saved(call("append_timeline", **entry))


@page.command(name="delete")
@_page_argument
def delete_page(page_id: str) -> None:
    """Delete a page. `wikifold page restore` brings it back."""
    _show_saved(call("delete_page", page_id=page_id))


@page.command()
@_page_argument
def restore(page_id: str) -> None:
    """Make a deleted or archived page active again."""
    _show_saved(call("restore_page", page_id=page_id))


@wikifold.group()
def wiki() -> None:
    """Rename, describe and delete wikis."""


@wiki.command(name="set")
@click.argument("name_or_id", metavar="WIKI")
@click.option("--name", help="A new name.")
@click.option("--description", help="What it is for, which steers what the librarian keeps.")
@click.option("--guide", help="Standing instructions to the librarian.")
@click.option("--time-zone", help="The zone of its days, such as Asia/Tokyo; empty for the service's.")
def describe(name_or_id: str, **fields: str | None) -> None:
    """Set a wiki's name, description, guide or time zone."""
    updated = call("describe_wiki", wiki=name_or_id, **fields)
    show(updated, f"{updated['name']}: {updated['description']}")


@wiki.command(name="delete")
@click.argument("name_or_id", metavar="WIKI")
@yes_option
def delete_wiki(name_or_id: str, yes: bool) -> None:
    """Erase a wiki with all of its pages and transcripts. This can't be undone."""
    client = ServiceClient()
    target = client.call("find_wiki", wiki=name_or_id)
    if not yes:
        confirm(f"This erases {target['name']!r} and everything in it, and can't be undone.")
    deleted = client.call("delete_wiki", wiki=target["wiki_id"], confirm=target["name"])
    show(deleted, f"Deleted {deleted['name']}. {deleted['note']}")
