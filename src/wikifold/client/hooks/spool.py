"""Sessions that wait to be sent. An entry names a log and a wiki; what was said stays in the client's own log.

Hooks only ever add entries, and one sender at a time changes or removes them, so a hook never waits for a lock.
"""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wikifold.client.connect.files import write_atomically


@dataclass
class SpoolEntry:
    log: str
    wiki: str
    url: str  # empty for this home's own service
    project: str
    ended: bool  # otherwise it was noted at its start, in case the client dies without running its last hook
    noted_at: float = field(default_factory=time.time)
    name: str = field(default_factory=lambda: os.urandom(8).hex())
    sent_as_of: float = 0  # the log's modification time when it was last sent
    error: str = ""  # why sending again would not help
    own: bool = False  # only a wiki that the user made will do


class Spool:
    def __init__(self, home: Path) -> None:
        self.folder = home / "spool"

    def entries(self) -> list[SpoolEntry]:
        """All of the spool's entries, oldest first."""
        entries = []
        for path in self.folder.glob("*.json"):
            try:
                entries.append(SpoolEntry(**json.loads(path.read_bytes())))
            except (FileNotFoundError, ValueError, TypeError):
                continue  # just sent, or cut short by a power failure
        return sorted(entries, key=lambda entry: entry.noted_at)

    def save(self, entry: SpoolEntry) -> None:
        write_atomically(self._path(entry), json.dumps(asdict(entry)), private=True)

    def drop(self, entries: list[SpoolEntry]) -> None:
        for entry in entries:
            self._path(entry).unlink(missing_ok=True)

    def drop_open_sessions(self, project: Path) -> None:
        """Drop a project's open sessions: one whose hooks were removed before it ended is not to be sent."""
        self.drop([entry for entry in self.entries() if not entry.ended and Path(entry.project).resolve() == project])

    def _path(self, entry: SpoolEntry) -> Path:
        return self.folder / f"{entry.name}.json"
