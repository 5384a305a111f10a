"""One attempt at a plan, and what a planner that can answer again is told about it."""

from dataclasses import dataclass, field

from wikifold.base.text import estimate_tokens
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import page_text
from wikifold.llm.budgets import Budget
from wikifold.plans.briefing import Briefing
from wikifold.plans.checker import Verdict, check
from wikifold.plans.plan import Plan
from wikifold.wiki.receipts import Usage

_ERRORS_SHOWN = 30
_PAGES_SHOWN = 3
_UNREAD_PAGE_FEEDBACK = "You filed on a page that you had not read. Confirm or supersede where it already speaks:"


@dataclass
class Attempt:
    """One try at planning. It is filled in as it goes, so that its cost and its best plan outlive a failure."""

    budget: Budget = field(default_factory=Budget.for_model)
    briefing: Briefing | None = None
    verdict: Verdict | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def window_tokens(self) -> dict[str, int]:
        """The size of each window, by transcript id."""
        windows = self.briefing.windows if self.briefing else []
        return {
            window.transcript_id: sum(estimate_tokens(message.content) for message in window.messages)
            for window in windows
        }


def review(plan: Plan, briefing: Briefing, briefer: Briefer) -> tuple[Verdict, str]:
    """The checker's verdict, and feedback that is empty if the plan can stand."""
    verdict = check(plan, briefing)
    parts = [f"- {error}" for error in verdict.errors[:_ERRORS_SHOWN]]

    # A statement filed on a page unseen could repeat or contradict what is there.
    seen = {open_page.page.id for open_page in briefing.open_pages} | set(verdict.plan.new_pages)
    unseen = [
        write.page_id for write in verdict.plan.writes if write.page_id not in seen and not write.handle.startswith("r")
    ]
    for page_id in list(dict.fromkeys(unseen))[:_PAGES_SHOWN]:
        if (page := briefer.open_page(briefing, page_id)) and page.statements:
            parts.append(f"- {_UNREAD_PAGE_FEEDBACK}\n{page_text(page)}")
    if not parts:
        return verdict, ""
    return verdict, "\n".join(["Nothing is filed yet.", *parts, "Send the whole plan again, with these mended."])
