"""Checks transcripts against what the change log says was stored and filed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import Row
from sqlmodel import Session, col, select

from wikifold.integrity.breaches import Breach
from wikifold.integrity.rows import grouped, read
from wikifold.store.tables import Message, Revision, Transcript

_CURSOR = (Transcript.id, Transcript.status, Transcript.version, Transcript.next_number, Transcript.next_offset)


def check_transcripts(session: Session, ids: Sequence[str]) -> Iterator[Breach]:
    numbers = select(Message.transcript_id, Message.number, Message.retired)
    messages = grouped(session, numbers.where(col(Message.transcript_id).in_(ids)))
    log = select(Revision.subject_id, Revision.kind, Revision.number, Revision.snapshot)
    revisions = grouped(session, log.where(col(Revision.subject_id).in_(ids)).order_by(col(Revision.change)))
    for transcript in read(session, *_CURSOR, where=col(Transcript.id).in_(ids)):
        yield from _check_messages(transcript, messages[transcript.id], revisions[transcript.id])
        yield from _check_filings(transcript, revisions[transcript.id])


def _check_messages(transcript: Row[Any], messages: list[Row[Any]], revisions: list[Row[Any]]) -> Iterator[Breach]:
    name = f"Transcript:{transcript.id}"
    accepted = {number for one in revisions for span in one.snapshot.get("added", ()) for number in range(*span)}
    if lost := accepted - {message.number for message in messages}:
        yield Breach("kept", name, f"has lost {len(lost)} of its messages, the first being m{min(lost)}.")
    unfiled = [one.number for one in messages if one.number >= transcript.next_number and not one.retired]
    if unfiled and transcript.status == "ingested":
        yield Breach("kept", name, f"counts as filed, though filing has not passed m{min(unfiled)}.")


def _check_filings(transcript: Row[Any], revisions: list[Row[Any]]) -> Iterator[Breach]:
    """The cursor only goes back on purpose, and then the version rises. So within one, windows follow each other."""
    name = f"Transcript:{transcript.id}"
    windows = defaultdict(list)
    for revision in revisions:
        if "window" in revision.snapshot:
            windows[revision.number].append(revision.snapshot["window"])
    for (_, end), (start, _) in (pair for of_version in windows.values() for pair in pairwise(of_version)):
        if start < end:
            yield Breach("once", name, f"was filed again from m{start[0]}.")
        elif start > end:
            yield Breach("kept", name, f"was not filed between m{end[0]} and m{start[0]}.")
    latest = windows[transcript.version]
    if latest and latest[-1][1] != [transcript.next_number, transcript.next_offset]:
        yield Breach("whole", name, "has a cursor that is not where its last filing ended.")
