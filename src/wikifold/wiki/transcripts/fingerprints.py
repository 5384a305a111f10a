"""Hashes by which a message, and a conversation up to it, are known when they are sent again."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

from wikifold.base.redaction import redact
from wikifold.base.text import digest
from wikifold.wiki.transcripts.privacy import public_text


class AnyMessage(Protocol):
    """A stored message or a new one. Readers use this module too, and must not load the database's tables."""

    role: str
    name: str | None
    content: str


def hash_message(role: str, name: str | None, content: str) -> str:
    return digest(role, name or "", content.strip())


def hash_as_stored(role: str, name: str | None, content: str) -> str:
    """The hash that a message would have once its secrets and private text were out."""
    return hash_message(role, name, redact(public_text(role, content)))


def fingerprint(message: AnyMessage) -> str:
    """The hash of a message as it was sent, even if words have since been erased from it."""
    return getattr(message, "original_hash", None) or hash_message(message.role, message.name, message.content)


def chains_of(wiki_id: str, messages: Sequence[AnyMessage]) -> list[str]:
    """For each message, a hash of the conversation up to and including it."""
    return list(accumulate(map(fingerprint, messages), digest, initial=wiki_id))[1:]
