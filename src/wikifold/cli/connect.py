"""Commands that set chat clients up, and those that their hooks run."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError, WikifoldError
from wikifold.base.settings import Settings
from wikifold.cli.common import (
    Command,
    ask_if_attended,
    combine_options,
    say,
    show,
    wants_json,
    warn,
    wiki_option,
    wikifold,
    yes_option,
)
from wikifold.client.address import settings_for_url
from wikifold.client.connect.clients import CLIENTS

if TYPE_CHECKING:
    from wikifold.client.connect.files import FileEdit

_CLIENT_NAMES = click.Choice(list(CLIENTS), case_sensitive=False)
_PROJECT_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)

_editing_options = combine_options(click.option("--dry-run", is_flag=True, help="Only show the change."), yes_option)

# Options rather than variables, which a hook on Windows has no shell to set.
_home_option = click.option("--home", type=click.Path(resolve_path=True, path_type=Path), help="As WIKIFOLD_HOME.")
_session_options = combine_options(
    wiki_option,
    click.option("--own", is_flag=True, help="Only a wiki that you made, never a shared one of that name."),
    _home_option,
    click.option("--url", help="As WIKIFOLD_URL."),
)

_SNIPPET = "AGENTS.md"

_place_options = combine_options(
    click.argument("name", metavar="[CLIENT]", type=_CLIENT_NAMES, required=False),
    click.option("--project", type=_PROJECT_FOLDER, help="In this project, with its AGENTS.md section."),
    click.option("--dir", "folder", type=click.Path(file_okay=False, path_type=Path), help="In this folder of skills."),
)


# `wikifold connect`: sets a chat client up to use Wikifold, or takes that out again.


def _apply_edits(edits: Sequence["FileEdit"], notes: Sequence[str], *, dry_run: bool, yes: bool) -> None:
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
@click.argument("name", metavar="CLIENT", type=_CLIENT_NAMES)
@click.option("--remove", is_flag=True, help="Take Wikifold out again; with --hooks, only the hooks.")
@click.option("--hooks", is_flag=True, help="Claude Code only: also file every session in this project.")
@click.option("--wiki", help="The wiki for --hooks, made if it is new. By default, your own, named after the folder.")
@click.option("--project", type=_PROJECT_FOLDER, help="The project for --hooks. By default, this folder.")
@click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="Edit this file instead of the usual one."
)
@_editing_options
def connect(
    name: str, remove: bool, hooks: bool, wiki: str | None, project: Path | None, config: Path | None, **flags: bool
) -> None:
    """Add Wikifold to a chat client: claude-code, claude-desktop, cursor, vscode, codex or gemini-cli."""
    from wikifold.client.connect import entries
    from wikifold.client.hooks.events import Spool

    has_hooks = name == "claude-code"
    if (hooks or project) and not has_hooks:
        raise click.UsageError("Only claude-code has hooks. `wikifold add --watch` files other clients' logs.")
    if (wiki is not None or project) and not (hooks or remove):
        raise click.UsageError("--wiki and --project go with --hooks.")
    client, settings = CLIENTS[name], Settings.from_environment()
    config, project = (config or client.config()).absolute(), project or Path.cwd()
    if remove:
        edits = [] if hooks else [entries.remove_server(client, config)]
        edits += [entries.remove_hooks(project)] if has_hooks else []
        notes = ["Hooks in other projects stay until you run this there."] if has_hooks else []
    else:
        edits = [entries.add_server(client, config, settings), *_token_file_edits(settings)]
        notes = [client.next_step, *_setup_warnings(settings)]
        if hooks:
            # A folder's name must not lead to a wiki that someone else has shared under it.
            wiki, own = (project.name, True) if wiki is None else (wiki, False)
            edits.append(entries.add_hooks(project, wiki, settings, own=own))
            notes.insert(0, f'Sessions in {project} will be filed in {"your" if own else "the"} wiki "{wiki}".')
    _apply_edits(edits, notes, **flags)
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
    from wikifold.client import address
    from wikifold.client.address import locate

    warnings = []
    if address.is_temporary():
        warnings.append("This copy of Wikifold is in a cache that may be cleared. Install it, then connect again.")
    try:
        locate(settings)
    except WikifoldError as error:
        warnings.append(str(error))
    return warnings


# `wikifold hook`: what Claude Code's hooks run, and the spool that they fill.


class _HookCommand(Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(context, args)
        except click.UsageError as error:
            # A usage error's exit status is 2, which Claude Code takes for a hook's veto.
            raise click.ClickException(error.format_message()) from None


@wikifold.group()
def hook() -> None:
    """Claude Code's hooks, which `wikifold connect claude-code --hooks` installs."""


@hook.command(name="session-start", cls=_HookCommand)
@_session_options
def session_start(wiki: str, own: bool, home: Path | None, url: str | None) -> None:
    """Print the wiki's short contents for a session that starts. The reply is always JSON."""
    from wikifold.client.hooks import events

    _run_hook(lambda payload: events.session_start(payload, wiki, _settings(home, url), own=own))


@hook.command(name="session-end", cls=_HookCommand)
@_session_options
def session_end(wiki: str, own: bool, home: Path | None, url: str | None) -> None:
    """Have a session that has ended sent, in the background. The reply is always JSON."""
    from wikifold.client.hooks import events

    _run_hook(lambda payload: events.session_end(payload, wiki, _settings(home, url), own=own))


@hook.command()
@_home_option
@click.option("--unattended", is_flag=True, help="Leave alone the sessions that failed.")
def send(home: Path | None, unattended: bool) -> None:
    """Send the waiting sessions now, and try again those that failed."""
    from wikifold.client.hooks.sender import send_spooled

    report = send_spooled(_settings(home), retry_failed=not unattended)
    show(asdict(report), f"Sessions sent: {report.sent:,}.")
    warn(*report.problems)
    sys.exit(bool(report.problems))


@hook.command()
@_home_option
@click.option("--discard-failed", is_flag=True, help="Give up on the sessions that failed.")
def status(home: Path | None, discard_failed: bool) -> None:
    """List the sessions that are still open, waiting to be sent, or failed."""
    from wikifold.client.hooks.events import Spool
    from wikifold.client.hooks.sender import has_ended, sessions_in

    spool, rows = Spool(_settings(home).home), []
    for entries in sessions_in(spool):
        latest = entries[-1]
        state = "failed" if latest.error else "waiting" if has_ended(entries) else "open"
        if latest.error and discard_failed:
            spool.drop(entries)
            state = "discarded"
        rows.append({"state": state, "wiki": latest.wiki, "log": latest.log, "error": latest.error or None})
    lines = [f"{row['state']}: {row['log']}, for {row['wiki']}. {row['error'] or ''}".rstrip() for row in rows]
    if any(row["state"] == "failed" for row in rows):
        lines.append("`wikifold hook send` tries again; `wikifold hook status --discard-failed` gives up.")
    show({"sessions": rows}, "\n".join(lines) or "Nothing is waiting.")


def _settings(home: Path | None, url: str | None = None) -> Settings:
    settings = Settings.from_environment()
    return settings_for_url(replace(settings, home=home or settings.home), url or settings.url)


def _run_hook(handler: Callable[[bytes], dict[str, Any] | None]) -> None:
    """Run a hook's handler on standard input, and print its reply.

    Whatever goes wrong, the client gets a well-formed reply and exit status 0, and the user is told.
    """
    try:
        reply = handler(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
    except Exception as error:
        reply = {"systemMessage": f"Wikifold's hook failed, so this session may not be filed: {error}"}
        warn(reply["systemMessage"])
    click.echo(json.dumps(reply or {}))


# `wikifold skills`: the guidance for agents, as SKILL.md files and a section of AGENTS.md.


@wikifold.group()
def skills() -> None:
    """Teach agents to use the wiki: wiki, wiki-init, wiki-ingest and wiki-lint."""


@skills.command(name="show")
@click.argument("name", required=False)
def show_skills(name: str | None) -> None:
    """List the skills, or print one. The name AGENTS.md prints the section for that file."""
    from wikifold.client import guidance

    shipped = guidance.skills().values()
    texts = {skill.name: skill.text for skill in shipped} | {_SNIPPET: guidance.snippet(None)}
    if name is None:
        listing = [{"name": skill.name, "description": skill.description} for skill in shipped]
        show({"skills": listing}, *(f"{skill.name}: {skill.description}" for skill in shipped))
    elif name in texts:
        show({"name": name, "text": texts[name]}, texts[name].rstrip())
    else:
        raise NotFoundError(f"There is no skill {name!r}. Choose from {', '.join(texts)}.")


@skills.command()
@_place_options
@click.option("--wiki", help="With --project: the wiki that AGENTS.md should name.")
@_editing_options
def install(name: str | None, project: Path | None, folder: Path | None, wiki: str | None, **flags: bool) -> None:
    """Install or update the skills where CLIENT looks for them; without one, in .agents/skills."""
    if wiki and not project:
        raise click.UsageError("--wiki goes with --project.")
    _edit_skills(name, project, folder, wiki, remove=False, **flags)


@skills.command()
@_place_options
@_editing_options
def remove(name: str | None, project: Path | None, folder: Path | None, **flags: bool) -> None:
    """Remove what `install` put there, unless it has been edited since."""
    _edit_skills(name, project, folder, None, remove=True, **flags)


def _edit_skills(
    name: str | None, project: Path | None, folder: Path | None, wiki: str | None, *, remove: bool, **flags: bool
) -> None:
    from wikifold.client.connect import files

    # Codex is the default because several clients share its folders.
    client = CLIENTS[name or "codex"]
    if folder is None:
        if client.user_folder is None:
            raise InvalidInputError(
                f"{client.label} reads no skills from disk. `wikifold connect {name}` gives it the same as prompts."
            )
        folder = (project / client.project_folder if project else client.user_folder()) / "skills"
    edits = files.skill_edits(folder.absolute(), remove=remove)
    if project:
        edits.append(files.snippet_edit(client.instructions_in(project), wiki, remove=remove))
    # One skill that the user has edited is no reason to hold back the others.
    applicable = []
    for edit in edits:
        try:
            edit.preview()
            applicable.append(edit)
        except ConflictError as error:
            warn(str(error))
    _apply_edits(applicable, [], **flags)
    if remove and not flags["dry_run"]:
        files.remove_empty_folders(folder)
    sys.exit(len(applicable) < len(edits))
