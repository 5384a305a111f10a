"""Long results in parts: batches for queries, and opaque cursors for replies."""

import base64
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Text

Cursor = Annotated[Text | None, Field(description="next_cursor of the last reply")]

# The size budget of a read, in characters: about 8,000 tokens.
REPLY_CHARACTERS = 32_000

_Position = TypeVar("_Position")
_Row = TypeVar("_Row")


def encode_cursor(adapter: TypeAdapter[_Position], position: _Position) -> str:
    return base64.urlsafe_b64encode(adapter.dump_json(position)).decode().rstrip("=")


def decode_cursor(adapter: TypeAdapter[_Position], cursor: str) -> _Position:
    try:
        return adapter.validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise InvalidInputError("That cursor is not one of ours. Pass next_cursor exactly as it came.") from None


def within_budget(rows: Iterable[_Row], size: Callable[[_Row], int], limit: int) -> tuple[list[_Row], bool]:
    """The first rows that fit a reply (at least one, at most `limit`), and whether there were more."""
    selected: list[_Row] = []
    used = 0
    for row in rows:
        used += size(row)
        if selected and (used > REPLY_CHARACTERS or len(selected) == limit):
            return selected, True
        selected.append(row)
    return selected, False


def batches(values: Collection[str], size: int = 500) -> Iterator[list[str]]:
    items = list(values)
    return (items[start : start + size] for start in range(0, len(items), size))
