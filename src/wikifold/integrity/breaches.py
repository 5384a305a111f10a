"""The invariants by name, and a report of one that doesn't hold."""

from dataclasses import dataclass
from typing import Literal

Invariant = Literal["kept", "once", "whole", "sourced", "newest"]

INVARIANTS: dict[Invariant, str] = {
    "kept": "Nothing that was acknowledged is lost.",
    "once": "Nothing is filed twice.",
    "whole": "No change is partial.",
    "sourced": "Every filed statement has a source, and every citation resolves.",
    "newest": "No statement was superseded by an older one.",
}


@dataclass(frozen=True)
class Breach:
    """It names things by id and holds nobody's words, so it can go into a bug report."""

    invariant: Invariant
    subject: str
    detail: str
    maybe_typed: bool = False  # a page may hold any text, so a person's edit can cause this one too

    def __str__(self) -> str:
        return f"{self.subject} {self.detail}"
