"""Commands that ask, watch and steer the librarian."""

import click

from wikifold.base.settings import uses_model
from wikifold.cli.options import any_wiki_option, json_option, wiki_option
from wikifold.cli.output import show
from wikifold.cli.service import describe_librarian
from wikifold.client.rest import ServiceClient, call


@click.command()
@any_wiki_option
@json_option
def status(wiki: str | None, as_json: bool) -> None:
    """Show what is filed, waiting, failed or paused in each wiki."""
    client = ServiceClient()
    report = client.call("get_status")
    if wiki:
        wiki_id = client.wiki_id(wiki)
        report["wikis"] = [entry for entry in report["wikis"] if entry["wiki_id"] == wiki_id]
    lines = [
        f"Wikifold:  {report['url']}",
        f"Librarian: {describe_librarian(report['librarian'])}",
        f"Temporal:  {report['temporal']}" + (f", UI at {report['temporal_ui']}" if report["temporal_ui"] else ""),
    ]
    if uses_model(report["librarian"]):
        lines.append(f"Spending:  ${report['spent_today']:.2f} of ${report['daily_budget']:.2f} today")
    lines.append("" if report["wikis"] else "\nNo wikis yet. Try `wikifold add FILE --wiki NAME`.")
    for entry in report["wikis"]:
        pages = f"{entry['pages']:,} page{'s' * (entry['pages'] != 1)}"
        lines.append(f"{entry['name']}: {pages}, {entry['pending']:,} pending, {entry['failed']:,} failed")
        if entry["paused"]:
            lines.append(f"  Paused: {entry['paused']['reason']}")
        if entry["failed"]:
            failed = client.call("list_transcripts", wiki=entry["wiki_id"], status="failed")["transcripts"]
            entry["failures"] = failed
            lines += [f"  Transcript:{item['transcript_id']} {item['title']}: {item['error']}" for item in failed[:5]]
    show(as_json, report, "\n".join(lines))


@click.command()
@click.argument("transcript_id", required=False)
@wiki_option
@json_option
def retry(transcript_id: str | None, wiki: str, as_json: bool) -> None:
    """File again one transcript, or all that failed."""
    result = call("retry_transcripts", wiki=wiki, transcript_id=transcript_id)
    show(as_json, result, f"{result['requeued']:,} queued again.")


@click.command()
@wiki_option
@json_option
def pause(wiki: str, as_json: bool) -> None:
    """Stop filing in a wiki. Transcripts are still accepted."""
    show(as_json, call("pause_filing", wiki=wiki, paused=True), "Paused. `wikifold resume` goes on.")


@click.command()
@wiki_option
@json_option
def resume(wiki: str, as_json: bool) -> None:
    """Go on filing now, whatever paused it."""
    result = call("pause_filing", wiki=wiki, paused=False)
    show(as_json, result, f"Resumed, with {result['pending']:,} pending.")


@click.command()
@wiki_option
@json_option
def refile(wiki: str, as_json: bool) -> None:
    """Have the model file again what the local librarian quoted, keeping hand edits."""
    result = call("refile", wiki=wiki)
    show(as_json, result, f"{result['requeued']:,} queued for the model. `wikifold status` shows progress.")


@click.command()
@click.argument("question", nargs=-1, required=True)
@wiki_option
@click.option("--save", is_flag=True, help="Keep the answer as a query page.")
@json_option
def ask(question: tuple[str, ...], wiki: str, save: bool, as_json: bool) -> None:
    """Answer a question from a wiki, with citations."""
    result = call("ask", wiki=wiki, question=" ".join(question), save=save)
    passages = [f"{hit['title']} ({hit['date']}, {hit['ref']})\n  {hit['snippet']}" for hit in result["passages"]]
    parts = [result["answer"]] if result["answer"] else [result["note"], *passages]
    show(as_json, result, "\n\n".join(parts + ([f"Saved as Page:{result['page_id']}."] if result["page_id"] else [])))


COMMANDS = [ask, status, retry, pause, resume, refile]
