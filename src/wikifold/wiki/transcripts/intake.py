"""Storing a conversation exactly once, however often it is sent and however it has changed since."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlmodel import Session, col, insert, select

from wikifold.base.clock import now
from wikifold.base.redaction import count_redactions, redact
from wikifold.base.text import digest, shorten
from wikifold.store.changes import Author, open_change, record_revision
from wikifold.store.tables import Message, Transcript, Wiki
from wikifold.wiki.forgetting.text.arrivals import ArrivalFilter
from wikifold.wiki.transcripts import tombstones
from wikifold.wiki.transcripts.conversation import (
    UNSPOKEN_ROLES,
    Conversation,
    MessageDate,
    NewMessage,
    Provenance,
    chains_of,
    future_date_warning,
    message_dates,
    public_text,
    public_title,
    with_local_dates,
)
from wikifold.wiki.transcripts.merging import Delivery, MergeResult, merge_new_messages, replace_all
from wikifold.wiki.transcripts.recognition import earlier_version, is_said_again, recognise
from wikifold.wiki.transcripts.visibility import visible_messages

Arrival = Literal["new", "extended", "edited", "unchanged"]

_OPENING_CHARACTERS = 70


def store_conversation(
    session: Session,
    wiki: Wiki,
    author: Author,
    sent: Conversation,
    *,
    backlog: bool,
    again: bool = False,
    only_add: bool = False,
) -> tuple[Transcript, Arrival]:
    """Store a conversation in a locked wiki, as a new transcript or as an update to an existing one.

    One that was forgotten is refused, unless it is deliberately added `again`. With `only_add`, nothing stored is
    replaced: an edited message stays, and its new wording follows it.
    """
    conversation = with_local_dates(_without_secrets(sent), wiki.zone)
    file = conversation.provenance and conversation.provenance.file
    # Two people's files are never one, whatever they are called.
    origin = digest(wiki.id, author.user_id or "", file) if file and not only_add else None
    imported = backlog or conversation.provenance is not None
    intake = _Intake(session, wiki, author, conversation, imported, origin, only_add, again)
    chains = chains_of(wiki.id, conversation.messages)

    existing = recognise(session, wiki, conversation, chains)
    if existing is None and any(
        raw.content != cleaned.content for raw, cleaned in zip(sent.messages, conversation.messages, strict=True)
    ):
        existing = recognise(session, wiki, conversation, chains_of(wiki.id, sent.messages))  # stored under laxer rules
    is_exact_copy = existing is not None and existing.content_hash == chains[-1]
    if existing and origin and is_exact_copy and existing.origin == origin:  # an undo may have taken it back
        return existing, intake.replace(existing)
    if origin and not is_exact_copy and (earlier := earlier_version(session, origin, conversation)):
        return earlier, intake.replace(earlier)
    if existing and (imported or not is_said_again(session, wiki, existing, conversation, chains)):
        return existing, intake.add_to(existing, chains)
    if wiki.has_forgotten:
        tombstones.require_unforgotten(
            session, wiki.id, conversation.external_id, chains, conversation.messages, again=again
        )
    return intake.create(backlog=backlog), "new"


def replace_messages(
    session: Session,
    wiki: Wiki,
    author: Author,
    transcript: Transcript,
    messages: list[NewMessage],
    origin: str | None = None,
    occurred_at: datetime | None = None,
) -> Arrival:
    """Correct a transcript: messages that the list lacks retire. With an `origin`, the list is that file's."""
    sent = Conversation.model_construct(messages=messages, occurred_at=occurred_at)
    conversation = with_local_dates(_without_secrets(sent), wiki.zone)
    return _Intake(session, wiki, author, conversation, imported=bool(origin), origin=origin).replace(transcript)


def requeue(transcript: Transcript) -> None:
    if transcript.status in ("ingested", "failed"):
        transcript.status, transcript.window_halvings = "pending", 0
        transcript.receipt = transcript.receipt and transcript.receipt | {"outcome": "filing", "error": None}
        if not transcript.backlog:
            transcript.queued_at = now()


def opening_of(messages: Sequence[Message | NewMessage]) -> str:
    spoken = (message.content for message in messages if message.role not in UNSPOKEN_ROLES and message.content.strip())
    return shorten(next(spoken, "").strip(), _OPENING_CHARACTERS) or "Untitled"


@dataclass
class _Intake:
    """One conversation on its way into a transcript."""

    session: Session
    wiki: Wiki
    author: Author
    conversation: Conversation
    imported: bool = False  # from a file or in a backlog, so its arrival says nothing of its age
    origin: str | None = None
    only_add: bool = False
    again: bool = False  # forgotten words are wanted back

    def create(self, *, backlog: bool) -> Transcript:
        conversation = self.conversation
        transcript = Transcript(
            wiki_id=self.wiki.id,
            title=conversation.title or "",
            external_id=conversation.external_id,
            origin=self.origin,
            occurred_at=conversation.occurred_at,
            backlog=backlog,
        )
        dates = message_dates(conversation, transcript.created_at, self.wiki.zone, imported=self.imported)
        transcript.said_at = dates[0].said_at
        transcript.queued_at = transcript.said_at if backlog else transcript.created_at
        arrival_filter = self._arrival_filter(transcript)
        transcript.title = arrival_filter.title(transcript.title)
        transcript.external_id = arrival_filter.external_id(transcript.external_id)
        self.session.add(transcript)
        self._store_messages(transcript, list(conversation.messages), dates, arrival_filter)
        self._record_change(transcript, "Added", first_added=1)
        return transcript

    def replace(self, transcript: Transcript) -> Arrival:
        stored = self._load_messages(transcript)
        merged = replace_all(
            [message for message in stored if not message.retired], self.conversation.messages, file=self.origin
        )
        transcript.last_batch = None
        return self._revise(transcript, stored, merged, correcting=True)

    def add_to(self, transcript: Transcript, chains: list[str]) -> Arrival:
        conversation, stored = self.conversation, self._load_messages(transcript)
        dates = message_dates(conversation, now(), self.wiki.zone, imported=self.imported)
        delivery = Delivery(
            provenance=conversation.provenance or Provenance(),
            dates=dates,
            is_live=not self.imported,
            # With no id it was known by its opening, so it is a copy.
            may_be_a_batch=bool(conversation.external_id),
            in_batches=transcript.last_batch is not None,
            is_last_batch=transcript.last_batch == chains[-1],
            may_retire=not self.only_add,
        )
        merged = merge_new_messages(stored, conversation.messages, delivery)
        arrival = self._revise(transcript, stored, merged)
        if arrival != "unchanged":
            transcript.last_batch = chains[-1] if len(merged.order) > len(chains) else None
        if self.origin and transcript.content_hash == chains[-1]:
            transcript.origin = self.origin  # the file has moved, or the conversation first came another way
        return arrival

    def _load_messages(self, transcript: Transcript) -> Sequence[Message]:
        """A transcript's messages, without those whose arrival was undone: they count as new if they are sent again."""
        query = select(Message).where(visible_messages(self.session, transcript.id)).order_by(col(Message.position))
        return self.session.exec(query).all()

    def _arrival_filter(self, transcript: Transcript, *, correcting: bool = False) -> ArrivalFilter:
        is_live = not (self.imported or correcting)
        messages = self.conversation.messages
        return ArrivalFilter(self.session, self.wiki, transcript, messages, is_live=is_live, again=self.again)

    def _source_ids(self) -> list[str | None]:
        provenance, count = self.conversation.provenance, len(self.conversation.messages)
        return provenance.message_ids if provenance and len(provenance.message_ids) == count else [self.origin] * count

    def _revise(
        self, transcript: Transcript, stored: Sequence[Message], merged: MergeResult, *, correcting: bool = False
    ) -> Arrival:
        """Update a transcript to hold the merged messages."""
        conversation = self.conversation
        live = [message for message in stored if not message.retired]
        first_added = transcript.last_number + 1
        merged = self._replace_newly_dated(transcript, merged)
        kept = {message.number for message in merged.order if isinstance(message, Message)}
        retiring = [message for message in live if message.number not in kept]
        arrival: Arrival = "edited" if retiring else "extended" if len(merged.order) > len(live) else "unchanged"
        source_ids = self._source_ids()
        for message, index in merged.matched:
            if source_ids[index] not in (None, message.source_id):
                message.source_id = source_ids[index]

        arrival_filter = self._arrival_filter(transcript, correcting=correcting)
        transcript.external_id = transcript.external_id or arrival_filter.external_id(conversation.external_id)
        title = arrival_filter.title(conversation.title or "")
        retitled = bool(title) and (not transcript.title or (arrival != "unchanged" and not self.only_add))
        if retitled:
            transcript.title = title
        if arrival != "unchanged":
            for message in retiring:
                message.retired = True
            transcript.version += bool(retiring)
            transcript.occurred_at = transcript.occurred_at or conversation.occurred_at
            if self.origin and not kept and conversation.occurred_at:  # a note's new version has its own date
                transcript.occurred_at = conversation.occurred_at
            # A correction belongs to the conversation's day. Turns that are sent on with no date were said just now.
            if conversation.occurred_at is None and transcript.occurred_at and stored and (correcting or retiring):
                started_at = transcript.occurred_at.astimezone(stored[0].local_time.tzinfo)
                conversation = conversation.model_copy(update={"occurred_at": started_at})
            imported = self.imported or any(message.undated for message in retiring)
            dates = message_dates(conversation, now(), self.wiki.zone, imported=imported)
            self._store_messages(transcript, merged.order, dates, arrival_filter)
            requeue(transcript)
        if arrival != "unchanged" or retitled:
            self._record_change(transcript, "Updated", first_added, [message.number for message in retiring])
        return arrival

    def _replace_newly_dated(self, transcript: Transcript, merged: MergeResult) -> MergeResult:
        """Replace each undated message that has come again with a date, or a corrected year, so it is filed afresh."""
        if self.only_add or not any(message.undated for message, _ in merged.matched):
            return merged
        conversation = self.conversation
        dates = message_dates(conversation, now(), self.wiki.zone, imported=True)
        dated = {
            id(message): conversation.messages[index]
            for message, index in merged.matched
            if message.undated and not dates[index].undated
        }
        if dated and not dates[0].undated:
            transcript.occurred_at, transcript.said_at = conversation.occurred_at, dates[0].said_at
            transcript.receipt = {key: value for key, value in transcript.receipt.items() if key != "warning"}
        return MergeResult([dated.get(id(message), message) for message in merged.order], merged.matched)

    def _store_messages(
        self,
        transcript: Transcript,
        order: list[Message | NewMessage],
        dates: list[MessageDate],
        arrival_filter: ArrivalFilter,
    ) -> None:
        """Number and store the new messages, and give every message its position."""
        indexes = {id(message): index for index, message in enumerate(self.conversation.messages)}
        chains, source_ids = chains_of(transcript.wiki_id, order), self._source_ids()
        rows: list[dict[str, Any]] = []
        for position, (message, chain) in enumerate(zip(order, chains, strict=True)):
            if isinstance(message, Message):
                if (message.position, message.chain) != (position, chain):
                    message.first_chain = message.first_chain or message.chain
                    message.position, message.chain = position, chain
                continue
            index, fields = indexes[id(message)], arrival_filter.message(message)
            order[position] = message.model_copy(update={"content": fields["content"]})
            rows.append(
                dict(message)
                | fields
                | {"transcript_id": transcript.id, "number": transcript.last_number + len(rows) + 1}
                | {"position": position, "chain": chain, "retired": False, "source_id": source_ids[index]}
                | dates[index]._asdict()
            )
        transcript.opening = opening_of(order)
        transcript.content_hash = chains[-1]
        transcript.last_number += len(rows)
        if warning := future_date_warning(self.conversation, now()):
            transcript.receipt = transcript.receipt | {"warning": warning}
        if secrets := sum(count_redactions(row["content"]) for row in rows):
            transcript.receipt = transcript.receipt | {"redacted": transcript.receipt.get("redacted", 0) + secrets}
        if rows:
            self.session.connection().execute(insert(Message), rows)

    def _record_change(self, transcript: Transcript, verb: str, first_added: int, retired: Sequence[int] = ()) -> None:
        change = open_change(self.session, self.wiki, self.author, f"{verb} Transcript:{transcript.id}")
        ranges = {"added": [[first_added, transcript.last_number + 1]], "retired": [[n, n + 1] for n in retired]}
        record_revision(self.session, change, "transcript", transcript.id, transcript.version, ranges)


def _without_secrets(conversation: Conversation) -> Conversation:
    written = [message.content for message in conversation.messages]
    public = [public_text(message.role, message.content) for message in conversation.messages]
    messages = [
        message if content == message.content else message.model_copy(update={"content": content})
        for message, content in zip(conversation.messages, map(redact, public), strict=True)
    ]
    external_id = conversation.external_id
    if external_id and redact(external_id) != external_id:
        external_id = digest(external_id)  # a marker would make different conversations one
    title = public_title(conversation.title, written, public)
    title = title and redact(title)
    return conversation.model_copy(update={"messages": messages, "title": title, "external_id": external_id})
