"""The local librarian: selects the sentences that carry facts, and files them by meaning."""

import asyncio
import re
from collections import Counter

from wikifold.base.language.phrases import KeyPhrase
from wikifold.base.language.words import stems_of
from wikifold.base.text import ID_PATTERN, plural
from wikifold.librarian.planners.local.conversation import is_named, parse_conversation
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, DraftStatement
from wikifold.librarian.planners.local.filing import NoteFiler
from wikifold.librarian.planners.local.naming import page_phrases
from wikifold.librarian.planners.local.notes import write_notes
from wikifold.librarian.planners.local.selection import select_sentences
from wikifold.librarian.planners.local.similarity import Similarity
from wikifold.librarian.planners.local.tidy import tidy
from wikifold.librarian.planners.protocol import Planner
from wikifold.llm.budgets import Budget
from wikifold.plans.briefing import Briefing
from wikifold.plans.checker import Verdict, check
from wikifold.plans.edits.pages import PageEdit
from wikifold.plans.plan import Plan
from wikifold.search.embedder import Embedder
from wikifold.wiki.receipts import Usage

_MAX_LISTED = 6
_PAGE_LINK = re.compile(f"Page:{ID_PATTERN}")


def summary_of(page: DraftPage, similarity: Similarity, related: list[DraftPage]) -> tuple[str, list[str]]:
    """A page's summary, and the handles of the statements behind it. It keeps its links, and adds `related`."""
    language, sample = page.language, page.sample()
    phrases = page_phrases(page, similarity, count=min(_MAX_LISTED, 2 + len(page.statements) // 2))
    supporting = [_supporting_statement(phrase, sample) for phrase in phrases]
    sentences = [language.covers.format(language.listing([phrase.text for phrase in phrases]))] if phrases else []

    speaker_counts = Counter(
        speaker for statement in page.statements for speaker in statement.speakers if is_named(speaker)
    )
    if speaker_counts and page.type != "person":
        speakers = sorted(speaker for speaker, _ in speaker_counts.most_common(_MAX_LISTED))
        supporting += [
            next(statement for statement in page.statements if speaker in statement.speakers) for speaker in speakers
        ]
        sentences.append(language.said_by.format(language.listing(speakers)))
    linked = _PAGE_LINK.findall(page.briefed.summary if page.briefed else "") + [
        f"Page:{other.id}" for other in related
    ]
    if links := list(dict.fromkeys(linked))[-_MAX_LISTED:]:
        sentences.append(language.see_also.format(language.listing(links)))
    handles = list(dict.fromkeys(statement.handle for statement in supporting))
    return (" " if language.spaced else "").join(sentences), handles


def _supporting_statement(phrase: KeyPhrase, statements: list[DraftStatement]) -> DraftStatement:
    wording = phrase.text.lower()
    return max(
        statements, key=lambda statement: (phrase.stems <= statement.parsed.stems, wording in statement.text.lower())
    )


class LocalPlanner(Planner):
    """Safe to share between threads. The same briefing always gives the same plan."""

    calls_model = False
    max_jobs = 1  # it gains nothing by sharing the processor with itself
    transcripts_per_job = 1

    def __init__(self, embedder: Embedder) -> None:
        self._meaning = Similarity(embedder)

    def budget(self, halvings: int = 0) -> Budget:
        return Budget(window=6_000, page_list=4_000, statements=30_000, output=0)

    def load(self) -> None:
        """It needs only the embedder, which search loads."""

    async def plan(self, briefing: Briefing) -> tuple[Verdict, Usage]:
        return await asyncio.to_thread(lambda: check(self.write_plan(briefing), briefing)), Usage()

    def write_plan(self, briefing: Briefing) -> Plan:
        drafts = DraftPages(briefing)
        if briefing.windows:
            drafts.plan.left_out = self._file(briefing, drafts)
        elif drafts.pages:
            tidy(drafts.pages[0], drafts, self._meaning)
            drafts.plan.left_out = "" if drafts.plan.move else "The page has no subject that could stand alone."
        changed = [page for page in drafts.pages if page.is_changed]
        drafts.plan.pages = [edit for page in changed if (edit := self._page_edit(page, _related_pages(page, changed)))]
        return drafts.finish()

    def _file(self, briefing: Briefing, drafts: DraftPages) -> str:
        """File every window, and say what was left out."""
        skipped = self_quotes = injections = 0
        for window in briefing.windows:
            conversation = parse_conversation(window)
            select_sentences(conversation, stems_of(f"{briefing.description}. {briefing.guide}", conversation.language))
            notes = write_notes(conversation)
            filer = NoteFiler(conversation, drafts, self._meaning, window.filed_on)
            filer.file(notes)
            skipped += len(
                set(conversation.sentences) - {sentence for note in notes for sentence in note.all_sentences}
            )
            self_quotes += filer.self_quotes
            injections += conversation.injections

        reasons = []
        if skipped:
            reasons.append(f"{plural(skipped, 'sentence')} of greetings, questions or remarks without a fact")
        if self_quotes:
            reasons.append(f"{plural(self_quotes, 'statement')} in which an assistant repeated what was known")
        if injections:
            reasons.append(f"{plural(injections, 'sentence')} of orders addressed to an AI")
        if reasons:
            return f"Left out {', and '.join(reasons)}."
        return "" if drafts.plan.add or drafts.plan.confirm else "There was no text to file."

    def _page_edit(self, page: DraftPage, related: list[DraftPage]) -> PageEdit | None:
        edit = PageEdit(page=page.id)
        if page.is_new:
            edit.title, edit.type = page.title, page.type
            if page.type == "person":
                edit.shelf = "People"
            elif page.parent and page.parent.briefed and page.parent.briefed.page.shelf:
                edit.shelf = page.parent.briefed.page.shelf
            elif area := self._meaning.area(page.bag()):
                edit.shelf = area.shelf
        elif page.briefed is None or page.briefed.hidden:
            return None  # too little of it is known to sum it up
        elif page.title != page.briefed.page.title:
            edit.title = page.title
        if not (page.briefed and page.briefed.summary_by_hand):
            summary, rests_on = summary_of(page, self._meaning, related)
            if not page.briefed or summary != page.briefed.summary:
                edit.summary, edit.rests_on = summary, rests_on
        return edit if edit.title or edit.summary else None


def _related_pages(page: DraftPage, changed: list[DraftPage]) -> list[DraftPage]:
    """The pages to link to: the other half of a split, or the people with whom this person has spoken."""
    others = (other for other in changed if other is not page)
    return [
        other for other in others if page is other.parent or other is page.parent or page.type == other.type == "person"
    ]
