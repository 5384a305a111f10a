"""Commands that keep copies: backups and mirrors."""

from collections import Counter
from pathlib import Path
from shlex import quote
from typing import Any

import click

from wikifold.base.errors import InvalidInputError, SetupError, WikifoldError
from wikifold.base.settings import Settings
from wikifold.cli.common import (
    argument_choices,
    argument_type,
    confirm,
    format_minute,
    json_option,
    show,
    timing_options,
    wants_json,
    warn,
    wiki_option,
    wikifold,
)
from wikifold.client.rest import ServiceClient, call
from wikifold.features.health.formatting import format_size

keep_option = click.option(
    "--keep", type=argument_type("create_backup", "keep"), metavar="N", help="Delete all but the newest N."
)
to_option = click.option(
    "--to", type=click.Path(file_okay=False, path_type=Path), help="A folder, instead of the usual one."
)

_COUNTED_FIELDS = ("created", "updated", "removed", "memories")

kind_argument = click.argument("kind", type=click.Choice(argument_choices("set_mirror", "kind"), case_sensitive=False))


def _service_for(settings: Settings, to: Path | None) -> ServiceClient | None:
    """The running service's client, or None if the database should be opened directly.

    A running service is preferred, since it knows its own database and folder best.
    """
    if to:
        _require_local_database(settings)
        return None
    if not (settings.url or settings.address_file.exists()):
        return None

    client = ServiceClient(settings)
    try:
        folder = client.call("list_backups")["folder"]
    except SetupError:
        if settings.url:
            raise
        return None
    # The service can't write to a backup folder that only this process's environment names.
    return client if settings.url or settings.backup_dir in (None, Path(folder)) else None


def _require_local_database(settings: Settings) -> None:
    if settings.url:
        raise InvalidInputError(
            "This works on the database itself, but WIKIFOLD_URL names a service. Run it on that service's machine, "
            "without WIKIFOLD_URL."
        )


def _describe_backup(backup: dict[str, Any]) -> str:
    from wikifold.base.text import plural

    counts = backup["counts"]
    contents = ", ".join(plural(counts[f"{noun}s"], noun) for noun in ("user", "wiki", "page", "transcript"))
    return f"{backup['path']} ({format_size(backup['bytes'])}: {contents})"


@wikifold.group(invoke_without_command=True)
@keep_option
@to_option
@json_option
@click.pass_context
def backup(context: click.Context, keep: int | None, to: Path | None) -> None:
    """Back up every wiki and user into one verified file, whether or not the service is running."""
    if context.invoked_subcommand:
        if keep or to or wants_json():
            raise click.UsageError(f"Put options after `{context.invoked_subcommand}`.")
        return
    settings = Settings.from_environment()
    if client := _service_for(settings, to):
        result = client.call("create_backup", keep=keep)
    else:
        from wikifold.features.backups.making import back_up

        result = back_up(settings, keep, to=to).model_dump(mode="json")
    deleted = [f"Deleted {path}" for path in result["deleted"]]
    show(result, f"Wrote and verified {_describe_backup(result)}", *deleted)


@backup.command(name="list")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def list_backups(folder: Path | None) -> None:
    """List the backups, newest first."""
    settings = Settings.from_environment()
    if not folder and (client := _service_for(settings, None)):
        backups = client.call("list_backups")
    else:
        from wikifold.operations.backups import listing

        backups = listing(settings, folder).model_dump(mode="json")
    lines = [*map(_describe_backup, backups["backups"])] or [f"There is no backup in {backups['folder']}."]
    if backups["schedule"]:
        lines.append(_describe_schedule(backups["schedule"]))
    show(backups, *lines)


def _describe_schedule(schedule: dict[str, Any]) -> str:
    keeping = f", keeping {schedule['keep']}" if schedule["enabled"] else ""
    failure = f" The last one failed: {schedule['last_error']}" if schedule["last_error"] else ""
    return f"Scheduled backups: {schedule['when']}{keeping}.{failure}"


@backup.command()
@timing_options
@keep_option
def schedule(**options: Any) -> None:
    """Have the service back itself up. At first that is daily at 03:00, keeping seven."""
    updated = call("schedule_backups", **options)
    show(updated, _describe_schedule(updated))


@wikifold.command()
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--yes", "-y", "--force", is_flag=True, help="Replace what is there without asking. It is backed up first."
)
@click.option("--check", is_flag=True, help="Only verify that it would restore.")
@click.option("--exact", is_flag=True, help="Bring back even transcripts forgotten, and access revoked, since.")
def restore(source: Path | None, yes: bool, check: bool, exact: bool) -> None:
    """Restore a backup file, or the newest in a folder; by default, in the usual one. Stop the service first."""
    from wikifold.base.text import plural
    from wikifold.features.backups import restoring

    def confirm_replacing(consequence: str) -> None:
        if not yes:
            confirm(f"{consequence} The backup is {path.name}.")

    settings = Settings.from_environment()
    path = restoring.find_backup(settings, source)
    if check:
        verified = restoring.check_backup(settings, path).model_dump(mode="json")
        show(verified, f"It would restore: {_describe_backup(verified)}")
        return
    _require_local_database(settings)
    result = restoring.restore(settings, path, confirm_replacing, exact=exact)
    report, withdrawn, pending = result.model_dump(mode="json"), result.withdrawals, result.backup.counts.pending
    lines = [
        f"Restored {_describe_backup(report['backup'])}",
        result.replaced_data and f"What it replaced is in {result.replaced_data}",
        withdrawn.transcripts and f"Left out {plural(withdrawn.transcripts, 'transcript')} forgotten since.",
        withdrawn.phrases and f"Left out {plural(withdrawn.phrases, 'phrase')} forgotten since.",
        withdrawn.tokens and f"Left out {plural(withdrawn.tokens, 'token')} revoked since.",
        withdrawn.roles and f"Left out {plural(withdrawn.roles, 'role')} taken away or lowered since.",
        *(
            f"Paused a mirror. If no other Wikifold writes to it: wikifold mirror add {kind} --wiki {quote(name)} --on"
            for kind, name in result.paused_mirrors
        ),
        "Now run `wikifold serve`" + (f", which files {plural(pending, 'waiting transcript')}." if pending else "."),
    ]
    show(report, *map(str, filter(None, lines)))


# Commands for mirrors.


def _describe_mirror(mirror: dict[str, Any]) -> str:
    ran = f"last run {format_minute(mirror['ran_at'])}" if mirror["ran_at"] else "not run yet"
    state = f"{mirror['pages']:,} copied, {mirror['waiting']:,} waiting, {ran}"
    when = mirror["schedule"]["when"] if mirror["schedule"] else "off"
    lines = [f"{mirror['wiki_name']} → {mirror['kind']}: {when}; {state}"]
    lines += [f"  {mirror['error']}"] if mirror["error"] else []
    return "\n".join(lines + [f"  {item} was refused: {reason}" for item, reason in mirror["refused"].items()])


@wikifold.group()
def mirror() -> None:
    """Keep a copy of a wiki in Notion or OpenViking."""


@mirror.command()
@kind_argument
@wiki_option
@click.option("--parent", metavar="LINK", help="For Notion: the page to put it under.")
@click.option(
    "--memories/--no-memories", default=None, help="For OpenViking: bring its memories in. The default, unless shared."
)
@timing_options
def add(**arguments: Any) -> None:
    """Start mirroring a wiki every 15 minutes, or change a mirror's schedule."""
    added = call("set_mirror", **arguments)
    show(added, _describe_mirror(added))


@mirror.command()
@kind_argument
@wiki_option
@click.option("--all", "everything", is_flag=True, help="Write every page again, to undo edits made over there.")
def run(kind: str, wiki: str, everything: bool) -> None:
    """Bring a mirror up to date now."""
    client = ServiceClient()
    wiki_id = client.wiki_id(wiki)
    totals: Counter[str] = Counter()
    refused: dict[str, str] = {}
    while True:
        turn = client.call("run_mirror", wiki=wiki_id, kind=kind, everything=everything)
        totals.update({name: turn[name] for name in _COUNTED_FIELDS})
        refused |= turn["refused"]
        summary = "{created:,} created, {updated:,} updated, {removed:,} removed".format_map(totals)
        summary += f"; memories brought in: {totals['memories']:,}" if kind == "openviking" else ""
        if turn["done"]:
            break
        everything = False
        warn(f"so far {summary}")
    lines = [summary, *(f"  {item} was refused: {reason}" for item, reason in refused.items())]
    show({**totals, "refused": refused}, *lines)
    if refused:
        raise WikifoldError(f"{len(refused):,} refused, and the rest done. The next run tries those again.")


@mirror.command(name="list")
def list_mirrors() -> None:
    """Show where your wikis are copied to, and how that is going."""
    listing = call("list_mirrors")
    show(listing, "\n".join(map(_describe_mirror, listing["mirrors"])) or "No wiki of yours is mirrored.")


@mirror.command()
@kind_argument
@wiki_option
def remove(kind: str, wiki: str) -> None:
    """Stop mirroring a wiki. The copy stays where it is."""
    removed = call("remove_mirror", wiki=wiki, kind=kind)
    show(removed, f"{removed['wiki_name']} is no longer mirrored to {kind}. Its copy is still there.")
