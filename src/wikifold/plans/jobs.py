"""The payloads that the librarian and its workflow exchange.

All of this enters Temporal's history, which cannot be erased: ids, counts and codes only. Running workflows replay
old histories, so add fields with defaults and never rename one.
"""

from dataclasses import dataclass, field
from typing import Final


def librarian_id(wiki_id: str) -> str:
    """The id of a wiki's workflow."""
    return f"librarian-of-wiki-{wiki_id}"


@dataclass(frozen=True)
class TranscriptCursor:
    """Where filing stands in a transcript. A plan is valid only while this has not moved."""

    transcript_id: str
    version: int
    number: int
    offset: int


@dataclass(frozen=True)
class Job:
    """One plan's worth of work: the next window of each of these transcripts, or a page to tidy."""

    wiki_id: str
    places: list[TranscriptCursor] = field(default_factory=list)
    page_id: str = ""
    live: bool = False

    @property
    def subject_id(self) -> str:
        return self.page_id or self.places[0].transcript_id

    @property
    def label(self) -> str:
        if self.page_id:
            return f"Page:{self.page_id}"
        first, *others = self.places
        start = f" from message {first.number}" if first.number > 1 or first.offset else ""
        return f"Transcript:{first.transcript_id}{start}" + (f" and {len(others)} more" if others else "")


@dataclass(frozen=True)
class ClaimedJobs:
    """Jobs that can be planned side by side, in the order in which to commit them."""

    jobs: list[Job] = field(default_factory=list)
    hold: str = ""  # why there are none, though work may be waiting
    wait_seconds: float | None = None  # when to ask again without being woken
    wiki_gone: bool = False
    # Whether Temporal has our search attributes. Only a worker knows, and setting one that it lacks stalls a workflow.
    searchable: bool = False


PLANNED = "planned"
FILED = "filed"
STALE = "stale"  # the transcript or the pages changed meanwhile; the next claim starts afresh
SHRUNK = "shrunk"  # too much at once; the next claim takes less
HELD: Final = "held"
FAILED: Final = "failed"

NO_PLAN = "no_plan"  # the code of a stale commit that met no collision: most likely it is a repeat


@dataclass(frozen=True)
class Outcome:
    result: str
    code: str = ""
    statements: int = 0
    pages: int = 0
    finished: int = 0  # transcripts that are now filed to their end
