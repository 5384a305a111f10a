"""The local librarian: selects the sentences that carry facts, and files them by meaning."""

import re
from collections import Counter

from wikifold.base.language.phrases import KeyPhrase
from wikifold.base.language.words import stems_of
from wikifold.base.text import ID_PATTERN, plural
from wikifold.librarian.planners.local.conversation import is_named, read_talk
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, DraftStatement
from wikifold.librarian.planners.local.filing import Filing
from wikifold.librarian.planners.local.meaning import Similarity
from wikifold.librarian.planners.local.naming import page_phrases
from wikifold.librarian.planners.local.notes import write_notes
from wikifold.librarian.planners.local.selection import select
from wikifold.librarian.planners.local.tidy import tidy
from wikifold.plans.briefing import Briefing
from wikifold.plans.plan import PageEdit, Plan
from wikifold.search.embedder import Embedder

_MOST_LISTED = 6
_PAGE_LINK = re.compile(f"Page:{ID_PATTERN}")


def summary_of(page: DraftPage, meaning: Similarity, kin: list[DraftPage]) -> tuple[str, list[str]]:
    """The summary, and the handles of the statements whose words it uses. It links `kin`, and all that it did."""
    language, sample = page.language, page.sample()
    phrases = page_phrases(page, meaning, count=min(_MOST_LISTED, 2 + len(page.entries) // 2))
    witnesses = [_witness(phrase, sample) for phrase in phrases]
    sentences = [language.covers.format(language.listing([phrase.text for phrase in phrases]))] if phrases else []

    spoke = Counter(speaker for entry in page.entries for speaker in entry.speakers if is_named(speaker))
    if spoke and page.type != "person":
        speakers = sorted(speaker for speaker, _ in spoke.most_common(_MOST_LISTED))
        witnesses += [next(entry for entry in page.entries if speaker in entry.speakers) for speaker in speakers]
        sentences.append(language.said_by.format(language.listing(speakers)))
    linked = _PAGE_LINK.findall(page.was.summary if page.was else "") + [f"Page:{other.id}" for other in kin]
    if links := list(dict.fromkeys(linked))[-_MOST_LISTED:]:
        sentences.append(language.see_also.format(language.listing(links)))
    handles = list(dict.fromkeys(entry.handle for entry in witnesses))
    return (" " if language.spaced else "").join(sentences), handles


def _witness(phrase: KeyPhrase, entries: list[DraftStatement]) -> DraftStatement:
    wording = phrase.text.lower()
    return max(entries, key=lambda entry: (phrase.stems <= entry.reading.stems, wording in entry.text.lower()))


class LocalPlanner:
    """Safe to share between threads. The same briefing always gives the same plan."""

    def __init__(self, embedder: Embedder) -> None:
        self._meaning = Similarity(embedder)

    def plan(self, briefing: Briefing) -> Plan:
        drafts = DraftPages(briefing)
        if briefing.windows:
            drafts.plan.left_out = self._file(briefing, drafts)
        elif drafts.pages:
            tidy(drafts.pages[0], drafts, self._meaning)
            drafts.plan.left_out = "" if drafts.plan.move else "The page has no subject that could stand alone."
        changed = [page for page in drafts.pages if page.is_changed]
        drafts.plan.pages = [edit for page in changed if (edit := self._edit(page, _kin(page, changed)))]
        return drafts.finished()

    def _file(self, briefing: Briefing, drafts: DraftPages) -> str:
        """File every window, and say what was left out."""
        passed_over = echoes = orders = 0
        for window in briefing.windows:
            talk = read_talk(window)
            select(talk, stems_of(f"{briefing.description}. {briefing.guide}", talk.language))
            notes = write_notes(talk)
            filing = Filing(talk, drafts, self._meaning, window.filed_on)
            filing.file(notes)
            passed_over += len(set(talk.sentences) - {sentence for note in notes for sentence in note.all_sentences})
            echoes += filing.echoes
            orders += talk.orders

        reasons = []
        if passed_over:
            reasons.append(f"{plural(passed_over, 'sentence')} of greetings, questions or remarks without a fact")
        if echoes:
            reasons.append(f"{plural(echoes, 'statement')} in which an assistant repeated what was known")
        if orders:
            reasons.append(f"{plural(orders, 'sentence')} of orders addressed to an AI")
        if reasons:
            return f"Left out {', and '.join(reasons)}."
        return "" if drafts.plan.add or drafts.plan.confirm else "There was no text to file."

    def _edit(self, page: DraftPage, kin: list[DraftPage]) -> PageEdit | None:
        edit = PageEdit(page=page.id)
        if page.is_new:
            edit.title, edit.type = page.title, page.type
            if page.type == "person":
                edit.shelf = "People"
            elif page.parent and page.parent.was and page.parent.was.page.shelf:
                edit.shelf = page.parent.was.page.shelf
            elif field := self._meaning.field(page.bag()):
                edit.shelf = field.shelf
        elif page.was is None or page.was.hidden:
            return None  # too little of it is known to sum it up
        elif page.title != page.was.page.title:
            edit.title = page.title
        if not (page.was and page.was.summary_by_hand):
            summary, rests_on = summary_of(page, self._meaning, kin)
            if not page.was or summary != page.was.summary:
                edit.summary, edit.rests_on = summary, rests_on
        return edit if edit.title or edit.summary else None


def _kin(page: DraftPage, changed: list[DraftPage]) -> list[DraftPage]:
    """The two halves of a split link each other, and so do people who have talked together."""
    others = (other for other in changed if other is not page)
    return [one for one in others if page is one.parent or one is page.parent or page.type == one.type == "person"]
