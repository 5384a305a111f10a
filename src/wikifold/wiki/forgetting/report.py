"""What forgetting a conversation or a text did, or would do."""

from typing import Literal

from pydantic import BaseModel, Field

from wikifold.base.text import shorten
from wikifold.markdown.links import CITATION_AND_SPACE

Kind = Literal["removed", "restored", "requoted", "withdrawn", "kept_by_hand"]

_ENTRIES_SHOWN = 25
_CHARACTERS_SHOWN = 200
OUT_OF_REACH = (
    "Out of reach: backups and exports made before now, mirrors and synced folders until their next run, whatever a "
    "model provider has kept, a PostgreSQL server's dead rows and log, other conversations that said the same, and "
    "what people or agents wrote or copied without a citation."
)

TEXT_OUT_OF_REACH = (
    "Out of reach: the same thing said in other words or in other wikis, backups and exports made before now, "
    "the files and chats that it was read from, mirrors and synced folders until their next run, a folder's git "
    "history, whatever a model provider has kept, and a PostgreSQL server's dead rows and log."
)

EntryKind = Literal["removed", "reworded", "messages", "left_superseded", "to_check"]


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


class Excerpt(BaseModel):
    where: str = Field(description="`Page:<id>`, `Transcript:<id>#m<number>` or `Wiki:<id>`.")
    text: str


class ForgottenText(BaseModel):
    wiki_id: str
    preview: bool = Field(description="If set, nothing has been changed.")
    places: dict[str, int] = Field(default={}, description="How many of each kind of thing held it. Empty if none.")
    removed: list[Excerpt] = Field(default=[], description="Statements and blocks that go whole.")
    reworded: list[Excerpt] = Field(default=[], description="Those that stay, as they read afterwards.")
    messages: list[Excerpt] = Field(default=[], description="Where messages lose words.")
    left_superseded: list[Excerpt] = Field(
        default=[],
        description="What a removed statement had replaced. It is still outdated, and stays on the timeline.",
    )
    to_check: list[Excerpt] = Field(
        default=[],
        description="What stays and may still tell it: statements whose source was cut, titles, and addresses.",
    )
    more: int = Field(default=0, description="Entries left off those five lists, for length.")
    pages_changed: list[str] = []
    pages_deleted: list[str] = []
    transcripts_changed: list[str] = []
    note: str = TEXT_OUT_OF_REACH

    def add(self, kind: EntryKind, where: str, text: str) -> None:
        entries: list[Excerpt] = getattr(self, kind)
        entry = Excerpt(where=where, text=shorten(CITATION_AND_SPACE.sub("", text), _CHARACTERS_SHOWN))
        if len(entries) == _ENTRIES_SHOWN:
            self.more += 1
        elif entry not in entries:
            entries.append(entry)

    def count(self, place: str, number: int = 1) -> None:
        if number:
            self.places[place] = self.places.get(place, 0) + number


class SecretsInWiki(ForgottenText):
    name: str
    secrets: dict[str, int] = Field(description="How many different ones of each kind.")


class RedactedSecrets(BaseModel):
    preview: bool = Field(description="If set, nothing has been changed.")
    wikis_searched: int
    wikis: list[SecretsInWiki] = Field(default=[], description="Those that held any.")
    note: str = "Whoever could read these wikis may have seen the secrets, and backups still hold them: change them."
