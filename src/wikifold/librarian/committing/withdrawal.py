"""Takes statements off their pages when their source no longer stands. The timeline keeps their words."""

from collections.abc import Sequence

from sqlmodel import col, select

from wikifold.librarian.checking.checked import CheckedPlan
from wikifold.librarian.checking.grounding import find_quote, sentence_around
from wikifold.librarian.committing.workbench import Workbench
from wikifold.librarian.jobs import Place
from wikifold.pages.editor import citations_for, cite, predecessors
from wikifold.pages.lookup import LISTED
from wikifold.pages.ordering import date_of, newest
from wikifold.store.tables import Evidence, Message, Page, Statement, evidence_from

_OF_ITS_MESSAGE = (col(Message.transcript_id) == Evidence.transcript_id) & (col(Message.number) == Evidence.message)
_WITH_MESSAGES = select(Evidence).join(Message, _OF_ITS_MESSAGE)


def withdraw_retired(bench: Workbench, transcript_id: str) -> int:
    """Settle the statements that cite messages since edited or rewound. Returns how many had no other source."""
    session = bench.session
    outdated = session.exec(_WITH_MESSAGES.where(Evidence.transcript_id == transcript_id, col(Message.retired))).all()
    if not outdated:
        return 0
    live = select(Message).where(Message.transcript_id == transcript_id, ~col(Message.retired))
    replacements = session.exec(live.where(Message.number > min(item.message for item in outdated))).all()
    withdrawn = 0
    for item in outdated:
        statement = session.get_one(Statement, item.statement_id)
        if statement.state != "current" or statement.by_hand:
            continue
        if renewed := _said_again(item, session.get_one(Message, (transcript_id, item.message)), replacements):
            bench.confirm(statement, [renewed])
        withdrawn += _settle(bench, statement, item)
    return withdrawn


def _settle(bench: Workbench, statement: Statement, retired: Evidence) -> bool:
    """Without that message a statement may have no source, or be older than one that it had superseded."""
    session = bench.session
    earlier = [one for one in predecessors(session, statement) if one.by_hand or standing_evidence(bench, one)]
    heir = newest(earlier)
    standing = standing_evidence(bench, statement)
    if not standing:
        why = "Withdrawn, as its message was edited or rewound"
        if heir:
            bench.give_way(statement, heir, why, superseded=False)
        else:
            bench.retire(statement, why)
        return True
    citations = [citation for citation in bench.placed(statement).block.citations if citation != cite(retired)]
    if len(bench.editor(statement.page_id).statements_in(statement.block_hash)) == 1:
        bench.recite(statement, citations or citations_for(statement.text, standing)[:1])
    statement.said_at = date_of(standing)
    if heir and newest([statement, heir], statement) is heir:
        bench.give_way(statement, heir, "Superseded", superseded=True)
    return False


def standing_evidence(bench: Workbench, statement: Statement) -> Sequence[Evidence]:
    """From messages that have not been edited or rewound."""
    return bench.session.exec(_WITH_MESSAGES.where(Evidence.statement_id == statement.id, ~col(Message.retired))).all()


def withdraw_quotes(bench: Workbench, plan: CheckedPlan, start: Place, end: Place) -> int:
    """The local librarian's quotes from messages that a model has now filed. Those that a person reworded stay."""
    landed = [quote for write in plan.writes for quote in write.quotes if quote.transcript_id == end.transcript_id]
    # Only a plan that filed something, and lost nothing to the checker, is trusted to have meant to drop the rest.
    trusted = landed and not any(entry.retry_from for entry in plan.left_out.get(end.transcript_id, []))
    query = (
        select(Evidence, Statement)
        .join(Statement)
        .join(Page)
        .where(Evidence.transcript_id == end.transcript_id, LISTED)
    )
    query = query.where(col(Statement.quoted), ~col(Statement.by_hand), Statement.state == "current")
    query = query.where(col(Evidence.message).between(start.number, end.number - 1))
    withdrawn = 0
    for item, statement in bench.session.exec(query).all():
        if not (trusted or any(new.message == item.message and new.quote in item.quote for new in landed)):
            continue
        if len(bench.editor(statement.page_id).evidence_of([statement])) > 1:
            # Another message said it too, so it stays until that one is refiled.
            citations = bench.placed(statement).block.citations
            bench.session.delete(item)
            remaining = citations_for(statement.text, bench.editor(statement.page_id).evidence_of([statement]))
            bench.recite(statement, [citation for citation in citations if citation != cite(item)] or remaining[:1])
        else:
            bench.retire(statement, "Refiled by a model")
            withdrawn += 1
    return withdrawn


def _said_again(item: Evidence, old: Message, replacements: Sequence[Message]) -> Evidence | None:
    """The same quote in a replacement message, provided that its whole sentence is unchanged."""
    words = sentence_around(item.quote, old.content)
    for message in replacements:
        if message.speaker == item.speaker and find_quote(words, message.content):
            return evidence_from(message, find_quote(item.quote, message.content) or item.quote)
    return None
