"""Commands that ask, watch and steer the librarian."""

from typing import Any

import click

from wikifold.cli.output import json_option, show, wiki_option
from wikifold.cli.service import describe_librarian
from wikifold.settings import LOCAL


def _call(wiki: str, method: str, path: str, **arguments: Any) -> Any:
    from wikifold.connecting.client import Service

    service = Service()
    return service.call(method, f"/wikis/{service.wiki_id(wiki)}{path}", **arguments)


@click.command()
@click.option("--wiki", help="Only this wiki.")
@json_option
def status(wiki: str | None, as_json: bool) -> None:
    """Show what is filed, waiting, failed or paused in each wiki."""
    from wikifold.connecting.client import Service

    service = Service()
    report = service.call("GET", "/status")
    if wiki:
        wiki_id = service.wiki_id(wiki)
        report["wikis"] = [entry for entry in report["wikis"] if entry["wiki_id"] == wiki_id]
    lines = [
        f"Wikifold:  {report['url']}",
        f"Librarian: {describe_librarian(report['librarian'])}",
        f"Temporal:  {report['temporal']}" + (f", UI at {report['temporal_ui']}" if report["temporal_ui"] else ""),
    ]
    if report["librarian"] != LOCAL:
        lines.append(f"Spending:  ${report['spent_today']:.2f} of ${report['daily_budget']:.2f} today")
    lines.append("" if report["wikis"] else "\nNo wikis yet. Try `wikifold add FILE --wiki NAME`.")
    for entry in report["wikis"]:
        pages = f"{entry['pages']:,} page{'s' * (entry['pages'] != 1)}"
        lines.append(f"{entry['name']}: {pages}, {entry['pending']:,} pending, {entry['failed']:,} failed")
        if entry["paused"]:
            lines.append(f"  Paused: {entry['paused']['reason']}")
        if entry["failed"]:
            entry["failures"] = service.call("GET", f"/wikis/{entry['wiki_id']}/transcripts", status="failed")[
                "transcripts"
            ]
            lines += [
                f"  Transcript:{one['transcript_id']} {one['title']}: {one['error']}" for one in entry["failures"][:5]
            ]
    show(as_json, report, "\n".join(lines))


@click.command()
@click.argument("transcript_id", required=False)
@wiki_option
@json_option
def retry(transcript_id: str | None, wiki: str, as_json: bool) -> None:
    """File again one transcript, or all that failed."""
    result = _call(wiki, "POST", "/retry", transcript_id=transcript_id)
    show(as_json, result, f"{result['requeued']:,} queued again.")


@click.command()
@wiki_option
@json_option
def pause(wiki: str, as_json: bool) -> None:
    """Stop filing in a wiki. Transcripts are still accepted."""
    show(as_json, _call(wiki, "POST", "/pause", paused=True), "Paused. `wikifold resume` goes on.")


@click.command()
@wiki_option
@json_option
def resume(wiki: str, as_json: bool) -> None:
    """Go on filing now, whatever paused it."""
    result = _call(wiki, "POST", "/pause", paused=False)
    show(as_json, result, f"Resumed, with {result['pending']:,} pending.")


@click.command()
@wiki_option
@json_option
def refile(wiki: str, as_json: bool) -> None:
    """Have the model file again what the local librarian quoted, keeping hand edits."""
    result = _call(wiki, "POST", "/refile")
    show(as_json, result, f"{result['requeued']:,} queued for the model. `wikifold status` shows progress.")


@click.command()
@click.argument("question", nargs=-1, required=True)
@wiki_option
@click.option("--save", is_flag=True, help="Keep the answer as a query page.")
@json_option
def ask(question: tuple[str, ...], wiki: str, save: bool, as_json: bool) -> None:
    """Answer a question from a wiki, with citations."""
    result = _call(wiki, "POST", "/ask", question=" ".join(question), save=save)
    passages = [f"{one['title']} ({one['date']}, {one['ref']})\n  {one['snippet']}" for one in result["passages"]]
    parts = [result["answer"]] if result["answer"] else [result["note"], *passages]
    show(as_json, result, "\n\n".join(parts + ([f"Saved as Page:{result['page_id']}."] if result["page_id"] else [])))


COMMANDS = [ask, status, retry, pause, resume, refile]
