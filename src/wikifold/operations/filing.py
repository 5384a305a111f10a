"""Operations that steer a wiki's librarian."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlmodel import Session, col, func, select

from wikifold.accounts.access import WikiName, open_transcript, open_wiki, readable_wikis
from wikifold.base.clock import zone_name, zone_named
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Name
from wikifold.llm import holds, spending
from wikifold.llm.holds import LibrarianStatus, librarian_status
from wikifold.services.context import RequestContext
from wikifold.store.tables import Evidence, Page, Statement, Transcript, Wiki
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.receipts import Receipt, store_receipt, stored_receipt
from wikifold.wiki.transcripts.intake import requeue


class Requeued(BaseModel):
    requeued: int = Field(description="Transcripts that are pending again.")


class WikiStatus(LibrarianStatus):
    wiki_id: str
    name: str
    pages: int


class ServiceStatus(BaseModel):
    url: str
    time_zone: str
    librarian: str
    temporal: str
    temporal_ui: str
    search: dict[str, str | int]
    spent_today: float
    daily_budget: float
    wikis: list[WikiStatus]


def retry_transcripts(ctx: RequestContext, wiki: WikiName, transcript_id: Name | None = None) -> Requeued:
    """File again every failed transcript of a wiki, or one that failed, was undone or had statements left out."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        if transcript_id:
            transcripts: Sequence[Transcript] = [open_transcript(session, ctx, transcript_id, write=True)]
        else:
            failed = select(Transcript).where(Transcript.wiki_id == row.id, Transcript.status == "failed")
            transcripts = session.exec(failed).all()
        requeued = sum(_retry(transcript) for transcript in transcripts)
    for wiki_id in {transcript.wiki_id for transcript in transcripts}:
        ctx.services.wake(wiki_id)
    return Requeued(requeued=requeued)


def refile(ctx: RequestContext, wiki: WikiName) -> Requeued:
    """Have the model file again what the local librarian quoted. What people wrote, reworded or deleted stays so."""
    if not ctx.services.settings.has_model:
        raise InvalidInputError("Refiling needs a model. Set ANTHROPIC_API_KEY or WIKIFOLD_MODEL, and restart.")
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        transcripts = quoted_transcripts(session, row)
        for transcript in transcripts:
            transcript.refiling = transcript.backlog = True
            transcript.queued_at = transcript.said_at
            _rewind(transcript, 1, Receipt(**stored_receipt(transcript).model_dump(include={"redacted", "warning"})))
    ctx.services.wake(row.id)
    return Requeued(requeued=len(transcripts))


def pause_filing(ctx: RequestContext, wiki: WikiName, paused: bool = True) -> LibrarianStatus:
    """Pause a wiki's librarian, or resume it with paused=false. Transcripts are still accepted meanwhile."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        if paused:
            holds.pause(row, ctx.user_name)
        else:
            holds.release(row)
        status = librarian_status(session, ctx.services.settings, row)
    ctx.services.wake(row.id)
    return status


def quoted_transcripts(session: Session, wiki: Wiki) -> Sequence[Transcript]:
    """The transcripts that still have a quote on a listed page: not those undone, or on archived or deleted pages."""
    shown = select(Evidence.transcript_id).join(Statement).join(Page).where(Statement.wiki_id == wiki.id, LISTED)
    shown = shown.where(col(Statement.quoted), ~col(Statement.by_hand), Statement.state == "current")
    return session.exec(select(Transcript).where(col(Transcript.id).in_(shown), Transcript.status != "pending")).all()


def get_status(ctx: RequestContext) -> ServiceStatus:
    """What the librarian is doing in each of your wikis, and what it has spent today."""
    settings = ctx.services.settings
    with ctx.services.database.reading() as session:
        wikis = [
            WikiStatus(
                **dict(librarian_status(session, settings, wiki)),
                wiki_id=wiki.id,
                name=wiki.name,
                pages=session.exec(select(func.count()).where(Page.wiki_id == wiki.id, LISTED)).one(),
            )
            for wiki in readable_wikis(session, ctx)
        ]
        spent = round(spending.spending_seen_by(session, ctx), 4)
    return ServiceStatus(
        time_zone=zone_name(zone_named()),
        url=ctx.services.url,
        librarian=settings.model,
        temporal=ctx.services.temporal.state,
        temporal_ui=ctx.services.temporal.ui_url if ctx.administrator else "",
        search=ctx.services.search.health(),
        spent_today=spent,
        daily_budget=settings.daily_budget,
        wikis=wikis,
    )


def _retry(transcript: Transcript) -> bool:
    """Queue a transcript again if it failed or had statements left out. Returns whether it was queued."""
    receipt = stored_receipt(transcript)
    starts = [entry.retry_from for entry in receipt.left_out if entry.retry_from]
    if transcript.status != "failed" and not (transcript.status == "ingested" and starts):
        return False
    receipt.left_out = [entry for entry in receipt.left_out if not entry.retry_from]
    earliest = min(starts, default=transcript.next_number)
    _rewind(transcript, earliest if earliest < transcript.next_number else None, receipt)
    return True


def _rewind(transcript: Transcript, number: int | None, receipt: Receipt) -> None:
    """Queue a transcript again, from an earlier message if one is given. What is filed twice becomes a confirmation."""
    if number is not None:
        transcript.next_number, transcript.next_offset = number, 0
    transcript.version += 1  # no plan made before now may be committed
    store_receipt(transcript, receipt)
    requeue(transcript)
