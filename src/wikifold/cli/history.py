"""Commands that show what changed, and take it back."""

import sys
from typing import Any

import click

from wikifold.cli.common import (
    combine_options,
    confirm,
    cursor_option,
    format_minute,
    next_cursor_hint,
    say,
    show,
    wants_json,
    wiki_option,
    wikifold,
    yes_option,
)
from wikifold.client.rest import ServiceClient, call

_erasing_options = combine_options(
    click.option("--dry-run", "--preview", "preview", is_flag=True, help="Only show what would go."), yes_option
)


def _confirm_erasing(preview: str, verb: str = "Forgetting") -> None:
    say(preview, err=wants_json())
    confirm(f"{verb} can't be undone.")


def _describe_change(change: dict[str, Any]) -> str:
    pages = ", ".join(page["title"] for page in change["pages"])
    who = change["author"] + (" (by an agent)" if change["author_kind"] == "agent" else "")
    notes = (f" → {pages}" if pages else "") + (" [undone]" if change["undone"] else "")
    return f"{change['change_id']}  {format_minute(change['at'])}  {who}: {change['reason']}{notes}"


@wikifold.command()
@click.option("--wiki", help="The wiki's name or id.")
@click.option("--page", "page_id", help="Only this page's revisions.")
@cursor_option
def log(**arguments: str | None) -> None:
    """List a wiki's or a page's changes, newest first."""
    history = call("get_history", **arguments)
    show(history, *map(_describe_change, history["changes"]), *next_cursor_hint(history))


@wikifold.command()
@click.argument("change_id")
def diff(change_id: str) -> None:
    """Show what one change did."""
    change = ServiceClient().call_in_parts("get_change", "diff", change_id=change_id)
    show(change, f"{_describe_change(change)}\n{change['diff']}")


@wikifold.command()
@click.argument("change_id")
@click.option("--whole-import", is_flag=True, help="Also all that was imported with it, and filed from that.")
def undo(change_id: str, whole_import: bool) -> None:
    """Take back one change, keeping later work."""
    change = call("undo", change_id=change_id, whole_import=whole_import)
    kept = [f"  Kept (by hand): {text}" for text in change["kept_by_hand"]]
    show(change, *filter(None, [_describe_change(change), change["diff"], *kept, change["note"]]))


@wikifold.command()
@click.argument("change_id")
@yes_option
def forget_undone(change_id: str, yes: bool) -> None:
    """Erase all the conversations that an undo took out of sight. This can't be undone."""
    from wikifold.base.text import plural  # late, since it imports Pydantic, which every command would wait for

    if not yes:
        count = call("forget_undone", change_id=change_id, preview=True)["conversations"]
        confirm(f"This erases {plural(count, 'conversation')}, and can't be undone.")
    report = call("forget_undone", change_id=change_id)
    lines = [f"Forgot {plural(report['conversations'], 'conversation')}."]
    lines += [f"  Kept (by hand): {entry['text']}" for entry in report["kept_by_hand"]]
    show(report, *lines, report["note"])


def _describe_forgetting(report: dict[str, Any]) -> str:
    labels = {
        "removed": "Removed",
        "restored": "Brought back",
        "requoted": "Reworded",
        "withdrawn": "Title or summary withdrawn",
        "kept_by_hand": "Kept (by hand)",
    }
    lines = [f"{'Would forget' if report['preview'] else 'Forgot'} Transcript:{report['transcript_id']}."]
    lines += [f"  {label}: {entry['text']}" for key, label in labels.items() for entry in report[key]]
    lines += [f"  …and {report['more']:,} more."] if report["more"] else []
    lines += [f"  Deleted, as nothing else is on it: Page:{page_id}" for page_id in report["pages_deleted"]]
    return "\n".join([*lines, report["note"]])


@wikifold.command()
@click.argument("transcript_id")
@_erasing_options
def forget(transcript_id: str, preview: bool, yes: bool) -> None:
    """Erase a conversation and all that was filed from it. This can't be undone."""
    if not (preview or yes):
        _confirm_erasing(_describe_forgetting(call("forget_transcript", transcript_id=transcript_id, preview=True)))
    report = call("forget_transcript", transcript_id=transcript_id, preview=preview)
    show(report, _describe_forgetting(report))


def _erased_lines(report: dict[str, Any]) -> list[str]:
    labels = {
        "removed": "Removed from",
        "reworded": "Reworded on",
        "messages": "Erased in",
        "left_superseded": "Still outdated, so only on the timeline of",
        "to_check": "Kept, but may still tell it (check it) in",
    }
    lines = ["  Found in: " + ", ".join(f"{place} ({count:,})" for place, count in report["places"].items())]
    for key, label in labels.items():
        lines += [f"  {label} {entry['where']}: {entry['text'] or 'a statement'}" for entry in report[key]]
    lines += [f"  …and {report['more']:,} more."] if report["more"] else []
    return lines + [f"  Deleted, as nothing else is on it: Page:{page_id}" for page_id in report["pages_deleted"]]


def _describe_forgotten_text(report: dict[str, Any]) -> str:
    if not report["places"]:
        similar = [f"  It stands inside {entry['text']} in {entry['where']}" for entry in report["to_check"]]
        return "\n".join(
            ["That text is nowhere in this wiki, so nothing was changed. Only whole words match.", *similar]
        )
    heading = "Would forget that text." if report["preview"] else "Forgot that text."
    return "\n".join([heading, *_erased_lines(report), report["note"]])


@wikifold.command("forget-text")
@click.argument("text", required=False)
@wiki_option
@_erasing_options
def forget_text(text: str | None, wiki: str, preview: bool, yes: bool) -> None:
    """Erase a word, number, phrase or statement from a wiki and its history. This can't be undone.

    Without TEXT it is asked for, or read from a pipe, which keeps it out of your shell's history.
    """
    if text in (None, "-"):
        text = click.prompt("Text to forget", err=True) if sys.stdin.isatty() else sys.stdin.read()
    report = call("forget_text", wiki=wiki, text=text, preview=preview or not yes)
    if report["places"] and not (preview or yes):
        _confirm_erasing(_describe_forgotten_text(report))
        report = call("forget_text", wiki=wiki, text=text)
    show(report, _describe_forgotten_text(report))


def _describe_redaction(result: dict[str, Any]) -> str:
    lines = []
    for report in result["wikis"]:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in report["secrets"].items())
        lines += [f"{'Would redact' if result['preview'] else 'Redacted'} in {report['name']}: {kinds}."]
        lines += _erased_lines(report)
    if not lines:
        return f"No secrets were found. Wikis searched: {result['wikis_searched']:,}."
    return "\n".join([*lines, result["wikis"][0]["note"], result["note"]])


@wikifold.command("redact-secrets")
@click.option("--wiki", help="The wiki's name or id. By default, all that you may edit.")
@_erasing_options
def redact_secrets(wiki: str | None, preview: bool, yes: bool) -> None:
    """Erase passwords, keys and <private> text that were stored earlier. This can't be undone."""
    result = call("redact_secrets", wiki=wiki, preview=preview or not yes)
    if result["wikis"] and not (preview or yes):
        _confirm_erasing(_describe_redaction(result), "Redacting")
        result = call("redact_secrets", wiki=wiki)
    show(result, _describe_redaction(result))
