"""Schemathesis at length: python -m benchmarks.fuzzing --help"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from tests.faults.fuzzing import fuzz
from tests.support.postgres import Postgres
from tests.support.service import Service


def main():
    parser = argparse.ArgumentParser(description="Sends valid and invalid requests to every operation of the REST API.")
    parser.add_argument("database", choices=("sqlite", "postgres"))
    parser.add_argument("--examples", type=int, default=100, help="for each operation")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern for the method and path")
    options = parser.parse_args()

    with contextlib.ExitStack() as stack:
        url = stack.enter_context(Postgres()).create_database() if options.database == "postgres" else ""
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wikifold-fuzzing-")))
        service = stack.enter_context(Service(folder / "home", WIKIFOLD_DATABASE_URL=url))
        failures, statuses = fuzz(service, options.examples, options.seed, options.only)
        checked = service.cli("check")
        if failures:
            print(service.log.read_text())
    for failure, request in failures.items():
        print(failure, ascii(request), sep="\n    ")
    print(f"{checked.stdout}{statuses.total():,} requests: {dict(sorted(statuses.items()))}. {len(failures)} failures.")
    sys.exit(bool(failures) or checked.returncode)


if __name__ == "__main__":
    main()
