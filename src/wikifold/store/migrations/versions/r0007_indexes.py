"""Indexes that keep lists, counts and undo from reading a whole wiki."""

import sqlalchemy as sa
from alembic import op

from wikifold.base.text import name_key

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.drop_index("ix_page_merged_into", "page")
    op.drop_index("ix_page_wiki_id_shelf_title_key_id", "page")
    op.drop_index("ix_entity_wiki_id_name", "entity")
    _key_entities()

    op.create_index("ix_page_by_shelf", "page", ["wiki_id", "shelf", "title_key", "id", "status", "merged_into"])
    op.create_index("ix_page_by_status", "page", ["wiki_id", "status", "title_key", "id", "merged_into"])
    for table, columns in (
        ("page", ["wiki_id", "type", "title_key", "id"]),
        ("transcript", ["wiki_id", "status", "created_at", "id"]),
        ("finding", ["wiki_id", "state", "kind", "rank", "id"]),
        ("entity", ["wiki_id", "name_key", "id"]),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)
    for table, columns in (("page", ["merged_into"]), ("change", ["wiki_id", "undone_by"])):
        is_set = sa.text(f"{columns[-1]} IS NOT NULL")
        op.create_index("_".join(["ix", table, *columns]), table, columns, sqlite_where=is_set, postgresql_where=is_set)


def _key_entities() -> None:
    op.add_column("entity", sa.Column("name_key", sa.String(), nullable=False, server_default=""))
    connection = op.get_bind()
    names = connection.execute(sa.text("SELECT id, name FROM entity"))
    if keys := [{"id": entity_id, "key": name_key(name)} for entity_id, name in names]:
        connection.execute(sa.text("UPDATE entity SET name_key = :key WHERE id = :id"), keys)
        if connection.dialect.name == "postgresql":  # which won't alter a table while checks on it are pending
            op.execute("SET CONSTRAINTS ALL IMMEDIATE")
