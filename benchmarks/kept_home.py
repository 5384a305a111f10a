"""The command line of a benchmark that builds a home, and then measures a service on it."""

import argparse
import asyncio
import tempfile
from collections.abc import Callable, Coroutine
from pathlib import Path


def build_and_run(description: str, build: Callable[[Path], Coroutine], run: Callable[[Path], None]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--home", type=Path, help="keep the home here, and use it again if it is there")
    with tempfile.TemporaryDirectory() as scratch:
        home = parser.parse_args().home or Path(scratch, "home")
        if not home.exists():
            asyncio.run(build(home))
        run(home)
