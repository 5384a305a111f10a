"""Commands that move files: `add`, `import`, `export` and `sync`."""

import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import click

from wikifold.base.errors import InvalidInputError
from wikifold.cli.common import show, warn, wiki_option, wikifold, yes_option
from wikifold.client.rest import ServiceClient

_QUIET_SECONDS = 120

_FOLDER = click.Path(file_okay=False, path_type=Path)
_yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead with a mass deletion, this once.")


# `wikifold add`: files conversations from files, folders, zips and standard input.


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


# Commands that move a wiki to and from a Markdown folder.


@wikifold.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@wiki_option
@_yes_option
def export(folder: Path, wiki: str, yes: bool) -> None:
    """Write a wiki as a folder of Markdown files, which Obsidian opens.

    Running it again brings the folder up to date. It never overwrites a file that it didn't write, or that you edited.
    """
    from wikifold.cli import vault_sync

    sys.exit(vault_sync.export(folder, wiki, yes=yes))


@wikifold.command("import")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@click.option("--wiki", required=True, help="The wiki's name or id. It is made if it is new.")
def import_(folder: Path, wiki: str) -> None:
    """Make pages of a Markdown folder, or of a zip of one.

    Reads Wikifold's exports, Obsidian vaults and other Markdown folders, and wiki-kb and Alexandria wikis. Running it
    again adds only what is new. The folder is left as it is.
    """
    from wikifold.client.sync.disk import Disk, Listing, as_zip, files_for_import
    from wikifold.features.vault.counts import describe_folder_counts
    from wikifold.wiki.files.manifest import OWN_FOLDER, is_markdown

    disk, listing = Disk(folder), Listing()
    with ExitStack() as stack:
        if folder.is_dir():
            listing = disk.scan()
            if not any(is_markdown(path) or path.startswith(OWN_FOLDER) for path in listing.files):
                raise InvalidInputError(f"{folder} holds no Markdown files. For conversations, use `wikifold add`.")
            data = stack.enter_context(as_zip(files_for_import(disk, listing)))
        elif folder.suffix.lower() == ".zip":
            data = stack.enter_context(folder.open("rb"))
        else:
            raise InvalidInputError(f"{folder} is neither a folder nor a zip. Name the folder that it is in.")
        client = ServiceClient()
        report = client.upload("import_folder", data, wiki=client.wiki_id_or_new(wiki), folder=ascii(str(disk.root)))
    result = {name: report[name] for name in ("wiki_id", "flavour", "counts", "conflicts", "change_ids")}
    result |= {"problems": listing.problems + report["problems"], "notices": listing.notices + report["notices"]}
    show(result, f"{describe_folder_counts(report['counts'])}.")
    warn(*result["notices"], *(f"Conflict in {conflict}" for conflict in report["conflicts"]), *result["problems"])
    sys.exit(bool(result["problems"]))


@wikifold.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option("--wiki", help="The wiki's name or id, which is made if it is new. The folder remembers it.")
@click.option("--watch", is_flag=True, help="Keep running, and sync whenever either side changes.")
@click.option("--git", is_flag=True, help="Commit each change with its reason, after a scan for secrets.")
@click.option("--push", is_flag=True, help="With --git, push the commits too.")
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if the two differ.")
@_yes_option
def sync(folder: Path, wiki: str | None, watch: bool, git: bool, push: bool, check: bool, yes: bool) -> None:
    """Keep a folder and a wiki the same, both ways, so that you can edit in any editor.

    Exits with 1 for drift under --check, 2 if a secret kept a file from being committed, 3 if the push failed, and 4
    for any other failure.
    """
    from wikifold.cli import vault_sync

    if check and (watch or git or push):
        raise click.UsageError("--check changes nothing, so it takes none of --watch, --git and --push.")
    if push and not git:
        raise click.UsageError("--push needs --git.")
    options = vault_sync.Options(watch=watch, git=git, push=push, check=check, yes=yes)
    sys.exit(vault_sync.sync(folder, wiki, options))
