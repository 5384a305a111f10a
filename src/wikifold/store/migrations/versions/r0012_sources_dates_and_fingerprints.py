"""Messages' sources, time zones, groups of changes, hashes of erased words, and hidden comments."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0007"


def upgrade() -> None:
    _add_columns()
    _add_fingerprints()
    connection = op.get_bind()
    query = sa.text("SELECT id, content, summary, change FROM page WHERE replace(content, :mark, '') <> content")
    for page in connection.execute(query, {"mark": "%%"}).all():
        _hide_comments(connection, *page)
    if connection.dialect.name == "postgresql":  # which won't alter a table while checks on it are pending
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")


def _add_columns() -> None:
    optional = {
        "transcript": ["origin", "last_batch"],
        "message": ["source_id", "original_hash"],
        "change": ["group_id"],
    }
    for table, columns in optional.items():
        for column in columns:
            op.add_column(table, sa.Column(column, sa.String(), nullable=True))
    op.add_column("wiki", sa.Column("time_zone", sa.String(), nullable=False, server_default=""))
    for table, column in (("wiki", "dates_checked"), ("message", "undated"), ("evidence", "undated")):
        op.add_column(table, sa.Column(column, sa.Boolean(), nullable=False, server_default=sa.false()))
    for table, columns in (("transcript", ["origin"]), ("change", ["wiki_id", "group_id"])):
        is_set = sa.text(f"{columns[-1]} IS NOT NULL")
        op.create_index("_".join(["ix", table, *columns]), table, columns, sqlite_where=is_set, postgresql_where=is_set)


def _add_fingerprints() -> None:
    """Add the hashes of erased words. They outlive their wiki, and from now on so do tombstones."""
    op.create_table(
        "fingerprint",
        sa.Column("wiki_id", sa.String(), primary_key=True),
        sa.Column("subject_id", sa.String(), primary_key=True),
        sa.Column("change", sa.Integer(), primary_key=True),
        sa.Column("hash", sa.String(), primary_key=True),
        sa.Column("words", sa.Integer(), nullable=False),
        sa.Column("anchor", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "former_wiki",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("owner_id", sa.String(), nullable=False),
    )
    with op.batch_alter_table("tombstone") as table:
        table.drop_constraint(op.f("fk_tombstone_wiki_id"), type_="foreignkey")


def _hide_comments(connection: sa.Connection, page_id: str, content: str, summary: str, change: int) -> None:
    """Take what `%% comments %%` say out of a page's summary, links and statements.

    These must agree with how the running version reads Markdown, so this uses its code. Only a page with such a mark
    imports it, and tests/store/test_older_homes.py holds the outcome fixed.
    """
    from wikifold.base.text import shorten
    from wikifold.markdown.comments import comments_in
    from wikifold.markdown.document import Document
    from wikifold.markdown.links import plain, refs_in

    def run(statement: str, **values: object) -> sa.CursorResult[Any]:
        return connection.execute(sa.text(statement), {"page": page_id, **values})

    if not comments_in(content):
        return
    document = Document(content)
    blocks = [placed.block for placed in document.placed()]
    if summary.rstrip("…") not in plain(content):
        prose = (block.text for block in blocks if block.kind in ("paragraph", "item", "quote"))
        opening = shorten(plain(document.summary() or next(prose, "")), 160)
        run("UPDATE page SET summary = :summary WHERE id = :page", summary=opening)

    for ref in set(refs_in(content.replace("%%", " "))) - set(refs_in(content)):
        target = f"[[{ref.target}" if ref.kind == "Title" else ref.target
        run("DELETE FROM link WHERE page_id = :page AND target = :target", target=target)

    shown = {block.hash for block in blocks}
    statements = run("SELECT id, block_hash FROM statement WHERE page_id = :page AND state = 'current'").all()
    for statement_id in (row.id for row in statements if row.block_hash not in shown):
        run("UPDATE statement SET state = 'removed', ended_change = :at WHERE id = :id", id=statement_id, at=change)
