"""Undoing the arrival of messages. They are retired rather than deleted, which only forgetting does."""

from sqlmodel import Session, col, select, update

from wikifold.store.changes import record
from wikifold.store.tables import Change, Message, Transcript
from wikifold.wiki.transcripts.intake import requeue


def swap_messages(
    session: Session, change: Change, transcript: Transcript, *, retire: list[list[int]], revive: list[list[int]]
) -> None:
    """Retire some messages and revive others. Each span is a first message's number, and the number after its last."""
    in_transcript = col(Message.transcript_id) == transcript.id
    for spans, retired in ((retire, True), (revive, False)):
        for first, end in spans:
            session.exec(
                update(Message)
                .where(in_transcript, col(Message.number).between(first, end - 1))
                .values(retired=retired)
            )
    transcript.version += 1
    unfiled = select(Message.number).where(
        in_transcript, ~col(Message.retired), Message.number >= transcript.next_number
    )
    transcript.status = "ingested"
    if session.exec(unfiled).first():
        requeue(transcript)
    record(session, change, "transcript", transcript.id, transcript.version, {"added": revive, "retired": retire})
