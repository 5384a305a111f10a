"""`wikifold hook`: what Claude Code's hooks run, and the spool that they fill."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from wikifold.base.settings import Settings
from wikifold.cli.options import Command, combine_options, wiki_option, wikifold
from wikifold.cli.output import show, warn
from wikifold.client.address import settings_for_url

# Options rather than variables, which a hook on Windows has no shell to set.
_home_option = click.option("--home", type=click.Path(resolve_path=True, path_type=Path), help="As WIKIFOLD_HOME.")
_session_options = combine_options(
    wiki_option,
    click.option("--own", is_flag=True, help="Only a wiki that you made, never a shared one of that name."),
    _home_option,
    click.option("--url", help="As WIKIFOLD_URL."),
)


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
    from wikifold.client.hooks.sender import has_ended, sessions_in
    from wikifold.client.hooks.spool import Spool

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
