"""What the list of wikis, the inbox, the review queue and the settings show."""

from collections import Counter
from dataclasses import dataclass
from typing import IO

from sqlalchemy import func
from sqlmodel import col, select

from wikifold.accounts.access import open_wiki, reachable_wikis, role_in
from wikifold.base.clock import day, now
from wikifold.base.errors import InvalidInputError, NotFoundError
from wikifold.features.dream.disputes import count_by_state
from wikifold.features.dream.findings import Kind
from wikifold.features.dream.runs import headline, latest_runs
from wikifold.llm.holds import LibrarianStatus, librarian_status, spending_seen_by
from wikifold.markdown.comments import without_comments
from wikifold.operations.dream import Findings, list_findings, schedule_of
from wikifold.operations.imports import Imported, import_files
from wikifold.operations.wikis import WikiHead, create_wiki, find_wiki, list_wikis
from wikifold.services.context import RequestContext
from wikifold.store.schedules import ScheduleView
from wikifold.store.tables import Page, Spending, Transcript
from wikifold.store.tables.dream import DreamRun, FindingState
from wikifold.web.views.frame import Frame, frame_of
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.receipts import Receipt, stored_receipt
from wikifold.wiki.transcripts.visibility import IS_VISIBLE

_RUNS_SHOWN = 7

FIRST_WIKI = "My conversations"

_QUEUE_SHOWN = 20
_FILED_SHOWN = 6


@dataclass(frozen=True)
class Home:
    wikis: list[tuple[WikiHead, int, LibrarianStatus]]  # each with its number of pages
    next_cursor: str | None


def read_home(ctx: RequestContext, cursor: str | None) -> Home:
    listing = list_wikis(ctx, cursor)
    with ctx.services.database.reading() as session:
        wikis = [
            (
                wiki.model_copy(update={"description": without_comments(wiki.description)}),
                session.exec(select(func.count()).where(Page.wiki_id == wiki.wiki_id, LISTED)).one(),
                librarian_status(session, ctx.services.settings, open_wiki(session, ctx, wiki.wiki_id)),
            )
            for wiki in listing.wikis
        ]
    return Home(wikis, listing.next_cursor)


@dataclass(frozen=True)
class Review:
    frame: Frame
    listing: Findings
    in_state: dict[str, int]
    schedule: ScheduleView
    is_owner: bool
    runs: list[tuple[DreamRun, str]]  # each with its headline


def read_review(ctx: RequestContext, wiki: str, state: FindingState, kind: Kind | None, cursor: str | None) -> Review:
    listing = list_findings(ctx, wiki, state, kind, cursor)
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        return Review(
            frame=frame_of(session, ctx, row),
            listing=listing,
            in_state=count_by_state(session, row.id),
            schedule=schedule_of(session, row.id),
            is_owner=role_in(session, ctx, row.id) == "owner",
            runs=[(run, headline(run)) for run in latest_runs(session, row.id, _RUNS_SHOWN)],
        )


def wiki_names(ctx: RequestContext) -> dict[str, str]:
    """The names of the caller's wikis, by id. Wikis that share a name are told apart by their ids."""
    with ctx.services.database.reading() as session:
        wikis = reachable_wikis(session, ctx)
    own_ids = {wiki.id for wiki in wikis if wiki.owner_id == ctx.user_id}
    name_counts = Counter(wiki.name_key for wiki in wikis)
    return {
        wiki.id: wiki.name if name_counts[wiki.name_key] == 1 or wiki.id in own_ids else f"{wiki.name} ({wiki.id})"
        for wiki in wikis
    }


def read_sharing(ctx: RequestContext, wiki: str) -> tuple[Frame, bool]:
    """The frame of the sharing screen, and whether the caller may change who the wiki is shared with."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        return frame_of(session, ctx, row), role_in(session, ctx, row.id) == "owner" and not ctx.scope.limited


# What is waiting to be filed, what has failed, and what filing has cost.


@dataclass(frozen=True)
class Inbox:
    frame: Frame
    waiting: list[Transcript]
    failed: list[tuple[Transcript, Receipt]]
    filed: list[tuple[Transcript, Receipt]]
    spent_here: float  # dollars today
    spent_total: float
    daily_budget: float
    temporal: str


def read_inbox(ctx: RequestContext, wiki: str) -> Inbox:
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        in_wiki = select(Transcript).where(Transcript.wiki_id == row.id)
        queue = in_wiki.order_by(col(Transcript.backlog), col(Transcript.queued_at)).limit(_QUEUE_SHOWN)
        latest = in_wiki.where(Transcript.status == "ingested", IS_VISIBLE).order_by(col(Transcript.created_at).desc())
        spending = session.get(Spending, (day(now()), row.id))
        return Inbox(
            frame=frame_of(session, ctx, row),
            waiting=[
                transcript
                for status in ("ingesting", "pending")
                for transcript in session.exec(queue.where(Transcript.status == status))
            ][:_QUEUE_SHOWN],
            failed=[
                (transcript, stored_receipt(transcript))
                for transcript in session.exec(queue.where(Transcript.status == "failed"))
            ],
            filed=[(transcript, stored_receipt(transcript)) for transcript in session.exec(latest.limit(_FILED_SHOWN))],
            spent_here=spending.cost if spending else 0,
            spent_total=spending_seen_by(session, ctx),
            daily_budget=ctx.services.settings.daily_budget,
            temporal=ctx.services.temporal.state,
        )


def import_conversations(ctx: RequestContext, wiki: str | None, files: list[tuple[str, IO[bytes]]]) -> Imported:
    """Imports files or pasted text. Someone who has no wiki yet names none, and is given one."""
    if wiki is None:
        try:
            wiki = find_wiki(ctx, FIRST_WIKI).wiki_id
        except NotFoundError:
            wiki = create_wiki(ctx, FIRST_WIKI).wiki_id
    imported = import_files(ctx, wiki, files)
    if not imported.transcripts:
        raise InvalidInputError(" ".join([*imported.problems, *imported.notices][:5]) or "That holds no conversation.")
    return imported
