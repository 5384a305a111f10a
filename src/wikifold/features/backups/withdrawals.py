"""Repeats in a restore what was withdrawn after the backup was made: forgotten text, and access."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import BaseModel
from sqlmodel import Session, delete, select

from wikifold.accounts.tokens import sign_out_browsers
from wikifold.base.settings import Settings
from wikifold.base.vocabulary import Role
from wikifold.features.backups import snapshots
from wikifold.features.backups.forgotten import (
    copy_forgotten_hashes,
    forget_phrases_again,
    forget_transcripts_again,
    redact_secrets_again,
)
from wikifold.services.context import Services
from wikifold.store.tables import Member, Token, User, Wiki
from wikifold.store.tables.accounts import AppGrant, Invitation

_STRONGEST_FIRST = get_args(Role)

WasLost = Callable[[datetime], bool]


class Withdrawals(BaseModel):
    transcripts: int = 0
    phrases: int = 0
    roles: int = 0
    tokens: int = 0


def reapply_withdrawals(current: Session, staged: Path, lost_after: datetime | None) -> Withdrawals:
    """Repeat the current database's withdrawals in `staged`, the backup's migrated copy.

    When a restore is undone, what was made after `lost_after` is missing only because of that restore, so it returns.
    """

    def was_lost(created_at: datetime) -> bool:
        return lost_after is not None and created_at > lost_after

    # Forgetting needs a whole home, so the copy's folder serves as one.
    with closing(Services.open(Settings(home=staged.parent, database_url=snapshots.url_of(staged)))) as services:
        transcripts, phrases = forget_transcripts_again(services, current), forget_phrases_again(services, current)
        redact_secrets_again(services, current)
        with services.database.writing() as session:
            copy_forgotten_hashes(session, current)
            returning = _restrict_accounts(session, current, was_lost)
            roles = _restrict_roles(session, current, returning)
            return Withdrawals(
                transcripts=transcripts, phrases=phrases, roles=roles, tokens=_revoke_tokens(session, current, was_lost)
            )


def _restrict_accounts(session: Session, current: Session, was_lost: WasLost) -> set[str]:
    """Reapply demotions, disablings and password changes. Returns the ids of users whom an undone restore had lost."""
    accounts = {
        row[0]: row[1:] for row in current.exec(select(User.id, User.administrator, User.disabled, User.password_hash))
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


def _restrict_roles(session: Session, current: Session, returning: set[str]) -> int:
    """Reapply lowered and removed memberships, and return how many there were."""
    roles = {
        (wiki, user): role for wiki, user, role in current.exec(select(Member.wiki_id, Member.user_id, Member.role))
    }
    owners = dict(current.exec(select(Wiki.id, Wiki.owner_id)).all())
    for wiki in session.exec(select(Wiki)).all():
        if wiki.id in owners and wiki.owner_id not in returning and roles.get((wiki.id, wiki.owner_id)) != "owner":
            _transfer_ownership(session, wiki, owners[wiki.id])
    restricted = 0
    for member, owner_id in session.exec(select(Member, Wiki.owner_id).join(Wiki)).all():
        if member.wiki_id in owners and member.user_id != owner_id and member.user_id not in returning:
            if not (role := roles.get((member.wiki_id, member.user_id))):
                session.delete(member)
                restricted += 1
            elif _STRONGEST_FIRST.index(role) > _STRONGEST_FIRST.index(member.role):
                member.role = cast(Role, role)
                restricted += 1
    return restricted


def _transfer_ownership(session: Session, wiki: Wiki, new_owner_id: str) -> None:
    """Give a wiki to its new owner, unless the backup lacks that user or they have a wiki of the same name."""
    namesake = select(Wiki.id).where(Wiki.owner_id == new_owner_id, Wiki.name_key == wiki.name_key)
    if session.get(User, new_owner_id) and not session.exec(namesake).first():
        wiki.owner_id = new_owner_id
        session.merge(Member(wiki_id=wiki.id, user_id=new_owner_id, role="owner"))


def _revoke_tokens(session: Session, current: Session, was_lost: WasLost) -> int:
    """Revoke tokens, invitations and app grants again. Returns the number of people's API tokens revoked."""
    used_at = dict(current.exec(select(Token.hash, Token.used_at)).all())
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
        current_ids = set(current.exec(select(table.id)))
        for row_id, created_at in session.exec(select(table.id, table.created_at)).all():
            if row_id not in current_ids and (table is Invitation or not was_lost(created_at)):
                session.exec(delete(table).where(table.id == row_id))
    return revoked
