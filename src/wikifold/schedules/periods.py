"""A choice between a time of day and an interval."""

from typing import Annotated

from pydantic import Field

from wikifold.errors import InvalidInputError

Minutes = Annotated[int, Field(ge=1, le=366 * 24 * 60, description="Instead of daily")]


def period(at: str | None, every_minutes: int | None) -> int | None:
    """What `set_schedule` takes for `every_minutes`."""
    if at and every_minutes:
        raise InvalidInputError("Give a time of day or an interval, not both.")
    return 0 if at else every_minutes
