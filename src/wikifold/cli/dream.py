"""Commands of the Dream Cycle."""

import re
import sys
from typing import Any

import click

from wikifold.cli.common import (
    EMPTY_LIST,
    argument_choices,
    argument_default,
    cursor_option,
    daily_options,
    format_minute,
    next_cursor_hint,
    show,
    warn,
    wiki_option,
    wikifold,
)
from wikifold.client.rest import ServiceClient, call

_USUAL_STATE = argument_default("list_findings", "state")
_STATES = sorted(argument_choices("list_findings", "state"), key=lambda state: state != _USUAL_STATE)
_WAIT_SECONDS = 30

kind_option = click.option("--kind", help="Only this kind of finding, such as broken_link.")


@wikifold.command()
@wiki_option
@click.option("--apply", is_flag=True, help="Make the repairs. Without this it is a dry run.")
@click.option("--last", is_flag=True, help="Print the latest report instead of running.")
def dream(wiki: str, apply: bool, last: bool) -> None:
    """Run a Dream Cycle, and print its report."""
    if apply and last:
        raise click.UsageError("--last only reads a report, so it can't go with --apply.")
    client = ServiceClient()
    wiki_id = client.wiki_id(wiki)
    if last:
        report = client.call("get_dream_report", wiki=wiki_id)
    else:
        report = client.call("dream", wiki=wiki_id, apply=apply, wait=_WAIT_SECONDS)
    if report["status"] == "waiting" and not last:
        warn("The run has not begun: it needs Temporal and a worker. It stays queued if you stop waiting.")
    while not (report["finished_at"] or last):
        report = client.call("get_dream_report", wiki=wiki_id, run_id=report["run_id"], wait=_WAIT_SECONDS)
    advice = ["`wikifold dream --apply` makes these repairs."] if "due" in report["counts"] else []
    advice += ["`wikifold review` shows the evidence."] if "review" in report["counts"] else []
    show(report, report["report"], *advice)
    if report["status"] == "failed":
        sys.exit(1)


@wikifold.command("dream-schedule")
@wiki_option
@daily_options
def dream_schedule(wiki: str, **timing: Any) -> None:
    """Show or set when a wiki's Dream Cycle runs."""
    if all(value is None for value in timing.values()):
        schedule = call("get_dream_schedule", wiki=wiki)
    else:
        schedule = call("schedule_dream", wiki=wiki, **timing)
    upcoming = f" Next: {format_minute(schedule['next_run_at'])}." if schedule["enabled"] else ""
    show(schedule, f"The Dream Cycle {'runs' if schedule['enabled'] else 'is'} {schedule['when']}.{upcoming}")


@wikifold.command()
@wiki_option
@kind_option
@cursor_option
@click.option("--check", is_flag=True, help="Exit with 1 if anything is found.")
def lint(check: bool, **arguments: str | None) -> None:
    """Check a wiki for broken links, orphans, duplicates and more, with no model and no change."""
    listing = call("lint_wiki", **arguments)
    show(listing, _describe_findings(listing, "Lint found nothing. It doesn't look for contradictions."))
    if check and listing["counts"]:
        sys.exit(1)


@wikifold.command()
@wiki_option
@click.option("--accept", metavar="ID", help="Make this finding's repair.")
@click.option("--choice", type=int, help="Which repair, if it offers several.")
@click.option("--dismiss", metavar="ID", help="Never raise this finding again. Of a dispute, keep both.")
@click.option("--reopen", metavar="ID", help="Take a dismissal back.")
@click.option("--state", type=click.Choice(_STATES), default=_USUAL_STATE, show_default=True, help="Which to list.")
@kind_option
@cursor_option
def review(wiki: str, choice: int | None, state: str, kind: str | None, cursor: str | None, **ids: str | None) -> None:
    """List the findings that wait for a decision, or decide one."""
    decisions = {decision: finding_id for decision, finding_id in ids.items() if finding_id}
    if len(decisions) > 1:
        raise click.UsageError("Give only one of --accept, --dismiss and --reopen.")
    if not decisions:
        listing = call("list_findings", wiki=wiki, state=state, kind=kind, cursor=cursor)
        show(listing, _describe_findings(listing, "Nothing waits for you." if state == "review" else EMPTY_LIST))
        return
    ((decision, finding_id),) = decisions.items()
    finding = call("review_finding", wiki=wiki, finding_id=finding_id, decision=decision, choice=choice)
    outcomes = {
        "accept": f"Repaired, as change {finding['change_id']}.",
        "dismiss": "Dismissed.",
        "reopen": "Reopened.",
    }
    if finding["kind"] == "dispute":
        as_change = f"as change {finding['change_id']}."
        outcomes |= {"accept": f"Settled, {as_change}", "dismiss": f"Kept both, {as_change}"}
    show(finding, outcomes[decision])


def _describe_findings(listing: dict[str, Any], if_empty: str) -> str:
    counts = ", ".join(f"{kind} {count:,}" for kind, count in listing["counts"].items())
    return "\n".join([*map(_describe_finding, listing["findings"]), counts or if_empty, *next_cursor_hint(listing)])


def _describe_finding(finding: dict[str, Any]) -> str:
    lines = [f"{finding['finding_id']}  {finding['kind']}: {finding['says']}"]
    for evidence in finding["evidence"]:
        source = "by hand" if evidence["by_hand"] else evidence["source"]
        details = filter(None, [f"Page:{evidence['page_id']}", evidence["said_on"], source])
        lines.append(f"    > {evidence['text']} ({', '.join(details)})")
    lines += [f"    {number}. {repair}" for number, repair in enumerate(finding["repairs"], start=1)]
    if finding["kind"] == "dispute" and finding["state"] == "review":
        lines.append("    Or keep both, with --dismiss.")
    titles = finding["titles"]
    return re.sub(r"Page:(\w+)", lambda ref: f"“{titles[ref[1]]}”" if ref[1] in titles else ref[0], "\n".join(lines))
