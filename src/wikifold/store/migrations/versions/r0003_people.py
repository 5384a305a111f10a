"""Administrators, passwords, named and limited tokens, invitations and OAuth."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # Columns are only added: rebuilding this table in SQLite would delete every row that refers to it.
    op.add_column("user", sa.Column("administrator", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("user", sa.Column("disabled", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("user", _text("password_hash", nullable=True))
    user = sa.table("user", sa.column("id"), sa.column("created_at"), sa.column("administrator", sa.Boolean()))
    first_user = op.get_bind().scalar(sa.select(user.c.id).order_by(user.c.created_at, user.c.id).limit(1))
    op.execute(user.update().where(user.c.id == first_user).values(administrator=True))

    _create(
        "invitation",
        "id",
        *map(_text, ("id", "hash", "role", "note")),
        *map(_moment, ("created_at", "expires_at")),
        _belongs_to("invitation", "inviter_id", "user"),
        _belongs_to("invitation", "user_id", "user", nullable=True),
        _belongs_to("invitation", "wiki_id", "wiki", nullable=True),
        unique="hash",
    )
    _create(
        "app",
        "id",
        *map(_text, ("id", "name")),
        sa.Column("redirect_uris", sa.JSON(), nullable=False),
        _text("secret_hash", nullable=True),
        sa.Column("approved", sa.Boolean(), nullable=False),
        _moment("created_at"),
    )
    _create(
        "app_grant",
        "id",
        *map(_text, ("id", "access", "code_hash", "code_challenge", "redirect_uri", "asked_scope")),
        sa.Column("redirect_uri_given", sa.Boolean(), nullable=False),
        sa.Column("redeemed", sa.Boolean(), nullable=False),
        *map(_moment, ("created_at", "expires_at")),
        _moment("used_at", nullable=True),
        _belongs_to("app_grant", "app_id", "app"),
        _belongs_to("app_grant", "user_id", "user"),
        _belongs_to("app_grant", "wiki_id", "wiki", nullable=True),
        unique="code_hash",
    )
    _rebuild_tokens(first_user)


def _rebuild_tokens(first_user: str | None) -> None:
    old = sa.table("token", *map(_text, ("hash", "user_id", "kind")), *map(_moment, ("created_at", "expires_at")))
    rows = [dict(row) for row in op.get_bind().execute(sa.select(old)).mappings()]
    op.drop_table("token")
    token = _create(
        "token",
        "hash",
        *map(_text, ("hash", "id", "kind", "name", "access")),
        _text("home", nullable=True),
        _moment("created_at"),
        _moment("expires_at", nullable=True),
        _moment("used_at", nullable=True),
        _belongs_to("token", "user_id", "user"),
        _belongs_to("token", "wiki_id", "wiki", nullable=True),
        _belongs_to("token", "grant_id", "app_grant", nullable=True),
        unique="id",
    )
    for row in rows:
        in_home = row["kind"] == "api" and row["user_id"] == first_user
        row.update(id=secrets.token_hex(5), access="full", home="" if in_home else None)
        row["name"] = "Command line" if row["kind"] == "api" else "A browser"
    op.bulk_insert(token, rows)


def _create(name: str, key: str, *columns: sa.Column[Any], unique: str = "") -> sa.Table:
    constraints = [sa.UniqueConstraint(unique, name=op.f(f"uq_{name}_{unique}"))] if unique else []
    table = op.create_table(name, *columns, sa.PrimaryKeyConstraint(key, name=op.f(f"pk_{name}")), *constraints)
    for column in columns:
        if column.foreign_keys:
            op.create_index(op.f(f"ix_{name}_{column.name}"), name, [column.name])
    return table


def _text(name: str, nullable: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.String(), nullable=nullable)


def _moment(name: str, nullable: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.DateTime(), nullable=nullable)


def _belongs_to(table: str, name: str, parent: str, nullable: bool = False) -> sa.Column[Any]:
    key = sa.ForeignKey(
        f"{parent}.id", name=op.f(f"fk_{table}_{name}"), ondelete="CASCADE", deferrable=True, initially="DEFERRED"
    )
    return sa.Column(name, sa.String(), key, nullable=nullable)
