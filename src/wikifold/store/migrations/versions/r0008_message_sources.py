"""Where transcripts and messages came from, so that an edit can be told from a new turn."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for table, columns in (("transcript", ["origin", "last_batch"]), ("message", ["source_id", "original_hash"])):
        for column in columns:
            op.add_column(table, sa.Column(column, sa.String(), nullable=True))
    is_set = sa.text("origin IS NOT NULL")
    op.create_index("ix_transcript_origin", "transcript", ["origin"], sqlite_where=is_set, postgresql_where=is_set)
