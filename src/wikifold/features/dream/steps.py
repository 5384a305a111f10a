"""What the Dream Cycle and its workflow say to each other: ids, counts and codes only, as in plans/jobs.py."""

from dataclasses import dataclass

# What code can mend is mended first, so that no model is paid to find it.
ROUND = ("lint", "mend", "audit", "mend")
# One repair can call for another, as a merge does for a new summary. The last round only looks.
MOST_ROUNDS = 6

BUSY = "busy"  # another run, or the librarian, goes first
OVER = "over"  # the run has finished, or its wiki is gone


@dataclass(frozen=True)
class Step:
    code: str = ""
    run_id: str = ""
    done: int = 0
    more: bool = False
