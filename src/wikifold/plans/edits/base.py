"""What every kind of edit has in common.

The docstring and field descriptions of an edit that `Plan` lists are part of its schema, so a model reads them.
"""

from typing import TYPE_CHECKING, Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

if TYPE_CHECKING:
    from wikifold.plans.applier import PlanApplier
    from wikifold.plans.checker import PlanChecker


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


class Edit(PlanModel):
    """One step of a plan. The checker and the applier call these methods in the order in which they stand here."""

    def check(self, checker: "PlanChecker") -> "Edit":
        """Return the edit to apply, with its pages as ids and its text as it will stand; or raise InvalidEditError."""
        raise NotImplementedError

    def check_last(self, checker: "PlanChecker") -> None:
        """Check what depends on the plan's other edits, once those have been checked."""

    def without_page(self, page_id: str, title: str) -> "Edit | None":
        """This checked edit, given that a new page will not be stored after all. None if it then has no point."""
        return self

    @property
    def page_ids(self) -> list[str]:
        """The pages that must still be there when a saved plan is committed."""
        return []

    @property
    def handles(self) -> list[str]:
        """The statements that it names."""
        return []

    def applies_first(self, applier: "PlanApplier") -> bool:
        return False

    def apply(self, applier: "PlanApplier") -> None:
        """Change statements and pages."""

    def describe(self, applier: "PlanApplier") -> None:
        """Write titles, summaries and names, once every statement is where it will stay."""
