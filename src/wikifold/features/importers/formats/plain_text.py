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
    parse_time,
    title_from_name,
    turn,
)
from wikifold.features.importers.source import Record, SourceFile
from wikifold.markdown.comments import without_comments
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES

_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".org")
_PROJECT_FILES = ("readme", "readme.*", "license*", "licence*", "agents.md", "claude.md", "gemini.md", "makefile")
_CREATED_KEYS, _UPDATED_KEYS = ("date", "created", "created_at"), ("updated", "modified", "last_modified", "updated_at")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.{0,10000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"#{1,6}[ \t]+(\S.*)")
_RULE = re.compile(r"(?:-{3,}|\*{3,}|_{3,}|={3,})?")  # or a blank line
_DATE_LINE = re.compile(r"[*_]*(?:date|created|time)[*_]*:[*_]*\s*(\d{4}-\d\d-\d\d[\d :.+TZ-]*(?:UTC|GMT)?)[*_]*", re.I)
_UTC = re.compile(r" ?(?:UTC|GMT)$", re.IGNORECASE)
# What a browser copies along with a chat.
_UI_TEXT = re.compile(
    r"(?:thought|reasoned|worked) for (?:(?:\d+ ?|a |a few |a couple (?:of )?)(?:[ms]|seconds?|minutes?) ?){1,2}"
    r"|skip to content|chat history|(?:chatgpt|claude|gemini) can make mistakes\..{0,100}|copy code|copyedit",
    re.IGNORECASE,
)


def _recognises(source: SourceFile) -> bool:
    """Whether a file is text to read. In a folder it must be named as prose: code and web pages are text too."""
    file = source.file
    return not source.is_json and (file.named or (file.suffix in _SUFFIXES and not file.matches(*_PROJECT_FILES)))


def _read(source: SourceFile) -> Iterator[DraftConversation]:
    # Before it is cut into turns, since what is hidden may span several.
    whole = drop_private(source.text, closed_only=True)
    whole = without_comments(whole) if source.file.suffix in (".md", ".markdown") else whole
    fields, text = _split_front_matter(whole)
    lines = (text if text.strip() else whole).split("\n")  # a note can be all front matter
    labels = find_labels(lines)
    drafts = list(_read_chats(lines, labels)) if labels else [_read_document(lines)]
    keys = _CREATED_KEYS if labels else (*_UPDATED_KEYS, *_CREATED_KEYS)  # a note speaks as of its last change
    stated = next(filter(None, (_parse_date(fields.get(key)) for key in keys)), None)
    for draft in drafts:
        own_title = fields.get("title") if len(drafts) == 1 else None
        draft.title = (own_title if isinstance(own_title, str) else None) or draft.title or title_from_name(source.file)
        first_time = next((message["at"] for message in draft.turns if message["at"]), None)
        draft.occurred_at = draft.occurred_at or stated or first_time or date_in_name(source.file)
        yield draft


def _split_front_matter(text: str) -> tuple[Record, str]:
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = as_record(yaml.load(match[1], yaml.BaseLoader))  # every value a string, and no tags
    except (yaml.YAMLError, RecursionError):
        fields = {}
    fields = {str(key).lower(): value for key, value in fields.items()}
    # Turns between two rules would parse as YAML too.
    is_metadata = fields and not find_labels(match[1].split("\n"))
    return (fields, text[match.end() :]) if is_metadata or "title" in fields else ({}, text)


def _parse_date(text: object) -> datetime | None:
    if not (isinstance(text, str) and "-" in text):
        return None
    time, in_utc = _UTC.subn("", text.strip())
    parsed = parse_time(re.sub(r"\s+(?=[+-]\d)", "", time))
    return parsed.replace(tzinfo=UTC) if parsed and in_utc and ":" in time and not parsed.tzinfo else parsed


def _date_on(line: str) -> datetime | None:
    """The date that a line such as `Date: 2026-03-01` states."""
    return _parse_date(match[1]) if (match := _DATE_LINE.fullmatch(line.strip())) else None


def _read_document(lines: list[str]) -> DraftConversation:
    title = next((match[1] for _, line in unfenced(lines) if (match := _HEADING.match(line))), None)
    dated = next(filter(None, map(_date_on, lines[:10])), None)
    return DraftConversation([turn("user", "\n".join(lines).strip())], title, occurred_at=dated)


def _read_chats(lines: list[str], labels: list[Label]) -> Iterator[DraftConversation]:
    draft = _start_draft(lines[: labels[0].line])
    for label, following in zip_longest(labels, labels[1:]):
        body = lines[label.line + 1 : following.line if following else None]
        cut = _next_chat_at(body) if following and following.is_heading and following.role != "assistant" else None
        if label.role not in UNSPOKEN_ROLES:
            draft.turns.append(_read_turn(label, body[:cut]))
        if cut is not None:
            yield draft
            draft = _start_draft(body[cut:])
    yield draft


def _next_chat_at(body: list[str]) -> int | None:
    """The line at which another chat starts within a turn's body, if one does.

    Exporters join chats in one file, each under a top-level heading with nothing below it but its date.
    """
    for number in reversed(range(len(body))):
        line = body[number].strip()
        if line.startswith("# ") and any(map(str.strip, body[:number])):
            return number
        if not (_RULE.fullmatch(line) or _DATE_LINE.fullmatch(line)):
            break
    return None


def _start_draft(lines: list[str]) -> DraftConversation:
    """A draft from the lines before the first speaker. What is not a title or a date is kept, with no speaker."""
    draft, rest = DraftConversation([]), []
    for line in lines:
        if not draft.title and (heading := _HEADING.match(line.strip())):
            draft.title = heading[1]
        elif not draft.occurred_at and (dated := _date_on(line)):
            draft.occurred_at = dated
        else:
            rest.append(line)
    draft.turns.append(turn("user", _trimmed(_without_ui_text(rest))))
    return draft


def _read_turn(label: Label, body: list[str]) -> Turn:
    at = _parse_date(label.at)
    first = next((number for number, line in enumerate(body) if line.strip()), 0)
    if not label.rest and body and (dated := _date_on(body[first])):
        at, body = dated, body[first + 1 :]
    return turn(label.role, _trimmed([label.rest, *(body if label.name else _without_ui_text(body))]), at, label.name)


def _without_ui_text(lines: list[str]) -> list[str]:
    return [line for line in lines if not _UI_TEXT.fullmatch(line.strip())]


def _trimmed(lines: list[str]) -> str:
    spoken = [number for number, line in enumerate(lines) if not _RULE.fullmatch(line.strip())]
    return "\n".join(lines[spoken[0] : spoken[-1] + 1]).strip() if spoken else ""


FORMAT = Format("text", 1000, _recognises, _read)
