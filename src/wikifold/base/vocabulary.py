"""The closed sets of words that pages, plans and transcripts use."""

from typing import Literal

PageType = Literal["person", "project", "entity", "concept", "meeting", "idea", "comparison", "query", "tool"]
PageStatus = Literal["draft", "active", "archived"]
StoredPageStatus = Literal[PageStatus, "deleted"]
Relation = Literal[
    "uses",
    "part-of",
    "related",
    "contrasts",
    "implements",
    "created-by",
    "evolved-from",
    "works-at",
    "owns",
    "reports-to",
]
TranscriptStatus = Literal["pending", "ingesting", "ingested", "failed"]
StatementState = Literal["current", "superseded", "removed", "undone"]
StatementKind = Literal["fact", "decision", "task", "question", "rule", "idea"]
Progress = Literal["open", "done", "dropped"]  # of a task or a question
AuthorKind = Literal["person", "agent", "librarian", "dream"]
Access = Literal["full", "read", "add"]  # what a token may do. `add`: add transcripts, and nothing else
Role = Literal["owner", "editor", "reader"]

WAITING: tuple[TranscriptStatus, ...] = ("pending", "ingesting")  # not yet filed, and not failed

# The sections of a librarian's page, in their order.
SUMMARY = "Executive Summary"
KEY_FACTS = "Key Facts"
RELATIONS = "Relations"
TASKS = "Tasks and Questions"
SECTIONS = (SUMMARY, KEY_FACTS, RELATIONS, TASKS)

# How a relation reads on the page that states it, and on the page that it leads to.
RELATION_WORDS: dict[Relation, tuple[str, str]] = {
    "uses": ("Uses", "Used by"),
    "part-of": ("Part of", "Includes"),
    "related": ("Related to", "Related to"),
    "contrasts": ("Contrasts with", "Contrasts with"),
    "implements": ("Implements", "Implemented by"),
    "created-by": ("Created by", "Creator of"),
    "evolved-from": ("Evolved from", "Evolved into"),
    "works-at": ("Works at", "Workplace of"),
    "owns": ("Owns", "Owned by"),
    "reports-to": ("Reports to", "Manager of"),
}

# The title of such a page is the name of an entity.
ABOUT_ONE_THING: tuple[PageType, ...] = ("person", "project", "entity", "tool")
PEOPLE_AND_ORGANISATIONS: tuple[PageType, ...] = ("person", "entity")

ANY_MARKER = r"\[(?:forgotten|redacted [\w ]{1,30})\]"  # a pattern for what stands in place of erased words
