"""Citations: the links at a block's end that lead to the messages behind it."""

import re
from dataclasses import dataclass, field

from wikifold.text import ID_PATTERN, shorten

_TARGET = rf"Transcript:({ID_PATTERN})#m(\d{{1,9}})"
CITATION = re.compile(rf"\[([^\[\]\r\n]{{0,120}})\]\({_TARGET}\)|\b{_TARGET}\b")
CITATION_AND_SPACE = re.compile(rf"[ \t]?(?:{CITATION.pattern})")
_MARKUP = re.compile(r"[\[\]\\`*<>|]")


@dataclass(frozen=True)
class Citation:
    transcript_id: str
    message: int
    label: str = field(default="", compare=False)

    @classmethod
    def of(cls, transcript_id: str, message: int, speaker: str, day: str, *, assumed: bool) -> "Citation":
        name = shorten(_MARKUP.sub("", speaker), 60)
        return cls(transcript_id, message, f"{name}, {day}{' (assumed)' if assumed else ''}")

    @property
    def speaker(self) -> str:
        return self.label.rpartition(", ")[0]

    @property
    def ref(self) -> str:
        return f"Transcript:{self.transcript_id}#m{self.message}"

    def __str__(self) -> str:
        return f"[{self.label}]({self.ref})" if self.label else self.ref


def split_citations(source: str) -> tuple[str, tuple[Citation, ...]]:
    """The text before the citations at its end, and those citations."""
    end = len(source)
    found: list[Citation] = []
    for match in reversed(list(CITATION.finditer(source))) if "Transcript:" in source else ():
        if source[match.end() : end].strip():
            break
        found.append(_citation(match))
        end = match.start()
    return source[:end].rstrip(" \t\r\n"), tuple(reversed(found))


def find_citations(source: str) -> tuple[Citation, ...]:
    return tuple(map(_citation, CITATION.finditer(source)))


def _citation(match: re.Match[str]) -> Citation:
    label, *targets = match.groups()
    transcript_id, message = filter(None, targets)
    return Citation(transcript_id, int(message), label or "")
