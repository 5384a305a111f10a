"""`wikifold tasks`, `decisions` and `questions`: a wiki's statements of one kind, to be read at a glance."""

from collections.abc import Callable
from typing import Any

import click

from wikifold.cli.common import any_wiki_option, combine_options, show, wikifold
from wikifold.client.rest import ServiceClient

_Statement = dict[str, Any]

_CHECKBOXES = {"open": "[ ]", "done": "[x]", "dropped": "[-]"}
_NO_DUE_DATE = "9999"  # sorts after every date


def _listing_options(*, everything: str, owner: str) -> Callable[[Any], Any]:
    return combine_options(
        any_wiki_option,
        click.option("--all", "everything", is_flag=True, help=everything),
        click.option("--owner", help=owner),
        click.option("--since", metavar="YYYY-MM-DD", help="Only those said or changed on this day or later."),
    )


@wikifold.command()
@_listing_options(everything="Also those that are done or dropped.", owner="Only this person's. A first name will do.")
def tasks(everything: bool, **filters: str | None) -> None:
    """List the open tasks, those due soonest first."""
    _show_checklist("task", everything, filters)


@wikifold.command()
@_listing_options(
    everything="Also those that are answered or dropped.", owner="Only those that this person is to answer."
)
def questions(everything: bool, **filters: str | None) -> None:
    """List the open questions."""
    _show_checklist("question", everything, filters)


@wikifold.command()
@_listing_options(
    everything="Not only the latest hundred or so of each wiki.", owner="Only those that this person stated."
)
def decisions(everything: bool, **filters: str | None) -> None:
    """List the decisions that still stand, newest first."""
    statements, has_more = _fetch(whole=everything, kind="decision", **filters)
    lines = [_describe(statement, f"{statement['as_of'] or 'undated':10}") for statement in statements]
    more = ["There are earlier ones: add --all."] if has_more else []
    show({"statements": statements, "has_more": has_more}, *(lines or ["There are no decisions."]), *more)


def _show_checklist(kind: str, everything: bool, filters: dict[str, str | None]) -> None:
    statements, _ = _fetch(whole=True, kind=kind, state=None if everything else "open", **filters)
    still_open = [statement for statement in statements if _progress(statement) == "open"]
    still_open.sort(key=lambda statement: statement.get("due", _NO_DUE_DATE))
    statements = still_open + [statement for statement in statements if _progress(statement) != "open"]
    lines = [_describe(statement, _CHECKBOXES[_progress(statement)]) for statement in statements]
    counts = {
        "open": len(still_open),
        "overdue": sum("overdue" in statement for statement in statements),
        "closed": len(statements) - len(still_open),
    }
    total = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    show(
        {"statements": statements},
        *lines,
        f"\n{total}." if lines else f"There are no {'' if everything else 'open '}{kind}s.",
    )


def _fetch(*, whole: bool, wiki: str | None = None, **filters: str | None) -> tuple[list[_Statement], bool]:
    """The statements of one wiki or of all, newest first, and whether there are more."""
    client = ServiceClient()
    names = {wiki: ""} if wiki else {row["wiki_id"]: row["name"] for row in client.call("list_wikis")["wikis"]}
    statements, has_more = [], False
    for name_or_id, name in names.items():
        if whole:
            listing = client.call_in_parts("list_statements", "statements", wiki=name_or_id, **filters)
        else:
            listing = client.call("list_statements", wiki=name_or_id, **filters)
        statements += [statement | ({"wiki": name} if len(names) > 1 else {}) for statement in listing["statements"]]
        has_more |= bool(listing["next_cursor"])
    return sorted(statements, key=lambda statement: statement["as_of"] or "", reverse=True), has_more


def _progress(statement: _Statement) -> str:
    return str(statement.get("progress", statement["state"]))


def _describe(statement: _Statement, lead: str) -> str:
    """Two lines: the words after `lead`, and under them who, when and where."""
    from wikifold.markdown.links import plain  # imported late, as other commands need no Markdown parser

    if statement["kind"] == "decision":
        details = [statement["speaker"]]
    else:
        due = statement.get("due") and f"{'OVERDUE, was due' if statement.get('overdue') else 'due'} {statement['due']}"
        verb = "as of" if _progress(statement) == "open" else "closed"
        details = [statement.get("owner"), due or (statement["as_of"] and f"{verb} {statement['as_of']}")]
    place = " › ".join(filter(None, [statement.get("wiki"), statement["page_title"]]))
    details += ["DISPUTED" if statement["state"] == "disputed" else "", f"{place} (Page:{statement['page_id']})"]
    return f"{lead} {plain(statement['text'])}\n{' ' * len(lead)} {' · '.join(filter(None, details))}"
