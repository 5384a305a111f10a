"""Restores the transcripts of an export as they were, with how far they were filed, so that none is filed again."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlmodel import col, insert, select

from wikifold.base.clock import offset_minutes
from wikifold.base.errors import ForgottenError
from wikifold.base.redaction import redact
from wikifold.base.text import new_id, storable
from wikifold.features.vault.importer.ids import Ids
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.store.changes import record
from wikifold.store.tables import Message, Transcript
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.transcripts import MessageRecord, TranscriptRecord
from wikifold.wiki.transcripts.conversation import Conversation, NewMessage
from wikifold.wiki.transcripts.fingerprints import chains_of
from wikifold.wiki.transcripts.intake import opening_of, replace_messages
from wikifold.wiki.transcripts.recognition import recognise
from wikifold.wiki.transcripts.tombstones import require_unforgotten


def restore_transcripts(
    work: ImportTransaction, ids: Ids, records: Iterable[TranscriptRecord], pages: Collection[PageRecord]
) -> list[str]:
    """Returns those that were forgotten, and are back only for `pages` to be cleared of them in the usual way."""
    needed = {one for page in pages for one in page.transcript_ids}
    unique = {one.id: one for one in records}
    lost = needed - unique.keys()
    unique |= {one: _from_quotes(one, pages) for one in lost if ids(one) in ids.forgotten}
    to_forget, claimed = [], set(map(ids, unique))
    for one in unique.values():
        _redact(one)
        stored = work.session.get(Transcript, ids(one.id))
        conversation = _conversation(one)
        chains = chains_of(work.wiki.id, conversation.messages)
        if stored is None and _is_forgotten(work, ids, one, conversation, chains):
            name = one.title or opening_of(conversation.messages)
            work.report.notices.append(f"Left out {name!r} (Transcript:{one.id}): it had been forgotten on purpose.")
            if one.id in needed:
                ids.local[one.id] = new_id()
                one.external_id = None if _is_named(work, one.external_id) else one.external_id
                to_forget.append(_store(work, ids, one, None, logged=False))
            ids.forgotten.add(ids(one.id))
            continue
        if stored is None and chains and (same := recognise(work.session, work.wiki, conversation, chains)):
            if _agrees(work, same, one) and same.id not in claimed:
                stored, ids.local[one.id] = same, same.id
                claimed.add(same.id)
            elif same.external_id == one.external_id:
                one.external_id = None
        if stored is None or (_is_behind(work, stored, one) and _agrees(work, stored, one)):
            _store(work, ids, one, stored, logged=True)
            work.counts["transcripts"] += 1
    return to_forget


def correct_transcript(work: ImportTransaction, stored: Transcript, edited: TranscriptRecord) -> None:
    """An edit of its file is a correction. Messages that have arrived since the file was written stay."""
    later = [one for one in _messages(work, stored.id) if one.number > edited.last_number and not one.retired]
    for message in edited.messages:
        message.content = storable(message.content)
    if messages := [*_conversation(edited).messages, *map(as_new_message, later)]:
        arrival = replace_messages(work.session, work.wiki, work.ctx.author, stored, messages)
        work.counts["transcripts"] += arrival != "unchanged"


def as_new_message(one: Message) -> NewMessage:
    return NewMessage.model_construct(role=one.role, name=one.name, content=one.content, at=one.at)


def _is_forgotten(
    work: ImportTransaction, ids: Ids, one: TranscriptRecord, conversation: Conversation, chains: list[str]
) -> bool:
    if ids(one.id) in ids.forgotten:
        return True
    try:
        if chains and work.wiki.last_forgetting:
            require_unforgotten(work.session, work.wiki.id, one.external_id, chains, conversation.messages, again=False)
    except ForgottenError:
        return True
    return False


def _is_named(work: ImportTransaction, external_id: str | None) -> bool:
    query = select(Transcript.id).filter_by(wiki_id=work.wiki.id, external_id=external_id)
    return bool(external_id and work.session.exec(query).first())


def _messages(work: ImportTransaction, transcript_id: str) -> list[Message]:
    query = select(Message).where(Message.transcript_id == transcript_id).order_by(col(Message.position))
    return list(work.session.exec(query))


def _agrees(work: ImportTransaction, stored: Transcript, one: TranscriptRecord) -> bool:
    """Whether a citation means the same message in both."""
    said = {message.number: message.content for message in one.messages}
    return all(said.get(old.number, old.content) == old.content for old in _messages(work, stored.id))


def _is_behind(work: ImportTransaction, stored: Transcript, one: TranscriptRecord) -> bool:
    if one.last_number != stored.last_number:
        return one.last_number > stored.last_number
    live = select(Message.number).where(Message.transcript_id == stored.id, ~col(Message.retired)).limit(1)
    was_undone = work.session.exec(live).first() is None and any(m.retired_from is None for m in one.messages)
    return was_undone or (one.next_number, one.next_offset) > (stored.next_number, stored.next_offset)


def _store(work: ImportTransaction, ids: Ids, one: TranscriptRecord, stored: Transcript | None, *, logged: bool) -> str:
    change, live = work.change_set.change, _conversation(one).messages
    chains = chains_of(work.wiki.id, live)
    known = {message.number: message for message in _messages(work, stored.id)} if stored else {}
    transcript = stored or Transcript(
        id=ids(one.id),
        wiki_id=work.wiki.id,
        queued_at=one.said_at if one.backlog else one.created_at,
        **one.model_dump(include={"title", "external_id", "occurred_at", "created_at", "said_at", "backlog"}),
    )
    transcript.sqlmodel_update(one.model_dump(include={"next_number", "next_offset", "refiling"}))
    transcript.status = "pending" if one.status == "ingesting" else one.status
    transcript.last_number = max(one.last_number, *(message.number for message in one.messages))
    transcript.opening, transcript.content_hash = opening_of(live), chains[-1] if chains else ""
    transcript.version += bool(stored)
    if one.receipt:
        for page in one.receipt.pages:
            page.page_id, page.title = ids(page.page_id), ""
        transcript.receipt = _redacted(one.receipt.model_dump(mode="json"))
    work.session.add(transcript)
    work.wiki.dates_checked = work.wiki.dates_checked and one.dates_checked

    rows, added, retired = [], list[int](), list[int]()
    places = enumerate(chains)
    for message in one.messages:
        position, chain = next(places) if message.retired_from is None else (message.retired_from, "")
        place = {"position": position, "retired": message.retired_from is not None}
        old = known.get(message.number)
        if place["retired"] != (old.retired if old else True):
            (retired if place["retired"] else added).append(message.number)
        if old:
            old.sqlmodel_update(place | {"chain": chain or old.chain})
        else:
            rows.append(_row(message) | place | {"transcript_id": transcript.id, "chain": chain})
    if rows:
        work.session.connection().execute(insert(Message), rows)
    if logged:
        ranges = {"added": _ranges(added), "retired": _ranges(retired)}
        record(work.session, change, "transcript", transcript.id, transcript.version, ranges)
    return transcript.id


def _row(message: MessageRecord) -> dict[str, Any]:
    return message.model_dump(include={"number", "role", "name", "said_at", "date_assumed", "undated", "content"}) | {
        "at": message.said_at if message.own_date else None,
        "utc_offset": offset_minutes(message.said_at),
    }


def _ranges(numbers: list[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number:
            ranges[-1][1] += 1
        else:
            ranges.append([number, number + 1])
    return ranges


def _conversation(one: TranscriptRecord) -> Conversation:
    messages = [
        NewMessage.model_construct(role=m.role, name=m.name, content=m.content, at=m.said_at if m.own_date else None)
        for m in one.messages
        if m.retired_from is None
    ]
    return Conversation.model_construct(external_id=one.external_id, occurred_at=one.occurred_at, messages=messages)


def _redact(one: TranscriptRecord) -> None:
    one.title, one.external_id = redact(one.title), one.external_id and redact(one.external_id)
    for message in one.messages:
        message.content = redact(storable(message.content))


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(storable(value)) if isinstance(value, str) else value


def _from_quotes(transcript_id: str, pages: Collection[PageRecord]) -> TranscriptRecord:
    """What can be told of a transcript whose file has been taken out of the export."""
    quotes: dict[int, list[str]] = {0: [transcript_id]}
    for item in (item for page in pages for statement in page.all_statements for item in statement.evidence):
        if item.transcript_id == transcript_id:
            quotes.setdefault(item.message, []).append(item.quote)
    at = next(iter(pages)).created_at
    messages = [MessageRecord(number=n, role="user", said_at=at, content="\n".join(said)) for n, said in quotes.items()]
    return TranscriptRecord(
        id=transcript_id, created_at=at, said_at=at, status="ingested", last_number=0, next_number=0, messages=messages
    )
