"""A task or question as Markdown: `[ ] Renew the certificate. (owner: Tom; due: 2026-03-09)`.

Its state, owner and date are read from the page, so a person changes them by typing.
"""

import re
from dataclasses import dataclass
from datetime import date

from wikifold.base.vocabulary import Progress

_MARKS: dict[Progress, str] = {"open": " ", "done": "x", "dropped": "-"}
_PROGRESS = {mark: progress for progress, mark in _MARKS.items()}
_CHECKBOX = re.compile(r"\[([ xX-])\][ \t]+(?=\S)")
_DETAILS = re.compile(r" \((?=\w)(?:owner: (?P<owner>[^;()\n]+)(?:; )?)?(?:due: (?P<due>\d{4}-\d\d-\d\d))?\)\Z", re.I)


@dataclass(frozen=True)
class Task:
    words: str
    progress: Progress = "open"
    owner: str = ""
    due: date | None = None

    def __str__(self) -> str:
        details = [f"{name}: {value}" for name, value in (("owner", self.owner), ("due", self.due)) if value]
        return f"[{_MARKS[self.progress]}] {self.words}" + (f" ({'; '.join(details)})" if details else "")


def read_task(text: str) -> Task | None:
    """The task in a block's text, if that starts with a checkbox."""
    if not (checkbox := _CHECKBOX.match(text)):
        return None
    words, progress = text[checkbox.end() :], _PROGRESS[checkbox[1].lower()]
    if details := _DETAILS.search(words):
        try:
            due = date.fromisoformat(details["due"]) if details["due"] else None
        except ValueError:
            return Task(words, progress)
        return Task(words[: details.start()], progress, (details["owner"] or "").strip(), due)
    return Task(words, progress)


def without_checkbox(text: str) -> str:
    return text[checkbox.end() :] if (checkbox := _CHECKBOX.match(text)) else text
