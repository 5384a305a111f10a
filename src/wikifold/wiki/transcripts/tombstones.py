"""What is left of a forgotten conversation: hashes, so that no copy of it brings it back."""

from collections.abc import Collection, Sequence

from sqlmodel import Session, col, delete, insert, select

from wikifold.base.errors import ForgottenError
from wikifold.base.text import digest
from wikifold.store.paging import batches
from wikifold.store.tables import Message, Tombstone, Transcript
from wikifold.wiki.transcripts.conversation import NewMessage
from wikifold.wiki.transcripts.near_copies import SentConversation, edge_hashes, has_runs, run_hashes, says_something

_HASHES_OF_THE_WHOLE = 3  # at most: `exactly`, `whole` and `id`


def bury(session: Session, transcript: Transcript, quotes: Collection[tuple[int, str]]) -> None:
    """Call this before its messages are deleted. The `quotes`, by message, are what statements were filed from."""
    wiki_id, stored = transcript.wiki_id, select(Message).where(Message.transcript_id == transcript.id)
    messages = session.exec(stored.order_by(col(Message.position), col(Message.number))).all()
    hashes = {digest("opening", chain) for one in messages for chain in (one.chain, one.first_chain) if chain}
    hashes.add(digest("exactly", transcript.content_hash))
    if any(map(says_something, messages)):
        hashes.add(digest("whole", transcript.content_hash))
    if transcript.external_id:
        hashes.add(digest("id", wiki_id, transcript.external_id))
    hashes |= edge_hashes(wiki_id, messages) | run_hashes(wiki_id, messages, quotes)
    known = select(Tombstone.hash).filter_by(wiki_id=wiki_id, transcript_id=transcript.id)
    if hashes := hashes - set(session.exec(known)):
        rows = [{"wiki_id": wiki_id, "hash": one, "transcript_id": transcript.id} for one in hashes]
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
    """Knows a conversation by its id, as a shorter, equal or longer copy, or by having most of its turns.

    `again` lets this one in. It lifts the ban only from those that it brings back in full.
    """
    whole = [digest("exactly", chains[-1]), *(digest("whole", chain) for chain in chains)]
    if again:
        back = _with_any(session, wiki_id, whole) | _near_copies(session, wiki_id, messages, chains, in_full=True)
        session.exec(delete(Tombstone).where(col(Tombstone.transcript_id).in_(back)))
        return
    named = digest("id", wiki_id, external_id) if external_id else digest("opening", chains[-1])
    if _with_any(session, wiki_id, [*whole, named]) or _near_copies(session, wiki_id, messages, chains):
        raise ForgottenError(
            "This conversation was forgotten on purpose, so it was not stored. If the user wants it back, "
            "add it with again=true (`wikifold add --again`)."
        )


def _with_any(session: Session, wiki_id: str, hashes: Collection[str]) -> set[str]:
    query = select(Tombstone.transcript_id).where(Tombstone.wiki_id == wiki_id)
    return {found for batch in batches(hashes) for found in session.exec(query.where(col(Tombstone.hash).in_(batch)))}


def _near_copies(
    session: Session, wiki_id: str, messages: Sequence[NewMessage], chains: list[str], *, in_full: bool = False
) -> set[str]:
    telling = [chain for chain, message in zip(chains, messages, strict=True) if says_something(message)]
    signs = edge_hashes(wiki_id, messages) | {digest("opening", chain) for chain in telling[1:2]}
    if not (candidates := _with_any(session, wiki_id, signs)):
        return set()
    sent, copied = SentConversation(wiki_id, messages), set()
    for transcript_id in candidates:
        hashes = set(session.exec(select(Tombstone.hash).where(Tombstone.transcript_id == transcript_id)))
        is_copy = sent.is_copy_of(hashes) if has_runs(hashes) else _opens_mostly_alike(hashes, chains, telling)
        if is_copy and (not in_full or sent.has_all_of(hashes)):
            copied.add(transcript_id)
    return copied


def _opens_mostly_alike(hashes: set[str], chains: Sequence[str], telling: Sequence[str]) -> bool:
    """For one that left only a hash of each opening: two telling turns, and half of all, are the same."""
    shared = {chain for chain in chains if digest("opening", chain) in hashes}
    return len(shared.intersection(telling)) >= 2 and 2 * len(shared) >= len(hashes) - _HASHES_OF_THE_WHOLE
