"""`wikifold health` and `wikifold doctor`."""

import os
from typing import Any

import click

from wikifold.base.errors import WikifoldError
from wikifold.cli.options import wikifold
from wikifold.cli.output import show
from wikifold.client.rest import ServiceClient, call
from wikifold.features.health.formatting import format_figures

_TIMEOUT_SECONDS = 30


@wikifold.command()
@click.option("--wiki", help="One wiki, instead of the whole service, which only administrators may see.")
def health(wiki: str | None) -> None:
    """Show statistics and the state of each part. Exits with 1 if a part has failed."""
    report = call("get_wiki_health", wiki=wiki) if wiki else call("get_service_health")
    figures = [f"{name + ':':<15}{words}" for name, words in format_figures(report).items()]
    _show_checks(report, "", *figures)


@wikifold.command()
def doctor() -> None:
    """Name what is wrong and how to mend it, even while the service is down. Exits with 1 if a check fails."""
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
