"""What is kept of forgotten words, which is hashes, and how nodes tell each other of an erasure."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from wikifold.store.tables.columns import Wordless, timestamp

WHOLE_WIKI = ""


class Fingerprint(SQLModel, table=True):
    """A hash of erased words, by which they are known in an older copy."""

    wiki_id: Wordless[str] = Field(primary_key=True)
    # The page or wiki text that had them, or `WHOLE_WIKI` for a phrase.
    subject_id: Wordless[str] = Field(primary_key=True)
    change: int = Field(primary_key=True)
    hash: Wordless[str] = Field(primary_key=True)
    # For finding a phrase in a text: its length in words, and one byte of its first word's hash.
    words: int = 0
    anchor: int = 0
    at: datetime = timestamp()


class FormerWiki(SQLModel, table=True):
    """A deleted wiki that had forgotten something, and whose it was."""

    __tablename__ = "former_wiki"

    id: Wordless[str] = Field(primary_key=True)
    owner_id: Wordless[str]


class Erasure(SQLModel, table=True):
    """A finished `Cleanup`, kept so that every node clears its own index, however long it has been down.

    Numbers rise in the order of their commits. The id tells apart erasures that share a number after a restore.
    """

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    id: Wordless[str] = Field(unique=True)
    wiki_id: Wordless[str]
