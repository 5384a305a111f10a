"""Commands that ask, watch and steer the librarian."""

import click

from wikifold.base.settings import uses_model
from wikifold.cli.options import any_wiki_option, wiki_option, wikifold
from wikifold.cli.output import show
from wikifold.cli.service import describe_librarian
from wikifold.client.rest import ServiceClient, call


@wikifold.command()
@any_wiki_option
def status(wiki: str | None) -> None:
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
    show(report, *lines)


@wikifold.command()
@click.argument("transcript_id", required=False)
@wiki_option
def retry(transcript_id: str | None, wiki: str) -> None:
    """File again one transcript, or all that failed."""
    result = call("retry_transcripts", wiki=wiki, transcript_id=transcript_id)
    show(result, f"{result['requeued']:,} queued again.")


@wikifold.command()
@wiki_option
def pause(wiki: str) -> None:
    """Stop filing in a wiki. Transcripts are still accepted."""
    show(call("pause_filing", wiki=wiki, paused=True), "Paused. `wikifold resume` goes on.")


@wikifold.command()
@wiki_option
def resume(wiki: str) -> None:
    """Go on filing now, whatever paused it."""
    result = call("pause_filing", wiki=wiki, paused=False)
    show(result, f"Resumed, with {result['pending']:,} pending.")


@wikifold.command()
@wiki_option
def refile(wiki: str) -> None:
    """Have the model file again what the local librarian quoted, keeping hand edits."""
    result = call("refile", wiki=wiki)
    show(result, f"{result['requeued']:,} queued for the model. `wikifold status` shows progress.")


@wikifold.command()
@click.argument("question", nargs=-1, required=True)
@wiki_option
@click.option("--save", is_flag=True, help="Keep the answer as a query page.")
def ask(question: tuple[str, ...], wiki: str, save: bool) -> None:
    """Answer a question from a wiki, with citations."""
    result = call("ask", wiki=wiki, question=" ".join(question), save=save)
    passages = [f"{hit['title']} ({hit['date']}, {hit['ref']})\n  {hit['snippet']}" for hit in result["passages"]]
    parts = [result["answer"]] if result["answer"] else [result["note"], *passages]
    show(result, "\n\n".join(parts + ([f"Saved as Page:{result['page_id']}."] if result["page_id"] else [])))
