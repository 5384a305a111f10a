"""Finds statements that have lost their source, and transcripts that have not been filed."""

from collections.abc import Iterator
from datetime import timedelta

from sqlmodel import col, func, select

from wikifold.base.clock import day, now
from wikifold.base.text import plural
from wikifold.base.vocabulary import WAITING
from wikifold.features.dream.findings import NewFinding, new_finding
from wikifold.features.dream.repairs import address
from wikifold.features.dream.snapshot import WikiSnapshot
from wikifold.plans.edits.statements import Retire
from wikifold.plans.plan import Repair
from wikifold.store.tables import Change, Evidence, Message, Statement, Transcript

_OVERDUE = timedelta(hours=1)


def lost_sources(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    session, wiki_id = snapshot.session, snapshot.wiki.id
    rows = select(Transcript.id, Transcript.last_number, Transcript.status).where(Transcript.wiki_id == wiki_id)
    transcripts = {transcript_id: (last, status) for transcript_id, last, status in session.exec(rows)}
    replaced = select(Message.transcript_id, Message.number).join(Transcript).where(Transcript.wiki_id == wiki_id)
    retired = set(session.exec(replaced.where(Message.retired)))
    reworded = select(Statement.id).where(
        Statement.wiki_id == wiki_id, Statement.state == "current", Statement.reworded
    )
    sourceless = set(
        session.exec(reworded.where(~select(Evidence).where(Evidence.statement_id == Statement.id).exists()))
    )

    def is_gone(transcript_id: str, message: int) -> bool:
        last, status = transcripts.get(transcript_id, (0, ""))
        # An edited transcript's old messages count as gone only once it has been filed again.
        return message > last or ((transcript_id, message) in retired and status not in WAITING)

    for page_id, page_snapshot in snapshot.pages.items():
        lost = set()
        for placed in page_snapshot.document.facts() if "Transcript:" in page_snapshot.page.content else ():
            citations = placed.block.all_citations
            if citations and all(is_gone(citation.transcript_id, citation.message) for citation in citations):
                lost.add(placed.block.hash)
        for statement in page_snapshot.opened.statements if lost or sourceless else ():
            if statement.block_hash in lost or statement.statement_id in sourceless:
                yield new_finding(
                    "source_gone",
                    [address(statement)],
                    f"A statement on Page:{page_id} rests on a message that was forgotten or edited away.",
                    statements=[statement],
                    repairs=[Repair(does="Move it to the timeline", retire=[Retire(statement=address(statement))])],
                    doubtful=True,
                )


def unfiled_transcripts(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    in_wiki = col(Transcript.wiki_id) == snapshot.wiki.id
    for transcript_id in snapshot.session.exec(select(Transcript.id).where(in_wiki, Transcript.status == "failed")):
        says = f"Transcript:{transcript_id} could not be filed. Its receipt says why, and it can be retried."
        yield new_finding("unfiled_transcript", [transcript_id], says)
    overdue = (in_wiki, col(Transcript.status).in_(WAITING), col(Transcript.created_at) < now() - _OVERDUE)
    waiting = select(func.count(), func.min(Transcript.created_at)).where(*overdue)
    count, since = snapshot.session.exec(waiting).one()
    if count and (snapshot.wiki.hold_code or not _has_filed_lately(snapshot)):
        says = f"Filing is behind: {plural(count, 'transcript')} waiting, the first since {day(since)}."
        yield new_finding("unfiled_transcript", [since.isoformat()], says)


def _has_filed_lately(snapshot: WikiSnapshot) -> bool:
    """Whether the wiki changed recently. A moving backlog is no problem, nor is an old transcript that just grew."""
    latest = snapshot.session.get_one(Change, (snapshot.wiki.id, snapshot.wiki.change_count))
    return latest.at > now() - _OVERDUE
