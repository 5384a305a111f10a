"""What each kind of schedule runs, other than the Dream Cycle."""

import time
from collections.abc import Callable
from functools import partial
from typing import get_args

from temporalio import activity

from wikifold.backups.operations import BACKUP, make_scheduled_backup
from wikifold.core import Core
from wikifold.errors import SetupError
from wikifold.mirrors.operations import take_scheduled_turn
from wikifold.mirrors.running import BusyError
from wikifold.store.tables.mirrors import MirrorKind

_BUSY_SECONDS = 1


def _must_stop() -> bool:
    """A mirror's first run can take an hour, which a service that is stopping must not wait for."""
    return activity.is_cancelled() or activity.is_worker_shutdown()


def _run_mirror(kind: MirrorKind, core: Core, wiki_id: str) -> None:
    while not _must_stop():
        try:
            if take_scheduled_turn(core, wiki_id, kind, _must_stop).done:
                return
        except BusyError:  # that run may have begun before the latest changes, so this one is not skipped
            time.sleep(_BUSY_SECONDS)
    # Returning would tell Temporal that the run is complete.
    raise SetupError("The service stopped in mid-run. The next attempt goes on from there.")


# Each is given its wiki's id, or "" if it serves the whole installation. It may block, and may be run again.
CHORES: dict[str, Callable[[Core, str], None]] = {
    BACKUP: make_scheduled_backup,
    **{kind: partial(_run_mirror, kind) for kind in get_args(MirrorKind)},
}
