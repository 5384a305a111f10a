"""What was taken away after a backup was made stays away: forgotten transcripts, and access."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any, cast

from alembic.util import CommandError
from pydantic import BaseModel
from sqlmodel import Session, col, delete, select

from wikifold.backups import snapshots
from wikifold.core import Call, Core
from wikifold.forgetting.operations import forget_transcript
from wikifold.settings import Settings
from wikifold.store.tables import Member, Token, Tombstone, Transcript, User, Wiki
from wikifold.store.tables.accounts import AppGrant, Invitation
from wikifold.vocabulary import Role

_TOMBSTONES = select(Tombstone.wiki_id, Tombstone.hash, Tombstone.transcript_id)
_ROLES = ("reader", "editor", "owner")


class Withdrawals(BaseModel):
    transcripts: int = 0
    tokens: int = 0


def carry_over(present: Path, staged: Path) -> Withdrawals:
    """Repeat them in the backup's migrated copy. The present may have a newer schema, so its columns are named."""
    if snapshots.installation_of(present) != snapshots.installation_of(staged):
        return Withdrawals()
    # Forgetting needs a whole home, so the copy's folder serves as one.
    scratch = Settings(home=staged.parent, database_url=snapshots.url_of(staged))
    with (
        closing(snapshots.open_snapshot(present)) as database,
        closing(Core.open(scratch)) as core,
    ):
        with suppress(CommandError):
            database.migrate()
        with database.reading() as today:
            transcripts = _forget_again(core, today)
            with core.database.writing() as session:
                _narrow_rights(session, today)
                return Withdrawals(transcripts=transcripts, tokens=_revoke_again(session, today))


def _forget_again(core: Core, today: Session) -> int:
    buried = set(map(tuple, today.exec(_TOMBSTONES)))
    forgotten = {transcript_id for _, _, transcript_id in buried}
    owned = select(Transcript.id, User.id, User.name).join(Wiki, col(Wiki.id) == Transcript.wiki_id)
    with core.database.reading() as session:
        due = [row for row in session.exec(owned.join(User, col(User.id) == Wiki.owner_id)) if row[0] in forgotten]
    for transcript_id, owner_id, owner_name in due:
        forget_transcript(Call(core, owner_id, owner_name), transcript_id)
    # Those that came and went since the backup must not return with the next import either.
    with core.database.writing() as session:
        for wiki_id, text_hash, transcript_id in buried - set(map(tuple, session.exec(_TOMBSTONES))):
            if wiki := session.get(Wiki, wiki_id):
                wiki.last_forgetting = wiki.last_forgetting or 1
                session.add(Tombstone(wiki_id=wiki_id, hash=text_hash, transcript_id=transcript_id))
    return len(due)


def _narrow_rights(session: Session, today: Session) -> None:
    accounts = {
        row[0]: row[1:] for row in today.exec(select(User.id, User.administrator, User.disabled, User.password_hash))
    }
    for user in session.exec(select(User)).all():
        administrator, disabled, user.password_hash = accounts.get(user.id, (False, True, user.password_hash))
        user.administrator &= administrator
        user.disabled |= disabled
    roles = {(wiki, user): role for wiki, user, role in today.exec(select(Member.wiki_id, Member.user_id, Member.role))}
    living = set(today.exec(select(Wiki.id)))
    for member, owner_id in session.exec(select(Member, Wiki.owner_id).join(Wiki)).all():
        if member.wiki_id in living and member.user_id != owner_id:
            if not (role := roles.get((member.wiki_id, member.user_id))):
                session.delete(member)
            elif _ROLES.index(role) < _ROLES.index(member.role):
                member.role = cast(Role, role)


def _revoke_again(session: Session, today: Session) -> int:
    """Returns how many were tokens that people had made."""
    used_at = dict(today.exec(select(Token.hash, Token.used_at)).all())
    revoked = 0
    for token in session.exec(select(Token)).all():
        if token.hash in used_at:
            token.used_at = used_at[token.hash]  # which is what spends a refresh token
        else:
            revoked += token.kind == "api" and not token.home
            session.delete(token)
    table: Any
    for table in (Invitation, AppGrant):
        for gone in set(session.exec(select(table.id))) - set(today.exec(select(table.id))):
            session.exec(delete(table).where(table.id == gone))
    return revoked
