"""The plan: what any planner returns. Flat arrays, required fields and no unions, as structured output demands.

The descriptions here are read by the model; librarian/briefing/prompt.md explains when to use each edit.
"""

from typing import Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from wikifold.base.text import SafeText
from wikifold.base.vocabulary import PageType, Relation


def _require_every_field(schema: dict[str, Any]) -> None:
    schema["required"] = list(schema["properties"])
    for node in (schema, *schema["properties"].values()):
        node.pop("title", None)  # they only repeat the names


class PlanModel(BaseModel):
    # The schema asks for every field, since providers limit optional ones; parsing forgives those left out.
    model_config = ConfigDict(extra="forbid", json_schema_extra=_require_every_field)

    @field_validator("*", mode="before")
    @classmethod
    def _lowercase_choices(cls, value: object, info: ValidationInfo) -> object:
        """Structured output holds a model to a field's choices, but not always to their capitals."""
        is_choice = get_origin(cls.model_fields[info.field_name or ""].annotation) is Literal
        return value.lower() if is_choice and isinstance(value, str) else value


class Source(PlanModel):
    message: int = Field(description="The message's number in the briefing.")
    quote: SafeText = Field(description="Words copied exactly from that message.")


class PageEdit(PlanModel):
    """Create a page, or change one. Empty values leave a page as it is."""

    page: SafeText = Field(description="An existing page's id, or new1, new2… to create one.")
    title: SafeText = ""
    type: Literal[PageType, ""] = ""
    shelf: SafeText = ""
    tags: list[SafeText] = []
    summary: SafeText = Field(default="", description="The whole new Executive Summary.")
    rests_on: list[SafeText] = Field(default=[], description="Handles of the statements that the summary sums up.")


class Add(PlanModel):
    """A new statement. The first has the handle a1, the second a2, and so on."""

    page: SafeText
    heading: SafeText = Field(default="", description="Its topic under Key Facts, or empty.")
    text: SafeText
    sources: list[Source]


class Confirm(PlanModel):
    """A statement was said again."""

    statement: SafeText
    sources: list[Source]


class Supersede(PlanModel):
    """A statement conflicts with what was said. The first replacement has the handle s1, and so on."""

    statement: SafeText
    text: SafeText
    sources: list[Source]


class Move(PlanModel):
    statements: list[SafeText]
    page: SafeText
    heading: SafeText = ""


class Merge(PlanModel):
    """Move everything on a page to another, and redirect it there."""

    page: SafeText
    into: SafeText


class Consolidate(PlanModel):
    """Rewrite several statements of one page as one paragraph that keeps all their facts."""

    statements: list[SafeText]
    text: SafeText


class Relate(PlanModel):
    page: SafeText
    relation: Relation
    target: SafeText
    sources: list[Source]


class Name(PlanModel):
    """Register a person or thing, and the page that covers it."""

    name: SafeText
    aliases: list[SafeText] = []
    type: PageType = "entity"
    page: SafeText


class Plan(PlanModel):
    pages: list[PageEdit] = []
    add: list[Add] = []
    confirm: list[Confirm] = []
    supersede: list[Supersede] = []
    move: list[Move] = []
    merge: list[Merge] = []
    consolidate: list[Consolidate] = []
    relate: list[Relate] = []
    name: list[Name] = []
    left_out: SafeText = Field(default="", description="One sentence on what was not kept, and why.")
