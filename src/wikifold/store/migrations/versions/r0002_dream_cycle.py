"""Schedules, findings, entities without a page, and the types of links."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_RELATION = re.compile(r"^\W*(uses|part-of|related|contrasts|implements|created-by|evolved-from)\b(.*)", re.MULTILINE)


def upgrade() -> None:
    _type_links()
    _free_entities()


def _belongs_to(table: str, column: str, other: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint(
        [column], [f"{other}.id"], name=name, ondelete="CASCADE", initially="DEFERRED", deferrable=True
    )


def _rebuild(table: str, kept: str, *columns: sa.schema.SchemaItem) -> None:
    """SQLite can't alter a key, so the rows wait in a copy while the table is made anew."""
    op.execute(f"CREATE TABLE waiting AS SELECT {kept} FROM {table}")
    op.drop_table(table)
    op.create_table(table, *columns)
    op.execute(f"INSERT INTO {table} ({kept}) SELECT {kept} FROM waiting")
    op.drop_table("waiting")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SET CONSTRAINTS ALL IMMEDIATE")  # it makes no index while checks are pending


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, list(columns))


def _type_links() -> None:
    _rebuild(
        "link",
        "page_id, target, wiki_id",
        sa.Column("page_id", sa.String(), nullable=False),
        sa.Column("target", sa.String(), nullable=False),
        sa.Column("relation", sa.String(), nullable=False, server_default=""),
        sa.Column("wiki_id", sa.String(), nullable=False),
        _belongs_to("link", "page_id", "page"),
        sa.PrimaryKeyConstraint("page_id", "target", "relation", name=op.f("pk_link")),
    )
    _index("link", "wiki_id", "target")
    run = op.get_bind().execute
    for page, wiki, content in run(
        sa.text("SELECT id, wiki_id, content FROM page WHERE content LIKE '%# Relations%'")
    ).all():
        section = content.casefold().partition("# relations")[2].partition("\n#")[0]
        targets = run(sa.text("SELECT target FROM link WHERE page_id = :page"), {"page": page}).scalars().all()
        typed = {
            (target, relation)
            for relation, rest in _RELATION.findall(section)
            for target in targets
            if re.search(re.escape(target) + r"[\]|#]" * target.startswith("[["), rest)
        }
        for target, relation in typed:
            link = {"page": page, "target": target, "relation": relation, "wiki": wiki}
            run(sa.text("DELETE FROM link WHERE page_id = :page AND target = :target AND relation = ''"), link)
            run(sa.text("INSERT INTO link VALUES (:page, :target, :relation, :wiki)"), link)


def _free_entities() -> None:
    _rebuild(
        "entity",
        "id, wiki_id, name, type, page_id",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("wiki_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("page_id", sa.String(), nullable=True),
        _belongs_to("entity", "page_id", "page"),
        _belongs_to("entity", "wiki_id", "wiki"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_entity")),
    )
    _index("entity", "page_id")
    _index("entity", "wiki_id", "name")
    _rebuild(
        "alias",
        "page_id, key, wiki_id, name, entity_id, change",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("wiki_id", sa.String(), nullable=False),
        sa.Column("page_id", sa.String(), nullable=True),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("entity_id", sa.String(), nullable=True),
        sa.Column("change", sa.Integer(), nullable=False),
        _belongs_to("alias", "page_id", "page"),
        _belongs_to("alias", "wiki_id", "wiki"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alias")),
    )
    _index("alias", "entity_id")
    _index("alias", "page_id", "key")
    _index("alias", "wiki_id", "key")
    _index("alias", "wiki_id", "change")
