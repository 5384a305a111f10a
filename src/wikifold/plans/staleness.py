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
from wikifold.plans.checked import CheckedPlan
from wikifold.plans.jobs import TranscriptCursor
from wikifold.search.embedder import Embedder, EmbedderUnavailableError, Vectors
from wikifold.store.tables import Page, Revision, Statement, Transcript
from wikifold.wiki.pages.editor import current_statements
from wikifold.wiki.pages.lookup import LISTED, pages_by_title

# Cosines above which two statements may conflict, and two new pages may be about one subject.
_SAME_MATTER = 0.75
_SAME_SUBJECT = 0.6
_SHARED_WORDS = 0.4
_PAIRS_EMBEDDED = 2
_MOST_COMPARED = 200
_EMBEDDED_CHARACTERS = 300
_OPENING_STATEMENTS = 5


def named_things_changed(session: Session, plan: CheckedPlan) -> bool:
    """The exact test, made under the wiki's lock: a named block or page has gone, or a page that the plan files on
    has statements that the planner never saw."""
    filed_on = {write.page_id for write in plan.writes}
    named = filed_on | {spot.page_id for spot in plan.spots.values()}
    named |= {edit.page for edits in (plan.pages, plan.moves, plan.names, plan.merges) for edit in edits}
    named = (named | {merge.into for merge in plan.merges}) - set(plan.new_pages)
    pages = session.exec(select(Page).where(col(Page.id).in_(named), LISTED)).all()
    if len(pages) < len(named):
        return True
    for page in (page for page in pages if page.change > plan.change):
        document, statements = Document(page.content), current_statements(session, page.id)
        standing = {statement.id for statement in statements}
        for spot in (spot for spot in plan.spots.values() if spot.page_id == page.id):
            if not document.find(spot.block_hash) or (spot.statement_id and spot.statement_id not in standing):
                return True
        if page.id in filed_on and any(statement.change > plan.change for statement in statements):
            return True
    return False


def reuse_namesakes(session: Session, wiki_id: str, plan: CheckedPlan) -> CheckedPlan | None:
    """The plan, filing on any old page that has a new page's title and that the briefing had no room for.
    None if such a page has only just appeared or changed."""
    titles = {edit.page: name_key(edit.title) for edit in plan.pages if edit.page in plan.new_pages and edit.title}
    namesakes = pages_by_title(session, wiki_id, list(titles.values()))
    for page_id, key in titles.items():
        if (page := namesakes.get(key)) and page.status != "archived":
            if page.change > plan.change:
                return None
            # The planner has not seen that page, so it has no say in its summary.
            plan = plan.model_copy(update={"pages": [edit for edit in plan.pages if edit.page != page_id]})
            plan.new_pages = [other for other in plan.new_pages if other != page_id]
            plan = CheckedPlan.model_validate_json(plan.model_dump_json().replace(page_id, page.id))
    return plan


def alike_has_appeared(session: Session, embedder: Embedder, wiki_id: str, plan: CheckedPlan) -> bool:
    """The test by meaning: a page like one that the plan creates, or a statement like one that it files."""
    revised = select(Revision.subject_id, Revision.number).where(Revision.wiki_id == wiki_id, Revision.kind == "page")
    revisions = session.exec(revised.where(Revision.change > plan.change)).all()
    if not revisions:
        return False
    ours = [
        _about(edit.title, [write.text for write in plan.writes if write.page_id == edit.page])
        for edit in plan.pages
        if edit.page in plan.new_pages and edit.title
    ]
    created = [page_id for page_id, number in revisions if number == 1][:_MOST_COMPARED] if ours else []
    pages = session.exec(select(Page).where(col(Page.id).in_(created), LISTED)) if created else ()
    theirs = [_about(page.title, [placed.block.text for placed in Document(page.content).facts()]) for page in pages]
    if _any_alike(embedder, list(product(ours, theirs)), _SAME_SUBJECT):
        return True

    fresh = select(Statement.text).where(Statement.wiki_id == wiki_id, Statement.change > plan.change)
    theirs = list(session.exec(fresh.where(Statement.state == "current").limit(_MOST_COMPARED)))
    pairs = product([write.text for write in plan.writes if write.text], theirs)
    # Statements that conflict share their subject's words, so only the closest few are worth embedding.
    closest = nlargest(_PAIRS_EMBEDDED, pairs, key=_shared_words)
    return _any_alike(embedder, [pair for pair in closest if _shared_words(pair) >= _SHARED_WORDS], _SAME_MATTER)


def _shared_words(pair: tuple[str, str]) -> float:
    one, other = map(statement_stems, pair)
    return len(one & other) / (len(one | other) or 1)


def _about(title: str, statements: list[str]) -> str:
    return " ".join([f"{title}.", *statements[:_OPENING_STATEMENTS]])


def _any_alike(embedder: Embedder, pairs: list[tuple[str, str]], threshold: float) -> bool:
    try:
        return any(_meaning(embedder, one) @ _meaning(embedder, other) >= threshold for one, other in pairs)
    except EmbedderUnavailableError:
        return True  # planning again costs a call, and a wrong guess a twin page


@lru_cache(maxsize=256)  # the plans of one round meet the same new pages
def _meaning(embedder: Embedder, text: str) -> Vectors:
    vector: Vectors = embedder.embed([text[:_EMBEDDED_CHARACTERS]])[0]
    return vector


class StaleError(Exception):
    """What a job was made for has changed or gone."""


def transcripts_at(session: Session, places: Iterable[TranscriptCursor]) -> list[Transcript]:
    """The job's transcripts, provided that each is still waiting at its place."""
    transcripts = []
    for place in places:
        transcript = session.get(Transcript, place.transcript_id)
        if transcript is None or transcript.status not in WAITING or place_of(transcript) != place:
            raise StaleError
        transcripts.append(transcript)
    return transcripts


def place_of(transcript: Transcript) -> TranscriptCursor:
    return TranscriptCursor(transcript.id, transcript.version, transcript.next_number, transcript.next_offset)
