"""`wikifold`, as the campaign runs it: impatient with a silent model, and on request with a bug planted.

Usage: python launcher.py BUG ARGUMENT..., where BUG is `none` or a key of `BUGS`.
"""

import sys

_SILENT_SECONDS = 3  # in place of five minutes


def take_interrupted_for_done():
    """A worker's start counts what was being planned as filed, so only a kill shows the difference."""
    from sqlmodel import update

    from wikifold.llm import holds
    from wikifold.store.tables import Transcript

    holds.lift_after_restart = lambda session: session.exec(
        update(Transcript).where(Transcript.status == "ingesting").values(status="ingested")
    )


def commit_in_two_steps():
    """The pages are committed before the transcript's cursor, so only a fault in between shows the difference."""
    import time

    from wikifold.plans import commit

    advance = commit._advance

    def advance_afterwards(transcript, *rest):
        from sqlalchemy.orm import object_session

        object_session(transcript).commit()
        time.sleep(0.5)
        advance(transcript, *rest)

    commit._advance = advance_afterwards


def lose_patience_sooner():
    """Once the worker loads its model. Importing that here would hold up its start, which is being timed."""
    from wikifold.librarian.planners.model import ModelPlanner

    load = ModelPlanner._runner.func

    def load_impatient(planner):
        from wikifold.llm import models

        models._SILENT_SECONDS = _SILENT_SECONDS
        return load(planner)

    ModelPlanner._runner.func = load_impatient


BUGS = {bug.__name__: bug for bug in (take_interrupted_for_done, commit_in_two_steps)}

if __name__ == "__main__":
    from wikifold.cli.main import main

    if (bug := sys.argv.pop(1)) != "none":
        BUGS[bug]()
    if "worker" in sys.argv or ("serve" in sys.argv and "--no-worker" not in sys.argv):
        lose_patience_sooner()
    main()
