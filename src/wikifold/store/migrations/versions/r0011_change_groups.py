"""Changes that belong together: those of one import, or of one shared model call."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("change", sa.Column("group_id", sa.String(), nullable=True))
    is_set = sa.text("group_id IS NOT NULL")
    op.create_index(
        "ix_change_wiki_id_group_id", "change", ["wiki_id", "group_id"], sqlite_where=is_set, postgresql_where=is_set
    )
