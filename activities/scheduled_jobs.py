"""A scheduled job of one step, such as a backup, as an activity."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from temporalio import activity

from wikifold.activities.errors import StepError
from wikifold.base.errors import WikifoldError
from wikifold.features.mirrors.interface import BusyError
from wikifold.plans.jobs import FAILED

logger = logging.getLogger(__name__)

BUSY: Final = "busy"


@dataclass(frozen=True)
class ScheduledJob:
    kind: str
    wiki_id: str = ""  # empty if it serves the whole installation


class ScheduledJobActivities:
    def __init__(self, run: Callable[[ScheduledJob, Callable[[], bool]], None]) -> None:
        self._run = run

    @activity.defn(name="chore")
    async def run_job(self, job: ScheduledJob) -> None:
        try:
            await asyncio.to_thread(self._run, job, _must_stop)
        except BusyError:
            raise StepError(BUSY, "already_running") from None
        except WikifoldError as error:  # such as a service that is down, which is no bug of ours
            logger.warning("The scheduled %s job failed (%s); its schedule says why", job.kind, error.code)
            raise StepError(FAILED, error.code, retry=True) from None


def _must_stop() -> bool:
    """Whether the job should end early. A mirror's first run can take an hour, too long for a stopping service."""
    return activity.is_cancelled() or activity.is_worker_shutdown()
