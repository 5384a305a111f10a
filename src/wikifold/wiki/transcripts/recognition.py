"""Finds the stored transcript, if any, that an arriving conversation belongs to."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from sqlmodel import Session, col, func, or_, select

from wikifold.base.clock import now, time_variants
from wikifold.base.language.terms import count_stems
from wikifold.base.text import digest
from wikifold.store.tables import Change, Evidence, Message, Revision, Statement, Transcript, Wiki
from wikifold.wiki.forgetting.passages import sentence_spans
from wikifold.wiki.forgetting.text.arrivals import has_erased_words
from wikifold.wiki.transcripts.conversation import AnyMessage, Conversation, NewMessage, Provenance, message_dates
from wikifold.wiki.transcripts.merging import is_remark, is_unfinished_copy
from wikifold.wiki.transcripts.tombstones import is_distinctive_message

_WORD = re.compile(r"[^\W\u2e80-\U0003ffff]+|\w")  # or one character, in scripts that have no spaces
_RETRY_WINDOW = timedelta(minutes=10)
_WIDEST_OFFSET = timedelta(hours=14)
_ARRIVALS_COMPARED = 50
_CHARACTERS_COMPARED = 2_000


def recognise(session: Session, wiki: Wiki, conversation: Conversation, chains: list[str]) -> Transcript | None:
    """The transcript with a conversation's id, or else one of which it is a shorter, equal or longer copy."""
    if conversation.external_id:
        query = select(Transcript).where(Transcript.wiki_id == wiki.id)
        forms = (conversation.external_id, digest(conversation.external_id))  # hashed if words in it were forgotten
        if named := session.exec(query.where(col(Transcript.external_id).in_(forms))).first():
            return named
    by_content = select(Transcript)
    # First a transcript that holds all of this conversation, then one that this conversation continues.
    queries = [by_content.join(Message).where(or_(Message.chain == chains[-1], Message.first_chain == chains[-1]))]
    if conversation.external_id:
        # A new id is a new conversation, though it may open as another did. At most it names one that had no id.
        by_content, queries = by_content.where(col(Transcript.external_id).is_(None)), []
    queries.append(by_content.where(col(Transcript.content_hash).in_(chains)))
    said_at, _, assumed, _ = message_dates(conversation, now(), wiki.zone, imported=False)[0]
    # Of several that hold a remark, the latest tells whether it is a retry.
    order = col(Transcript.created_at if is_remark(conversation.messages) else Transcript.last_number).desc()
    for query in queries:
        for candidate in session.exec(query.order_by(order)).all():
            # The same words on another day are another conversation, and may be the newest word on their subject.
            dated = not assumed and candidate.said_at != candidate.created_at
            if not dated or abs(candidate.said_at - said_at) < timedelta(days=1):
                return candidate
    return None if conversation.external_id else _find_unfinished_copy(session, conversation.messages, chains)


def earlier_version(session: Session, origin: str, conversation: Conversation) -> Transcript | None:
    """The transcript that was read from this file before, if the conversation is a new version of it."""
    query = select(Transcript).where(Transcript.origin == origin).order_by(col(Transcript.created_at).desc())
    candidates = session.exec(query.limit(_ARRIVALS_COMPARED)).all()
    return next((candidate for candidate in candidates if is_new_version(session, candidate, conversation)), None)


def is_new_version(session: Session, stored: Transcript, conversation: Conversation) -> bool:
    """Whether a file's conversation updates the stored one. Not if the file was reused for another chat or day."""
    provenance = conversation.provenance or Provenance()
    live = session.exec(select(Message).filter_by(transcript_id=stored.id, retired=False)).all()
    is_same_day = all(message.undated for message in live) or _is_same_day(stored.occurred_at, conversation.occurred_at)
    if provenance.by_name:
        # Many files are called transcript.txt, and two invoices read alike, so whole sentences must have stayed.
        old_sentences, new_sentences = _sentences(live), _sentences(conversation.messages)
        return is_same_day and 2 * len(old_sentences & new_sentences) >= len(old_sentences) > 0
    old, new = _word_pairs(live), _word_pairs(conversation.messages)
    is_alike = 2 * len(old & new) >= min(len(old), len(new)) > 0
    return (is_same_day or is_alike) if provenance.is_note and len(live) == 1 else (is_same_day and is_alike)


def is_said_again(
    session: Session, wiki: Wiki, existing: Transcript, conversation: Conversation, chains: list[str]
) -> bool:
    """Whether a live remark with no id is new, though the wiki has its words: Ana is on call again after Ben.

    It is a retry if nothing has happened since the first time, or if that was just now and nothing on its subject has.
    """
    if conversation.external_id or not is_remark(conversation.messages):
        return False
    if wiki.has_forgotten and has_erased_words(session, existing):
        return False  # a sender that repeats itself must not bring erased words back
    date = message_dates(conversation, now(), wiki.zone, imported=False)[0]
    if not date.may_be_now:
        first = session.get(Message, (existing.id, 1))
        is_same_time = first and time_variants(first.local_time) & time_variants(date.said_at)
        if date.undated or date.said_at <= existing.said_at or is_same_time:
            return False
    arrivals = select(Revision.change).where(Revision.kind == "transcript")
    last = session.exec(
        arrivals.where(Revision.subject_id == existing.id).order_by(col(Revision.change).desc())
    ).first()
    if last is None:
        return False
    overruled = select(Statement.id).join(Evidence).where(Evidence.transcript_id == existing.id)
    if session.exec(overruled.where(or_(Statement.state == "superseded", col(Statement.reworded)))).first():
        return True
    if existing.content_hash in chains[:-1]:  # the conversation continues the transcript
        return False
    others = select(Revision.subject_id).filter_by(wiki_id=existing.wiki_id, kind="transcript")
    later_ids = session.exec(others.where(Revision.change > last).limit(_ARRIVALS_COMPARED)).all()
    if not later_ids or now() - session.get_one(Change, (existing.wiki_id, last)).at > _RETRY_WINDOW:
        return bool(later_ids)
    latest = select(func.substr(Message.content, 1, _CHARACTERS_COMPARED)).join(Transcript)
    latest = latest.where(col(Transcript.id).in_(later_ids), Message.number > Transcript.last_number - 4)
    subject = count_stems(
        " ".join(message.content for message in conversation.messages if is_distinctive_message(message))
    )
    return any(subject.keys() & count_stems(text).keys() for text in session.exec(latest))


def _find_unfinished_copy(session: Session, messages: list[NewMessage], chains: list[str]) -> Transcript | None:
    """A transcript that differs only in that one of the two was sent before its last message was finished."""
    *opening, last = messages
    if not any(map(is_distinctive_message, opening)):
        return None
    same_opening = select(Message.transcript_id).where(Message.chain == chains[-2])
    following = select(Message).where(col(Message.transcript_id).in_(same_opening), Message.position == len(opening))
    for message in session.exec(following.where(~col(Message.retired))):
        if is_unfinished_copy(message, last) or is_unfinished_copy(last, message):
            return session.get(Transcript, message.transcript_id)
    return None


def _is_same_day(stored: datetime | None, sent: datetime | None) -> bool:
    """Whether two dates may be the same day. A file may gain or lose its date, and the wiki's zone may change."""
    return not (stored and sent) or abs(stored - sent) <= _WIDEST_OFFSET


def _sentences(messages: Sequence[AnyMessage]) -> set[str]:
    """The messages' sentences, without the opening request, which many conversations share."""
    texts = [message.content for message in (messages[1:] or messages)]
    return {text[start:end] for text in texts for start, end in sentence_spans(text) if " " in text[start:end]}


def _word_pairs(messages: Iterable[AnyMessage]) -> set[tuple[str, str]]:
    return {pair for message in messages for pair in pairwise(["", *_WORD.findall(message.content.casefold())])}
