"""`wikifold doctor`: checks this machine, and asks the service for its health or, if it is down, checks directly."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from sqlmodel import select

from wikifold.base.errors import ForbiddenError, SetupError, UnauthenticatedError, WikifoldError
from wikifold.base.settings import SettingError, Settings
from wikifold.features.health import filing, preflight
from wikifold.features.health.checks import Check, fail, fail_from_error, ok, warn
from wikifold.features.health.filing import NO_BACKLOG, read_backlog
from wikifold.features.health.preflight import check_disk
from wikifold.server.temporal_client import connect, count_workers
from wikifold.server.temporal_server import installed_temporal
from wikifold.services.context import task_queue_of
from wikifold.store.database import Database
from wikifold.store.tables import Installation

AskService = Callable[[Settings], Mapping[str, Any]]  # returns the service's health report


def examine(environment: Mapping[str, str], ask_service: AskService) -> list[Check]:
    try:
        settings = Settings.from_environment(environment)
    except SettingError as error:
        return [fail("settings", str(error), "Fix or unset it, and run this again.")]
    checks = list(preflight.check_settings(settings, environment)) or [ok("settings", "All are understood.")]
    service_check, reported = _examine_service(settings, ask_service)
    if settings.url:  # it may be on another machine, so this one's home says nothing about it
        return [*checks, service_check, *reported]

    checks += [
        preflight.check_folder("home", settings.home),
        preflight.check_folder("cache", settings.cache),
        service_check,
    ]
    database_check, database = preflight.open_and_check_database(settings)
    if not reported:
        return [*checks, database_check, *_examine_without_service(settings, database)]
    if database:
        database.close()
    # The service knows its own settings, which may not be this shell's. But it doesn't read its whole database.
    return checks + [
        database_check if check.name == "database" and database_check.state != "ok" else check for check in reported
    ]


def _examine_service(settings: Settings, ask_service: AskService) -> tuple[Check, list[Check]]:
    try:
        report = ask_service(settings)
    except ForbiddenError as error:
        advice = "Use an administrator's token. `wikifold health --wiki NAME` works with any member's."
        return warn("service", f"It answers, but refuses to report its health: {error}", advice), []
    except UnauthenticatedError:
        advice = "Set WIKIFOLD_TOKEN to a valid one." if settings.token or settings.url else "Restart it for a new one."
        return fail("service", "It answers, but refuses the token.", advice), []
    except WikifoldError as error:
        return fail_from_error("service", str(error)), []
    except OSError as error:
        return fail(
            "service", f"{error.filename} can't be read: {error.strerror}.", "Fix its owner or permissions."
        ), []
    return ok("service", f"Wikifold {report['version']} answers."), [Check(**check) for check in report["checks"]]


def _examine_without_service(settings: Settings, database: Database | None) -> list[Check]:
    backlog, installation_id, database_checks = NO_BACKLOG, None, []
    if database:
        with closing(database), database.reading() as session:
            backlog, installation_id = read_backlog(session), session.exec(select(Installation.id)).first()
            database_checks = [filing.check_filing(backlog), filing.check_schedules(session)]
    return [
        asyncio.run(_examine_temporal(settings, installation_id)),
        filing.check_model(settings, backlog),
        *database_checks,
        preflight.check_embedding_model(settings),
        check_disk(preflight.nearest_existing(settings.home)),
    ]


async def _examine_temporal(settings: Settings, installation_id: str | None) -> Check:
    if not settings.temporal_address:
        program = installed_temporal(settings.cache)
        return ok("temporal", f"The service runs its own, {f'with {program}' if program else 'and will fetch it'}.")
    try:
        client = await connect(settings)
    except SetupError as error:
        return fail_from_error("temporal", str(error))
    if installation_id is None:
        return ok("temporal", f"Running at {settings.temporal_address}.")
    return filing.check_temporal("running", await count_workers(client, task_queue_of(installation_id)))
