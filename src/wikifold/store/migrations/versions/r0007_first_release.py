"""The schema of version 0.1.0. Lists of columns are written as their names, with spaces between."""

from functools import partial
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = None


def upgrade() -> None:
    # Keep the order of each table's indexes: of two that look alike to it, SQLite chooses by that.
    _table(
        "app",
        _text("id name"),
        _json("redirect_uris"),
        _text("secret_hash", nullable=True),
        _boolean("approved"),
        _moment("created_at"),
        key="id",
    )
    _table("cleanup", _text("id wiki_id"), key="id")
    _table("erasure", _integer("number", autoincrement=False), _text("id wiki_id"), key="number", unique="id")
    _table("installation", _text("id"), key="id")
    _table(
        "schedule",
        _text("kind wiki_id at zone last_error"),
        _boolean("enabled removed synced"),
        _integer("version"),
        _json("options"),
        _integer("every_minutes", nullable=True),
        _moment("last_run_at", nullable=True),
        key="kind wiki_id",
    )
    _indexes("schedule", "wiki_id", "synced")
    _table("spending", _text("day wiki_id"), _integer("calls"), _float("cost"), key="day wiki_id")
    _table(
        "user",
        _text("id name name_key"),
        _moment("created_at"),
        _boolean("administrator disabled", server_default=sa.false()),
        _text("password_hash", nullable=True),
        key="id",
        unique="name_key",
    )
    owner = sa.Column("owner_id", sa.String(), sa.ForeignKey("user.id"), nullable=False)
    _table(
        "wiki",
        _text("id"),
        [owner],
        _text("name name_key description guide content"),
        _integer("revision change_count last_forgetting"),
        _moment("created_at"),
        _text("hold_code", nullable=True),
        _text("hold_reason"),
        _integer("hold_count"),
        _moment("hold_until", nullable=True),
        key="id",
        unique="owner_id name_key",
    )
    _table(
        "app_grant",
        _text("id access code_hash code_challenge redirect_uri asked_scope"),
        _boolean("redirect_uri_given redeemed"),
        _moment("created_at expires_at"),
        _moment("used_at", nullable=True),
        _reference("app_id", "app"),
        _reference("user_id", "user"),
        _reference("wiki_id", "wiki", nullable=True),
        key="id",
        unique="code_hash",
    )
    _indexes("app_grant", "app_id", "user_id", "wiki_id")
    _table(
        "change",
        _reference("wiki_id", "wiki"),
        _integer("number"),
        _text("id author author_kind"),
        _text("user_id", nullable=True),
        _text("reason"),
        _moment("at"),
        _boolean("final"),
        _integer("undone_by", nullable=True),
        _json("journal"),
        key="wiki_id number",
        unique="id",
    )
    _index_where_set("change", "wiki_id undone_by")
    _table(
        "dream_run",
        _text("id"),
        _reference("wiki_id", "wiki"),
        _text("workflow_id asked_by status hindrance"),
        _boolean("apply"),
        _moment("created_at"),
        _integer("pages_linted pages_audited pages_unaudited pairs calls"),
        _float("cost"),
        _json("counts listed"),
        _moment("finished_at", nullable=True),
        key="id",
        unique="workflow_id",
    )
    _indexes("dream_run", "status", "wiki_id created_at")
    _table(
        "finding",
        _reference("wiki_id", "wiki"),
        _text("id kind state run_id drawn_from"),
        _integer("rank"),
        _boolean("by_model"),
        _integer("change", nullable=True),
        _json("body"),
        key="wiki_id id",
    )
    _indexes("finding", "wiki_id state rank id", "wiki_id run_id", "wiki_id state kind rank id")
    _table(
        "invitation",
        _text("id hash role note"),
        _moment("created_at expires_at"),
        _reference("inviter_id", "user"),
        _reference("user_id", "user", nullable=True),
        _reference("wiki_id", "wiki", nullable=True),
        key="id",
        unique="hash",
    )
    _indexes("invitation", "inviter_id", "user_id", "wiki_id")
    _table("member", _reference("user_id", "user"), _reference("wiki_id", "wiki"), _text("role"), key="user_id wiki_id")
    _indexes("member", "wiki_id")
    _table(
        "mirror",
        _text("id"),
        _reference("wiki_id", "wiki"),
        _text("kind"),
        _reference("user_id", "user"),
        _text("parent"),
        _boolean("memories"),
        _text("place"),
        _integer("change"),
        _boolean("unsure midway"),
        _text("runner"),
        _moment("runner_until ran_at", nullable=True),
        _text("error"),
        key="id",
        unique="wiki_id kind",
    )
    _table(
        "origin",
        _reference("wiki_id", "wiki"),
        _text("folder file"),
        _integer("change"),
        _text("page_id content_hash"),
        _integer("revision"),
        _moment("as_of", nullable=True),
        key="wiki_id folder file change",
    )
    _table(
        "page",
        _text("id"),
        _reference("wiki_id", "wiki"),
        _text("title title_key type status"),
        _json("tags"),
        _text("shelf summary"),
        _integer("words"),
        _boolean("untidy"),
        _integer("tidied_words revision change"),
        _text("merged_into", nullable=True),
        _moment("created_at updated_at"),
        _json("written_at"),
        _text("content"),
        key="id",
    )
    _indexes("page", "untidy wiki_id", "wiki_id change", "wiki_id title_key id")
    op.create_index("ix_page_by_shelf", "page", ["wiki_id", "shelf", "title_key", "id", "status", "merged_into"])
    op.create_index("ix_page_by_status", "page", ["wiki_id", "status", "title_key", "id", "merged_into"])
    _indexes("page", "wiki_id type title_key id")
    _index_where_set("page", "merged_into")
    _table(
        "revision",
        _reference("wiki_id", "wiki"),
        _integer("change"),
        _text("subject_id kind"),
        _integer("number"),
        _json("snapshot"),
        key="wiki_id change subject_id",
    )
    _indexes("revision", "subject_id change")
    _table(
        "saved_plan",
        _text("subject_id"),
        _reference("wiki_id", "wiki"),
        _text("job_key"),
        _json("plan"),
        key="subject_id",
    )
    _indexes("saved_plan", "wiki_id")
    _table("tombstone", _reference("wiki_id", "wiki"), _text("hash transcript_id"), key="wiki_id hash transcript_id")
    _indexes("tombstone", "transcript_id")
    _table(
        "transcript",
        _text("id"),
        _reference("wiki_id", "wiki"),
        _text("title opening"),
        _text("external_id", nullable=True),
        _moment("occurred_at", nullable=True),
        _moment("created_at said_at queued_at"),
        _moment("reserved_until", nullable=True),
        _boolean("backlog"),
        _text("content_hash"),
        _integer("last_number version"),
        _text("status"),
        _integer("next_number next_offset window_halvings"),
        _boolean("refiling"),
        _json("receipt"),
        key="id",
        unique="wiki_id external_id",
    )
    _indexes(
        "transcript",
        "content_hash",
        "status",
        "wiki_id created_at id",
        "wiki_id status backlog queued_at id",
        "wiki_id status created_at id",
    )
    _table(
        "vector",
        _reference("wiki_id", "wiki"),
        _text("model text_hash"),
        _binary("data"),
        key="wiki_id model text_hash",
    )
    _table(
        "alias",
        _integer("id"),
        _reference("wiki_id", "wiki"),
        _reference("page_id", "page", nullable=True),
        _text("key name"),
        _text("entity_id", nullable=True),
        _integer("change"),
        key="id",
    )
    _indexes("alias", "entity_id", "page_id key", "wiki_id key", "wiki_id change")
    _table("audited", _reference("page_id", "page"), _integer("change"), _json("wordings"), key="page_id")
    _table(
        "derivation",
        _integer("id"),
        _reference("page_id", "page"),
        _text("kind value previous"),
        _text("transcript_id", nullable=True),
        _json("rests_on"),
        _integer("change"),
        key="id",
    )
    _indexes("derivation", "page_id kind", "transcript_id")
    _table(
        "entity",
        _text("id"),
        _reference("wiki_id", "wiki"),
        _text("name type"),
        _reference("page_id", "page", nullable=True),
        _text("name_key", server_default=""),
        key="id",
    )
    _indexes("entity", "page_id", "wiki_id name_key id")
    _table(
        "link",
        _reference("page_id", "page"),
        _text("target"),
        _text("relation", server_default=""),
        _text("wiki_id"),
        key="page_id target relation",
    )
    _indexes("link", "wiki_id target")
    _table("mention", _text("transcript_id"), _reference("page_id", "page"), key="transcript_id page_id")
    _indexes("mention", "page_id")
    _table(
        "message",
        _moment("said_at"),
        _integer("utc_offset"),
        _boolean("date_assumed"),
        _reference("transcript_id", "transcript"),
        _integer("number position"),
        _text("role"),
        _text("name", nullable=True),
        _moment("at", nullable=True),
        _boolean("retired"),
        _text("chain"),
        _text("first_chain", nullable=True),
        _text("content"),
        key="transcript_id number",
    )
    _indexes("message", "chain", "first_chain", "transcript_id position")
    _table("mirrored_memory", _reference("mirror_id", "mirror"), _text("key stamp"), key="mirror_id key")
    _table(
        "mirrored_page",
        _reference("mirror_id", "mirror"),
        _text("page_id remote_id fingerprint"),
        _boolean("due loose_links"),
        _text("problem"),
        key="mirror_id page_id",
    )
    _indexes("mirrored_page", "mirror_id due")
    _table("properties", _reference("page_id", "page"), _integer("change"), _text("wiki_id text"), key="page_id change")
    _table(
        "statement",
        _text("id"),
        _reference("wiki_id", "wiki"),
        _reference("page_id", "page"),
        _text("block_hash text text_hash state"),
        _text("successor_id", nullable=True),
        _moment("said_at"),
        _boolean("by_hand reworded quoted"),
        _integer("change"),
        _integer("ended_change", nullable=True),
        key="id",
    )
    _indexes("statement", "page_id state", "successor_id", "wiki_id change", "wiki_id text_hash")
    _table(
        "timeline",
        _integer("id"),
        _reference("page_id", "page"),
        _moment("at"),
        _text("day event"),
        _text("transcript_id", nullable=True),
        _integer("message", nullable=True),
        _text("statement_id", nullable=True),
        _boolean("by_hand"),
        _integer("change"),
        key="id",
    )
    _indexes("timeline", "page_id at", "statement_id", "transcript_id")
    _table(
        "token",
        _text("hash id kind name access"),
        _text("home", nullable=True),
        _moment("created_at"),
        _moment("expires_at used_at", nullable=True),
        _reference("user_id", "user"),
        _reference("wiki_id", "wiki", nullable=True),
        _reference("grant_id", "app_grant", nullable=True),
        key="hash",
        unique="id",
    )
    _indexes("token", "user_id", "wiki_id", "grant_id")
    _table(
        "evidence",
        _moment("said_at"),
        _integer("utc_offset"),
        _boolean("date_assumed"),
        _reference("statement_id", "statement"),
        _reference("transcript_id", "transcript"),
        _integer("message"),
        _text("quote speaker"),
        _integer("change"),
        key="statement_id transcript_id message",
    )
    _indexes("evidence", "transcript_id message")


def _table(name: str, *groups: list[sa.Column[Any]], key: str, unique: str = "") -> None:
    columns = [column for group in groups for column in group]
    constraints = [sa.UniqueConstraint(*unique.split())] if unique else []
    op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key.split()), *constraints)


def _columns(
    kind: type[sa.types.TypeEngine[Any]], names: str, nullable: bool = False, **options: Any
) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=nullable, **options) for name in names.split()]


_text = partial(_columns, sa.String)
_integer = partial(_columns, sa.Integer)
_float = partial(_columns, sa.Float)
_boolean = partial(_columns, sa.Boolean)
_moment = partial(_columns, sa.DateTime)
_json = partial(_columns, sa.JSON)
_binary = partial(_columns, sa.LargeBinary)


def _reference(name: str, table: str, nullable: bool = False) -> list[sa.Column[Any]]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED")
    return [sa.Column(name, sa.String(), key, nullable=nullable)]


def _indexes(table: str, *indexes: str, **options: Any) -> None:
    for columns in map(str.split, indexes):
        op.create_index("_".join(["ix", table, *columns]), table, columns, **options)


def _index_where_set(table: str, columns: str) -> None:
    is_set = sa.text(f"{columns.split()[-1]} IS NOT NULL")
    _indexes(table, columns, sqlite_where=is_set, postgresql_where=is_set)
