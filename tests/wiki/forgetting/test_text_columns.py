"""Every column that could hold words is either searched when a text is forgotten, or known to hold none."""

from sqlalchemy import JSON, LargeBinary, String
from sqlmodel import SQLModel

from wikifold.wiki.forgetting.text.scan import TEXT_COLUMNS

# Not a wiki's, or made again from what is searched.
OTHER_TABLES = {
    "accounts": "user token member invitation app app_grant installation former_wiki",
    "deleted or made again by the forgetting": "saved_plan vector link audited",
}
HARMLESS = {
    "a name's key, set with the name": "wiki.name_key page.title_key entity.name_key alias.key",
    "a hash": """transcript.content_hash transcript.origin transcript.last_batch message.chain message.first_chain
        statement.block_hash statement.text_hash derivation.rests_on page.written_at origin.folder origin.file
        mirrored_page.fingerprint mirrored_memory.key mirrored_memory.stamp""",
    "one of a few fixed values": """wiki.hold_code wiki.time_zone transcript.status page.type page.status entity.type
        statement.state change.author_kind finding.state dream_run.status spending.day timeline.day
        schedule.at schedule.zone schedule.options""",
    "ids, numbers and the service's own words": """change.reason change.journal page.merged_into finding.drawn_from
        dream_run.counts dream_run.listed mirror.runner""",
    "an account's name, or a place that its owner chose": "change.author dream_run.asked_by mirror.parent mirror.place",
}


def test_every_text_column_is_searched_or_declared_harmless():
    columns = {
        f"{table.name}.{column.name}"
        for table in SQLModel.metadata.sorted_tables
        if table.name not in " ".join(OTHER_TABLES.values()).split()
        for column in table.columns
        if isinstance(getattr(column.type, "impl", column.type), String | JSON | LargeBinary)
        and column.name not in ("id", "hash", "kind")
        and (column.name == "external_id" or not column.name.endswith(("_id", "_hash")))
    }
    searched = {f"{table.__tablename__}.{name}" for table, texts in TEXT_COLUMNS.items() for name in texts.names}
    assert searched <= columns
    assert columns - searched - set(" ".join(HARMLESS.values()).split()) == set()
