"""Schedules, findings, entities without a page, and the types of links."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_RELATION = re.compile(r"^\W*(uses|part-of|related|contrasts|implements|created-by|evolved-from)\b(.*)", re.MULTILINE)


def upgrade() -> None:
    _type_links()
    _free_entities()
    _add_schedules()
    _add_findings()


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


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=False) for name in names]


def _add_schedules() -> None:
    op.create_table(
        "schedule",
        *_required(sa.String, "kind", "wiki_id", "at", "zone", "last_error"),
        *_required(sa.Boolean, "enabled", "removed", "synced"),
        *_required(sa.Integer, "version"),
        *_required(sa.JSON, "options"),
        sa.Column("every_minutes", sa.Integer(), nullable=True),
        sa.Column("last_run_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("kind", "wiki_id", name=op.f("pk_schedule")),
    )
    _index("schedule", "wiki_id")
    _index("schedule", "synced")
    op.execute(
        "INSERT INTO schedule (kind, wiki_id, at, zone, last_error, enabled, removed, synced, version, options) "
        "SELECT 'dream', id, '03:00', '', '', true, false, false, 1, '{}' FROM wiki"
    )


def _add_findings() -> None:
    op.create_table(
        "dream_run",
        *_required(sa.String, "id", "wiki_id", "workflow_id", "asked_by", "status", "hindrance"),
        *_required(sa.Boolean, "apply"),
        *_required(sa.DateTime, "created_at"),
        *_required(sa.Integer, "pages_linted", "pages_audited", "pages_unaudited", "pairs", "calls"),
        *_required(sa.Float, "cost"),
        *_required(sa.JSON, "counts", "listed"),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        _belongs_to("dream_run", "wiki_id", "wiki"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_dream_run")),
        sa.UniqueConstraint("workflow_id", name=op.f("uq_dream_run_workflow_id")),
    )
    _index("dream_run", "status")
    _index("dream_run", "wiki_id", "created_at")
    op.create_table(
        "finding",
        *_required(sa.String, "wiki_id", "id", "kind", "state", "run_id", "drawn_from"),
        *_required(sa.Integer, "rank"),
        *_required(sa.Boolean, "by_model"),
        sa.Column("change", sa.Integer(), nullable=True),
        *_required(sa.JSON, "body"),
        _belongs_to("finding", "wiki_id", "wiki"),
        sa.PrimaryKeyConstraint("wiki_id", "id", name=op.f("pk_finding")),
    )
    _index("finding", "wiki_id", "state", "rank", "id")
    _index("finding", "wiki_id", "run_id")
    op.create_table(
        "audited",
        *_required(sa.String, "page_id"),
        *_required(sa.Integer, "change"),
        *_required(sa.JSON, "wordings"),
        _belongs_to("audited", "page_id", "page"),
        sa.PrimaryKeyConstraint("page_id", name=op.f("pk_audited")),
    )
