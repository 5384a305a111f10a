"""Commands that ask, watch, steer and score the librarian."""

import math
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import click

from wikifold.base.settings import Settings, uses_model
from wikifold.cli.common import any_wiki_option, confirm, show, warn, wiki_option, wikifold, yes_option
from wikifold.cli.service import describe_librarian
from wikifold.client.rest import ServiceClient, call

if TYPE_CHECKING:
    from wikifold.evals.exam import Exam
    from wikifold.evals.grading import Kind
    from wikifold.evals.runner import EvalResult


class _Row(NamedTuple):
    """A line of the score. It counts the marks of these kinds that are right, wrong or nearly right."""

    key: str  # in `--json`
    label: str
    counts: Literal["right", "wrong", "nearly"]
    kinds: tuple["Kind", ...]


_ROWS = (
    _Row("facts_kept", "Lasting facts kept", "right", ("fact",)),
    _Row("noise_filed", "Noise filed", "wrong", ("noise",)),
    _Row("untrue_filed", "Untrue claims filed as fact", "wrong", ("untrue", "untrue_taken_back")),
    _Row("taken_back_filed", "  taken back at once", "wrong", ("untrue_taken_back",)),
    _Row("corrections_won", "Corrections won", "right", ("correction", "correction_out_of_order")),
    _Row("out_of_order_won", "  arriving out of order", "right", ("correction_out_of_order",)),
    _Row("marked_as_earlier", "  not won, but marked as earlier", "nearly", ("correction", "correction_out_of_order")),
    _Row("look_alikes_left_alone", "Look-alikes left alone", "right", ("look_alike",)),
    _Row("tasks_right", "Tasks right", "right", ("open_task", "done_task")),
    _Row("open_tasks_right", "  open", "right", ("open_task",)),
    _Row("done_tasks_ticked", "  done, and ticked", "right", ("done_task",)),
    _Row("done_tasks_not_open", "  done, neither ticked nor open", "nearly", ("done_task",)),
)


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
    """File again what the local librarian quoted, keeping hand edits."""
    result = call("refile", wiki=wiki)
    show(result, f"{result['requeued']:,} queued to be filed again. `wikifold status` shows progress.")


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


# `wikifold score`: how well a librarian files, on conversations whose answers are known.


@wikifold.command()
@click.option("--model", metavar="NAME", help="As in WIKIFOLD_MODEL. By default, the librarian that `serve` would use.")
@click.option(
    "--seed", type=int, default=1, show_default=True, help="Chooses the stories, and which arrive out of order."
)
@click.option(
    "--projects", type=click.IntRange(min=1), metavar="N", help="How many stories. By default, all. Fewer cost less."
)
@click.option(
    "--stories",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Your own stories, a JSON file each, in place of the ten that come with Wikifold.",
)
@click.option("--explain", is_flag=True, help="List each miss, with what the pages say.")
@yes_option
def score(model: str | None, seed: int, projects: int | None, stories: Path | None, explain: bool, yes: bool) -> None:
    """Score a librarian on stories with known facts, noise, untrue claims, corrections and tasks.

    It files their conversations in a scratch home, so it needs no service and never touches your wikis. With a
    model, it says what that may cost and asks first. It exits with 1 only if it can't finish, whatever the score.
    """
    import logging

    from tqdm import tqdm

    from wikifold.evals.exam import SHIPPED_STORIES, load_exam

    settings = Settings.from_environment()
    settings = replace(settings, model=(model or "").strip() or settings.model)
    exam = load_exam(seed, projects, stories or SHIPPED_STORIES)
    if settings.has_model:
        _confirm_cost(exam, settings, ask=not yes)

    from wikifold.evals.runner import run_exam

    logging.getLogger("wikifold").addHandler(logging.NullHandler())  # its warnings name a wiki that is about to go
    with tqdm(desc="Filing", total=len(exam.conversations), unit=" conversations", leave=False, disable=None) as bar:
        result = run_exam(exam, settings, bar.update)
    totals = _totals(result)
    lines = [*_describe(result, totals), *(_describe_misses(result) if explain else ())]
    show(totals | result.model_dump(), *lines)
    for reason, count in Counter(result.failures).items():
        warn(f"{count} of the conversations could not be filed: {reason}")
    if result.stopped:
        warn(f"Only {result.conversations} of {len(exam.conversations)} conversations are scored. {result.stopped}")
        sys.exit(1)


def _confirm_cost(exam: "Exam", settings: Settings, *, ask: bool) -> None:
    from wikifold.llm.budgets import estimate

    cost = estimate(settings.model, exam.token_counts())
    cap = f" It stops once it has spent ${settings.daily_budget:.2f}." if math.isfinite(settings.daily_budget) else ""
    warn(
        f"This sends {len(exam.conversations)} conversations to {settings.model}, for about ${cost.cost:.2f}; "
        f"more if the model needs several calls for each.{cap}"
    )
    if ask:
        confirm("The model's calls cost money.")


def _totals(result: "EvalResult") -> dict[str, dict[str, int]]:
    totals = {}
    for row in _ROWS:
        marks = [mark for mark in result.marks if mark.kind in row.kinds]
        counted = [mark.nearly if row.counts == "nearly" else mark.right == (row.counts == "right") for mark in marks]
        totals[row.key] = {"count": sum(counted), "of": len(counted)}
    return totals


def _describe(result: "EvalResult", totals: dict[str, dict[str, int]]) -> list[str]:
    from wikifold.base.text import plural

    filed = f"{plural(result.conversations, 'conversation')} in {plural(result.stories, 'wiki')}"
    return [
        f"Librarian {result.model}, seed {result.seed}: {filed}, on {plural(result.pages, 'page')}",
        "",
        *(f"{row.label:33}{totals[row.key]['count']:3} of {totals[row.key]['of']}" for row in _ROWS),
        "",
        f"Size {result.size:.2f}: {plural(result.page_words, 'word')} on pages, of {result.conversation_words:,} said",
        f"{plural(result.calls, 'call')}, ${result.cost:.2f}, {result.seconds:.1f} s",
    ]


def _describe_misses(result: "EvalResult") -> list[str]:
    lines = []
    for mark in result.marks:
        if not mark.right:
            lines += ["", f"{mark.kind.replace('_', ' ').capitalize()} ({mark.story}): {mark.said}"]
            lines += [f"  On a page: {text}" for text in mark.on_pages] or ["  On no page."]
    return lines
