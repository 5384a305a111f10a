"""Sends what the hooks have spooled. It is a client like any other: it reads the log and uploads the messages."""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from wikifold.base.errors import ForbiddenError, InvalidInputError, SetupError, TooLargeError, WikifoldError
from wikifold.base.settings import Settings
from wikifold.client.address import locate, settings_for_url
from wikifold.client.hooks.events import Spool, SpoolEntry
from wikifold.client.rest import ServiceClient

# A session whose end was never reported is sent whenever it has gone quiet, until it has been left for good.
QUIET_SECONDS = 30 * 60
ABANDONED_SECONDS = 7 * 24 * 3600

_PERMANENT_ERRORS = (InvalidInputError, TooLargeError, ForbiddenError)


@dataclass
class SendReport:
    sent: int = 0
    problems: list[str] = field(default_factory=list)


def send_spooled(settings: Settings, *, retry_failed: bool) -> SendReport:
    spool, report = Spool(settings.home), SendReport()
    if not spool.entries():
        return report
    unreachable: set[str] = set()
    with FileLock(spool.folder / "lock", mode=0o600):
        for entries in sessions_in(spool):
            latest = entries[-1]
            if latest.url in unreachable or (latest.error and not retry_failed):
                continue
            try:
                report.sent += _send_if_due(spool, entries, settings)
            except _PERMANENT_ERRORS as error:
                spool.save(replace(latest, error=str(error)))
                report.problems.append(f"{latest.log}: {error}")
            except WikifoldError as error:
                if isinstance(error, SetupError):
                    unreachable.add(latest.url)
                report.problems.append(str(error))
    return report


def sessions_in(spool: Spool) -> list[list[SpoolEntry]]:
    """Each session's entries, oldest first: it gains one at every start, compaction, resumption and end."""
    sessions = defaultdict(list)
    for entry in spool.entries():
        sessions[entry.log, entry.wiki, entry.url].append(entry)
    return list(sessions.values())


def has_ended(entries: list[SpoolEntry]) -> bool:
    """Whether a session has ended at least once. It may have been resumed since."""
    return any(entry.ended for entry in entries)


def _send_if_due(spool: Spool, entries: list[SpoolEntry], settings: Settings) -> bool:
    """Sends a session if it is due, and keeps only an entry that still has a use."""
    latest = entries[-1]
    try:
        written_at = Path(latest.log).stat().st_mtime
    except OSError:
        written_at = 0
    quiet_for = time.time() - max(written_at, latest.noted_at)
    sent = False
    if has_ended(entries) or (written_at != latest.sent_as_of and written_at and quiet_for >= QUIET_SECONDS):
        sent = _upload(latest, settings)
        if not latest.ended:
            spool.save(replace(latest, sent_as_of=written_at, error=""))
    spool.drop(entries if latest.ended or quiet_for >= ABANDONED_SECONDS else entries[:-1])
    return sent


def _upload(entry: SpoolEntry, settings: Settings) -> bool:
    # Imported late: most runs find nothing due.
    from wikifold.base.errors import ReadProblem
    from wikifold.features.importers.files import read_path

    settings = settings_for_url(settings, entry.url)
    locate(settings)  # no log is worth reading while the service is down
    if not Path(entry.log).is_file():
        raise InvalidInputError("The log was deleted before it could be sent.")
    service, sent, errors = ServiceClient(settings), False, []
    for result in read_path(Path(entry.log)):
        if isinstance(result, ReadProblem):
            errors += [] if result.notice else [result.reason]
            continue
        result.occurred_at = result.occurred_at or datetime.fromtimestamp(entry.noted_at, UTC)
        wiki_id, conversations = service.wiki_id_or_new(entry.wiki, own=entry.own), [result.model_dump(mode="json")]
        reply = service.call("add_transcripts", wiki=wiki_id, conversations=conversations, backlog=False)
        sent |= reply["transcripts"][0]["arrival"] != "skipped"
    if errors:
        raise InvalidInputError(("Filed, except for a part: " if sent else "") + errors[0])
    return sent
