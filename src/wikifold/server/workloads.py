"""All that a worker runs."""

from collections.abc import Callable

from wikifold.activities.chores import ChoreActivities
from wikifold.activities.filing import FilingActivities
from wikifold.core import Core
from wikifold.librarian.librarian import Librarian
from wikifold.server.chores import CHORES
from wikifold.workflows.chore import ChoreWorkflow
from wikifold.workflows.librarian import LibrarianWorkflow

WORKFLOWS: list[type] = [LibrarianWorkflow, ChoreWorkflow]


def all_activities(core: Core, librarian: Librarian) -> list[Callable[..., object]]:
    return [*FilingActivities(librarian).all, ChoreActivities(core, CHORES).chore]
