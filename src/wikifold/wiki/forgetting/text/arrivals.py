"""Keeps forgotten words out of a conversation that is sent again. What a person says anew is stored as it is."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from sqlmodel import Session, col, select

from wikifold.base.text import digest
from wikifold.store.tables import Message, Transcript, Wiki
from wikifold.store.tables.wikis import WHOLE_WIKI, Fingerprint
from wikifold.wiki.forgetting.fingerprints import MARKER, PhraseFinder
from wikifold.wiki.forgetting.text.eraser import Eraser, eraser_of
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES, NewMessage, fingerprint

_MACHINE_ROLES = (*UNSPOKEN_ROLES, "assistant")


def has_erased_words(session: Session, transcript: Transcript) -> bool:
    erased = select(Message.number).where(Message.transcript_id == transcript.id, col(Message.original_hash) != "")
    return session.exec(erased.limit(1)).first() is not None


class ArrivalFilter:
    """Erases forgotten phrases from the messages that are on their way into one transcript, new or existing."""

    def __init__(
        self,
        session: Session,
        wiki: Wiki,
        transcript: Transcript,
        messages: Sequence[NewMessage],
        *,
        is_live: bool,
        again: bool,
    ) -> None:
        """Messages are live unless they are imported or replace the stored ones. `again` lets everything in."""
        self._session, self._transcript, self._messages, self._is_live = session, transcript, messages, is_live
        phrases = select(Fingerprint).filter_by(wiki_id=wiki.id, subject_id=WHOLE_WIKI)
        self._phrases = session.exec(phrases).all() if wiki.has_forgotten and not again else []
        self._is_new = not transcript.last_number
        self._erasers: dict[int, Eraser] = {}

    def title(self, title: str) -> str:
        """The title to store.

        Empty if the transcript should keep its own: the one sent may reveal an erased sentence.
        """
        if title and self._phrases and self._erased_here:
            return self._original.title if self._is_new else ""
        return self._eraser_since(self._started_at).name(title)

    def external_id(self, external_id: str | None) -> str | None:
        return (
            digest(external_id)
            if external_id and self._eraser_since(self._started_at).spans(external_id)
            else external_id
        )

    def message(self, message: NewMessage) -> dict[str, str | None]:
        """The fields to store a message with."""
        sent = {"role": message.role, "name": message.name, "content": message.content}
        if not self._phrases:
            return sent | {"original_hash": None}
        original_hash, eraser = fingerprint(message), self._eraser_since(self._started_at)
        has_phrase = self._full_eraser.is_in([message.content, message.name])
        if stored := self._erased_here.get(original_hash) or (has_phrase and self._erased_anywhere.get(original_hash)):
            return stored.model_dump(include={*sent, "original_hash"})
        erased = {"role": eraser.role(message.role), "name": message.name and eraser.speaker(message.name)}
        erased["content"] = self._eraser_for(message).blank(message.content)
        return erased | {"original_hash": None if erased == sent else original_hash}

    def _eraser_for(self, message: NewMessage) -> Eraser:
        """The eraser for a message's content.

        A person who says a phrase after it was forgotten means it. An assistant only repeats what it was told.
        """
        if self._full_eraser.spans(message.content):  # but not by sending the very words that were erased
            blanked = self._full_eraser.blank(message.content)
            if any(_continues(stored, blanked) for stored in self._erased_messages):
                return self._full_eraser
        since_start = self._eraser_since(self._started_at)
        if message.role in _MACHINE_ROLES or not since_start.spans(message.content):
            return since_start
        if message.at:
            return self._eraser_since(message.at)
        return Eraser() if self._is_live else since_start

    def _eraser_since(self, moment: datetime) -> Eraser:
        """An eraser of the phrases that were forgotten after this moment."""
        later = [phrase for phrase in self._phrases if phrase.at > moment]
        if len(later) not in self._erasers:
            self._erasers[len(later)] = eraser_of(PhraseFinder(later))
        return self._erasers[len(later)]

    @cached_property
    def _started_at(self) -> datetime:
        times = [self._transcript.created_at, *(message.at for message in self._messages if message.at)]
        return min([*times, self._original.created_at])

    @cached_property
    def _erased_here(self) -> dict[str, Message]:
        erased = select(Message).where(Message.transcript_id == self._original.id, col(Message.original_hash) != "")
        return {fingerprint(message): message for message in self._session.exec(erased)}

    @cached_property
    def _erased_anywhere(self) -> dict[str, Message]:
        return {fingerprint(message): message for message in self._erased_messages}

    @cached_property
    def _erased_messages(self) -> Sequence[Message]:
        """The wiki's messages that have lost words. This scans the wiki, so it is read only once a phrase is seen."""
        erased = select(Message).join(Transcript).where(Transcript.wiki_id == self._transcript.wiki_id)
        return self._session.exec(erased.where(col(Message.original_hash) != "")).all()

    @cached_property
    def _full_eraser(self) -> Eraser:
        return self._eraser_since(datetime.min.replace(tzinfo=self._transcript.created_at.tzinfo))

    @cached_property
    def _original(self) -> Transcript:
        """This transcript or, if it is new, a transcript with erased words of which it is a copy under another id."""
        if not self._is_new or not self._phrases:
            return self._transcript
        if not any(self._full_eraser.is_in([message.content, message.name]) for message in self._messages):
            return self._transcript
        sent = set(map(fingerprint, self._messages))
        blanked = [self._full_eraser.blank(message.content) for message in self._messages]
        for stored in self._erased_messages:
            if stored.original_hash in sent or any(_continues(stored, text) for text in blanked):
                others = select(Message).where(Message.transcript_id == stored.transcript_id)
                shared = sent.intersection(map(fingerprint, self._session.exec(others))) - {stored.original_hash}
                if shared or not self._is_live:  # one message alone may open another conversation
                    return self._session.get_one(Transcript, stored.transcript_id)
        return self._transcript


def _continues(stored: Message, blanked: str) -> bool:
    """Whether a blanked text is the stored message, finished or added to."""
    opening = stored.content.strip()
    return MARKER in opening and opening.strip(".") != MARKER and blanked.strip().startswith(opening)
