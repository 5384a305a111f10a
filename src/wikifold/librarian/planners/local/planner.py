"""The local librarian: keeps the sentences that will last, and files them by meaning."""

import asyncio

from wikifold.base.text import plural
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.planners.local.classifier import classify
from wikifold.librarian.planners.local.conversation import parse_conversation
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts
from wikifold.librarian.planners.local.exchanges import write_notes
from wikifold.librarian.planners.local.filing import Filer
from wikifold.librarian.planners.local.headings import group_loose, split
from wikifold.librarian.planners.local.model import Meanings, weights
from wikifold.librarian.planners.local.revising import Reviser
from wikifold.librarian.planners.local.summary import summary_of
from wikifold.librarian.planners.protocol import Planner
from wikifold.llm.budgets import Budget
from wikifold.plans.briefing import Briefing
from wikifold.plans.checker import Verdict, check
from wikifold.plans.edits.pages import PageEdit
from wikifold.plans.plan import Plan
from wikifold.search.embedder import Embedder
from wikifold.wiki.receipts import Usage

_PAGES_SEARCHED = 2  # for each note that announces a change


class LocalPlanner(Planner):
    """Safe to share between threads. The same conversation and wiki always give the same plan."""

    calls_model = False
    max_jobs = 1  # it gains nothing by sharing the processor with itself
    transcripts_per_job = 1

    def __init__(self, embedder: Embedder, briefer: Briefer) -> None:
        self._meanings, self._briefer = Meanings(embedder), briefer

    def budget(self, halvings: int = 0) -> Budget:
        return Budget(window=6_000, page_list=8_000, statements=60_000, output=0, for_reading=False)

    def load(self) -> None:
        weights()

    async def plan(self, briefing: Briefing) -> tuple[Verdict, Usage]:
        return await asyncio.to_thread(lambda: check(self.write_plan(briefing), briefing, verify=False)), Usage()

    def write_plan(self, briefing: Briefing) -> Plan:
        drafts = Drafts(briefing, self._meanings, lambda page_id: self._briefer.open_page(briefing, page_id))
        if briefing.windows:
            drafts.plan.left_out = self._file(briefing, drafts)
            for page in drafts.pages:
                if page.is_changed:
                    group_loose(page, drafts)
        elif drafts.pages:
            split(drafts.pages[0], drafts)
            drafts.plan.left_out = "" if drafts.plan.move else "The page has no part that could stand alone."
        return _finished(drafts)

    def _file(self, briefing: Briefing, drafts: Drafts) -> str:
        """File every window, and say what was left out."""

        def search(text: str) -> list[str]:
            return [page.id for page in self._briefer.find_pages(briefing, text)[:_PAGES_SEARCHED]]

        reviser = Reviser(drafts, search)
        skipped = injections = 0
        for window in briefing.windows:
            conversation = parse_conversation(window)
            classify(conversation, self._meanings)
            notes = write_notes(conversation)
            Filer(conversation, drafts, reviser, window.filed_on).file(notes)
            said = {id(clause.segment) for clause in conversation.clauses if not clause.is_context}
            skipped += len(said - {id(clause.segment) for note in notes for clause in (*note.clauses, *note.replies)})
            injections += conversation.injections

        reasons = [
            f"{plural(count, unit)} {reason}"
            for count, unit, reason in (
                (skipped, "sentence", "without a fact that lasts, such as small talk, requests and general advice"),
                (reviser.self_quotes, "statement", "in which an assistant repeated what was known"),
                (injections, "sentence", "of orders addressed to an AI"),
            )
            if count
        ]
        if reasons:
            return f"Left out {', and '.join(reasons)}."
        return "" if any(drafts.plan.edits()) else "There was nothing new to file."


def _finished(drafts: Drafts) -> Plan:
    plan, unused = drafts.plan, {page.id for page in drafts.pages if not page.briefed and not page.statements}
    plan.relate = [edit for edit in plan.relate if unused.isdisjoint((edit.page, edit.target))]
    changed = [page for page in drafts.pages if page.is_changed and page.id not in unused]
    plan.pages = [edit for page in changed if (edit := _page_edit(page, drafts))]
    return plan


def _page_edit(page: DraftPage, drafts: Drafts) -> PageEdit | None:
    edit, before = PageEdit(page=page.id), page.briefed
    if before is None:
        edit.title, edit.type, edit.shelf = page.title, page.type, page.shelf
    elif page.title != before.page.title:
        edit.title = page.title
    # A model's summary is better than a quoted one, and a page that is known only in part can't be summed up.
    is_quoted = all(statement.is_quoted or statement.is_fixed for statement in page.statements)
    if not before or not (before.summary_by_hand or before.hidden or (before.summary and not is_quoted)):
        summary, rests_on = summary_of(page, drafts)
        if not before or summary != before.summary:
            edit.summary, edit.rests_on = summary, rests_on
    return edit if edit.title or edit.summary else None
