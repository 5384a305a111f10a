"""What the nodes of one installation tell each other."""

from sqlmodel import Field, SQLModel


class Erasure(SQLModel, table=True):
    """A finished `Cleanup`, kept so that every node clears its own index, however long it has been down.

    Numbers rise in the order of their commits. The id tells apart erasures that share a number after a restore.
    """

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    id: str = Field(unique=True)
    wiki_id: str
