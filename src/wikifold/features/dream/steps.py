"""What the Dream Cycle and its workflow exchange: ids, counts and codes only, never text."""

from dataclasses import dataclass

# Lint's repairs are made first, so that no model is paid to find the same problems.
ROUND = ("lint", "mend", "audit", "mend")
# One repair can call for another, as a merge does for a new summary. The last round makes no repairs.
MOST_ROUNDS = 6

BUSY = "busy"  # another run, or the librarian, goes first
OVER = "over"  # the run has finished, or its wiki is gone


@dataclass(frozen=True)
class Step:
    code: str = ""
    run_id: str = ""
    done: int = 0
    more: bool = False
    hold: str = ""  # why the model could not be asked; with `more`, it is worth asking again
    retry_after: float | None = None  # seconds, if the provider named them
