"""Restores the transcripts of an export as they were, with how far they were filed, so that none is filed again."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlmodel import col, insert, select

from wikifold.base.clock import offset_minutes
from wikifold.base.errors import ForgottenError
from wikifold.base.redaction import redact
from wikifold.base.text import new_id, storable
from wikifold.features.vault.importer.ids import IdMap
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.store.tables import Message, Transcript
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.files.transcripts import MessageRecord, TranscriptRecord
from wikifold.wiki.history.log import message_ranges, record_messages
from wikifold.wiki.transcripts.conversation import Conversation, NewMessage, chains_of
from wikifold.wiki.transcripts.intake import opening_of, replace_messages
from wikifold.wiki.transcripts.recognition import recognise
from wikifold.wiki.transcripts.tombstones import require_unforgotten


def restore_transcripts(
    transaction: ImportTransaction, ids: IdMap, records: Iterable[TranscriptRecord], pages: Collection[PageRecord]
) -> list[str]:
    """Restore an export's transcripts, and return the ids of those that must be forgotten again.

    Those are stored only so that the usual forgetting can clear `pages` of them.
    """
    needed = {transcript_id for page in pages for transcript_id in page.transcript_ids}
    unique = {transcript.id: transcript for transcript in records}
    lost = needed - unique.keys()
    unique |= {
        transcript_id: _transcript_from_quotes(transcript_id, pages)
        for transcript_id in lost
        if ids(transcript_id) in ids.forgotten
    }
    to_forget, claimed = [], set(map(ids, unique))
    for transcript in unique.values():
        _redact_transcript(transcript)
        stored = transaction.session.get(Transcript, ids(transcript.id))
        conversation = _as_conversation(transcript)
        chains = chains_of(transaction.wiki.id, conversation.messages)
        if stored is None and _is_forgotten(transaction, ids, transcript, conversation, chains):
            name = transcript.title or opening_of(conversation.messages)
            transaction.report.notices.append(
                f"Left out {name!r} (Transcript:{transcript.id}): it had been forgotten on purpose."
            )
            if transcript.id in needed:
                ids.local[transcript.id] = new_id()
                transcript.external_id = (
                    None if _has_external_id(transaction, transcript.external_id) else transcript.external_id
                )
                to_forget.append(_store_transcript(transaction, ids, transcript, None, logged=False))
            ids.forgotten.add(ids(transcript.id))
            continue
        if (
            stored is None
            and chains
            and (existing := recognise(transaction.session, transaction.wiki, conversation, chains))
        ):
            if _messages_agree(transaction, existing, transcript) and existing.id not in claimed:
                stored, ids.local[transcript.id] = existing, existing.id
                claimed.add(existing.id)
            elif existing.external_id == transcript.external_id:
                transcript.external_id = None
        if stored is None or (
            _is_behind(transaction, stored, transcript) and _messages_agree(transaction, stored, transcript)
        ):
            _store_transcript(transaction, ids, transcript, stored, logged=True)
            transaction.counts["transcripts"] += 1
    return to_forget


def correct_transcript(transaction: ImportTransaction, stored: Transcript, edited: TranscriptRecord) -> None:
    """Store an edit of a transcript's file as a correction. Messages that arrived since it was written stay."""
    later = [
        message
        for message in _stored_messages(transaction, stored.id)
        if message.number > edited.last_number and not message.retired
    ]
    for message in edited.messages:
        message.content = storable(message.content)
    if messages := [*_as_conversation(edited).messages, *map(as_new_message, later)]:
        arrival = replace_messages(transaction.session, transaction.wiki, transaction.ctx.author, stored, messages)
        transaction.counts["transcripts"] += arrival != "unchanged"


def as_new_message(message: Message) -> NewMessage:
    return NewMessage.model_construct(role=message.role, name=message.name, content=message.content, at=message.at)


def _is_forgotten(
    transaction: ImportTransaction,
    ids: IdMap,
    exported: TranscriptRecord,
    conversation: Conversation,
    chains: list[str],
) -> bool:
    if ids(exported.id) in ids.forgotten:
        return True
    try:
        if chains and transaction.wiki.has_forgotten:
            require_unforgotten(
                transaction.session,
                transaction.wiki.id,
                exported.external_id,
                chains,
                conversation.messages,
                again=False,
            )
    except ForgottenError:
        return True
    return False


def _has_external_id(transaction: ImportTransaction, external_id: str | None) -> bool:
    query = select(Transcript.id).filter_by(wiki_id=transaction.wiki.id, external_id=external_id)
    return bool(external_id and transaction.session.exec(query).first())


def _stored_messages(transaction: ImportTransaction, transcript_id: str) -> list[Message]:
    query = select(Message).where(Message.transcript_id == transcript_id).order_by(col(Message.position))
    return list(transaction.session.exec(query))


def _messages_agree(transaction: ImportTransaction, stored: Transcript, exported: TranscriptRecord) -> bool:
    """Whether each citation means the same message in the stored transcript and the exported one."""
    contents = {message.number: message.content for message in exported.messages}
    return all(contents.get(old.number, old.content) == old.content for old in _stored_messages(transaction, stored.id))


def _is_behind(transaction: ImportTransaction, stored: Transcript, exported: TranscriptRecord) -> bool:
    if exported.last_number != stored.last_number:
        return exported.last_number > stored.last_number
    live = select(Message.number).where(Message.transcript_id == stored.id, ~col(Message.retired)).limit(1)
    was_undone = transaction.session.exec(live).first() is None and any(
        message.retired_from is None for message in exported.messages
    )
    return was_undone or (exported.next_number, exported.next_offset) > (stored.next_number, stored.next_offset)


def _store_transcript(
    transaction: ImportTransaction, ids: IdMap, exported: TranscriptRecord, stored: Transcript | None, *, logged: bool
) -> str:
    change, live = transaction.change_set.change, _as_conversation(exported).messages
    chains = chains_of(transaction.wiki.id, live)
    stored_messages = (
        {message.number: message for message in _stored_messages(transaction, stored.id)} if stored else {}
    )
    transcript = stored or Transcript(
        id=ids(exported.id),
        wiki_id=transaction.wiki.id,
        queued_at=exported.said_at if exported.backlog else exported.created_at,
        **exported.model_dump(include={"title", "external_id", "occurred_at", "created_at", "said_at", "backlog"}),
    )
    transcript.sqlmodel_update(exported.model_dump(include={"next_number", "next_offset", "refiling"}))
    transcript.status = "pending" if exported.status == "ingesting" else exported.status
    transcript.last_number = max(exported.last_number, *(message.number for message in exported.messages))
    transcript.opening, transcript.content_hash = opening_of(live), chains[-1] if chains else ""
    transcript.version += bool(stored)
    if exported.receipt:
        for page in exported.receipt.pages:
            page.page_id, page.title = ids(page.page_id), ""
        transcript.receipt = _redact_json(exported.receipt.model_dump(mode="json"))
    transaction.session.add(transcript)
    transaction.wiki.dates_checked = transaction.wiki.dates_checked and exported.dates_checked

    rows, added, retired = [], set[int](), set[int]()
    positions = enumerate(chains)
    for message in exported.messages:
        position, chain = next(positions) if message.retired_from is None else (message.retired_from, "")
        placement = {"position": position, "retired": message.retired_from is not None}
        old = stored_messages.get(message.number)
        if placement["retired"] != (old.retired if old else True):
            (retired if placement["retired"] else added).add(message.number)
        if old:
            old.sqlmodel_update(placement | {"chain": chain or old.chain})
        else:
            rows.append(_message_row(message) | placement | {"transcript_id": transcript.id, "chain": chain})
    if rows:
        transaction.session.connection().execute(insert(Message), rows)
    if logged:
        record_messages(transaction.session, change, transcript, message_ranges(added), message_ranges(retired))
    return transcript.id


def _message_row(message: MessageRecord) -> dict[str, Any]:
    return message.model_dump(include={"number", "role", "name", "said_at", "date_assumed", "undated", "content"}) | {
        "at": message.said_at if message.own_date else None,
        "utc_offset": offset_minutes(message.said_at),
    }


def _as_conversation(exported: TranscriptRecord) -> Conversation:
    messages = [
        NewMessage.model_construct(
            role=message.role,
            name=message.name,
            content=message.content,
            at=message.said_at if message.own_date else None,
        )
        for message in exported.messages
        if message.retired_from is None
    ]
    return Conversation.model_construct(
        external_id=exported.external_id, occurred_at=exported.occurred_at, messages=messages
    )


def _redact_transcript(exported: TranscriptRecord) -> None:
    exported.title, exported.external_id = redact(exported.title), exported.external_id and redact(exported.external_id)
    for message in exported.messages:
        message.content = redact(storable(message.content))


def _redact_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redact_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_redact_json, value))
    return redact(storable(value)) if isinstance(value, str) else value


def _transcript_from_quotes(transcript_id: str, pages: Collection[PageRecord]) -> TranscriptRecord:
    """Rebuild from its quotes a transcript whose file has been taken out of the export."""
    quotes: dict[int, list[str]] = {0: [transcript_id]}
    for evidence in (
        evidence for page in pages for statement in page.all_statements for evidence in statement.evidence
    ):
        if evidence.transcript_id == transcript_id:
            quotes.setdefault(evidence.message, []).append(evidence.quote)
    at = next(iter(pages)).created_at
    messages = [
        MessageRecord(number=number, role="user", said_at=at, content="\n".join(texts))
        for number, texts in quotes.items()
    ]
    return TranscriptRecord(
        id=transcript_id, created_at=at, said_at=at, status="ingested", last_number=0, next_number=0, messages=messages
    )
