"""The tables. A change here needs a migration: see docs/contributing.md.

Columns named `change` hold the wiki's change number, so that what one change did can be found again.
"""

from wikifold.store.tables import copies, dream
from wikifold.store.tables.accounts import Member, Token, User
from wikifold.store.tables.pages import (
    Alias,
    Derivation,
    Entity,
    Evidence,
    Link,
    Mention,
    Page,
    Statement,
    TimelineEntry,
    evidence_from,
)
from wikifold.store.tables.transcripts import DatedRow, Message, Tombstone, Transcript, in_zone, speaker_name
from wikifold.store.tables.wikis import Change, Cleanup, Installation, Revision, SavedPlan, Spending, Vector, Wiki

__all__ = [
    "Alias",
    "Change",
    "Cleanup",
    "DatedRow",
    "Derivation",
    "Entity",
    "Evidence",
    "Installation",
    "Link",
    "Member",
    "Mention",
    "Message",
    "Page",
    "Revision",
    "SavedPlan",
    "Spending",
    "Statement",
    "TimelineEntry",
    "Token",
    "Tombstone",
    "Transcript",
    "User",
    "Vector",
    "Wiki",
    "copies",
    "dream",
    "evidence_from",
    "in_zone",
    "speaker_name",
]
