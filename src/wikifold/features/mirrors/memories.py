"""Imports a service's memories as transcripts, without feeding the wiki its own words."""

import re

from sqlmodel import Session, col, or_, select

from wikifold.base import limits
from wikifold.base.errors import ForgottenError
from wikifold.base.redaction import redact
from wikifold.base.text import ID_PATTERN, storable
from wikifold.base.urls import transcript_path
from wikifold.features.mirrors.interface import Memory
from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.changes import Author
from wikifold.store.tables import Evidence, Message, Statement, Transcript, Wiki
from wikifold.store.tables.mirrors import Mirror
from wikifold.wiki.forgetting.passages import blocks_with_lost_sentences
from wikifold.wiki.transcripts.conversation import Conversation, NewMessage
from wikifold.wiki.transcripts.intake import replace_messages, store_conversation
from wikifold.wiki.transcripts.privacy import public_text

_SPEAKER = "Memory"
_CITATION = re.compile(rf"\]\(\S{{0,200}}{transcript_path(ID_PATTERN)}\b")  # as a copy spells it


def store_memory(session: Session, wiki: Wiki, author: Author, external_id: str, memory: Memory, text: str) -> bool:
    """Store a memory, and say if anything changed. Each block is a message, so only a rewrite's new ones are filed."""
    transcript = session.exec(select(Transcript).filter_by(wiki_id=wiki.id, external_id=external_id)).first()
    contents = select(Message.content).where(Message.transcript_id == (transcript.id if transcript else ""))
    stored = set(session.exec(contents))  # including messages that it dropped, which may come back
    text = public_text("user", storable(text))
    pieces = [piece for piece in parse(redact(text)) if piece.kind != "other"][: limits.MESSAGES]
    if wiki.has_forgotten:  # a copy of a forgotten statement is an echo that has lost its original
        lost = blocks_with_lost_sentences(
            session, wiki.id, (piece for piece in pieces if piece.text.strip() not in stored)
        )
        pieces = [piece for piece in pieces if piece not in lost]
    kept = [
        piece
        for piece in pieces
        if (words := piece.text.strip()) and (words in stored or not _is_echo(session, wiki.id, external_id, words))
    ]
    if not any(piece.is_block for piece in kept):
        return False
    messages = [
        NewMessage(role="user", name=_SPEAKER, content=piece.text.strip(), at=memory.changed_at) for piece in kept
    ]
    if transcript:
        return replace_messages(session, wiki, author, transcript, messages) != "unchanged"
    conversation = Conversation(title=memory.title, external_id=external_id, messages=messages)
    try:
        return store_conversation(session, wiki, author, conversation, backlog=True)[1] != "unchanged"
    except ForgottenError:
        return False


def _is_echo(session: Session, wiki_id: str, external_id: str, text: str) -> bool:
    """Whether a wiki that is mirrored there says this text, or once did, other than from this same memory.

    If it were filed with the memory's later date, it would replace the statement that superseded it.
    """
    if _CITATION.search(text):
        return True
    mirrored = select(Mirror.wiki_id).where(Mirror.kind == external_id.partition(":")[0])
    same = select(Statement.id).where(col(Statement.wiki_id).in_(mirrored), Statement.text_hash == hash_text(text))
    sources = select(Evidence.statement_id).join(Transcript, col(Transcript.id) == Evidence.transcript_id)
    read_there = sources.where(Evidence.statement_id == Statement.id, Transcript.external_id == external_id).exists()
    return session.exec(same.where(or_(Statement.wiki_id == wiki_id, ~read_there))).first() is not None
