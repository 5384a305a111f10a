"""A client's config, JSON or TOML. After each edit it is parsed again, to confirm that nothing else has changed."""

import json
from collections.abc import Callable
from typing import Any, Protocol

from wikifold.base.errors import InvalidInputError
from wikifold.client.connect.jsonc import Keys


class Syntax(Protocol):
    """What the modules `jsonc` and `toml` offer."""

    def load(self, text: str) -> Any: ...
    def put(self, text: str, keys: Keys, value: Any) -> str: ...
    def remove(self, text: str, keys: Keys) -> str: ...
    def has_comments(self, text: str, keys: Keys) -> bool: ...


class Config:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text = text
        self._syntax = syntax
        try:
            self._data = syntax.load(text)
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{error}. Fix it and try again.") from None

    def get(self, keys: Keys) -> Any:
        """The value, or None if it is absent."""
        value = self._data
        for depth, key in enumerate(keys):
            if value is None and depth:
                return None
            if isinstance(key, str) and isinstance(value, dict):
                value = value.get(key)
            elif isinstance(key, int) and isinstance(value, list):
                value = value[key] if key < len(value) else None
            else:
                location = f'"{".".join(map(str, keys[:depth]))}"' if depth else "its top level"
                expected = "a list" if isinstance(key, int) else "an object"
                raise InvalidInputError(f"{location} should be {expected}. Fix it and try again.")
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Sets a value, and makes what is missing on the way to it. An index of 0 puts it first in a list."""
        if self.get(keys) == value:
            return
        parent, key = self.get(keys[:-1]), keys[-1]
        if parent is None:
            self.put(keys[:-1], [value] if isinstance(key, int) else {key: value})
            return
        if isinstance(key, int):
            parent.insert(0, value)
        else:
            parent[key] = value
        self._apply_edit(lambda: self._syntax.put(self.text, keys, value))

    def remove(self, keys: Keys) -> None:
        """Also removes what that leaves empty, short of emptying the file: Cursor wants its `mcpServers`."""
        if self.get(keys) is None:
            return
        parent = self.get(keys[:-1])
        del parent[keys[-1]]
        self._apply_edit(lambda: self._syntax.remove(self.text, keys))
        is_last_section = len(keys) == 2 and len(self._data) == 1
        if len(keys) > 1 and not (parent or is_last_section or self._syntax.has_comments(self.text, keys[:-1])):
            self.remove(keys[:-1])

    def _apply_edit(self, edit: Callable[[], str]) -> None:
        try:
            text = edit()
            data = self._syntax.load(text)
        except (ValueError, LookupError):
            data = None
        if data is None or _canonical(data) != _canonical(self._data):
            raise InvalidInputError("it is laid out in a way that can't be edited safely. Edit it by hand.")
        self.text, self._data = text, data


def _canonical(data: dict[str, Any]) -> str:
    """A config as text to compare, so that NaN equals itself.

    Empty tables are left out, as TOML has no line for one that only held others.
    """

    def without_empty_tables(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: kept for key, inner in value.items() if (kept := without_empty_tables(inner)) != {}}

    return json.dumps(without_empty_tables(data), sort_keys=True, default=str)
