"""What is kept of Markdown folders. A row counts only while its change stands, so undo need not know these tables."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from wikifold.store.tables.columns import Scrubbed, Wordless, belongs_to, optional_timestamp


class Properties(SQLModel, table=True):
    """The front matter that Wikifold has no field for, as a person wrote it. A page's latest row holds."""

    page_id: str = belongs_to("page", primary_key=True)
    change: int = Field(primary_key=True)
    wiki_id: Wordless[str]
    text: Scrubbed[str]


class Origin(SQLModel, table=True):
    """The file that a page was imported from. Names are hashed, since they may hold words that get forgotten."""

    wiki_id: str = belongs_to("wiki", primary_key=True)
    folder: Wordless[str] = Field(primary_key=True)
    file: Wordless[str] = Field(primary_key=True)
    change: int = Field(primary_key=True)
    page_id: Wordless[str]
    content_hash: Wordless[str]
    revision: int  # the page's last that was just as the file had it, and so the base of a merge
    # When an export's page had last changed where it came from, or by when a note with forgotten words was written.
    as_of: datetime | None = optional_timestamp()
