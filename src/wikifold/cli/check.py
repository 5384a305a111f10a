"""The command that verifies a home's data."""

from dataclasses import asdict

import click

from wikifold.base.errors import WikifoldError
from wikifold.base.settings import Settings
from wikifold.cli.options import json_option
from wikifold.cli.output import show

_SHOWN = 10  # of each invariant, unless as JSON


@click.command()
@click.option("--strict", is_flag=True, help="Fail also on what a person may have typed, such as a dead citation.")
@json_option
def check(strict: bool, as_json: bool) -> None:
    """Verify that nothing is lost, filed twice, half written or unsourced. Exits with 1 if something is."""
    from wikifold.base.text import plural
    from wikifold.features.health.integrity.checks import INVARIANTS
    from wikifold.features.health.integrity.runner import examine_home

    found = examine_home(Settings.from_environment())
    failing = {breach for breach in found.breaches if strict or not breach.maybe_typed}
    lines = []
    for invariant, promise in INVARIANTS.items():
        breaches = sorted(
            (one for one in found.breaches if one.invariant == invariant), key=lambda one: one.maybe_typed
        )
        state = "FAIL" if failing.intersection(breaches) else "WARN" if breaches else "ok"
        lines.append(f"{state:<5} {invariant:<8} {promise}")
        lines += [f"{'':<14} {one}{' (Typed by hand?)' * one.maybe_typed}" for one in breaches[:_SHOWN]]
        lines += [f"{'':<14} and {len(breaches) - _SHOWN} more; --json lists all."] * (len(breaches) > _SHOWN)
    lines.append(
        f"Checked {plural(found.wikis, 'wiki')}, {plural(found.pages, 'page')} "
        f"and {plural(found.transcripts, 'transcript')}."
    )
    state = "fail" if failing else "warn" if found.breaches else "ok"
    show(as_json, {"state": state} | asdict(found), "\n".join(lines))
    if failing and all(breach.maybe_typed for breach in failing):
        raise WikifoldError(f"The check found {plural(len(failing), 'fault')} in pages' text. Edit those pages.")
    if failing:
        raise WikifoldError(
            f"The check found {plural(len(failing), 'fault')}. Keep a copy of the database, report this output, "
            "and see `wikifold restore`."
        )


COMMANDS = [check]
