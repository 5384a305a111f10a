"""What each kind of schedule runs, other than the Dream Cycle."""

from collections.abc import Callable

from wikifold.core import Core

# Each is given its wiki's id, or "" if it serves the whole installation. It may block, and may be run again.
CHORES: dict[str, Callable[[Core, str], None]] = {}
