"""A plan, as a planner or the Dream Cycle proposes it and as it stands once checked. No plan can delete.

A plan is flat arrays, with required fields and no unions, as structured output demands. Its fields stand in the order
in which its edits are checked and applied. librarian/briefing/prompt.md tells a model when to use each.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, Field, field_serializer, field_validator

from wikifold.base.settings import uses_model
from wikifold.base.text import SafeText
from wikifold.plans.edits.base import Edit, PlanModel
from wikifold.plans.edits.pages import AddAlias, JoinEntities, Merge, Name, PageEdit, SetStatus
from wikifold.plans.edits.quotes import KeepPart, MarkEarlier
from wikifold.plans.edits.statements import Connect, Consolidate, Move, Requote, Retire, SupersedeBy
from wikifold.plans.edits.writes import Add, Close, Confirm, Open, Relate, Supersede, Write
from wikifold.plans.jobs import TranscriptCursor
from wikifold.wiki.receipts import LeftOut

_Kind = TypeVar("_Kind", bound=Edit)
_KINDS = {kind.__name__: kind for kind in Edit.__subclasses__()}


class Plan(PlanModel):
    pages: list[PageEdit] = []
    add: list[Add] = []
    confirm: list[Confirm] = []
    supersede: list[Supersede] = []
    open: list[Open] = []
    close: list[Close] = []
    relate: list[Relate] = []
    move: list[Move] = []
    consolidate: list[Consolidate] = []
    merge: list[Merge] = []
    name: list[Name] = []
    left_out: SafeText = Field(default="", description="One sentence on what was not kept, and why.")

    def edits(self) -> Iterator[tuple[str, int, Edit]]:
        """Every edit, with the name of its list and its index there."""
        for name, edits in self:
            if isinstance(edits, list):
                yield from ((name, index, edit) for index, edit in enumerate(edits))


class QuotingPlan(Plan):
    """A plan with the edits that only the local librarian needs."""

    mark_earlier: list[MarkEarlier] = []
    keep_part: list[KeepPart] = []  # last, since it follows whatever has taken the old statement's place


class Repair(Plan):
    """A plan with the edits that no model is offered. Findings store it, so its field names are a stored format."""

    does: str  # a description for people, with pages as `Page:<id>`
    yields: list[SupersedeBy] = []
    connect: list[Connect] = []
    retire: list[Retire] = []
    requote: list[Requote] = []
    status: list[SetStatus] = []
    nickname: list[AddAlias] = []
    join: list[JoinEntities] = []


class BlockRef(BaseModel):
    """Where a briefed statement stood."""

    page_id: str
    block_hash: str
    statement_id: str | None


class CheckedPlan(BaseModel):
    """The edits that passed the checker. It is saved until its commit, with each edit under its class's name."""

    model: str = ""
    change: int  # the last change that the planner could see
    ends: list[TranscriptCursor]
    blocks: dict[str, BlockRef] = {}  # by handle
    new_pages: list[str] = []
    edits: list[Edit] = []
    left_out: dict[str, list[LeftOut]] = {}  # by transcript
    note: str = ""

    def edits_of(self, kind: type[_Kind]) -> list[_Kind]:
        return [edit for edit in self.edits if isinstance(edit, kind)]

    @property
    def pages(self) -> list[PageEdit]:
        return self.edits_of(PageEdit)

    @property
    def writes(self) -> list[Write]:
        return self.edits_of(Write)

    @property
    def only_quotes(self) -> bool:
        """Whether its statements are the speakers' own sentences, which no model has worded."""
        return not uses_model(self.model)

    @field_serializer("edits")
    def _name_kinds(self, edits: list[Edit]) -> list[tuple[str, dict[str, Any]]]:
        return [(type(edit).__name__, edit.model_dump(mode="json")) for edit in edits]

    @field_validator("edits", mode="before")
    @classmethod
    def _read_kinds(cls, edits: list[Any]) -> list[Edit]:
        return [edit if isinstance(edit, Edit) else _KINDS[edit[0]].model_validate(edit[1]) for edit in edits]
