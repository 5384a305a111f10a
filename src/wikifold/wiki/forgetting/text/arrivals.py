"""Keeps forgotten words out of a conversation that is sent again. What a person says anew is stored as it is."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from sqlmodel import Session, col, select

from wikifold.base.text import digest
from wikifold.store.tables import Message, Transcript, Wiki
from wikifold.store.tables.forgetting import WHOLE_WIKI, Fingerprint
from wikifold.wiki.forgetting.fingerprints import MARKER, PhraseFinder
from wikifold.wiki.forgetting.text.eraser import Eraser, eraser_of
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES, NewMessage
from wikifold.wiki.transcripts.fingerprints import fingerprint

_MACHINES = (*UNSPOKEN_ROLES, "assistant")


def has_erased_words(session: Session, transcript: Transcript) -> bool:
    erased = select(Message.number).where(Message.transcript_id == transcript.id, col(Message.original_hash) != "")
    return session.exec(erased.limit(1)).first() is not None


class ArrivalFilter:
    """For the messages that are on their way into one transcript, new or known."""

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
        self._phrases = session.exec(phrases).all() if wiki.last_forgetting and not again else []
        self._is_new = not transcript.last_number
        self._erasers: dict[int, Eraser] = {}

    def title(self, title: str) -> str:
        """Empty if the transcript should keep the one that it has: the one sent may tell of an erased sentence."""
        if title and self._phrases and self._erased_here:
            return self._original.title if self._is_new else ""
        return self._since(self._began).name(title)

    def external_id(self, external_id: str | None) -> str | None:
        return digest(external_id) if external_id and self._since(self._began).spans(external_id) else external_id

    def message(self, message: NewMessage) -> dict[str, str | None]:
        """The fields to store it with."""
        sent = {"role": message.role, "name": message.name, "content": message.content}
        if not self._phrases:
            return sent | {"original_hash": None}
        original_hash, eraser = fingerprint(message), self._since(self._began)
        is_marked = self._everything.is_in([message.content, message.name])
        if twin := self._erased_here.get(original_hash) or (is_marked and self._erased_anywhere.get(original_hash)):
            return twin.model_dump(include={*sent, "original_hash"})
        erased = {"role": eraser.role(message.role), "name": message.name and eraser.speaker(message.name)}
        erased["content"] = self._eraser_for(message).blank(message.content)
        return erased | {"original_hash": None if erased == sent else original_hash}

    def _eraser_for(self, message: NewMessage) -> Eraser:
        """A person who speaks after the forgetting means it. An assistant only repeats what it was told."""
        if self._everything.spans(message.content):  # but not by sending the very words that were erased
            blanked = self._everything.blank(message.content)
            if any(_goes_on_from(stored, blanked) for stored in self._erased_messages):
                return self._everything
        whole = self._since(self._began)
        if message.role in _MACHINES or not whole.spans(message.content):
            return whole
        if message.at:
            return self._since(message.at)
        return Eraser() if self._is_live else whole

    def _since(self, moment: datetime) -> Eraser:
        """Of the phrases that were forgotten after this."""
        later = [phrase for phrase in self._phrases if phrase.at > moment]
        if len(later) not in self._erasers:
            self._erasers[len(later)] = eraser_of(PhraseFinder(later))
        return self._erasers[len(later)]

    @cached_property
    def _began(self) -> datetime:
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
        """Read only once a forgotten phrase has been seen, since it takes a look through the wiki."""
        erased = select(Message).join(Transcript).where(Transcript.wiki_id == self._transcript.wiki_id)
        return self._session.exec(erased.where(col(Message.original_hash) != "")).all()

    @cached_property
    def _everything(self) -> Eraser:
        return self._since(datetime.min.replace(tzinfo=self._transcript.created_at.tzinfo))

    @cached_property
    def _original(self) -> Transcript:
        """The transcript, or if that is new, one with erased words that it is a copy of under another id."""
        if not self._is_new or not self._phrases:
            return self._transcript
        if not any(self._everything.is_in([message.content, message.name]) for message in self._messages):
            return self._transcript
        sent = set(map(fingerprint, self._messages))
        blanked = [self._everything.blank(message.content) for message in self._messages]
        for stored in self._erased_messages:
            if stored.original_hash in sent or any(_goes_on_from(stored, text) for text in blanked):
                others = select(Message).where(Message.transcript_id == stored.transcript_id)
                shared = sent.intersection(map(fingerprint, self._session.exec(others))) - {stored.original_hash}
                if shared or not self._is_live:  # one message alone may open another conversation
                    return self._session.get_one(Transcript, stored.transcript_id)
        return self._transcript


def _goes_on_from(stored: Message, blanked: str) -> bool:
    """Whether a message is this one, finished or added to."""
    opening = stored.content.strip()
    return MARKER in opening and opening.strip(".") != MARKER and blanked.strip().startswith(opening)
