"""Operations on backups. A backup holds everybody's data, so these are for administrators, and none takes a path."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from wikifold.accounts.access import require_administrator
from wikifold.base.settings import Settings
from wikifold.features.backups.archive import Backup, backup_folder, backups_in, workspace
from wikifold.features.backups.making import NewBackup, back_up, translate_errors
from wikifold.features.backups.restoring import BACKUP
from wikifold.services.context import RequestContext, Services
from wikifold.store.schedules import (
    Minutes,
    ScheduleView,
    TimeOfDay,
    Zone,
    get_schedule,
    period,
    schedule_view,
    set_schedule,
)
from wikifold.store.tables.dream import Schedule

_DEFAULT_KEEP = 7

Keep = Annotated[int, Field(ge=1, le=100_000, description="How many to keep, with the new one")]


class BackupSchedule(ScheduleView):
    keep: int


class Backups(BaseModel):
    folder: str
    backups: list[Backup] = Field(description="Newest first.")
    schedule: BackupSchedule | None = None


def create_backup(ctx: RequestContext, keep: Keep | None = None) -> NewBackup:
    """Back up the whole installation into the service's backup folder, and verify the file."""
    require_administrator(ctx)
    return back_up(ctx.services.settings, keep)


def list_backups(ctx: RequestContext) -> Backups:
    """What is in the service's backup folder, and when the next backup is made."""
    require_administrator(ctx)
    with ctx.services.database.reading() as session:
        schedule = get_schedule(session, BACKUP)
    return listing(ctx.services.settings).model_copy(update={"schedule": schedule and _view(schedule)})


def schedule_backups(
    ctx: RequestContext,
    at: TimeOfDay | None = None,
    zone: Zone | None = None,
    every_minutes: Minutes | None = None,
    keep: Keep | None = None,
    enabled: bool = True,
) -> BackupSchedule:
    """Have the service back itself up: at first, daily at 03:00, keeping seven."""
    require_administrator(ctx)
    if enabled:  # report an unwritable folder now, not at the first scheduled backup
        with translate_errors("No backup could be written"), workspace(backup_folder(ctx.services.settings)):
            pass
    timing = {"at": at, "zone": zone, "every_minutes": period(at, every_minutes)}
    with ctx.services.database.writing() as session:
        view = _view(set_schedule(session, BACKUP, "", **timing, enabled=enabled, options=keep and {"keep": keep}))
    ctx.services.reschedule()
    return view


def make_scheduled_backup(services: Services, _: str) -> None:
    with services.database.reading() as session:
        schedule = get_schedule(session, BACKUP)
    if schedule:
        back_up(services.settings, _view(schedule).keep, "scheduled")


def listing(settings: Settings, chosen: Path | None = None) -> Backups:
    folder = backup_folder(settings, chosen)
    return Backups(folder=str(folder), backups=[Backup.of(*entry) for entry in backups_in(folder)])


def _view(schedule: Schedule) -> BackupSchedule:
    return BackupSchedule(**dict(schedule_view(schedule)), keep=schedule.options.get("keep", _DEFAULT_KEEP))
