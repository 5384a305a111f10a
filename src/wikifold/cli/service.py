"""Commands that run the service, and that check it and its data."""

import os
import sys
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from wikifold.base.errors import WikifoldError
from wikifold.base.settings import DEFAULT_PORT, Settings, uses_model
from wikifold.cli.common import show, wants_json, warn, wikifold
from wikifold.client.rest import ServiceClient, call
from wikifold.features.health.formatting import format_figures

_host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")

_TIMEOUT_SECONDS = 30

_MAX_SHOWN = 10  # violations of each invariant; JSON lists all


def describe_librarian(model: str) -> str:
    if not uses_model(model):
        return "local (it quotes sentences; set ANTHROPIC_API_KEY for pages written by Claude)"
    return model


def describe_addresses(addresses: dict[str, str], *, has_worker: bool = True) -> str:
    lines = [
        "Wikifold is running. Ctrl-C stops it.",
        f"  Sign in:     {addresses['sign_in']}",
        f"  MCP:         {addresses['mcp']}  (bearer token in {addresses['token_file']})",
        f"  Temporal UI: {addresses['temporal_ui'] or 'that of ' + addresses['temporal_address']}",
        f"  Librarian:   {describe_librarian(addresses['librarian']) if has_worker else 'in `wikifold worker`'}",
    ]
    return "\n".join(lines)


def _describe_worker(addresses: dict[str, str]) -> str:
    lines = [
        "A Wikifold worker is running. Ctrl-C stops it.",
        f"  Temporal:  {addresses['temporal_address']}",
        f"  Librarian: {describe_librarian(addresses['librarian'])}",
    ]
    return "\n".join([*lines, f"  Health:    {addresses['url']}/healthz"] if addresses["url"] else lines)


def _prepare_process(settings: Settings, role: str) -> AbstractContextManager[None]:
    """Set up memory, logs and traces for a long-running process, before it imports its libraries."""
    from wikifold.server.process import prepare_memory

    prepare_memory()
    from wikifold.server.process import configured_telemetry

    return configured_telemetry(settings, role)


@wikifold.command()
@_host_option
@click.option(
    "--port", default=DEFAULT_PORT, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one."
)
@click.option("--no-worker", is_flag=True, help="Leave the filing to `wikifold worker`.")
def serve(host: str, port: int, no_worker: bool) -> None:
    """Run the API, the web view, the librarian and a local Temporal server."""
    settings = Settings.from_environment()

    def announce(addresses: dict[str, str]) -> None:
        if settings.log_format == "json" and not wants_json():  # a collector is reading, and the link is a credential
            addresses = addresses | {"sign_in": "`wikifold open --print` gives a link"}
        show(addresses, describe_addresses(addresses, has_worker=not no_worker))

    with _prepare_process(settings, "api" if no_worker else "serve"):
        from wikifold.server import serve as roles

        roles.serve(settings, host, port, announce, worker=not no_worker)


@wikifold.command()
@_host_option
@click.option("--port", type=click.IntRange(0, 65535), help="Answer about health and metrics here; 0 picks a free one.")
def worker(host: str, port: int | None) -> None:
    """Run the librarian alone, for API nodes that use the same database and Temporal server."""
    settings = Settings.from_environment()

    with _prepare_process(settings, "worker"):
        from wikifold.server import serve as roles

        roles.serve_worker(settings, host, port, lambda addresses: show(addresses, _describe_worker(addresses)))


@wikifold.command(name="move-to-postgres")
def move_to_postgres() -> None:
    """Move this home's SQLite database into the empty one that WIKIFOLD_DATABASE_URL names. Stop the service first."""
    from wikifold.store import opening

    moved = opening.move_to_postgres(Settings.from_environment())
    text = (
        f"Moved and verified {sum(moved.rows.values()):,} rows. Keep WIKIFOLD_DATABASE_URL set from now on.\n"
        f"The old file is now {moved.old_database}. Forgetting doesn't reach it, so delete it once you are satisfied."
    )
    show(moved.model_dump(mode="json"), text)


@wikifold.command(name="open")
@click.option("--print", "only_print", is_flag=True, help="Print the link without opening a browser.")
def open_web(only_print: bool) -> None:
    """Open the web view with a sign-in link that works once."""
    link = call("create_sign_in_link")
    show(link, link["url"])
    if not (only_print or wants_json()):
        import webbrowser

        webbrowser.open(link["url"])


@wikifold.command()
@click.option("--all-tools", is_flag=True, help="List the upkeep tools too.")
def mcp(all_tools: bool) -> None:
    """Speak MCP, which is always JSON, on standard input and output, as a bridge to the running service."""
    import anyio

    from wikifold.api.stdio import serve_stdio

    client = ServiceClient()
    try:
        client.call("list_wikis")
    except WikifoldError as error:
        # The bridge carries on, so that the host need not be restarted once the service runs.
        warn(str(error))
    anyio.run(partial(serve_stdio, partial(client.mcp, all_tools=all_tools), all_tools=all_tools))
    sys.exit(not client.has_answered)


# `wikifold health` and `wikifold doctor`.


@wikifold.command()
@click.option("--wiki", help="One wiki, instead of the whole service, which only administrators may see.")
def health(wiki: str | None) -> None:
    """Show statistics and the state of each part. Exits with 1 if a part has failed."""
    report = call("get_wiki_health", wiki=wiki) if wiki else call("get_service_health")
    figures = [f"{name + ':':<15}{words}" for name, words in format_figures(report).items()]
    _show_checks(report, "", *figures)


@wikifold.command()
def doctor() -> None:
    """Name what is wrong and how to fix it, even while the service is down. Exits with 1 if a check fails."""
    from wikifold.features.health.checks import worst
    from wikifold.server.doctor import examine

    checks = examine(
        os.environ, lambda settings: ServiceClient(settings, patience=_TIMEOUT_SECONDS).call("get_service_health")
    )
    _show_checks({"state": worst(checks), "checks": [check.model_dump() for check in checks]})


def _show_checks(report: dict[str, Any], *extra_lines: str) -> None:
    lines = []
    for check in report["checks"]:
        lines.append(
            f"{'ok' if check['state'] == 'ok' else check['state'].upper():<5} {check['name']:<10} {check['detail']}"
        )
        lines += [f"{'':<16} -> {check['mend']}"] if check["mend"] else []
    show(report, *lines, *extra_lines)
    if failed := [check for check in report["checks"] if check["state"] == "fail"]:
        cause = min(failed, key=lambda check: check["name"] == "service")  # the service last: others cause that
        raise WikifoldError(f"{cause['detail']} {cause['mend']}")


# The command that verifies a home's data.


@wikifold.command()
@click.option("--strict", is_flag=True, help="Fail also on what a person may have typed, such as a dead citation.")
def check(strict: bool) -> None:
    """Verify that nothing is lost, filed twice, half written or unsourced. Exits with 1 if something is."""
    from wikifold.base.text import plural
    from wikifold.features.health.integrity import INVARIANTS, check_home_integrity

    report = check_home_integrity(Settings.from_environment())
    failing = {breach for breach in report.breaches if strict or not breach.maybe_typed}
    lines = []
    for invariant, description in INVARIANTS.items():
        breaches = sorted(
            (violation for violation in report.breaches if violation.invariant == invariant),
            key=lambda violation: violation.maybe_typed,
        )
        state = "FAIL" if failing.intersection(breaches) else "WARN" if breaches else "ok"
        lines.append(f"{state:<5} {invariant:<8} {description}")
        lines += [
            f"{'':<14} {violation}{' (Typed by hand?)' * violation.maybe_typed}" for violation in breaches[:_MAX_SHOWN]
        ]
        lines += [f"{'':<14} and {len(breaches) - _MAX_SHOWN} more; --json lists all."] * (len(breaches) > _MAX_SHOWN)
    unverified = report.unverified
    lines.append(f"{'WARN' if unverified else 'ok':<5} {'verified':<8} Every filed statement follows from its source.")
    lines += [
        f"{'':<14} Page:{statement.page_id} has an unverified statement, {statement.statement_id}."
        for statement in unverified[:_MAX_SHOWN]
    ]
    if unverified:
        lines.append(
            f"{'':<14} {plural(len(unverified), 'unverified statement')} in all. This is not damage: "
            "`wikifold dream` shows each, and offers its source's own words instead."
        )
    lines.append(
        f"Checked {plural(report.wikis, 'wiki')}, {plural(report.pages, 'page')} "
        f"and {plural(report.transcripts, 'transcript')}."
    )
    state = "fail" if failing else "warn" if report.breaches or unverified else "ok"
    show({"state": state} | asdict(report), *lines)
    if failing and all(breach.maybe_typed for breach in failing):
        raise WikifoldError(f"The check found {plural(len(failing), 'problem')} in pages' text. Edit those pages.")
    if failing:
        raise WikifoldError(
            f"The check found {plural(len(failing), 'problem')}. Keep a copy of the database, report this output, "
            "and see `wikifold restore`."
        )
