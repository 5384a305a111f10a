"""The one operation on folders that is neither an upload nor a download."""

from pydantic import BaseModel
from sqlmodel import select

from wikifold.accounts.access import WikiName, open_wiki
from wikifold.core import Call
from wikifold.store.tables import Change


class Position(BaseModel):
    change_id: str


def get_position(call: Call, wiki: WikiName) -> Position:
    """A wiki's latest change. This is cheap, so a synced folder polls it."""
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki)
        return Position(
            change_id=session.exec(select(Change.id).filter_by(wiki_id=row.id, number=row.change_count)).one()
        )
