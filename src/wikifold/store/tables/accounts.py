"""Users, their tokens and connected apps, and which wikis are theirs. Every secret here is a hash."""

from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, String
from sqlmodel import Field, SQLModel

from wikifold.base.text import new_id
from wikifold.base.vocabulary import Access, Role
from wikifold.store.tables.columns import Kept, Wordless, belongs_to, new_key, optional_timestamp, timestamp

# `app` and `refresh` are OAuth's access and refresh tokens.
TokenKind = Literal["api", "sign_in", "browser", "app", "refresh"]


class User(SQLModel, table=True):
    id: str = new_key()
    name: Kept[str]
    name_key: Kept[str] = Field(unique=True)
    created_at: datetime = timestamp()
    administrator: bool = False
    disabled: bool = False
    password_hash: Wordless[str | None] = None


class Token(SQLModel, table=True):
    hash: Wordless[str] = Field(primary_key=True)
    id: Wordless[str] = Field(default_factory=new_id, unique=True)
    user_id: str = belongs_to("user", index=True)
    kind: Wordless[TokenKind] = Field(sa_type=String)
    name: Kept[str] = ""
    access: Wordless[Access] = Field(default="full", sa_type=String)
    wiki_id: str | None = belongs_to("wiki", default=None, index=True)  # the one wiki that it is limited to
    grant_id: str | None = belongs_to("app_grant", default=None, index=True)
    home: Wordless[str | None] = None  # a digest of the home whose token file holds it
    created_at: datetime = timestamp()
    expires_at: datetime | None = optional_timestamp()
    used_at: datetime | None = optional_timestamp()  # roughly when last; a refresh token that has one is spent


class Member(SQLModel, table=True):
    user_id: str = belongs_to("user", primary_key=True)
    wiki_id: str = belongs_to("wiki", primary_key=True, index=True)
    role: Wordless[Role] = Field(sa_type=String)


class Invitation(SQLModel, table=True):
    """A link that works once: to join, perhaps with a role in a wiki, or for a known user to choose a password."""

    id: str = new_key()
    hash: Wordless[str] = Field(unique=True)
    inviter_id: str = belongs_to("user", index=True)
    user_id: str | None = belongs_to("user", default=None, index=True)
    wiki_id: str | None = belongs_to("wiki", default=None, index=True)
    role: Wordless[Role] = Field(default="reader", sa_type=String)
    note: Kept[str] = ""
    created_at: datetime = timestamp()
    expires_at: datetime = timestamp()


class App(SQLModel, table=True):
    """An OAuth client. Anyone may register one; it reaches nothing until a user consents."""

    id: Wordless[str] = Field(primary_key=True)
    name: Kept[str]
    redirect_uris: Kept[list[str]] = Field(sa_type=JSON)
    secret_hash: Wordless[str | None] = None
    approved: bool = False  # whether any user has ever consented; apps without that are cleared away
    created_at: datetime = timestamp()


class AppGrant(SQLModel, table=True):
    """A user's consent to an app, and the authorization code that told the app of it. Its tokens go with it."""

    __tablename__ = "app_grant"

    id: str = new_key()
    app_id: str = belongs_to("app", index=True)
    user_id: str = belongs_to("user", index=True)
    access: Wordless[Access] = Field(sa_type=String)
    wiki_id: str | None = belongs_to("wiki", default=None, index=True)
    code_hash: Wordless[str] = Field(unique=True)
    code_challenge: Wordless[str]
    redirect_uri: Kept[str]
    redirect_uri_given: bool
    asked_scope: Kept[str] = ""
    redeemed: bool = False
    created_at: datetime = timestamp()
    expires_at: datetime = timestamp()  # of the code, and then of the latest refresh token
    used_at: datetime | None = optional_timestamp()
