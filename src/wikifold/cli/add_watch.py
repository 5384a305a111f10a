"""`wikifold add --watch`: keeps filing folders."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NoReturn

from wikifold.cli.add_run import add_to_wiki, gathered
from wikifold.cli.output import warn
from wikifold.connecting.client import Service
from wikifold.errors import InternalError, SetupError
from wikifold.importing.backlog import Selection
from wikifold.importing.files import Found, read_path
from wikifold.importing.problems import Problem
from wikifold.importing.quiet_files import QuietFiles

_POLL_SECONDS = (0.2, 10)  # least and most


def watch(
    paths: tuple[Path, ...], selection: Selection, wiki: str, quiet_seconds: float, *, ask: bool, as_json: bool
) -> NoReturn:
    files = QuietFiles(paths, quiet_seconds)
    reported: set[Problem] = set()
    outage = ""
    warn(f"Watching. A file is added once it has been quiet for {quiet_seconds:g} seconds. Ctrl-C stops.")
    while True:
        if due := files.due():
            try:
                if outage:  # reading everything again for each try would keep a core busy
                    Service().call("GET", "/status")
                with gathered(_read(paths, due), selection) as backlog:
                    if len(backlog):
                        add_to_wiki(backlog, wiki, ask=ask, as_json=as_json)
                    warn(*(str(problem) for problem in backlog.problems if problem not in reported))
                    reported.update(backlog.problems)
            except (SetupError, InternalError) as error:
                if outage != str(error):
                    warn(f"{error} The files will be added when it answers.")
                outage = str(error)
            else:
                files.mark_handled(due)
                ask, outage = False, ""  # after the start, nobody is there to answer
        time.sleep(min(max(quiet_seconds / 10, _POLL_SECONDS[0]), _POLL_SECONDS[1]))


def _read(paths: tuple[Path, ...], due: Collection[str]) -> Iterator[Found]:
    for path in paths:
        if path.is_dir() or str(path) in due:
            yield from read_path(path, only=due)
