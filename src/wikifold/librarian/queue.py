"""The claim: which jobs a wiki's librarian takes next. It only reads, so a crash strands nothing."""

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
from wikifold.base.settings import LOCAL
from wikifold.base.vocabulary import WAITING
from wikifold.librarian.briefing.windows import cut_window
from wikifold.llm.budgets import Budget
from wikifold.llm.holds import seconds_held
from wikifold.plans.jobs import ClaimedJobs, Job, TranscriptCursor
from wikifold.plans.staleness import place_of
from wikifold.services.context import Services
from wikifold.store.tables import Page, Transcript, Wiki
from wikifold.wiki.pages.lookup import LISTED

_LOOKAHEAD_PER_SLOT = 20  # the further a backlog is read ahead, the more of it shares calls
_TRANSCRIPTS_PER_CALL = 5
_SAME_SUBJECT = 0.3  # the cosine between two talks' words
_AT_HOME = 0.25  # search's score for a page that a talk will probably go to

_NEXT = (
    select(Transcript)
    .where(Transcript.wiki_id == bindparam("wiki"), Transcript.status == bindparam("status"))
    .where(col(Transcript.reserved_until).is_(None) | (col(Transcript.reserved_until) <= bindparam("now")))
    .order_by(col(Transcript.backlog), col(Transcript.queued_at), col(Transcript.id))
    .limit(bindparam("limit"))
)
_UNTIDY = select(Page.id).where(col(Page.untidy) == true(), Page.wiki_id == bindparam("wiki"), LISTED).limit(1)


_Weights = dict[str, float]  # of a talk's stems, to unit length


@dataclass
class _WaitingTranscript:
    """A transcript's next window, as far as scheduling cares."""

    tokens: int
    whole: bool  # the window is all that is left of it
    text: str
    stems: Counter[str]
    home: str | None = None  # the page that it most likely goes to, or "", once that has been searched for


@dataclass
class _Lane:
    """One subject. Its transcripts are filed strictly in order, several to a call where they fit."""

    job: Job
    home: str
    wordings: list[_Weights]
    room: int  # tokens; none once a transcript has had to wait, since no later one may pass it


class Queue:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._talks: LRUCache[tuple[TranscriptCursor, int], _WaitingTranscript] = LRUCache(maxsize=512)
        self._lock = threading.Lock()

    def claim(self, wiki_id: str, slots: int) -> ClaimedJobs:
        settings = self._services.settings
        # One slot is left to other wikis. The local planner gains nothing by sharing the processor with itself.
        slots = 1 if settings.model == LOCAL else max(min(slots, settings.concurrency - 1), 1)
        with self._services.database.reading() as session:
            wiki = session.get(Wiki, wiki_id)
            if wiki is None:
                return ClaimedJobs(wiki_gone=True)
            if (held := seconds_held(wiki)) != 0:
                return ClaimedJobs(hold=wiki.hold_code or "", wait_seconds=held)
            waiting = _waiting(session, wiki_id, 1 if settings.model == LOCAL else slots * _LOOKAHEAD_PER_SLOT)
            is_live = bool(waiting) and not waiting[0].backlog
            if is_live:  # it must not wait while a backlog is sorted
                waiting = waiting[: max(sum(not transcript.backlog for transcript in waiting), slots)]
            untidy = None if is_live else session.exec(_UNTIDY, params={"wiki": wiki_id}).first()
            if not waiting and not untidy:
                return ClaimedJobs(wait_seconds=_seconds_reserved(session, wiki_id))
            tidying = [Job(wiki_id, page_id=untidy)] if untidy else []
            if len(waiting) + len(tidying) == 1 or slots <= len(tidying):
                return ClaimedJobs(tidying or [Job(wiki_id, [place_of(waiting[0])], live=is_live)])
            budget = Budget.of(settings)
            talks = [self._talk(session, transcript, budget.window) for transcript in waiting]
        # Search needs a connection of its own, so ours has been given back.
        return ClaimedJobs(tidying + self._side_by_side(waiting, talks, budget.window, untidy)[: slots - len(tidying)])

    def _side_by_side(
        self, waiting: list[Transcript], talks: list[_WaitingTranscript], window: int, busy_page: str | None
    ) -> list[Job]:
        """A guess at what won't collide. The commit finds out for certain, so a wrong guess costs only a call."""
        lanes: list[_Lane] = []
        for transcript, talk, weights in zip(waiting, talks, _weigh(talks), strict=True):
            may_share = talk.whole and not transcript.window_halvings and talk.tokens <= window // 3
            related = [lane for lane in lanes if any(_are_alike(weights, other) for other in lane.wordings)]
            # Words are cheap to compare, so search is asked only about a talk that they don't place.
            if not related:
                home = self._home(transcript.wiki_id, talk)
                if home == busy_page:
                    continue
                related = [lane for lane in lanes if home and lane.home == home]
                if not related:
                    job = Job(transcript.wiki_id, [place_of(transcript)], live=not transcript.backlog)
                    lanes.append(_Lane(job, home, [weights], window - talk.tokens if may_share else 0))
                    continue
                related[0].wordings.append(weights)
            lane = related[0]
            fits = may_share and talk.tokens <= lane.room and len(lane.job.places) < _TRANSCRIPTS_PER_CALL
            if fits and len(related) == 1 and lane.job.live != transcript.backlog:
                lane.job.places.append(place_of(transcript))
                lane.room -= talk.tokens
            else:
                for lane in related:
                    lane.room = 0
        return [lane.job for lane in lanes]

    @cachedmethod(
        lambda self: self._talks,
        key=lambda _self, _session, transcript, _window: (place_of(transcript), transcript.last_number),
        lock=lambda self: self._lock,
    )
    def _talk(self, session: Session, transcript: Transcript, window: int) -> _WaitingTranscript:
        cut = cut_window(session, transcript, window)
        text = f"{transcript.title}\n{cut.text}"
        return _WaitingTranscript(cut.tokens, cut.is_last, text, count_stems(text))

    def _home(self, wiki_id: str, talk: _WaitingTranscript) -> str:
        if talk.home is None:
            related = self._services.search.related_pages(wiki_id, talk.text, 1)
            talk.home = next((page for page, score in related if score >= _AT_HOME), "")
        return talk.home


def _weigh(talks: list[_WaitingTranscript]) -> Iterator[_Weights]:
    """Each talk's words, by how rare they are among those waiting."""
    spread = Counter(term for talk in talks for term in talk.stems)
    rarity = {term: math.log((len(talks) + 2) / count) for term, count in spread.items()}
    for talk in talks:
        weights = {term: (1 + math.log(count)) * rarity[term] for term, count in talk.stems.items()}
        length = math.hypot(*weights.values())
        # A word that no other talk has makes none alike.
        yield {term: weight / length for term, weight in weights.items() if spread[term] > 1}


def _are_alike(one: _Weights, other: _Weights) -> bool:
    return sum([one[term] * other[term] for term in one.keys() & other.keys()]) >= _SAME_SUBJECT


def _waiting(session: Session, wiki_id: str, limit: int) -> list[Transcript]:
    """Live transcripts as they came, then the backlog, oldest first. A query per status lets the index sort."""
    parameters = {"wiki": wiki_id, "now": now(), "limit": limit}
    found = [row for status in WAITING for row in session.exec(_NEXT, params=parameters | {"status": status})]
    return sorted(found, key=lambda transcript: (transcript.backlog, transcript.queued_at, transcript.id))[:limit]


def _seconds_reserved(session: Session, wiki_id: str) -> float | None:
    """Until the first transcript that a caller has reserved falls to the librarian."""
    query = select(func.min(Transcript.reserved_until)).where(
        Transcript.wiki_id == wiki_id, Transcript.status == "pending"
    )
    until: datetime | None = session.exec(query).one()
    return max((until - now()).total_seconds(), 0.01) if until else None


def wikis_with_work(session: Session) -> set[str]:
    """For the sweep: wikis that have work and that no hold keeps from it."""
    waiting = select(Transcript.wiki_id).where(col(Transcript.status).in_(WAITING))
    untidy = select(Page.wiki_id).where(col(Page.untidy) == true(), LISTED)
    free = col(Wiki.hold_code).is_(None) | (col(Wiki.hold_until) <= now())
    return set(session.exec(select(Wiki.id).where(col(Wiki.id).in_(union(waiting, untidy)), free)))
