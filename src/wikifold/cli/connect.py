"""`wikifold connect`: sets a chat client up to use Wikifold, or takes that out again."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wikifold.base.errors import WikifoldError
from wikifold.base.settings import Settings
from wikifold.cli.options import combine_options, wikifold, yes_option
from wikifold.cli.output import ask_if_attended, say, show, wants_json, warn
from wikifold.client.connect.clients import CLIENTS

if TYPE_CHECKING:
    from wikifold.client.connect.files import FileEdit

CLIENT_NAMES = click.Choice(list(CLIENTS), case_sensitive=False)
PROJECT_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)

editing_options = combine_options(click.option("--dry-run", is_flag=True, help="Only show the change."), yes_option)


def apply_edits(edits: Sequence["FileEdit"], notes: Sequence[str], *, dry_run: bool, yes: bool) -> None:
    """Show the edits, ask if there is a terminal, and apply them. If one is refused, none is applied."""
    previews = [edit.preview() for edit in edits]
    changes = [preview for preview in previews if preview.action != "unchanged"]
    if changes and not wants_json():
        for change in changes:
            say(f"{change.action.title()} {change.path}\n{change.diff}".rstrip() + "\n")
    if changes and not dry_run:
        if not (yes or wants_json()):
            ask_if_attended("Go on?", default=True)
        for edit in edits:
            edit.apply()
    outcome = (
        "Nothing to change." if not changes else "Nothing was changed: this was a dry run." if dry_run else "Done."
    )
    notes = [] if dry_run else notes
    result = {"applied": bool(changes) and not dry_run, "files": list(map(asdict, previews)), "notes": notes}
    show(result, outcome, *notes)


@wikifold.command()
@click.argument("name", metavar="CLIENT", type=CLIENT_NAMES)
@click.option("--remove", is_flag=True, help="Take Wikifold out again; with --hooks, only the hooks.")
@click.option("--hooks", is_flag=True, help="Claude Code only: also file every session in this project.")
@click.option("--wiki", help="The wiki for --hooks, made if it is new. By default, your own, named after the folder.")
@click.option("--project", type=PROJECT_FOLDER, help="The project for --hooks. By default, this folder.")
@click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="Edit this file instead of the usual one."
)
@editing_options
def connect(
    name: str, remove: bool, hooks: bool, wiki: str | None, project: Path | None, config: Path | None, **flags: bool
) -> None:
    """Add Wikifold to a chat client: claude-code, claude-desktop, cursor, vscode, codex or gemini-cli."""
    from wikifold.client.connect import hook_entries, server_entry
    from wikifold.client.hooks.spool import Spool

    has_hooks = name == "claude-code"
    if (hooks or project) and not has_hooks:
        raise click.UsageError("Only claude-code has hooks. `wikifold add --watch` files other clients' logs.")
    if (wiki is not None or project) and not (hooks or remove):
        raise click.UsageError("--wiki and --project go with --hooks.")
    client, settings = CLIENTS[name], Settings.from_environment()
    config, project = (config or client.config()).absolute(), project or Path.cwd()
    if remove:
        edits = [] if hooks else [server_entry.remove_edit(client, config)]
        edits += [hook_entries.remove_edit(project)] if has_hooks else []
        notes = ["Hooks in other projects stay until you run this there."] if has_hooks else []
    else:
        edits = [server_entry.add_edit(client, config, settings), *_token_file_edits(settings)]
        notes = [client.next_step, *_setup_warnings(settings)]
        if hooks:
            # A folder's name must not lead to a wiki that someone else has shared under it.
            wiki, own = (project.name, True) if wiki is None else (wiki, False)
            edits.append(hook_entries.add_edit(project, wiki, settings, own=own))
            notes.insert(0, f'Sessions in {project} will be filed in {"your" if own else "the"} wiki "{wiki}".')
    apply_edits(edits, notes, **flags)
    if remove and has_hooks and not flags["dry_run"]:
        Spool(settings.home).drop_open_sessions(project)


def _token_file_edits(settings: Settings) -> list["FileEdit"]:
    from wikifold.client.address import saved_token_file
    from wikifold.client.connect.files import FileEdit

    if settings.token and not settings.url:
        warn("The client will use the owner's token. To have it use WIKIFOLD_TOKEN, set WIKIFOLD_URL too.")
    edit = FileEdit(saved_token_file(settings), lambda _: settings.token + "\n", private=True, secret=True)
    return [edit] if settings.token and settings.url else []


def _setup_warnings(settings: Settings) -> list[str]:
    from wikifold.client import launch
    from wikifold.client.address import locate

    warnings = []
    if launch.is_temporary():
        warnings.append("This copy of Wikifold is in a cache that may be cleared. Install it, then connect again.")
    try:
        locate(settings)
    except WikifoldError as error:
        warnings.append(str(error))
    return warnings
