"""Whether the wiki has moved on, since a plan's briefing, in a way that the planner should have seen."""

from collections.abc import Iterable
from functools import lru_cache
from heapq import nlargest
from itertools import product

from sqlmodel import Session, col, select

from wikifold.base.language.terms import statement_stems
from wikifold.base.text import name_key
from wikifold.base.vocabulary import WAITING
from wikifold.markdown.document import Document
from wikifold.plans.jobs import TranscriptCursor
from wikifold.plans.plan import CheckedPlan
from wikifold.search.embedder import Embedder, EmbedderUnavailableError, Vectors
from wikifold.store.tables import Page, Revision, Statement, Transcript
from wikifold.wiki.pages.editor import current_statements
from wikifold.wiki.pages.lookup import LISTED, pages_by_title

# Cosines above which two statements may conflict, and two new pages may be about one subject.
_SAME_TOPIC = 0.75
_SAME_SUBJECT = 0.6
_MIN_WORD_OVERLAP = 0.4
_PAIRS_EMBEDDED = 2
_MAX_COMPARED = 200
_EMBEDDED_CHARACTERS = 300
_OPENING_STATEMENTS = 5


class StaleError(Exception):
    """The transcript or pages that a job was made for have changed or gone."""


def plan_targets_changed(session: Session, plan: CheckedPlan) -> bool:
    """Whether a block or page that the plan names has gone, or a page that it files on has unseen statements.

    This is the exact test, made under the wiki's lock.
    """
    filed_on = {write.page_id for write in plan.writes}
    named = {ref.page_id for ref in plan.blocks.values()} | {page for edit in plan.edits for page in edit.page_ids}
    named -= set(plan.new_pages)
    pages = session.exec(select(Page).where(col(Page.id).in_(named), LISTED)).all()
    if len(pages) < len(named):
        return True
    for page in (page for page in pages if page.change > plan.change):
        document, statements = Document(page.content), current_statements(session, page.id)
        current_ids = {statement.id for statement in statements}
        for ref in (ref for ref in plan.blocks.values() if ref.page_id == page.id):
            if not document.find(ref.block_hash) or (ref.statement_id and ref.statement_id not in current_ids):
                return True
        if page.id in filed_on and any(statement.change > plan.change for statement in statements):
            return True
    return False


def reuse_existing_pages(session: Session, wiki_id: str, plan: CheckedPlan) -> CheckedPlan | None:
    """Redirect the plan's new pages to existing ones of the same title, which the briefing had no room for.

    Returns None if such a page has only just appeared or changed.
    """
    titles = {edit.page: name_key(edit.title) for edit in plan.pages if edit.page in plan.new_pages and edit.title}
    namesakes = pages_by_title(session, wiki_id, list(titles.values()))
    for page_id, key in titles.items():
        if (page := namesakes.get(key)) and page.status != "archived":
            if page.change > plan.change:
                return None
            # The planner has not seen that page, so it has no say in its summary.
            unseen = [edit for edit in plan.pages if edit.page == page_id]
            plan = plan.model_copy(update={"edits": [edit for edit in plan.edits if edit not in unseen]})
            plan.new_pages = [other for other in plan.new_pages if other != page_id]
            plan = CheckedPlan.model_validate_json(plan.model_dump_json().replace(page_id, page.id))
    return plan


def similar_content_appeared(session: Session, embedder: Embedder, wiki_id: str, plan: CheckedPlan) -> bool:
    """Whether a page or statement with a similar meaning to one of the plan's has appeared since its briefing."""
    revised = select(Revision.subject_id, Revision.number).where(Revision.wiki_id == wiki_id, Revision.kind == "page")
    revisions = session.exec(revised.where(Revision.change > plan.change)).all()
    if not revisions:
        return False
    planned = [
        _describe_page(edit.title, [write.text for write in plan.writes if write.page_id == edit.page])
        for edit in plan.pages
        if edit.page in plan.new_pages and edit.title
    ]
    created = [page_id for page_id, number in revisions if number == 1][:_MAX_COMPARED] if planned else []
    pages = session.exec(select(Page).where(col(Page.id).in_(created), LISTED)) if created else ()
    recent = [
        _describe_page(page.title, [placed.block.text for placed in Document(page.content).facts()]) for page in pages
    ]
    if _any_alike(embedder, list(product(planned, recent)), _SAME_SUBJECT):
        return True

    fresh = select(Statement.text).where(Statement.wiki_id == wiki_id, Statement.change > plan.change)
    recent = list(session.exec(fresh.where(Statement.state == "current").limit(_MAX_COMPARED)))
    pairs = product([write.text for write in plan.writes if write.text], recent)
    # Statements that conflict share their subject's words, so only the closest few are worth embedding.
    closest = nlargest(_PAIRS_EMBEDDED, pairs, key=_word_overlap)
    return _any_alike(embedder, [pair for pair in closest if _word_overlap(pair) >= _MIN_WORD_OVERLAP], _SAME_TOPIC)


def _word_overlap(pair: tuple[str, str]) -> float:
    first, second = map(statement_stems, pair)
    return len(first & second) / (len(first | second) or 1)


def _describe_page(title: str, statements: list[str]) -> str:
    return " ".join([f"{title}.", *statements[:_OPENING_STATEMENTS]])


def _any_alike(embedder: Embedder, pairs: list[tuple[str, str]], threshold: float) -> bool:
    try:
        return any(_embed(embedder, first) @ _embed(embedder, second) >= threshold for first, second in pairs)
    except EmbedderUnavailableError:
        return True  # planning again costs a call, and a wrong guess a duplicate page


@lru_cache(maxsize=256)  # the plans of one round meet the same new pages
def _embed(embedder: Embedder, text: str) -> Vectors:
    vector: Vectors = embedder.embed([text[:_EMBEDDED_CHARACTERS]])[0]
    return vector


def transcripts_at(session: Session, cursors: Iterable[TranscriptCursor]) -> list[Transcript]:
    """The job's transcripts, provided that each is still waiting at its cursor."""
    transcripts = []
    for cursor in cursors:
        transcript = session.get(Transcript, cursor.transcript_id)
        if transcript is None or transcript.status not in WAITING or cursor_of(transcript) != cursor:
            raise StaleError
        transcripts.append(transcript)
    return transcripts


def cursor_of(transcript: Transcript) -> TranscriptCursor:
    return TranscriptCursor(transcript.id, transcript.version, transcript.next_number, transcript.next_offset)
