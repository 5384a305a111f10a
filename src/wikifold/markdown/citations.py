"""Citations: the links at a block's end that lead to the messages behind it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from wikifold.base.text import ID_PATTERN, shorten

_TARGET = rf"Transcript:({ID_PATTERN})#m(\d{{1,9}})"
_LABEL_CHARACTERS = 120
_NOTE_SEPARATOR = "; from that day, "
CITATION = re.compile(rf"\[([^\[\]\r\n]{{0,{_LABEL_CHARACTERS}}})\]\({_TARGET}\)|\b{_TARGET}\b")
CITATION_AND_SPACE = re.compile(rf"[ \t]?(?:{CITATION.pattern})")
_MARKUP = re.compile(r"[\[\]\\`*<>|]")


@dataclass(frozen=True)
class Citation:
    transcript_id: str
    message: int
    label: str = field(default="", compare=False)

    @classmethod
    def of(cls, transcript_id: str, message: int, speaker: str, day: str, notes: Iterable[str] = ()) -> "Citation":
        """Make a labelled citation. `notes` resolve the statement's relative dates; the label takes all that fit."""
        label, separator = f"{shorten(_MARKUP.sub('', speaker), 60)}, {day}", _NOTE_SEPARATOR
        for note in notes:
            if len(label + separator + note) <= _LABEL_CHARACTERS:
                label, separator = label + separator + note, " and "
        return cls(transcript_id, message, label)

    @property
    def speaker(self) -> str:
        return self.label.partition(_NOTE_SEPARATOR)[0].rpartition(", ")[0]

    @property
    def date_note(self) -> str:
        return date_note_in(self.label)

    @property
    def ref(self) -> str:
        return f"Transcript:{self.transcript_id}#m{self.message}"

    def __str__(self) -> str:
        return f"[{self.label}]({self.ref})" if self.label else self.ref


def date_note_in(label: str) -> str:
    """A label's date note, if it has one, such as "said 2026-03-03; from that day, “yesterday” is 2026-03-02"."""
    source, separator, note = label.partition(_NOTE_SEPARATOR)
    return f"said {source.rpartition(', ')[2]}{separator}{note}" if note else ""


def distinct_citations(citations: Iterable[Citation]) -> list[Citation]:
    """One citation for each message, in order, and with a note on relative dates if any had one."""
    kept: dict[Citation, Citation] = {}
    for citation in citations:
        if citation not in kept or (citation.date_note and not kept[citation].date_note):
            kept[citation] = citation
    return list(kept.values())


def split_citations(source: str) -> tuple[str, tuple[Citation, ...]]:
    """The text before the citations at its end, and those citations."""
    end = len(source)
    citations: list[Citation] = []
    for match in reversed(list(CITATION.finditer(source))) if "Transcript:" in source else ():
        if source[match.end() : end].strip():
            break
        citations.append(_from_match(match))
        end = match.start()
    return source[:end].rstrip(" \t\r\n"), tuple(reversed(citations))


def find_citations(source: str) -> tuple[Citation, ...]:
    return tuple(map(_from_match, CITATION.finditer(source)))


def _from_match(match: re.Match[str]) -> Citation:
    label, *targets = match.groups()
    transcript_id, message = filter(None, targets)
    return Citation(transcript_id, int(message), label or "")
