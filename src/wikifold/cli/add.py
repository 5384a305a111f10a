"""`wikifold add`: files conversations from files, folders, zips and standard input."""

import sys
from datetime import datetime
from pathlib import Path

import click

from wikifold.cli.options import wikifold, yes_option
from wikifold.cli.output import warn

_QUIET_SECONDS = 120


def _parse_datetime(_: click.Context, __: click.Parameter, value: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(value.strip()) if value else None
    except ValueError:
        raise click.BadParameter("give the year first, as in 2026-03-01 or 2026-03-01T09:00+01:00.") from None


@wikifold.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.option("--wiki", help="The wiki's name or id. It is made if it is new.")
@click.option(
    "--since",
    metavar="DATE",
    callback=_parse_datetime,
    help="Leave out what ended before this date, in the wiki's time zone.",
)
@click.option("--title", metavar="TEXT", help="Only conversations with this in their title, in any letter case.")
@click.option("--wait", is_flag=True, help="Return only when they are filed.")
@click.option("--watch", is_flag=True, help="Keep running, and add each file that changes once it has gone quiet.")
@click.option(
    "--quiet-for",
    metavar="SECONDS",
    type=click.FloatRange(min=0),
    default=_QUIET_SECONDS,
    show_default=True,
    help="How long a watched file must stay unchanged.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Only show what was found; this needs no service. With --watch and --wiki, show what isn't filed yet.",
)
@click.option("--again", is_flag=True, help="Take back conversations that were forgotten on purpose.")
@yes_option
def add(
    files: tuple[Path, ...],
    wiki: str | None,
    since: datetime | None,
    title: str | None,
    wait: bool,
    watch: bool,
    quiet_for: float,
    dry_run: bool,
    again: bool,
    yes: bool,
) -> None:
    """File conversations from files, folders, zips, or - for standard input.

    Reads ChatGPT, Claude.ai and Slack exports; Claude Code, Codex and Gemini CLI logs; OpenAI, Anthropic and ShareGPT
    JSON; WebVTT and SRT captions; pasted text and Markdown. Running it again adds only what is new.
    """
    from wikifold.cli import add_steps
    from wikifold.features.importers.backlog import ImportFilter

    if not (wiki or dry_run):
        raise click.UsageError("Say which wiki with --wiki NAME.")
    if watch and Path("-") in files:
        raise click.UsageError("--watch takes folders and files, not standard input.")
    if watch and (again or wait):
        raise click.UsageError("--watch runs until it is stopped, so it takes neither --again nor --wait.")
    selection = ImportFilter(since, title)
    if since and wiki and (watch or not dry_run):
        selection = ImportFilter(since, title, add_steps.zone_of_wiki(wiki))
    if watch and wiki and not dry_run:
        add_steps.watch(files, selection, wiki, quiet_for, ask=not yes)
    with add_steps.build_backlog(add_steps.read_all(files), selection) as backlog:
        if wiki and not dry_run:
            add_steps.add_to_wiki(backlog, wiki, ask=not yes, wait=wait, again=again)
        else:
            add_steps.preview(backlog, unless_in=wiki if watch else None)
        warn(*map(str, backlog.problems))
        # Finding nothing at all is a failure, unless the filters are why.
        sys.exit(any(not problem.notice for problem in backlog.problems) or not (len(backlog) or backlog.filtered))
