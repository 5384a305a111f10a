"""Adjusts schedules in a restore, so that jobs that reach outside the database don't act on outdated settings."""

from sqlalchemy import and_
from sqlmodel import Session, col, select

from wikifold.store.schedules import set_schedule
from wikifold.store.tables import Wiki
from wikifold.store.tables.dream import Schedule
from wikifold.store.tables.mirrors import Mirror
from wikifold.wiki.mirror_ledger import force_resync_all

_RUNS_MIRROR = and_(
    col(Schedule.kind) == Mirror.kind,
    col(Schedule.wiki_id) == Mirror.wiki_id,
    col(Schedule.enabled),
    ~col(Schedule.removed),
)
_SCHEDULE_FIELDS = ("at", "zone", "every_minutes", "enabled", "options")

BACKUP = "backup"


def pause_stale_mirrors(session: Session, current: Session | None) -> list[tuple[str, str]]:
    """Pause each mirror that isn't running in the current database, and return their kinds and wikis' names.

    It was stopped on purpose, or else this database is a copy, which would write old pages over the original's.
    """
    force_resync_all(session)
    imports_memories = (
        dict(current.exec(select(Mirror.id, Mirror.memories).join(Schedule, _RUNS_MIRROR)).all()) if current else {}
    )
    paused = []
    for mirror, name in session.exec(select(Mirror, Wiki.name).join(Wiki).join(Schedule, _RUNS_MIRROR)).all():
        if mirror.id in imports_memories:
            mirror.memories &= imports_memories[mirror.id]
        else:
            set_schedule(session, mirror.kind, mirror.wiki_id, enabled=False)
            paused.append((str(mirror.kind), name))
    return sorted(paused)


def keep_backup_schedule(session: Session, current: Session) -> None:
    """Keep the current backup schedule. The restored one might keep fewer backups, or not exist at all."""
    query = select(*(getattr(Schedule, name) for name in _SCHEDULE_FIELDS)).where(Schedule.kind == BACKUP)
    if row := current.exec(query).first():
        set_schedule(session, BACKUP).sqlmodel_update(dict(zip(_SCHEDULE_FIELDS, row, strict=True)))
