"""Repeats in a restore what was withdrawn after the backup was made: forgotten text, and access."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import BaseModel
from sqlmodel import Session, col, delete, insert, select, update

from wikifold.accounts.tokens import sign_out_browsers
from wikifold.base.settings import Settings
from wikifold.base.text import name_key
from wikifold.base.vocabulary import Role
from wikifold.features.backups import making
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import Services
from wikifold.store.changes import Author, lock_wiki
from wikifold.store.tables import Change, Member, Token, Tombstone, Transcript, User, Wiki
from wikifold.store.tables.accounts import AppGrant, Invitation
from wikifold.store.tables.wikis import WHOLE_WIKI, Fingerprint, FormerWiki
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.fingerprints import PhraseFinder
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.text.eraser import strings_in
from wikifold.wiki.forgetting.text.erasing import REDACTED, TextErasure
from wikifold.wiki.forgetting.text.scan import TEXT_COLUMNS, texts_in
from wikifold.wiki.forgetting.text.secrets import StoredSecrets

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
    with closing(Services.open(Settings(home=staged.parent, database_url=making.url_of(staged)))) as services:
        transcripts, phrases = _forget_transcripts_again(services, current), _forget_phrases_again(services, current)
        _redact_secrets_again(services, current)
        with services.database.writing() as session:
            _copy_forgotten_hashes(session, current)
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


# Forgets again, in a backup's copy, whatever has been forgotten since the backup was made.
#
# `services` and `session` are on the copy; `current` is a session on the database that is being replaced.


def _forget_transcripts_again(services: Services, current: Session) -> int:
    forgotten = set(current.exec(select(Tombstone.transcript_id).distinct()))
    with services.database.reading() as session:
        due = [row for row in session.exec(select(Transcript.id, Transcript.wiki_id)) if row[0] in forgotten]
    for transcript_id, wiki_id in due:
        with services.database.writing() as session:
            author = _owner(session, lock_wiki(session, wiki_id))
            transcript = session.get_one(Transcript, transcript_id)
            forget(session, author, transcript, Forgotten(transcript_id=transcript_id, preview=False))
    finish_cleanups(services)
    return len(due)


def _forget_phrases_again(services: Services, current: Session) -> int:
    """Erase the phrases that were forgotten since, and return how many of them the backup held."""
    with services.database.reading() as session:
        wiki_ids = set(session.exec(select(Wiki.id)))
        in_backup = {(row["hash"], row["at"]) for row in _rows(session, Fingerprint, subject_id=WHOLE_WIKI)}
    due: dict[str, list[Fingerprint]] = defaultdict(list)
    for row in _rows(current, Fingerprint, subject_id=WHOLE_WIKI):
        if row["wiki_id"] in wiki_ids and (row["hash"], row["at"]) not in in_backup:
            due[row["wiki_id"]].append(Fingerprint(**row))
    erased = sum(_erase(services, wiki_id, phrases) for wiki_id, phrases in due.items())
    finish_cleanups(services)
    return erased


def _redact_secrets_again(services: Services, current: Session) -> None:
    """Redact secrets in the wikis whose stored secrets have been redacted since the backup."""
    redactions = select(Change.wiki_id, Change.id).where(col(Change.final), Change.reason == REDACTED)
    with services.database.reading() as session:
        since = set(map(tuple, current.exec(redactions))) - set(map(tuple, session.exec(redactions)))
        wiki_ids = {wiki_id for wiki_id, _ in since} & set(session.exec(select(Wiki.id)))
    for wiki_id in sorted(wiki_ids):
        with services.database.writing() as session:
            wiki = lock_wiki(session, wiki_id)
            if (secrets := StoredSecrets(session, wiki_id)).kinds:
                TextErasure(session, wiki, _owner(session, wiki), secrets).run()
    finish_cleanups(services)


def _copy_forgotten_hashes(session: Session, current: Session) -> None:
    """Copy tombstones and fingerprints, so that text added and forgotten since can't return by import or restore."""
    wikis = {wiki.id: wiki for wiki in session.exec(select(Wiki))}
    for table, key in ((Tombstone, ("transcript_id", "hash")), (Fingerprint, ("subject_id", "hash", "at"))):
        existing = {tuple(row[name] for name in key) for row in _rows(session, table)}
        rows = [row for row in _rows(current, table) if tuple(row[name] for name in key) not in existing]
        for wiki_id in wikis.keys() & {row["wiki_id"] for row in rows}:
            wikis[wiki_id].last_forgetting = wikis[wiki_id].last_forgetting or 1
        if table is Fingerprint:
            rows = _renumber(session, rows, wikis)
        if rows:
            session.connection().execute(insert(table), rows)
    for row in _rows(current, FormerWiki):
        if row["id"] not in wikis:
            session.merge(FormerWiki(**row))


def _renumber(session: Session, rows: list[dict[str, Any]], wikis: dict[str, Wiki]) -> list[dict[str, Any]]:
    """Cap fingerprints at the restored wiki's last change, or they would filter what people write later."""
    existing = set(map(tuple, session.exec(select(Fingerprint.subject_id, Fingerprint.change, Fingerprint.hash))))
    renumbered = {}
    for row in sorted(rows, key=lambda row: row["at"]):
        change = min(row["change"], wikis[row["wiki_id"]].change_count) if row["wiki_id"] in wikis else row["change"]
        renumbered[row["subject_id"], change, row["hash"]] = row | {"change": change}
    return [row for key, row in renumbered.items() if key not in existing]


def _erase(services: Services, wiki_id: str, phrases: list[Fingerprint]) -> int:
    finder = PhraseFinder(phrases)
    with services.database.writing() as session:
        rows = (row for table in TEXT_COLUMNS for _, row in texts_in(session, wiki_id, table))
        texts = (text for row in rows for text in strings_in(row))
        matches = {name_key(text[start:end]): text[start:end] for text in texts for start, end in finder.spans(text)}
        if not matches:
            return 0
        wiki = lock_wiki(session, wiki_id)
        TextErasure(session, wiki, _owner(session, wiki)).run(sorted(matches.values()))
        # Fingerprints keep the time of the first forgetting, so that they don't erase what was said since.
        new_fingerprints = update(Fingerprint).filter_by(
            wiki_id=wiki_id, subject_id=WHOLE_WIKI, change=wiki.last_forgetting
        )
        for phrase in sorted(phrases, key=lambda phrase: phrase.at):
            session.exec(new_fingerprints.where(col(Fingerprint.hash) == phrase.hash).values(at=phrase.at))
    return len(matches)


def _owner(session: Session, wiki: Wiki) -> Author:
    return Author(session.get_one(User, wiki.owner_id).name, "person", wiki.owner_id)


def _rows(session: Session, table: Any, **conditions: str) -> list[dict[str, Any]]:
    query = table.__table__.select().filter_by(**conditions)
    return [dict(row) for row in session.connection().execute(query).mappings()]
