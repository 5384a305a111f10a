"""What the librarian asks of a planner, and what a planner that can answer again is told about its plan."""

from typing import Protocol

from wikifold.base.vocabulary import RELATIONS
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import page_text
from wikifold.llm.budgets import Budget
from wikifold.plans.briefing import Briefing
from wikifold.plans.checker import Verdict, check
from wikifold.plans.plan import Plan
from wikifold.wiki.receipts import Usage

MAX_CORRECTIONS = 2  # times that a plan is sent back, to a model or a caller

_ERRORS_SHOWN = 30
_PAGES_SHOWN = 3
_UNREAD_PAGE_FEEDBACK = "You filed on a page that you had not read. Confirm or supersede where it already speaks:"


class Planner(Protocol):
    """Turns briefings into checked plans. Making one must be quick, since a claim asks it how much to take."""

    calls_model: bool  # then the daily cap applies, and a transcript shows as `ingesting` while it is planned
    max_jobs: int  # of one wiki, side by side
    transcripts_per_job: int

    def budget(self, halvings: int = 0) -> Budget:
        """The size of a briefing, after it has proved too long this many times."""

    def load(self) -> None:
        """Load what is slow to load, once. It is called in a thread before each plan, and may raise HoldError."""

    async def plan(self, briefing: Briefing) -> tuple[Verdict, Usage]:
        """The checker's verdict on its best plan, and what that cost. Raises ModelError if it has no plan."""


def review(briefer: Briefer, briefing: Briefing, plan: Plan) -> tuple[Verdict, str]:
    """The checker's verdict, and feedback that is empty if the plan can stand."""
    verdict = check(plan, briefing)
    parts = [f"- {error}" for error in verdict.errors[:_ERRORS_SHOWN]]

    # A statement filed on a page unseen could repeat or contradict what is there.
    seen = {open_page.page.id for open_page in briefing.open_pages} | set(verdict.plan.new_pages)
    unseen = [
        write.page_id for write in verdict.plan.writes if write.page_id not in seen and write.heading != RELATIONS
    ]
    for page_id in list(dict.fromkeys(unseen))[:_PAGES_SHOWN]:
        if (page := briefer.open_page(briefing, page_id)) and page.statements:
            parts.append(f"- {_UNREAD_PAGE_FEEDBACK}\n{page_text(page)}")
            verdict.unread_writes += unseen.count(page_id)
    if not parts:
        return verdict, ""
    return verdict, "\n".join(["Nothing is filed yet.", *parts, "Send the whole plan again, with these fixed."])
