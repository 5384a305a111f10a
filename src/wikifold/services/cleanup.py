"""Clears deleted words out of the files that still hold copies: every node's search index, and the database's log.

A `Cleanup` is noted in the transaction that deletes, so any node can finish one that a crash cut short. Finished, it
becomes an `Erasure`, which each of the other nodes follows in its own index.
"""

from collections.abc import Collection, Sequence

from sqlmodel import col, delete, func, select

from wikifold.search.passages import LogPosition
from wikifold.services.context import Services
from wikifold.store.database import lock_name
from wikifold.store.tables import Cleanup
from wikifold.store.tables.wikis import Erasure


def finish_cleanups(services: Services, *, wait_for_readers: bool = True) -> None:
    """Finish all pending cleanups. Call it after deleting.

    Each node also calls it every few seconds, which costs two small queries.
    """
    with services.search.clearing:
        with services.database.reading() as session:
            cleanups = session.exec(select(Cleanup)).all()
        for wiki_id in {cleanup.wiki_id for cleanup in cleanups}:
            services.search.purge(wiki_id)
        if cleanups:
            _publish(services, cleanups, finished=services.database.clear_log(30 if wait_for_readers else 0.05))
        _follow_erasures(services, done={cleanup.id for cleanup in cleanups})


def _publish(services: Services, cleanups: Sequence[Cleanup], *, finished: bool) -> None:
    """Record cleanups as erasures, for the other nodes to follow.

    While a reader keeps SQLite's log from being cleared, the cleanups stay pending. Other nodes needn't wait for that.
    """
    ids = [cleanup.id for cleanup in cleanups]
    with services.database.writing() as session:
        lock_name(session, "erasures")
        if finished:
            session.exec(delete(Cleanup).where(col(Cleanup.id).in_(ids)))
        published = set(session.exec(select(Erasure.id).where(col(Erasure.id).in_(ids))))
        last_number = session.exec(select(func.max(Erasure.number))).one() or 0
        for number, cleanup in enumerate(
            (pending for pending in cleanups if pending.id not in published), start=last_number + 1
        ):
            session.add(Erasure(number=number, id=cleanup.id, wiki_id=cleanup.wiki_id))


def _follow_erasures(services: Services, done: Collection[str]) -> None:
    """Purge this node's index for the erasures that it has not yet seen, except those in `done`."""
    search, cleared = services.search, services.search.folder.cleared
    log = select(Erasure.number, Erasure.id, Erasure.wiki_id).order_by(col(Erasure.number))
    with services.database.reading() as session:
        erasures = session.exec(log.where(Erasure.number >= cleared.number)).all()
    latest = LogPosition(*erasures[-1][:2]) if erasures else LogPosition()
    if latest != cleared:
        if cleared.number and (not erasures or LogPosition(*erasures[0][:2]) != cleared):
            for wiki_id in search.indexed_wikis():  # the database was restored, so any index may be affected
                search.drop(wiki_id)
        else:
            missed = {
                wiki_id
                for number, erasure_id, wiki_id in erasures
                if number > cleared.number and erasure_id not in done
            }
            for wiki_id in missed and missed & search.indexed_wikis():
                search.purge(wiki_id)
        search.folder.note_cleared(latest)
    search.folder.remove_abandoned()
