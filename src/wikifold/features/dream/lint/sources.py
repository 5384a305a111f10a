"""Statements that have lost their source, and transcripts that have not reached the wiki."""

from collections.abc import Iterator
from datetime import timedelta

from sqlmodel import col, func, select

from wikifold.base.clock import day, now
from wikifold.base.text import plural
from wikifold.base.vocabulary import WAITING
from wikifold.features.dream.findings import NewFinding, found
from wikifold.features.dream.repairs.plan import Repair, Retire, address
from wikifold.features.dream.snapshot import WikiSnapshot
from wikifold.store.tables import Change, Evidence, Message, Statement, Transcript

_OVERDUE = timedelta(hours=1)


def lost_sources(survey: WikiSnapshot) -> Iterator[NewFinding]:
    session, wiki_id = survey.session, survey.wiki.id
    rows = select(Transcript.id, Transcript.last_number, Transcript.status).where(Transcript.wiki_id == wiki_id)
    transcripts = {transcript_id: (last, status) for transcript_id, last, status in session.exec(rows)}
    replaced = select(Message.transcript_id, Message.number).join(Transcript).where(Transcript.wiki_id == wiki_id)
    retired = set(session.exec(replaced.where(Message.retired)))
    bare = select(Statement.id).where(Statement.wiki_id == wiki_id, Statement.state == "current", Statement.reworded)
    sourceless = set(session.exec(bare.where(~select(Evidence).where(Evidence.statement_id == Statement.id).exists())))

    def is_gone(transcript_id: str, message: int) -> bool:
        last, status = transcripts.get(transcript_id, (0, ""))
        # Until an edited transcript is filed again, the librarian has yet to have its say.
        return message > last or ((transcript_id, message) in retired and status not in WAITING)

    for page_id, sheet in survey.sheets.items():
        lost = set()
        for placed in sheet.document.facts() if "Transcript:" in sheet.page.content else ():
            citations = placed.block.all_citations
            if citations and all(is_gone(one.transcript_id, one.message) for one in citations):
                lost.add(placed.block.hash)
        for fact in sheet.opened.statements if lost or sourceless else ():
            if fact.block_hash in lost or fact.statement_id in sourceless:
                yield found(
                    "source_gone",
                    [address(fact)],
                    f"A statement on Page:{page_id} rests on a message that was forgotten or edited away.",
                    facts=[fact],
                    repairs=[Repair(does="Move it to the timeline", retire=[Retire(statement=address(fact))])],
                    doubtful=True,
                )


def unfiled_transcripts(survey: WikiSnapshot) -> Iterator[NewFinding]:
    own = col(Transcript.wiki_id) == survey.wiki.id
    for transcript_id in survey.session.exec(select(Transcript.id).where(own, Transcript.status == "failed")):
        says = f"Transcript:{transcript_id} could not be filed. Its receipt says why, and it can be retried."
        yield found("unfiled_transcript", [transcript_id], says)
    overdue = (own, col(Transcript.status).in_(WAITING), col(Transcript.created_at) < now() - _OVERDUE)
    waiting = select(func.count(), func.min(Transcript.created_at)).where(*overdue)
    count, since = survey.session.exec(waiting).one()
    if count and (survey.wiki.hold_code or not _has_filed_lately(survey)):
        says = f"Filing is behind: {plural(count, 'transcript')} waiting, the first since {day(since)}."
        yield found("unfiled_transcript", [since.isoformat()], says)


def _has_filed_lately(survey: WikiSnapshot) -> bool:
    """A long backlog that is moving is no fault, nor is an old transcript that has just grown."""
    latest = survey.session.get_one(Change, (survey.wiki.id, survey.wiki.change_count))
    return latest.at > now() - _OVERDUE
