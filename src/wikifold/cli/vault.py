"""Commands that move a wiki to and from a Markdown folder."""

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from wikifold.base.errors import InvalidInputError
from wikifold.cli.options import wiki_option, wikifold
from wikifold.cli.output import show, warn
from wikifold.client.rest import ServiceClient

_FOLDER = click.Path(file_okay=False, path_type=Path)
_yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead with a mass deletion, this once.")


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
    from wikifold.client.sync.disk import Disk, Listing
    from wikifold.client.sync.packing import as_zip, files_for_import
    from wikifold.features.vault.counts import describe_folder_counts
    from wikifold.wiki.files.flavours import OWN_FOLDER, is_markdown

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
