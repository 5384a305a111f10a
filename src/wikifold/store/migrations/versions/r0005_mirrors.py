"""Mirrors."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _belongs_to(table: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [f"{parent}_id"],
        [f"{parent}.id"],
        name=f"fk_{table}_{parent}_id",
        ondelete="CASCADE",
        initially="DEFERRED",
        deferrable=True,
    )


def upgrade() -> None:
    op.create_table(
        "mirror",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("wiki_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("parent", sa.String(), nullable=False),
        sa.Column("memories", sa.Boolean(), nullable=False),
        sa.Column("place", sa.String(), nullable=False),
        sa.Column("change", sa.Integer(), nullable=False),
        sa.Column("unsure", sa.Boolean(), nullable=False),
        sa.Column("midway", sa.Boolean(), nullable=False),
        sa.Column("runner", sa.String(), nullable=False),
        sa.Column("runner_until", sa.DateTime(), nullable=True),
        sa.Column("ran_at", sa.DateTime(), nullable=True),
        sa.Column("error", sa.String(), nullable=False),
        _belongs_to("mirror", "wiki"),
        _belongs_to("mirror", "user"),
        sa.PrimaryKeyConstraint("id", name="pk_mirror"),
        sa.UniqueConstraint("wiki_id", "kind", name="uq_mirror_wiki_id_kind"),
    )
    op.create_table(
        "mirrored_page",
        sa.Column("mirror_id", sa.String(), nullable=False),
        sa.Column("page_id", sa.String(), nullable=False),
        sa.Column("remote_id", sa.String(), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("due", sa.Boolean(), nullable=False),
        sa.Column("loose_links", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
        _belongs_to("mirrored_page", "mirror"),
        sa.PrimaryKeyConstraint("mirror_id", "page_id", name="pk_mirrored_page"),
    )
    op.create_index("ix_mirrored_page_mirror_id_due", "mirrored_page", ["mirror_id", "due"])
    op.create_table(
        "mirrored_memory",
        sa.Column("mirror_id", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("stamp", sa.String(), nullable=False),
        _belongs_to("mirrored_memory", "mirror"),
        sa.PrimaryKeyConstraint("mirror_id", "key", name="pk_mirrored_memory"),
    )
