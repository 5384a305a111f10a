"""Takes statements off their pages when their source no longer stands. The timeline keeps their words."""

from collections.abc import Sequence

from sqlmodel import col, select

from wikifold.plans.jobs import TranscriptCursor
from wikifold.plans.plan import CheckedPlan
from wikifold.store.tables import Evidence, Message, Page, Statement, evidence_from
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import EVIDENCE_WITH_MESSAGES, ChangeSet, live_evidence
from wikifold.wiki.grounding import find_quote, sentence_around
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.pages.ordering import date_of


def withdraw_retired(change_set: ChangeSet, transcript_id: str) -> int:
    """Settle the statements that cite messages since edited or rewound. Returns how many had no other source."""
    session = change_set.session
    outdated = session.exec(
        EVIDENCE_WITH_MESSAGES.where(Evidence.transcript_id == transcript_id, col(Message.retired))
    ).all()
    if not outdated:
        return 0
    live = select(Message).where(Message.transcript_id == transcript_id, ~col(Message.retired))
    replacements = session.exec(live.where(Message.number > min(evidence.message for evidence in outdated))).all()
    withdrawn = 0
    for evidence in outdated:
        statement = session.get_one(Statement, evidence.statement_id)
        if statement.state != "current" or statement.by_hand:
            continue
        if renewed := _renew_evidence(
            evidence, session.get_one(Message, (transcript_id, evidence.message)), replacements
        ):
            change_set.confirm(statement, [renewed])
        withdrawn += _settle_statement(change_set, statement, evidence)
    return withdrawn


def _settle_statement(change_set: ChangeSet, statement: Statement, retired: Evidence) -> bool:
    """Update a statement that has lost a message, and return whether it was withdrawn.

    It may be left with no source, or be older than one that it had superseded.
    """
    standing = live_evidence(change_set, statement)
    if not standing:
        change_set.withdraw(statement, "Withdrawn, as its message was edited or rewound")
        return True
    if len(change_set.editor(statement.page_id).statements_in(statement.block_hash)) == 1:
        change_set.uncite(statement, [retired], standing)
    lifecycle.redate(statement, date_of(standing))
    change_set.give_way_if_older(statement)
    return False


def withdraw_quotes(change_set: ChangeSet, plan: CheckedPlan, start: TranscriptCursor, end: TranscriptCursor) -> int:
    """Withdraw the local librarian's quotes of messages that a model has refiled, unless a person reworded them."""
    filed_quotes = [
        quote for write in plan.writes for quote in write.quotes if quote.transcript_id == end.transcript_id
    ]
    # Only a plan that filed something, and lost nothing to the checker, is trusted to have meant to drop the rest.
    trusted = filed_quotes and not any(entry.retry_from for entry in plan.left_out.get(end.transcript_id, []))
    query = (
        select(Evidence, Statement)
        .join(Statement)
        .join(Page)
        .where(Evidence.transcript_id == end.transcript_id, LISTED)
    )
    query = query.where(col(Statement.quoted), ~col(Statement.by_hand), Statement.state == "current")
    query = query.where(col(Evidence.message).between(start.number, end.number - 1))
    withdrawn = 0
    for evidence, statement in change_set.session.exec(query).all():
        if not (
            trusted
            or any(quote.message == evidence.message and quote.quote in evidence.quote for quote in filed_quotes)
        ):
            continue
        if len(change_set.editor(statement.page_id).evidence_of([statement])) > 1:
            # Another message said it too, so it stays until that one is refiled.
            lifecycle.drop_evidence(change_set.session, [evidence])
            change_set.uncite(statement, [evidence], change_set.editor(statement.page_id).evidence_of([statement]))
        else:
            change_set.retire(statement, "Refiled by a model")
            withdrawn += 1
    return withdrawn


def _renew_evidence(evidence: Evidence, old: Message, replacements: Sequence[Message]) -> Evidence | None:
    """The same quote in a replacement message, provided that its whole sentence is unchanged."""
    sentence = sentence_around(evidence.quote, old.content)
    for message in replacements:
        if message.speaker == evidence.speaker and find_quote(sentence, message.content):
            return evidence_from(message, find_quote(evidence.quote, message.content) or evidence.quote)
    return None
