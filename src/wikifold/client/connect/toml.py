"""Editing TOML with tomlkit, working around the two places where it would disturb a neighbour's comments."""

import contextlib
import tomllib
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import reduce
from itertools import dropwhile
from operator import getitem
from typing import Any

import tomlkit

from wikifold.client.connect.jsonc import Keys


def load(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}") from None


def put(text: str, keys: Keys, value: Any) -> str:
    document = tomlkit.parse(text)
    if isinstance(value, dict):
        # A new table goes at the end: tomlkit would put it between the next table and the comment above that.
        table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(keys), value))
        appended = f"{text}\n{table}" if text else table
        with contextlib.suppress(tomllib.TOMLDecodeError):  # an inline table can't be added to from outside
            tomllib.loads(appended)
            return appended
    _parent(document, keys)[keys[-1]] = value
    return tomlkit.dumps(document)


def remove(text: str, keys: Keys) -> str:
    """Remove a key. tomlkit takes the comments above the next table with it, so they are put back."""
    document = tomlkit.parse(text)
    del _parent(document, keys)[keys[-1]]
    old, new = text.splitlines(keepends=True), tomlkit.dumps(document).splitlines(keepends=True)
    lines: list[str] = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        lines += _comments(old[old_start:old_end]) if kind == "delete" else new[new_start:new_end]
    kept = "".join(lines)
    # The blank line that `put` left above a last table goes with it.
    return kept.removesuffix("\n") if text.startswith(kept + "[") else kept


def has_comments(text: str, keys: Keys) -> bool:
    """Whether removing a table could lose comments. It never does, since `remove` keeps them."""
    return False


def _parent(document: Any, keys: Keys) -> Any:
    return reduce(getitem, keys[:-1], document)


def _comments(lines: Sequence[str]) -> list[str]:
    return list(dropwhile(str.isspace, (line for line in lines if line.lstrip()[:1] in ("#", ""))))
