"""A plan that has passed the checker: its pages are ids, and its quotes are the messages' own words."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from wikifold.plans.jobs import TranscriptCursor
from wikifold.plans.plan import Consolidate, Merge, Move, Name, PageEdit
from wikifold.wiki.receipts import LeftOut


class CheckedQuote(BaseModel):
    transcript_id: str
    message: int
    quote: str
    speaker: str
    said_at: datetime
    date_assumed: bool
    undated: bool = False


class Write(BaseModel):
    """An edit that rests on evidence. A relation is an `add` under Relations."""

    kind: Literal["add", "confirm", "supersede"]
    handle: str  # by which later edits name its result
    page_id: str
    heading: str = ""
    target: str = ""  # the handle of what it confirms or supersedes
    text: str = ""
    quotes: list[CheckedQuote]


class BlockRef(BaseModel):
    """Where a briefed statement stood."""

    page_id: str
    block_hash: str
    statement_id: str | None


class CheckedPlan(BaseModel):
    model: str = ""
    change: int  # the last change that the planner could see
    ends: list[TranscriptCursor]
    spots: dict[str, BlockRef] = {}
    new_pages: list[str] = []
    pages: list[PageEdit] = []
    writes: list[Write] = []
    moves: list[Move] = []
    consolidations: list[Consolidate] = []
    merges: list[Merge] = []
    names: list[Name] = []
    left_out: dict[str, list[LeftOut]] = {}  # by transcript
    note: str = ""
