"""Takes what `%% comments %%` say out of pages' summaries, links and statements."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from wikifold.base.text import shorten
from wikifold.markdown.comments import comments_in
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain, refs_in

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    connection = op.get_bind()
    query = sa.text("SELECT id, content, summary, change FROM page WHERE replace(content, :mark, '') <> content")
    for page in connection.execute(query, {"mark": "%%"}).all():
        if comments_in(page.content):
            _refresh(connection, page.id, page.content, page.summary, page.change)
    if connection.dialect.name == "postgresql":  # which won't alter a table while checks on it are pending
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")


def _refresh(connection: sa.Connection, page_id: str, content: str, summary: str, change: int) -> None:
    def run(statement: str, **values: object) -> sa.CursorResult[Any]:
        return connection.execute(sa.text(statement), {"page": page_id, **values})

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
