"""Markdown folders."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "properties",
        sa.Column("page_id", sa.String(), nullable=False),
        sa.Column("change", sa.Integer(), nullable=False),
        sa.Column("wiki_id", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        _belongs("properties", "page"),
        sa.PrimaryKeyConstraint("page_id", "change", name=op.f("pk_properties")),
    )
    op.create_table(
        "origin",
        sa.Column("wiki_id", sa.String(), nullable=False),
        sa.Column("folder", sa.String(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("change", sa.Integer(), nullable=False),
        sa.Column("page_id", sa.String(), nullable=False),
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("as_of", sa.DateTime(), nullable=True),
        _belongs("origin", "wiki"),
        sa.PrimaryKeyConstraint("wiki_id", "folder", "file", "change", name=op.f("pk_origin")),
    )


def _belongs(table: str, owner: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [f"{owner}_id"],
        [f"{owner}.id"],
        name=op.f(f"fk_{table}_{owner}_id"),
        ondelete="CASCADE",
        initially="DEFERRED",
        deferrable=True,
    )
