"""Hashes of erased words, which like tombstones outlive their wiki."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "fingerprint",
        sa.Column("wiki_id", sa.String(), nullable=False),
        sa.Column("subject_id", sa.String(), nullable=False),
        sa.Column("change", sa.Integer(), nullable=False),
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("words", sa.Integer(), nullable=False),
        sa.Column("anchor", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("wiki_id", "subject_id", "change", "hash", name=op.f("pk_fingerprint")),
    )
    op.create_table(
        "former_wiki",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("owner_id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_former_wiki")),
    )
    with op.batch_alter_table("tombstone") as table:
        table.drop_constraint(op.f("fk_tombstone_wiki_id"), type_="foreignkey")
