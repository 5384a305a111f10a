"""Pasted conversations, Markdown and any other text. A document with no speakers is one message."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import zip_longest

import yaml

from wikifold.base.redaction.private import drop_private
from wikifold.features.importers.labels import Label, find_labels, unfenced
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    Turn,
    as_record,
    date_in_name,
    moment,
    title_from_name,
    turn,
)
from wikifold.features.importers.source import Record, SourceFile
from wikifold.markdown.comments import without_comments
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES

_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".org")
_ABOUT_THE_FOLDER = ("readme", "readme.*", "license*", "licence*", "agents.md", "claude.md", "gemini.md", "makefile")
_MADE, _CHANGED = ("date", "created", "created_at"), ("updated", "modified", "last_modified", "updated_at")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.{0,10000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"#{1,6}[ \t]+(\S.*)")
_RULE = re.compile(r"(?:-{3,}|\*{3,}|_{3,}|={3,})?")  # or a blank line
_DATE_LINE = re.compile(r"[*_]*(?:date|created|time)[*_]*:[*_]*\s*(\d{4}-\d\d-\d\d[\d :.+TZ-]*(?:UTC|GMT)?)[*_]*", re.I)
_UTC = re.compile(r" ?(?:UTC|GMT)$", re.IGNORECASE)
# What a browser copies along with a chat.
_INTERFACE = re.compile(
    r"(?:thought|reasoned|worked) for (?:(?:\d+ ?|a |a few |a couple (?:of )?)(?:[ms]|seconds?|minutes?) ?){1,2}"
    r"|skip to content|chat history|(?:chatgpt|claude|gemini) can make mistakes\..{0,100}|copy code|copyedit",
    re.IGNORECASE,
)


def _recognises(source: SourceFile) -> bool:
    """In a folder, only what is named as prose: source code and web pages are text too."""
    file = source.file
    return not source.is_json and (file.named or (file.suffix in _SUFFIXES and not file.matches(*_ABOUT_THE_FOLDER)))


def _read(source: SourceFile) -> Iterator[DraftConversation]:
    # Before it is cut into turns, since what is hidden may span several.
    whole = drop_private(source.text, closed_only=True)
    whole = without_comments(whole) if source.file.suffix in (".md", ".markdown") else whole
    fields, text = _front_matter(whole)
    lines = (text if text.strip() else whole).split("\n")  # a note can be all front matter
    labels = find_labels(lines)
    drafts = list(_chats(lines, labels)) if labels else [_document(lines)]
    keys = _MADE if labels else (*_CHANGED, *_MADE)  # a note speaks as of its last change
    stated = next(filter(None, (_date(fields.get(key)) for key in keys)), None)
    for draft in drafts:
        own_title = fields.get("title") if len(drafts) == 1 else None
        draft.title = (own_title if isinstance(own_title, str) else None) or draft.title or title_from_name(source.file)
        first_said = next((one["at"] for one in draft.turns if one["at"]), None)
        draft.occurred_at = draft.occurred_at or stated or first_said or date_in_name(source.file)
        yield draft


def _front_matter(text: str) -> tuple[Record, str]:
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = as_record(yaml.load(found[1], yaml.BaseLoader))  # every value a string, and no tags
    except (yaml.YAMLError, RecursionError):
        fields = {}
    fields = {str(key).lower(): value for key, value in fields.items()}
    # Turns between two rules would parse as YAML too.
    is_metadata = fields and not find_labels(found[1].split("\n"))
    return (fields, text[found.end() :]) if is_metadata or "title" in fields else ({}, text)


def _date(text: object) -> datetime | None:
    if not (isinstance(text, str) and "-" in text):
        return None
    time, in_utc = _UTC.subn("", text.strip())
    found = moment(re.sub(r"\s+(?=[+-]\d)", "", time))
    return found.replace(tzinfo=UTC) if found and in_utc and ":" in time and not found.tzinfo else found


def _document(lines: list[str]) -> DraftConversation:
    title = next((found[1] for _, line in unfenced(lines) if (found := _HEADING.match(line))), None)
    dated = next((found[1] for line in lines[:10] if (found := _DATE_LINE.fullmatch(line.strip()))), None)
    return DraftConversation([turn("user", "\n".join(lines).strip())], title, occurred_at=_date(dated))


def _chats(lines: list[str], labels: list[Label]) -> Iterator[DraftConversation]:
    draft = _opening(lines[: labels[0].line])
    for label, following in zip_longest(labels, labels[1:]):
        body = lines[label.line + 1 : following.line if following else None]
        cut = _next_chat_at(body) if following and following.is_heading and following.role != "assistant" else None
        if label.role not in UNSPOKEN_ROLES:
            draft.turns.append(_turn(label, body[:cut]))
        if cut is not None:
            yield draft
            draft = _opening(body[cut:])
    yield draft


def _next_chat_at(body: list[str]) -> int | None:
    """Exporters join chats in one file, each under a top-level heading with nothing below it but its date."""
    for number in reversed(range(len(body))):
        line = body[number].strip()
        if line.startswith("# ") and any(map(str.strip, body[:number])):
            return number
        if not (_RULE.fullmatch(line) or _DATE_LINE.fullmatch(line)):
            break
    return None


def _opening(lines: list[str]) -> DraftConversation:
    """What stands before the first speaker. Whatever is not a title or a date is kept, as said by nobody known."""
    draft, rest = DraftConversation([]), []
    for line in lines:
        if not draft.title and (heading := _HEADING.match(line.strip())):
            draft.title = heading[1]
        elif not draft.occurred_at and (dated := _DATE_LINE.fullmatch(line.strip())) and _date(dated[1]):
            draft.occurred_at = _date(dated[1])
        else:
            rest.append(line)
    draft.turns.append(turn("user", _trimmed(_without_interface(rest))))
    return draft


def _turn(label: Label, body: list[str]) -> Turn:
    at = _date(label.at)
    first = next((number for number, line in enumerate(body) if line.strip()), 0)
    if not label.rest and body and (dated := _DATE_LINE.fullmatch(body[first].strip())) and _date(dated[1]):
        at, body = _date(dated[1]), body[first + 1 :]
    return turn(label.role, _trimmed([label.rest, *(body if label.name else _without_interface(body))]), at, label.name)


def _without_interface(lines: list[str]) -> list[str]:
    return [line for line in lines if not _INTERFACE.fullmatch(line.strip())]


def _trimmed(lines: list[str]) -> str:
    spoken = [number for number, line in enumerate(lines) if not _RULE.fullmatch(line.strip())]
    return "\n".join(lines[spoken[0] : spoken[-1] + 1]).strip() if spoken else ""


FORMAT = Format("text", 1000, _recognises, _read)
