"""The command that verifies a home's data."""

from dataclasses import asdict

import click

from wikifold.base.errors import WikifoldError
from wikifold.base.settings import Settings
from wikifold.cli.options import wikifold
from wikifold.cli.output import show

_MAX_SHOWN = 10  # violations of each invariant; JSON lists all


@wikifold.command()
@click.option("--strict", is_flag=True, help="Fail also on what a person may have typed, such as a dead citation.")
def check(strict: bool) -> None:
    """Verify that nothing is lost, filed twice, half written or unsourced. Exits with 1 if something is."""
    from wikifold.base.text import plural
    from wikifold.features.health.integrity.checks import INVARIANTS
    from wikifold.features.health.integrity.runner import check_home_integrity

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
    lines.append(
        f"Checked {plural(report.wikis, 'wiki')}, {plural(report.pages, 'page')} "
        f"and {plural(report.transcripts, 'transcript')}."
    )
    state = "fail" if failing else "warn" if report.breaches else "ok"
    show({"state": state} | asdict(report), *lines)
    if failing and all(breach.maybe_typed for breach in failing):
        raise WikifoldError(f"The check found {plural(len(failing), 'problem')} in pages' text. Edit those pages.")
    if failing:
        raise WikifoldError(
            f"The check found {plural(len(failing), 'problem')}. Keep a copy of the database, report this output, "
            "and see `wikifold restore`."
        )
