"""What a mirror's module provides. Deciding what to send, and keeping track of it, is done for all of them."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Protocol

from wikifold.base.text import digest


class RefusedError(Exception):
    """The other service won't take, or give, this one thing, so the rest go on. The message is a code, never words.

    A fault that would stop them all is a SetupError.
    """


@dataclass(frozen=True)
class Copy:
    """A page as a mirror shows it."""

    page_id: str
    title: str
    type: str
    status: str
    tags: tuple[str, ...]
    shelf: str
    markdown: str  # with its timeline, and with ordinary links

    @property
    def fingerprint(self) -> str:
        return digest(repr(astuple(self)))


@dataclass(frozen=True)
class Memory:
    """Something that the other service has to bring in."""

    address: str
    title: str
    changed_at: datetime
    size: int


class Remote(Protocol):
    """One wiki's copy in one service. Every method blocks."""

    def open(self, known_place: str) -> str:
        """Find or make the place that holds the copies, and name it. A new name means that all must be sent again."""

    def survey(self) -> Iterable[tuple[str, str]]:
        """The page id and the remote id of every copy that is there."""

    def address(self, page_id: str, remote_id: str) -> str:
        """What links to a copy lead to. Empty if that isn't known before it is made."""

    def put(self, copy: Copy, remote_id: str) -> str:
        """Create or replace a copy, and return its remote id."""

    def remove(self, remote_id: str) -> None:
        """Take a copy away with its words. One that is gone already is no fault."""

    def memories(self) -> Iterable[Memory]:
        """Nothing, for a one-way mirror."""

    def recall(self, memory: Memory) -> str:
        """Its Markdown, without whatever points back at the copies."""

    def close(self) -> None: ...
