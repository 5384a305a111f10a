"""The interface of a mirror's service. The runner decides what to send, and keeps track of it, for all of them."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Protocol

from wikifold.base.errors import ConflictError
from wikifold.base.text import digest


class BusyError(ConflictError):
    """Another run has the mirror."""


class RefusedError(Exception):
    """The other service refuses one page or memory, and the rest go on. The message is a code, never user text.

    An error that would stop them all is a SetupError.
    """


@dataclass(frozen=True)
class PageCopy:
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
    """A memory held by the other service, which can be imported as a transcript."""

    address: str
    title: str
    changed_at: datetime
    size: int


class Remote(Protocol):
    """One wiki's copy in one service. Every method blocks."""

    def open(self, known_place: str) -> str:
        """Find or create the place for the copies, and return its name. A new name means all must be sent again."""

    def list_copies(self) -> Iterable[tuple[str, str]]:
        """List the page id and the remote id of every copy in the service."""

    def address(self, page_id: str, remote_id: str) -> str:
        """Return the address for links to a copy, or "" if that isn't known until the copy exists."""

    def put(self, copy: PageCopy, remote_id: str) -> str:
        """Create or replace a copy, and return its remote id."""

    def remove(self, remote_id: str) -> None:
        """Remove a copy and its text. It is no error if the copy is already gone."""

    def memories(self) -> Iterable[Memory]:
        """List the memories to import. A one-way mirror has none."""

    def read_memory(self, memory: Memory) -> str:
        """Return a memory's Markdown, without whatever points back at the copies."""

    def close(self) -> None: ...
