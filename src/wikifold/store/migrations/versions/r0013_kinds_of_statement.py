"""A statement's kind, a task's progress, disputes, and when a quote's words were true."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("statement", sa.Column("kind", sa.String(), nullable=False, server_default="fact"))
    op.add_column("statement", sa.Column("progress", sa.String(), nullable=True))
    op.add_column("statement", sa.Column("disputes_id", sa.String(), nullable=True))
    op.add_column("evidence", sa.Column("as_of", sa.DateTime(), nullable=True))
    op.create_index("ix_statement_wiki_id_kind_said_at_id", "statement", ["wiki_id", "kind", "said_at", "id"])
    is_set = sa.text("disputes_id IS NOT NULL")
    op.create_index(
        "ix_statement_wiki_id_disputes_id",
        "statement",
        ["wiki_id", "disputes_id"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
    has_checkbox = sa.text(" OR ".join(f"content LIKE '%[{mark}]%'" for mark in " xX-"))
    op.create_index(
        "ix_page_with_checkbox", "page", ["wiki_id"], sqlite_where=has_checkbox, postgresql_where=has_checkbox
    )
    mark_task = sa.text(
        "UPDATE statement SET kind = 'task', progress = :progress WHERE lower(substr(text, 1, 4)) = :checkbox"
    )
    for checkbox, progress in (("[ ] ", "open"), ("[x] ", "done"), ("[-] ", "dropped")):
        op.get_bind().execute(mark_task, {"checkbox": checkbox, "progress": progress})
    if op.get_bind().dialect.name == "postgresql":  # which won't alter a table while checks on it are pending
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")
