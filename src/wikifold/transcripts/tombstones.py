"""What is left of a forgotten conversation: hashes, so that the same export doesn't bring it back."""

from sqlmodel import Session, col, delete, insert, select

from wikifold.errors import ForgottenError
from wikifold.store.tables import Message, Tombstone, Transcript
from wikifold.text import count_words, digest
from wikifold.transcripts.conversation import UNSPOKEN_ROLES, NewMessage


def says_something(message: Message | NewMessage) -> bool:
    """Whether a message can tell one conversation from another, as a prompt, a greeting or an "OK" can't."""
    return message.role not in (*UNSPOKEN_ROLES, "assistant") and count_words(message.content[:200]) >= 4


def bury(session: Session, transcript: Transcript) -> None:
    """Call this before its messages are deleted."""
    messages = session.exec(select(Message).where(Message.transcript_id == transcript.id)).all()
    hashes = {digest("opening", chain) for one in messages for chain in (one.chain, one.first_chain) if chain}
    hashes.add(digest("exactly", transcript.content_hash))
    if any(map(says_something, messages)):
        hashes.add(digest("whole", transcript.content_hash))
    if transcript.external_id:
        hashes.add(digest("id", transcript.wiki_id, transcript.external_id))
    rows = [{"wiki_id": transcript.wiki_id, "hash": one, "transcript_id": transcript.id} for one in hashes]
    session.connection().execute(insert(Tombstone), rows)


def require_unforgotten(
    session: Session, wiki_id: str, external_id: str | None, chains: list[str], *, again: bool
) -> None:
    """Knows a conversation as intake does: by its id, or without one as a shorter, equal or longer copy."""
    hashes = [digest("exactly", chains[-1]), *(digest("whole", chain) for chain in chains)]
    hashes.append(digest("id", wiki_id, external_id) if external_id else digest("opening", chains[-1]))
    query = select(Tombstone.transcript_id).where(Tombstone.wiki_id == wiki_id, col(Tombstone.hash).in_(hashes))
    if buried := session.exec(query).all():
        if not again:
            raise ForgottenError(
                "This conversation was forgotten on purpose, so it was not stored. If the user wants it back, "
                "add it with again=true (`wikifold add --again`)."
            )
        session.exec(delete(Tombstone).where(col(Tombstone.transcript_id).in_(buried)))
