"""All that a worker runs."""

from collections.abc import Callable

from wikifold.activities.chores import ChoreActivities
from wikifold.activities.dreaming import DreamActivities
from wikifold.activities.filing import FilingActivities
from wikifold.core import Core
from wikifold.dream.cycle import DreamCycle
from wikifold.librarian.librarian import Librarian
from wikifold.server.chores import CHORES
from wikifold.workflows.chore import ChoreWorkflow
from wikifold.workflows.dream import DreamWorkflow
from wikifold.workflows.librarian import LibrarianWorkflow

WORKFLOWS: list[type] = [LibrarianWorkflow, DreamWorkflow, ChoreWorkflow]


def all_activities(core: Core, librarian: Librarian) -> list[Callable[..., object]]:
    return [
        *FilingActivities(librarian).all,
        *DreamActivities(DreamCycle(core)).all,
        ChoreActivities(core, CHORES).chore,
    ]
