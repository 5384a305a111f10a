"""A wiki's time zone, and which messages came with no date that can be trusted."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("wiki", sa.Column("time_zone", sa.String(), nullable=False, server_default=""))
    for table, column in (("wiki", "dates_checked"), ("message", "undated"), ("evidence", "undated")):
        op.add_column(table, sa.Column(column, sa.Boolean(), nullable=False, server_default=sa.false()))
