"""Chooses the jobs that a wiki's librarian takes next. Claiming only reads, so a crash strands nothing."""

import math
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from cachetools import LRUCache, cachedmethod
from sqlalchemy import bindparam, true, union
from sqlmodel import Session, col, func, select

from wikifold.base.clock import now
from wikifold.base.language.terms import count_stems
from wikifold.base.vocabulary import WAITING
from wikifold.librarian.briefing.windows import cut_window
from wikifold.librarian.planners.protocol import Planner
from wikifold.llm.holds import seconds_held
from wikifold.plans.jobs import ClaimedJobs, Job, TranscriptCursor
from wikifold.plans.staleness import cursor_of
from wikifold.services.context import Services
from wikifold.store.tables import Page, Transcript, Wiki
from wikifold.wiki.pages.lookup import LISTED

_LOOKAHEAD_PER_SLOT = 20  # the further a backlog is read ahead, the more of it shares calls
_SAME_SUBJECT = 0.3  # the cosine between two conversations' words
_HOME_PAGE_SCORE = 0.25  # search's score for a page that a conversation will probably go to

_NEXT_TRANSCRIPTS = (
    select(Transcript)
    .where(Transcript.wiki_id == bindparam("wiki"), Transcript.status == bindparam("status"))
    .where(col(Transcript.reserved_until).is_(None) | (col(Transcript.reserved_until) <= bindparam("now")))
    .order_by(col(Transcript.backlog), col(Transcript.queued_at), col(Transcript.id))
    .limit(bindparam("limit"))
)
_UNTIDY_PAGE = select(Page.id).where(col(Page.untidy) == true(), Page.wiki_id == bindparam("wiki"), LISTED).limit(1)


_Weights = dict[str, float]  # by stem, scaled to unit length


@dataclass
class _NextWindow:
    """A transcript's next window, as far as scheduling cares."""

    tokens: int
    is_last: bool  # the window is all that is left of it
    text: str
    stems: Counter[str]
    home_page: str | None = None  # the page that it most likely goes to, or "", once that has been searched for


@dataclass
class _Lane:
    """The transcripts on one subject. They are filed strictly in order, several to a call where they fit."""

    job: Job
    home_page: str
    stem_weights: list[_Weights]
    room: int  # tokens; none once a transcript has had to wait, since no later one may pass it


class Queue:
    def __init__(self, services: Services, planner: Planner) -> None:
        self._services, self._planner = services, planner
        self._windows: LRUCache[tuple[TranscriptCursor, int], _NextWindow] = LRUCache(maxsize=512)
        self._lock = threading.Lock()

    def claim(self, wiki_id: str, slots: int) -> ClaimedJobs:
        slots = max(min(slots, self._planner.max_jobs), 1)
        lookahead = slots * (_LOOKAHEAD_PER_SLOT if self._planner.transcripts_per_job > 1 else 1)
        with self._services.database.reading() as session:
            wiki = session.get(Wiki, wiki_id)
            if wiki is None:
                return ClaimedJobs(wiki_gone=True)
            if (hold_seconds := seconds_held(wiki)) != 0:
                return ClaimedJobs(hold=wiki.hold_code or "", wait_seconds=hold_seconds)
            waiting = _load_waiting(session, wiki_id, lookahead)
            is_live = bool(waiting) and not waiting[0].backlog
            if is_live:  # it must not wait while a backlog is sorted
                waiting = waiting[: max(sum(not transcript.backlog for transcript in waiting), slots)]
            untidy_page = None if is_live else session.exec(_UNTIDY_PAGE, params={"wiki": wiki_id}).first()
            if not waiting and not untidy_page:
                return ClaimedJobs(wait_seconds=_seconds_until_unreserved(session, wiki_id))
            tidy_jobs = [Job(wiki_id, page_id=untidy_page)] if untidy_page else []
            if len(waiting) + len(tidy_jobs) == 1 or slots <= len(tidy_jobs):
                return ClaimedJobs(tidy_jobs or [Job(wiki_id, [cursor_of(waiting[0])], live=is_live)])
            window_tokens = self._planner.budget().window
            windows = [self._next_window(session, transcript, window_tokens) for transcript in waiting]
        # Search needs a connection of its own, so ours has been given back.
        filing_jobs = self._group_into_jobs(waiting, windows, window_tokens, untidy_page)
        return ClaimedJobs((tidy_jobs + filing_jobs)[:slots])

    def _group_into_jobs(
        self, waiting: list[Transcript], windows: list[_NextWindow], window_tokens: int, busy_page: str | None
    ) -> list[Job]:
        """Group transcripts into jobs that should not collide. The commit checks, so a wrong guess costs one call."""
        lanes: list[_Lane] = []
        for transcript, window, weights in zip(waiting, windows, _weigh_stems(windows), strict=True):
            may_share = window.is_last and not transcript.window_halvings and window.tokens <= window_tokens // 3
            related = [lane for lane in lanes if any(_are_alike(weights, other) for other in lane.stem_weights)]
            # Words are cheap to compare, so search is asked only about a conversation that they don't place.
            if not related:
                home_page = self._find_home_page(transcript.wiki_id, window)
                if home_page == busy_page:
                    continue
                related = [lane for lane in lanes if home_page and lane.home_page == home_page]
                if not related:
                    job = Job(transcript.wiki_id, [cursor_of(transcript)], live=not transcript.backlog)
                    lanes.append(_Lane(job, home_page, [weights], window_tokens - window.tokens if may_share else 0))
                    continue
                related[0].stem_weights.append(weights)
            lane = related[0]
            fits = may_share and window.tokens <= lane.room and len(lane.job.places) < self._planner.transcripts_per_job
            if fits and len(related) == 1 and lane.job.live != transcript.backlog:
                lane.job.places.append(cursor_of(transcript))
                lane.room -= window.tokens
            else:
                for lane in related:
                    lane.room = 0
        return [lane.job for lane in lanes]

    @cachedmethod(
        lambda self: self._windows,
        key=lambda _self, _session, transcript, _window: (cursor_of(transcript), transcript.last_number),
        lock=lambda self: self._lock,
    )
    def _next_window(self, session: Session, transcript: Transcript, window_tokens: int) -> _NextWindow:
        cut = cut_window(session, transcript, window_tokens)
        text = f"{transcript.title}\n{cut.text}"
        return _NextWindow(cut.tokens, cut.is_last, text, count_stems(text))

    def _find_home_page(self, wiki_id: str, window: _NextWindow) -> str:
        if window.home_page is None:
            related = self._services.search.related_pages(wiki_id, window.text, 1)
            window.home_page = next((page for page, score in related if score >= _HOME_PAGE_SCORE), "")
        return window.home_page


def _weigh_stems(windows: list[_NextWindow]) -> Iterator[_Weights]:
    """Weigh each transcript's stems by how rare they are among those waiting."""
    document_frequency = Counter(term for window in windows for term in window.stems)
    rarity = {term: math.log((len(windows) + 2) / count) for term, count in document_frequency.items()}
    for window in windows:
        weights = {term: (1 + math.log(count)) * rarity[term] for term, count in window.stems.items()}
        length = math.hypot(*weights.values())
        # A stem that no other transcript has adds nothing to any cosine.
        yield {term: weight / length for term, weight in weights.items() if document_frequency[term] > 1}


def _are_alike(first: _Weights, second: _Weights) -> bool:
    return sum([first[term] * second[term] for term in first.keys() & second.keys()]) >= _SAME_SUBJECT


def _load_waiting(session: Session, wiki_id: str, limit: int) -> list[Transcript]:
    """The waiting transcripts: live ones, then the backlog, oldest first. A query per status lets the index sort."""
    parameters = {"wiki": wiki_id, "now": now(), "limit": limit}
    transcripts = [
        row for status in WAITING for row in session.exec(_NEXT_TRANSCRIPTS, params=parameters | {"status": status})
    ]
    return sorted(transcripts, key=lambda transcript: (transcript.backlog, transcript.queued_at, transcript.id))[:limit]


def _seconds_until_unreserved(session: Session, wiki_id: str) -> float | None:
    """Seconds until a caller's earliest reservation expires and the librarian may take that transcript."""
    query = select(func.min(Transcript.reserved_until)).where(
        Transcript.wiki_id == wiki_id, Transcript.status == "pending"
    )
    until: datetime | None = session.exec(query).one()
    return max((until - now()).total_seconds(), 0.01) if until else None


def wikis_with_work(session: Session) -> set[str]:
    """The ids of the wikis that have work and are not on hold, for the sweep."""
    waiting = select(Transcript.wiki_id).where(col(Transcript.status).in_(WAITING))
    untidy = select(Page.wiki_id).where(col(Page.untidy) == true(), LISTED)
    not_held = col(Wiki.hold_code).is_(None) | (col(Wiki.hold_until) <= now())
    return set(session.exec(select(Wiki.id).where(col(Wiki.id).in_(union(waiting, untidy)), not_held)))
