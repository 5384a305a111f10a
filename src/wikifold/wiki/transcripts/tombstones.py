"""What is left of a forgotten conversation: hashes, so that no copy of it brings it back."""

from collections.abc import Collection, Sequence

from sqlmodel import Session, col, delete, insert, select

from wikifold.base.errors import ForgottenError
from wikifold.base.text import digest
from wikifold.store.paging import batches
from wikifold.store.tables import Message, Tombstone, Transcript
from wikifold.wiki.transcripts.conversation import NewMessage
from wikifold.wiki.transcripts.near_copies import (
    SentConversation,
    edge_hashes,
    has_runs,
    is_distinctive_message,
    run_hashes,
)

_HASHES_OF_THE_WHOLE = 3  # at most: `exactly`, `whole` and `id`


def create_tombstone(session: Session, transcript: Transcript, quotes: Collection[tuple[int, str]]) -> None:
    """Store a transcript's tombstone. Call this before its messages are deleted.

    The `quotes`, by message, are what statements were filed from.
    """
    wiki_id, stored = transcript.wiki_id, select(Message).where(Message.transcript_id == transcript.id)
    messages = session.exec(stored.order_by(col(Message.position), col(Message.number))).all()
    hashes = {
        digest("opening", chain) for message in messages for chain in (message.chain, message.first_chain) if chain
    }
    hashes.add(digest("exactly", transcript.content_hash))
    if any(map(is_distinctive_message, messages)):
        hashes.add(digest("whole", transcript.content_hash))
    if transcript.external_id:
        hashes.add(digest("id", wiki_id, transcript.external_id))
    hashes |= edge_hashes(wiki_id, messages) | run_hashes(wiki_id, messages, quotes)
    existing = select(Tombstone.hash).filter_by(wiki_id=wiki_id, transcript_id=transcript.id)
    if hashes := hashes - set(session.exec(existing)):
        rows = [{"wiki_id": wiki_id, "hash": value, "transcript_id": transcript.id} for value in hashes]
        session.connection().execute(insert(Tombstone), rows)


def require_unforgotten(
    session: Session,
    wiki_id: str,
    external_id: str | None,
    chains: list[str],
    messages: Sequence[NewMessage],
    *,
    again: bool,
) -> None:
    """Refuse a forgotten conversation, recognised by its id, as a shorter, equal or longer copy, or by most turns.

    `again` lets this one in. It lifts the ban only from those that it brings back in full.
    """
    whole_hashes = [digest("exactly", chains[-1]), *(digest("whole", chain) for chain in chains)]
    if again:
        restored_ids = _find_by_hashes(session, wiki_id, whole_hashes) | _find_near_copies(
            session, wiki_id, messages, chains, in_full=True
        )
        session.exec(delete(Tombstone).where(col(Tombstone.transcript_id).in_(restored_ids)))
        return
    id_hash = digest("id", wiki_id, external_id) if external_id else digest("opening", chains[-1])
    if _find_by_hashes(session, wiki_id, [*whole_hashes, id_hash]) or _find_near_copies(
        session, wiki_id, messages, chains
    ):
        raise ForgottenError(
            "This conversation was forgotten on purpose, so it was not stored. If the user wants it back, "
            "add it with again=true (`wikifold add --again`)."
        )


def _find_by_hashes(session: Session, wiki_id: str, hashes: Collection[str]) -> set[str]:
    """The ids of the forgotten transcripts that have any of these hashes."""
    query = select(Tombstone.transcript_id).where(Tombstone.wiki_id == wiki_id)
    return {
        transcript_id
        for batch in batches(hashes)
        for transcript_id in session.exec(query.where(col(Tombstone.hash).in_(batch)))
    }


def _find_near_copies(
    session: Session, wiki_id: str, messages: Sequence[NewMessage], chains: list[str], *, in_full: bool = False
) -> set[str]:
    distinctive = [chain for chain, message in zip(chains, messages, strict=True) if is_distinctive_message(message)]
    lookup_hashes = edge_hashes(wiki_id, messages) | {digest("opening", chain) for chain in distinctive[1:2]}
    if not (candidates := _find_by_hashes(session, wiki_id, lookup_hashes)):
        return set()
    sent, copied = SentConversation(wiki_id, messages), set()
    for transcript_id in candidates:
        hashes = set(session.exec(select(Tombstone.hash).where(Tombstone.transcript_id == transcript_id)))
        is_copy = sent.is_copy_of(hashes) if has_runs(hashes) else _opens_mostly_alike(hashes, chains, distinctive)
        if is_copy and (not in_full or sent.has_all_of(hashes)):
            copied.add(transcript_id)
    return copied


def _opens_mostly_alike(hashes: set[str], chains: Sequence[str], distinctive: Sequence[str]) -> bool:
    """Compare with a tombstone that has only opening hashes: two distinctive turns, and half of all, must match."""
    shared = {chain for chain in chains if digest("opening", chain) in hashes}
    return len(shared.intersection(distinctive)) >= 2 and 2 * len(shared) >= len(hashes) - _HASHES_OF_THE_WHOLE
