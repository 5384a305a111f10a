"""Storing a conversation exactly once, however often it is sent and however it has changed since."""

from collections.abc import Sequence
from datetime import timedelta
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, Literal

from sqlmodel import Session, col, insert, or_, select

from wikifold.clock import now
from wikifold.redaction import count_redactions, redact
from wikifold.store.changes import Author, open_change, record
from wikifold.store.tables import Message, Transcript, Wiki
from wikifold.text import digest, shorten
from wikifold.transcripts import tombstones
from wikifold.transcripts.conversation import UNSPOKEN_ROLES, Conversation, NewMessage
from wikifold.transcripts.dating import message_dates
from wikifold.transcripts.tombstones import says_something

Arrival = Literal["new", "extended", "edited", "unchanged"]

_OPENING_CHARACTERS = 70


def take_in(
    session: Session,
    wiki: Wiki,
    author: Author,
    conversation: Conversation,
    *,
    backlog: bool,
    again: bool = False,
    only_add: bool = False,
) -> tuple[Transcript, Arrival]:
    """Store a conversation in a locked wiki, as a new transcript or as news of a known one.

    One that was forgotten is refused, unless it is deliberately added `again`. With `only_add`, nothing stored is
    replaced: an edited message stays, and its new wording follows it.
    """
    conversation = _without_secrets(conversation)
    chains = chains_of(wiki.id, conversation.messages)
    if known := recognise(session, wiki, conversation, chains):
        return known, _revise(session, wiki, author, known, conversation, rewind=False, only_add=only_add)
    if wiki.last_forgetting:
        tombstones.require_unforgotten(session, wiki.id, conversation.external_id, chains, again=again)

    transcript = Transcript(
        wiki_id=wiki.id, backlog=backlog, **conversation.model_dump(include={"external_id", "occurred_at"})
    )
    transcript.title = conversation.title or ""
    transcript.said_at = message_dates(conversation, transcript.created_at)[0][0]
    transcript.queued_at = transcript.said_at if backlog else transcript.created_at
    session.add(transcript)
    _arrange(session, transcript, conversation, list(conversation.messages))
    _record(session, wiki, author, transcript, "Added", first_added=1)
    return transcript, "new"


def replace_messages(
    session: Session, wiki: Wiki, author: Author, transcript: Transcript, messages: list[NewMessage]
) -> Arrival:
    conversation = _without_secrets(Conversation.model_construct(messages=messages))
    return _revise(session, wiki, author, transcript, conversation, rewind=True)


def _revise(
    session: Session,
    wiki: Wiki,
    author: Author,
    transcript: Transcript,
    conversation: Conversation,
    *,
    rewind: bool,
    only_add: bool = False,
) -> Arrival:
    """Bring a transcript up to date with a later copy. Only with `rewind` do messages that it lacks retire."""
    query = select(Message).where(Message.transcript_id == transcript.id).order_by(col(Message.position))
    stored = session.exec(query).all()
    live = [message for message in stored if not message.retired]
    order: list[Message | NewMessage] = list(live)
    first_added = transcript.last_number + 1
    if not live:  # its arrival was undone
        order = list(conversation.messages)
    elif rewind or not _is_old_news(stored, live, conversation.messages):
        order = _merge(live, conversation.messages, rewind=rewind, only_add=only_add)
    kept = {message.number for message in order if isinstance(message, Message)}
    retiring = [message for message in live if message.number not in kept]
    arrival: Arrival = "edited" if retiring else "extended" if len(order) > len(live) else "unchanged"

    transcript.external_id = transcript.external_id or conversation.external_id
    retitled = bool(conversation.title) and (not transcript.title or (arrival != "unchanged" and not only_add))
    if retitled:
        transcript.title = conversation.title or ""
    if arrival != "unchanged":
        for message in retiring:
            message.retired = True
        transcript.version += bool(retiring)
        transcript.occurred_at = transcript.occurred_at or conversation.occurred_at
        # A correction belongs to the conversation's day. Turns that are sent on with no date were said just now.
        if conversation.occurred_at is None and transcript.occurred_at and (rewind or retiring):
            began = transcript.occurred_at.astimezone(stored[0].local_time.tzinfo)
            conversation = conversation.model_copy(update={"occurred_at": began})
        _arrange(session, transcript, conversation, order)
        requeue(transcript)
    if arrival != "unchanged" or retitled:
        _record(session, wiki, author, transcript, "Updated", first_added, [message.number for message in retiring])
    return arrival


def requeue(transcript: Transcript) -> None:
    if transcript.status in ("ingested", "failed"):
        transcript.status, transcript.window_halvings = "pending", 0
        transcript.receipt = transcript.receipt and transcript.receipt | {"outcome": "filing", "error": None}
        if not transcript.backlog:
            transcript.queued_at = now()


def _fingerprint(message: Message | NewMessage) -> str:
    return digest(message.role, message.name or "", message.content.strip())


def chains_of(wiki_id: str, messages: Sequence[Message | NewMessage]) -> list[str]:
    """For each message, a hash of the conversation up to and including it."""
    return list(accumulate(map(_fingerprint, messages), digest, initial=wiki_id))[1:]


def recognise(session: Session, wiki: Wiki, conversation: Conversation, chains: list[str]) -> Transcript | None:
    if conversation.external_id:
        query = select(Transcript).where(Transcript.wiki_id == wiki.id)
        if named := session.exec(query.where(Transcript.external_id == conversation.external_id)).first():
            return named
    by_content = select(Transcript)
    # First a transcript that holds all of this conversation, then one that this conversation continues.
    queries = [by_content.join(Message).where(or_(Message.chain == chains[-1], Message.first_chain == chains[-1]))]
    if conversation.external_id:
        # A new id is a new conversation, though it may open as another did. At most it names one that had no id.
        by_content, queries = by_content.where(col(Transcript.external_id).is_(None)), []
    queries.append(by_content.where(col(Transcript.content_hash).in_(chains)))
    said_at, assumed = message_dates(conversation, now())[0]
    for query in queries:
        for candidate in session.exec(query.order_by(col(Transcript.last_number).desc())).all():
            # The same words on another day are another conversation, and may be the newest word on their subject.
            dated = not assumed and candidate.said_at != candidate.created_at
            if not dated or abs(candidate.said_at - said_at) < timedelta(days=1):
                return candidate
    return None if conversation.external_id else _caught_in_mid_message(session, conversation.messages, chains)


def _caught_in_mid_message(session: Session, messages: list[NewMessage], chains: list[str]) -> Transcript | None:
    """A transcript that differs only in that one of the two was sent before its last message was finished."""
    *opening, last = messages
    if not any(map(says_something, opening)):
        return None
    same_opening = select(Message.transcript_id).where(Message.chain == chains[-2])
    following = select(Message).where(col(Message.transcript_id).in_(same_opening), Message.position == len(opening))
    for message in session.exec(following.where(~col(Message.retired))):
        shorter, longer = sorted((message.content.strip(), last.content.strip()), key=len)
        if longer.startswith(shorter):
            return session.get(Transcript, message.transcript_id)
    return None


def _is_old_news(stored: Sequence[Message], live: list[Message], incoming: list[NewMessage]) -> bool:
    """Whether this is an earlier copy: shorter, cut off in mid-message, or from before an edit."""
    *opening, last = incoming
    if len(incoming) <= len(live):
        same_opening = all(_fingerprint(new) == _fingerprint(old) for new, old in zip(opening, live, strict=False))
        if same_opening and live[len(opening)].content.strip().startswith(last.content.strip()):
            return True
    sent = set(map(_fingerprint, incoming))
    current, known = set(map(_fingerprint, live)), set(map(_fingerprint, stored))
    return sent <= known and not sent <= current


def _merge(
    live: list[Message], incoming: list[NewMessage], *, rewind: bool, only_add: bool
) -> list[Message | NewMessage]:
    """The conversation as it now runs. Stored messages that are missing from the result have retired."""
    old, new = list(map(_fingerprint, live)), list(map(_fingerprint, incoming))
    shared = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if not (rewind or _is_a_copy(live, incoming, shared)):
        # The sender has passed on only the latest turns, perhaps after the same system prompt or greeting.
        # They may overlap what is stored.
        incoming, new = incoming[shared:], new[shared:]
        starts = [start for start in range(shared, len(old)) if new and old[start] == new[0]][-100:]
        overlap = next((len(old) - start for start in starts if old[start:] == new[: len(old) - start]), 0)
        is_excerpt = any(old[start : start + len(new)] == new for start in starts)
        return list(live) if is_excerpt else [*live, *incoming[overlap:]]

    order: list[Message | NewMessage] = list(live[:shared])
    live, incoming = live[shared:], incoming[shared:]
    for step, old_from, old_to, new_from, new_to in SequenceMatcher(None, old[shared:], new[shared:]).get_opcodes():
        if step == "equal" or (step == "delete" and not rewind) or only_add:
            order += live[old_from:old_to]
        if step != "equal":
            order += incoming[new_from:new_to]
    return order


def _is_a_copy(live: list[Message], incoming: list[NewMessage], shared: int) -> bool:
    """Whether the two tell the same conversation, so that where they differ it was edited. An edit withdraws facts,
    so that takes more than a greeting or an "OK" in common."""
    if any(map(says_something, live[:shared])):
        return True
    old, new = list(filter(says_something, live[shared:])), list(filter(says_something, incoming[shared:]))
    first_old, first_new = (old or live[shared:])[:1], (new or incoming[shared:])[:1]
    if not (first_old and first_new):
        return True
    if SequenceMatcher(None, first_old[0].content.split(), first_new[0].content.split()).quick_ratio() >= 0.75:
        return _fingerprint(first_new[0]) not in map(_fingerprint, old[1:])
    return len(old) > 1 and list(map(_fingerprint, old[1:3])) == list(map(_fingerprint, new[1:3]))


def _arrange(
    session: Session, transcript: Transcript, conversation: Conversation, order: list[Message | NewMessage]
) -> None:
    """Number and store the new messages, and give all of them their place."""
    arrival = now() if transcript.last_number else transcript.created_at
    dates = dict(zip(map(id, conversation.messages), message_dates(conversation, arrival), strict=True))
    chains = chains_of(transcript.wiki_id, order)
    rows: list[dict[str, Any]] = []
    for position, (message, chain) in enumerate(zip(order, chains, strict=True)):
        if isinstance(message, Message):
            if (message.position, message.chain) != (position, chain):
                message.first_chain = message.first_chain or message.chain
                message.position, message.chain = position, chain
            continue
        said_at, assumed = dates[id(message)]
        rows.append(
            dict(message)
            | {"transcript_id": transcript.id, "number": transcript.last_number + len(rows) + 1}
            | {"position": position, "chain": chain, "retired": False, "said_at": said_at, "date_assumed": assumed}
            | {"utc_offset": (said_at.utcoffset() or timedelta()) // timedelta(minutes=1)}
        )
    transcript.opening = opening_of(order)
    transcript.content_hash = chains[-1]
    transcript.last_number += len(rows)
    if secrets := sum(count_redactions(row["content"]) for row in rows):
        transcript.receipt = transcript.receipt | {"redacted": transcript.receipt.get("redacted", 0) + secrets}
    if rows:
        session.connection().execute(insert(Message), rows)


def opening_of(messages: Sequence[Message | NewMessage]) -> str:
    spoken = (one.content for one in messages if one.role not in UNSPOKEN_ROLES and one.content.strip())
    return shorten(next(spoken, "").strip(), _OPENING_CHARACTERS) or "Untitled"


def _without_secrets(conversation: Conversation) -> Conversation:
    messages = []
    for message in conversation.messages:
        content = redact(message.content)
        messages.append(message if content == message.content else message.model_copy(update={"content": content}))
    external_id = conversation.external_id
    if external_id and redact(external_id) != external_id:
        external_id = digest(external_id)  # a marker would make different conversations one
    title = conversation.title and redact(conversation.title)
    return conversation.model_copy(update={"messages": messages, "title": title, "external_id": external_id})


def _record(
    session: Session,
    wiki: Wiki,
    author: Author,
    transcript: Transcript,
    verb: str,
    first_added: int,
    retired: Sequence[int] = (),
) -> None:
    change = open_change(session, wiki, author, f"{verb} Transcript:{transcript.id}")
    ranges = {"added": [[first_added, transcript.last_number + 1]], "retired": [[n, n + 1] for n in retired]}
    record(session, change, "transcript", transcript.id, transcript.version, ranges)
