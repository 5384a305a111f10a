"""Forgets again, in a backup's copy, whatever has been forgotten since the backup was made.

`services` and `session` are on the copy; `current` is a session on the database that is being replaced.
"""

from collections import defaultdict
from typing import Any

from sqlmodel import Session, col, insert, select, update

from wikifold.base.text import name_key
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import Services
from wikifold.store.changes import Author, lock_wiki
from wikifold.store.tables import Change, Tombstone, Transcript, User, Wiki
from wikifold.store.tables.forgetting import WHOLE_WIKI, Fingerprint, FormerWiki
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.fingerprints import PhraseFinder
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.text.eraser import strings_in
from wikifold.wiki.forgetting.text.erasing import REDACTED, TextErasure
from wikifold.wiki.forgetting.text.scan import TEXT_COLUMNS, texts_in
from wikifold.wiki.forgetting.text.secrets import StoredSecrets


def forget_transcripts_again(services: Services, current: Session) -> int:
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


def forget_phrases_again(services: Services, current: Session) -> int:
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


def redact_secrets_again(services: Services, current: Session) -> None:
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


def copy_forgotten_hashes(session: Session, current: Session) -> None:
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
