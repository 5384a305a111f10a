"""What forgetting did, or would do."""

from typing import Literal

from pydantic import BaseModel, Field

from wikifold.markdown.citations import CITATION_AND_SPACE
from wikifold.text import shorten

Kind = Literal["removed", "restored", "requoted", "withdrawn", "kept_by_hand"]

_ENTRIES_SHOWN = 25
_CHARACTERS_SHOWN = 200
OUT_OF_REACH = (
    "Out of reach: backups and exports made before now, mirrors and synced folders until their next run, whatever a "
    "model provider has kept, a PostgreSQL server's dead rows and log, other conversations that said the same, and "
    "what people or agents wrote or copied without a citation."
)


class Words(BaseModel):
    page_id: str = Field(description="Empty for the wiki's own text.")
    text: str


class Forgotten(BaseModel):
    transcript_id: str
    preview: bool = Field(description="If set, nothing has been changed.")
    messages: int = 0
    removed: list[Words] = Field(default=[], description="Statements that rested on it alone.")
    restored: list[Words] = Field(default=[], description="Statements that it had superseded.")
    requoted: list[Words] = Field(default=[], description="Statements with other sources, now in those sources' words.")
    withdrawn: list[Words] = Field(default=[], description="Titles and summaries that had its words.")
    kept_by_hand: list[Words] = Field(default=[], description="What a person wrote or reworded: check these yourself.")
    more: int = Field(default=0, description="Entries left off those lists, for length.")
    pages_changed: list[str] = []
    pages_deleted: list[str] = []
    note: str = OUT_OF_REACH

    def add(self, kind: Kind, page_id: str, text: str) -> None:
        entries: list[Words] = getattr(self, kind)
        entry = Words(page_id=page_id, text=shorten(CITATION_AND_SPACE.sub("", text), _CHARACTERS_SHOWN))
        if len(entries) == _ENTRIES_SHOWN:
            self.more += 1
        elif entry not in entries:
            entries.append(entry)
