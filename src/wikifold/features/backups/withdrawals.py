"""What was taken away after a backup was made stays away: what was forgotten, and access."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel
from sqlmodel import Session, delete, select

from wikifold.accounts.tokens import sign_out_browsers
from wikifold.base.settings import Settings
from wikifold.base.vocabulary import Role
from wikifold.features.backups import snapshots
from wikifold.features.backups.forgotten import (
    forget_phrases_again,
    forget_transcripts_again,
    keep_hashes,
    redact_secrets_again,
)
from wikifold.services.context import Services
from wikifold.store.tables import Member, Token, User, Wiki
from wikifold.store.tables.accounts import AppGrant, Invitation

_ROLES = ("reader", "editor", "owner")

WasLost = Callable[[datetime], bool]


class Withdrawals(BaseModel):
    transcripts: int = 0
    phrases: int = 0
    roles: int = 0
    tokens: int = 0


def carry_over(today: Session, staged: Path, lost_after: datetime | None) -> Withdrawals:
    """Repeat them in the backup's migrated copy.

    When a restore is undone, what was made after `lost_after` is missing today because of that restore, so it returns.
    """

    def was_lost(created_at: datetime) -> bool:
        return lost_after is not None and created_at > lost_after

    # Forgetting needs a whole home, so the copy's folder serves as one.
    with closing(Services.open(Settings(home=staged.parent, database_url=snapshots.url_of(staged)))) as services:
        transcripts, phrases = forget_transcripts_again(services, today), forget_phrases_again(services, today)
        redact_secrets_again(services, today)
        with services.database.writing() as session:
            keep_hashes(session, today)
            returning = _narrow_accounts(session, today, was_lost)
            roles = _narrow_roles(session, today, returning)
            return Withdrawals(
                transcripts=transcripts, phrases=phrases, roles=roles, tokens=_revoke_again(session, today, was_lost)
            )


def _narrow_accounts(session: Session, today: Session, was_lost: WasLost) -> set[str]:
    """Returns the users whom an undone restore had lost."""
    accounts = {
        row[0]: row[1:] for row in today.exec(select(User.id, User.administrator, User.disabled, User.password_hash))
    }
    returning = set()
    for user in session.exec(select(User)).all():
        if user.id not in accounts and was_lost(user.created_at):
            returning.add(user.id)
            continue
        administrator, disabled, password_hash = accounts.get(user.id, (False, True, user.password_hash))
        if disabled or password_hash != user.password_hash:
            sign_out_browsers(session, user.id)
        user.password_hash = password_hash
        user.administrator &= administrator
        user.disabled |= disabled
    return returning


def _narrow_roles(session: Session, today: Session, returning: set[str]) -> int:
    """Returns how many were lowered or taken away."""
    roles = {(wiki, user): role for wiki, user, role in today.exec(select(Member.wiki_id, Member.user_id, Member.role))}
    owners = dict(today.exec(select(Wiki.id, Wiki.owner_id)).all())
    for wiki in session.exec(select(Wiki)).all():
        if wiki.id in owners and wiki.owner_id not in returning and roles.get((wiki.id, wiki.owner_id)) != "owner":
            _hand_over(session, wiki, owners[wiki.id])
    narrowed = 0
    for member, owner_id in session.exec(select(Member, Wiki.owner_id).join(Wiki)).all():
        if member.wiki_id in owners and member.user_id != owner_id and member.user_id not in returning:
            if not (role := roles.get((member.wiki_id, member.user_id))):
                session.delete(member)
                narrowed += 1
            elif _ROLES.index(role) < _ROLES.index(member.role):
                member.role = cast(Role, role)
                narrowed += 1
    return narrowed


def _hand_over(session: Session, wiki: Wiki, heir_id: str) -> None:
    """A wiki needs an owner, so the former one stays if the backup lacks the heir, or the heir has its name in use."""
    namesake = select(Wiki.id).where(Wiki.owner_id == heir_id, Wiki.name_key == wiki.name_key)
    if session.get(User, heir_id) and not session.exec(namesake).first():
        wiki.owner_id = heir_id
        session.merge(Member(wiki_id=wiki.id, user_id=heir_id, role="owner"))


def _revoke_again(session: Session, today: Session, was_lost: WasLost) -> int:
    """Returns how many were tokens that people had made."""
    used_at = dict(today.exec(select(Token.hash, Token.used_at)).all())
    revoked = 0
    for token in session.exec(select(Token)).all():
        if token.hash in used_at:
            token.used_at = used_at[token.hash]  # which is what spends a refresh token
        elif not was_lost(token.created_at):
            revoked += token.kind == "api" and not token.home
            session.delete(token)
    table: Any
    # No invitation returns, since someone who holds it may have been removed in between.
    for table in (Invitation, AppGrant):
        standing = set(today.exec(select(table.id)))
        for row_id, created_at in session.exec(select(table.id, table.created_at)).all():
            if row_id not in standing and (table is Invitation or not was_lost(created_at)):
                session.exec(delete(table).where(table.id == row_id))
    return revoked
