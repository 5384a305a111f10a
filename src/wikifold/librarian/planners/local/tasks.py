"""Words a promise or an accepted request as a task: what is to be done, by whom, and by when."""

import re
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser
from dateutil.relativedelta import relativedelta

from wikifold.base.language.english import cue
from wikifold.base.language.phrases import capitalised
from wikifold.base.text import one_line
from wikifold.librarian.planners.local.conversation import is_named
from wikifold.librarian.planners.local.notes import Note
from wikifold.markdown.tasks import Task, without_checkbox

_ASKS_OR_PROMISES = cue(
    r"""(?:[^\W\d]{2,20},\ )?(?:(?:can|could|would|will)\ (?:you|someone|somebody|anyone)|who\ (?:can|will|wants\ to))
        \ (?:please\ )?
    |(?P<own>i(?:['’]ll|\ will|\ can|\ (?:still\ |also\ )?(?:need|have)\ to|['’]m\ going\ to))
        \ (?!not\b|never\b)(?:also\ |definitely\ )?
    |(?:still\ )?to[\ -]?do:\ """
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DUE = cue(
    rf"""\b(?:by|due(?:\ on)?)\ (?:the\ )?(?P<day>(?:{_DAY}\ (?:of\ )?{_MONTH}|{_MONTH}\ {_DAY})\b(?:,?\ \d{{4}})?
    |\d{{4}}-\d\d-\d\d|(?:mon|tues|wednes|thurs|fri|satur|sun)day\b(?!,?\ (?:\d|the|week|next|after|{_MONTH})))"""
)


def as_task(note: Note) -> Task:
    speaker = note.message.speaker
    words = without_checkbox(one_line(note.text(page_of=speaker)))
    owner = note.owner or (speaker if note.is_first_person and not note.clauses[-1].by_assistant else "")
    if note.kind == "task" and (opening := _ASKS_OR_PROMISES.match(words)):
        words = re.sub(r"\?$", ".", capitalised(words[opening.end() :]))
    if note.kind == "question":
        return Task(one_line(note.text()))
    said = " ".join(clause.text for clause in (*note.clauses, *note.replies))
    is_dated = not (note.message.undated or note.message.date_assumed)
    return Task(words, "open", owner if is_named(owner) else "", _due(said, note.message.said_at) if is_dated else None)


def _due(text: str, said_at: datetime) -> date | None:
    days = [match["day"] for match in _DUE.finditer(text)]
    with suppress(ValueError, OverflowError):
        if len(days) == 1:
            due = parser.parse(days[0], default=said_at).date()
            # "By 5 January", said in December, is next year's.
            is_past = due < said_at.date() - relativedelta(months=3) and str(due.year) not in days[0]
            return due + relativedelta(years=1) if is_past else due
    return None
