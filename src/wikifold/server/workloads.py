"""All that a worker runs."""

from collections.abc import Callable

from wikifold.activities.filing import FilingActivities
from wikifold.core import Core
from wikifold.librarian.librarian import Librarian
from wikifold.workflows.librarian import LibrarianWorkflow

WORKFLOWS: list[type] = [LibrarianWorkflow]


def all_activities(core: Core, librarian: Librarian) -> list[Callable[..., object]]:
    return FilingActivities(librarian).all
