"""Users, their tokens, and which wikis are theirs."""

from datetime import datetime
from typing import Literal

from sqlalchemy import String
from sqlmodel import Field, SQLModel

from wikifold.store.tables.columns import belongs_to, created, maybe_moment, new_key
from wikifold.vocabulary import Role


class User(SQLModel, table=True):
    id: str = new_key()
    name: str
    name_key: str = Field(unique=True)
    created_at: datetime = created()


class Token(SQLModel, table=True):
    hash: str = Field(primary_key=True)
    user_id: str = belongs_to("user", index=True)
    kind: Literal["api", "sign_in", "browser"] = Field(sa_type=String)
    created_at: datetime = created()
    expires_at: datetime | None = maybe_moment()


class Member(SQLModel, table=True):
    user_id: str = belongs_to("user", primary_key=True)
    wiki_id: str = belongs_to("wiki", primary_key=True, index=True)
    role: Role = Field(sa_type=String)
