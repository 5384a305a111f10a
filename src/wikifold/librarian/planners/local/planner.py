"""The local librarian: selects the sentences that carry facts, and files them by meaning."""

import asyncio
import re
from collections import Counter
from itertools import pairwise

from wikifold.base.language.phrases import KeyPhrase, key_phrases, title_from
from wikifold.base.language.words import stems_of
from wikifold.base.text import ID_PATTERN, count_words, plural
from wikifold.librarian.planners.local import filing, naming
from wikifold.librarian.planners.local.conversation import is_named, parse_conversation
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, DraftStatement, first_names
from wikifold.librarian.planners.local.filing import NoteFiler
from wikifold.librarian.planners.local.naming import page_phrases
from wikifold.librarian.planners.local.notes import write_notes
from wikifold.librarian.planners.local.selection import select_sentences
from wikifold.librarian.planners.local.similarity import BagOfWords, Similarity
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

_SMALLEST_PAGE = 400  # words, on either side of a split
_LONGEST_PAGE = 3_000  # past this, even a page on one subject is split
_RUN_LENGTH = 5  # loose statements that are taken together, since those filed together are on one topic
_MAX_LOOSE = 15
_MAX_RUNS = 60
_SAME_TOPIC = 0.5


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
        return Budget(window=6_000, page_list=4_000, statements=30_000, output=0, for_reading=False)

    def load(self) -> None:
        """It needs only the embedder, which search loads."""

    async def plan(self, briefing: Briefing) -> tuple[Verdict, Usage]:
        return await asyncio.to_thread(lambda: check(self.write_plan(briefing), briefing, verify=False)), Usage()

    def write_plan(self, briefing: Briefing) -> Plan:
        drafts = DraftPages(briefing)
        if briefing.windows:
            drafts.plan.left_out = self._file(briefing, drafts)
        elif drafts.pages:
            _tidy(drafts.pages[0], drafts, self._meaning)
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


# Tidy a page that has grown long: put loose statements under headings, and give a separable subject its own page.


def _tidy(page: DraftPage, drafts: DraftPages, similarity: Similarity) -> None:
    if page.type == "person":
        _split_off_section(page, drafts)
        return
    loose = [statement for statement in page.sections().get("", []) if not statement.by_hand]
    if len(loose) > _MAX_LOOSE:
        _regroup(loose, page, drafts, similarity)
    if not _split(page, drafts, similarity) and _word_count(page.statements) > _LONGEST_PAGE:
        _split_off_section(page, drafts)


def _movable_sections(page: DraftPage) -> dict[str, list[DraftStatement]]:
    """The sections that may move. What a person wrote stays where they put it, with the rest of its section."""
    sections = page.sections().items()
    return {
        heading: statements
        for heading, statements in sections
        if heading and not any(statement.by_hand for statement in statements)
    }


def _split_off_section(page: DraftPage, drafts: DraftPages) -> None:
    """Give the largest section a page of its own, named after both."""
    sections = _movable_sections(page)
    sections.pop(filing.OTHER_NEWS, None)
    sections = {heading: statements for heading, statements in sections.items() if _names_new_subject(page, heading)}
    heading = max(sections, key=lambda heading: _word_count(sections[heading]), default=None)
    if heading and _SMALLEST_PAGE <= _word_count(sections[heading]) <= _word_count(page.statements) - _SMALLEST_PAGE:
        title = filing.offshoot_title(page.title, heading)
        offshoot = drafts.find_by_title(title, page.language) or drafts.create(title, page.language, page.type)
        offshoot.parent = page
        drafts.move(sections[heading], page, offshoot, "")


def _names_new_subject(page: DraftPage, heading: str) -> bool:
    return heading.rpartition(": ")[2] not in page.title.split(": ")


def _regroup(loose: list[DraftStatement], page: DraftPage, drafts: DraftPages, similarity: Similarity) -> None:
    step = max(_RUN_LENGTH, len(loose) // _MAX_RUNS)
    runs = [loose[start:end] for start, end in pairwise([*range(0, len(loose) - step + 1, step), len(loose)])]
    groups = _cluster(runs, page, similarity)
    if len(groups) > 1:
        for group in groups:
            if heading := naming.heading_from(_phrases(group, page, similarity), page):
                drafts.move(group, page, page, heading)


def _split(page: DraftPage, drafts: DraftPages, similarity: Similarity) -> bool:
    """Move out the largest group of sections that is unlike the rest."""
    groups = _cluster(list(_movable_sections(page).values()), page, similarity)
    # The page keeps the subject that it began with, which is what links to it mean.
    groups = [group for group in groups if page.statements[0] not in group]
    for group in sorted(groups, key=_word_count, reverse=True):
        rest = [statement for statement in page.statements if statement not in group]
        if min(_word_count(group), _word_count(rest)) < _SMALLEST_PAGE:
            continue
        # New conversations could not choose between two halves that are alike.
        if similarity.topic_scores(_bag(group, page), [_bag(rest, page)])[0] >= _SAME_TOPIC:
            continue
        title = title_from(_phrases(group, page, similarity), page.language)
        if not title or drafts.find_by_title(title, page.language):
            continue
        new_page = drafts.create(title, page.language)
        new_page.parent = page
        for heading, statements in page.sections().items():
            if statements[0] in group:
                drafts.move(statements, page, new_page, heading)
        if page.may_rename and not drafts.find_by_title(narrower := naming.narrow_title(page), page.language):
            page.title = narrower
        return True
    return False


def _cluster(parts: list[list[DraftStatement]], page: DraftPage, similarity: Similarity) -> list[list[DraftStatement]]:
    """Cluster groups of statements. Each joins the cluster that it is most like on average, if alike enough."""
    clusters: list[list[DraftStatement]] = []
    members: list[list[BagOfWords]] = []
    for part in parts:
        bag = _bag(part, page)
        scores = [sum(similarity.topic_scores(bag, bags)) / len(bags) for bags in members]
        if scores and max(scores) >= _SAME_TOPIC:
            best = scores.index(max(scores))
            clusters[best] += part
            members[best].append(bag)
        else:
            clusters.append(list(part))
            members.append([bag])
    return clusters


def _phrases(statements: list[DraftStatement], page: DraftPage, similarity: Similarity) -> list[KeyPhrase]:
    phrases = key_phrases(
        ((statement.parsed.words, 1.0) for statement in statements), page.language, first_names(statements)
    )
    return naming.most_central(phrases, _bag(statements, page), similarity)


def _bag(statements: list[DraftStatement], page: DraftPage) -> BagOfWords:
    return page.bag_of("", statements)


def _word_count(statements: list[DraftStatement]) -> int:
    return sum(count_words(statement.text) for statement in statements)
