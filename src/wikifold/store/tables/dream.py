"""Schedules, and what the Dream Cycle finds and does."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, Index, String
from sqlmodel import Field, SQLModel

from wikifold.store.tables.columns import (
    ErrorMessage,
    Kept,
    Scrubbed,
    Wordless,
    belongs_to,
    new_key,
    optional_timestamp,
    timestamp,
)

RunStatus = Literal["waiting", "running", "done", "failed"]
# `due` is repaired by the next run that applies, `review` waits for a person, and `note` has no repair.
FindingState = Literal["due", "review", "note", "mended", "dismissed"]
ANY_PAGE = "*"


class Schedule(SQLModel, table=True):
    """When a recurring job runs. Temporal's schedule is made from this row, and made again if it is lost."""

    kind: Wordless[str] = Field(primary_key=True)
    # Empty for the whole installation. No foreign key: the row outlives its wiki until Temporal has been told.
    wiki_id: Wordless[str] = Field(default="", primary_key=True, index=True)
    at: Wordless[str] = "03:00"
    zone: Wordless[str] = ""  # empty for the service's own
    every_minutes: int | None = None  # instead of daily
    enabled: bool = True
    options: Wordless[dict[str, Any]] = Field(default_factory=dict, sa_type=JSON)
    removed: bool = False
    version: int = 1
    synced: bool = Field(default=False, index=True)
    last_run_at: datetime | None = optional_timestamp()
    last_error: ErrorMessage = ""


class DreamRun(SQLModel, table=True):
    """One Dream Cycle. It holds counts only; its findings hold the words."""

    __tablename__ = "dream_run"
    __table_args__ = (Index(None, "wiki_id", "created_at"),)

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    workflow_id: Wordless[str] = Field(unique=True)
    apply: bool
    asked_by: Kept[str] = ""  # empty for the schedule
    status: Wordless[RunStatus] = Field(default="waiting", sa_type=String, index=True)
    created_at: datetime = timestamp()
    finished_at: datetime | None = optional_timestamp()
    pages_linted: int = 0
    pages_audited: int = 0
    pages_unaudited: int = 0
    pairs: int = 0
    calls: int = 0
    cost: float = 0.0
    hindrance: ErrorMessage = ""  # why the audit, or the run, stopped early
    # By state, once it has finished: how many findings of each kind there were, and the ids of the first few.
    counts: Wordless[dict[str, dict[str, int]]] = Field(default_factory=dict, sa_type=JSON)
    listed: Wordless[dict[str, list[str]]] = Field(default_factory=dict, sa_type=JSON)


class Finding(SQLModel, table=True):
    """A problem that the Dream Cycle found. Its row stays once repaired or dismissed, so it is never acted on again."""

    __table_args__ = (
        Index(None, "wiki_id", "state", "rank", "id"),
        Index(None, "wiki_id", "state", "kind", "rank", "id"),
        Index(None, "wiki_id", "run_id"),
    )

    wiki_id: str = belongs_to("wiki", primary_key=True)
    id: Wordless[str] = Field(primary_key=True)  # a hash of what it is about
    kind: Wordless[str]
    rank: int  # the most harmful first
    state: Wordless[FindingState] = Field(sa_type=String)
    by_model: bool = False
    run_id: Wordless[str] = ""  # the run that found it, or that repaired it
    change: int | None = None  # the change that repaired it
    drawn_from: Wordless[str] = ""  # for forgetting: the ids of all pages whose words it may hold, or ANY_PAGE
    body: Scrubbed[dict[str, Any]] = Field(default_factory=dict, sa_type=JSON)  # see features/dream/findings.py


class Audited(SQLModel, table=True):
    """How a page stood when a model last read it."""

    page_id: str = belongs_to("page", primary_key=True)
    change: int
    # Hashes of the statements already compared.
    wordings: Wordless[list[str]] = Field(default_factory=list, sa_type=JSON)
