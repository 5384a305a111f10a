"""Commands that show what changed, and take it back."""

from typing import Any

import click

from wikifold.cli.calls import call, segment, service
from wikifold.cli.options import cursor_option, json_option, yes_option
from wikifold.cli.output import confirm, minute, more, say, show


def _line(change: dict[str, Any]) -> str:
    pages = ", ".join(page["title"] for page in change["pages"])
    who = change["author"] + (" (by an agent)" if change["author_kind"] == "agent" else "")
    notes = (f" → {pages}" if pages else "") + (" [undone]" if change["undone"] else "")
    return f"{change['change_id']}  {minute(change['at'])}  {who}: {change['reason']}{notes}"


@click.command()
@click.option("--wiki", help="The wiki's name or id.")
@click.option("--page", "page_id", help="Only this page's revisions.")
@cursor_option
@json_option
def log(wiki: str | None, page_id: str | None, cursor: str | None, as_json: bool) -> None:
    """List a wiki's or a page's changes, newest first."""
    history = call("GET", "/history", wiki=wiki, page_id=page_id, cursor=cursor)
    show(as_json, history, "\n".join([*map(_line, history["changes"]), *more(history)]))


@click.command()
@click.argument("change_id")
@json_option
def diff(change_id: str, as_json: bool) -> None:
    """Show what one change did."""
    change = service().call_in_parts(f"/changes/{segment(change_id)}", "diff")
    show(as_json, change, f"{_line(change)}\n{change['diff']}")


@click.command()
@click.argument("change_id")
@json_option
def undo(change_id: str, as_json: bool) -> None:
    """Take back one change, keeping later work."""
    change = call("POST", f"/changes/{segment(change_id)}/undo")
    show(as_json, change, f"{_line(change)}\n{change['diff']}")


def _describe_forgetting(report: dict[str, Any]) -> str:
    labels = {
        "removed": "Removed",
        "restored": "Brought back",
        "requoted": "Reworded",
        "kept_by_hand": "Kept (by hand)",
    }
    lines = [f"{'Would forget' if report['preview'] else 'Forgot'} Transcript:{report['transcript_id']}."]
    lines += [f"  {label}: {entry['text']}" for key, label in labels.items() for entry in report[key]]
    lines += [f"  …and {report['more']:,} more."] if report["more"] else []
    lines += [f"  Deleted, as nothing else is on it: Page:{page_id}" for page_id in report["pages_deleted"]]
    return "\n".join([*lines, report["note"]])


@click.command()
@click.argument("transcript_id")
@click.option("--dry-run", "--preview", "preview", is_flag=True, help="Only show what would go.")
@yes_option
@json_option
def forget(transcript_id: str, preview: bool, yes: bool, as_json: bool) -> None:
    """Erase a conversation and all that was filed from it. This can't be undone."""
    path, client = f"/transcripts/{segment(transcript_id)}", service()
    if not (preview or yes):
        say(_describe_forgetting(client.call("DELETE", path, preview=True)), err=as_json)
        confirm("Forgetting can't be undone.")
    report = client.call("DELETE", path, preview=preview)
    show(as_json, report, _describe_forgetting(report))


COMMANDS = [log, diff, undo, forget]
