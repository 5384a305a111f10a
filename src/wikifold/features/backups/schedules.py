"""Scheduled jobs that reach outside the database must not act on what was wanted when a backup was made."""

from sqlalchemy import and_
from sqlmodel import Session, col, select

from wikifold.store.schedules import set_schedule
from wikifold.store.tables import Wiki
from wikifold.store.tables.dream import Schedule
from wikifold.store.tables.mirrors import Mirror
from wikifold.wiki.mirror_ledger import distrust_all

_RUNS_MIRROR = and_(
    col(Schedule.kind) == Mirror.kind,
    col(Schedule.wiki_id) == Mirror.wiki_id,
    col(Schedule.enabled),
    ~col(Schedule.removed),
)
_CHOICES = ("at", "zone", "every_minutes", "enabled", "options")

BACKUP = "backup"


def settle_mirrors(session: Session, today: Session | None) -> list[tuple[str, str]]:
    """Pause each that isn't running today, and return its kind and its wiki's name.

    It was stopped on purpose, or else this database is a copy, which would write old pages over the original's.
    """
    distrust_all(session)
    takes_memories = (
        dict(today.exec(select(Mirror.id, Mirror.memories).join(Schedule, _RUNS_MIRROR)).all()) if today else {}
    )
    paused = []
    for mirror, name in session.exec(select(Mirror, Wiki.name).join(Wiki).join(Schedule, _RUNS_MIRROR)).all():
        if mirror.id in takes_memories:
            mirror.memories &= takes_memories[mirror.id]
        else:
            set_schedule(session, mirror.kind, mirror.wiki_id, enabled=False)
            paused.append((str(mirror.kind), name))
    return sorted(paused)


def keep_backup_schedule(session: Session, today: Session) -> None:
    """An older one might keep fewer, and so delete backups; or there was none yet, and they would stop."""
    choices = select(*(getattr(Schedule, name) for name in _CHOICES)).where(Schedule.kind == BACKUP)
    if row := today.exec(choices).first():
        set_schedule(session, BACKUP).sqlmodel_update(dict(zip(_CHOICES, row, strict=True)))
