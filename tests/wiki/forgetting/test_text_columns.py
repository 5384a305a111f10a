"""Every text column declares how it is forgotten, and what it declares is true.

The tests find the columns by themselves, so a new one needs nothing here unless it is scrubbed JSON.
"""

import re

import pytest
from sqlalchemy import JSON, LargeBinary, String
from sqlmodel import SQLModel, select

from tests.features.vault.support import Vault
from tests.store.homes.make import furnish_notes
from tests.support.plans import add
from tests.support.traces import rows_with
from wikifold.base.text import name_key, new_id
from wikifold.store.tables import Page, Revision, Transcript, Vector, Wiki
from wikifold.store.tables.columns import forgetting_of
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, Eraser, strings_in
from wikifold.wiki.forgetting.text.scan import TABLES, TEXT_COLUMNS, columns_that_are, map_texts

PHRASE = "Quokka Zanzibar"
WORD = "zanzibar"

# Where the code that scrubs a JSON column expects words.
JSON_WITH_PHRASE = {
    (Page, "tags"): lambda tags: [*tags, PHRASE],
    (Revision, "snapshot"): lambda snapshot: snapshot | {"content": f"Ask {PHRASE} about the invoices."},
    (Transcript, "receipt"): lambda receipt: (
        receipt
        | {
            "note": PHRASE,
            "error": PHRASE,
            "left_out": [{"text": PHRASE, "reason": PHRASE}],
            "pages": [{"page_id": new_id(), "title": PHRASE}],
        }
    ),
}


def each_column(columns):
    return [(table, name) for table, names in columns.items() for name in names]


def some_row(session, table):
    """A row of the only wiki. If the table has none, one is made up."""
    query = select(table).where(Revision.kind == "page") if table is Revision else select(table)
    if row := session.exec(query).first():
        return row
    owners = {other.__table__: other for other in TABLES}
    values = {}
    for column in table.__table__.columns:
        if not (column.name == "wiki_id" or table.model_fields[column.name].is_required()):
            continue
        if column.name == "wiki_id":
            values[column.name] = some_row(session, Wiki).id
        elif column.foreign_keys:
            values[column.name] = some_row(session, owners[next(iter(column.foreign_keys)).column.table]).id
        else:
            values[column.name] = {} if isinstance(column.type, JSON) else column.type.python_type()
    session.add(row := table(**values))
    return row


def plant(desk, table, name):
    with desk.services.database.writing() as session:
        row = some_row(session, table)
        value = getattr(row, name)
        if isinstance(table.__table__.c[name].type, JSON):
            value = JSON_WITH_PHRASE.get((table, name), lambda _: {"notes": [{"text": PHRASE, "count": 1}]})(value)
        else:
            value = f"{value or 'Ask'} {PHRASE} today"
        setattr(row, name, value)
        if "name_key" in table.model_fields and name == "name":
            row.name_key = name_key(value)
    assert rows_with(desk.services, WORD) == [table.__tablename__]


def columns_holding(desk, word):
    return {
        (table, name)
        for table in TABLES
        for row in desk.rows(table)
        for name in forgetting_of(table)
        if any(word in text.lower() for text in strings_in(getattr(row, name)))
    }


def test_every_text_column_declares_how_it_is_forgotten():
    assert {table.__table__ for table in TABLES} == set(SQLModel.metadata.sorted_tables)
    undeclared = [
        str(column)
        for table in TABLES
        for column in table.__table__.columns
        if isinstance(getattr(column.type, "impl", column.type), String | JSON | LargeBinary)
        and column.name not in forgetting_of(table)
    ]
    assert undeclared == [], "Annotate these with one of the kinds in store/tables/columns.py."


@pytest.fixture
async def furnished(desk, model, tmp_path):
    await furnish_notes(desk, model)
    Vault(desk, tmp_path / "folder").write({"Runbook.md": "---\npager: 4411\n---\nSee [[Nowhere]].\n"}).import_into(
        desk
    )
    return desk


@pytest.mark.parametrize(("table", "name"), each_column(TEXT_COLUMNS), ids=lambda part: getattr(part, "__name__", part))
async def test_a_phrase_that_only_one_searched_column_holds_is_forgotten(furnished, table, name):
    plant(furnished, table, name)
    report = await furnished.forget_text(wiki=furnished.wiki, text=PHRASE)
    assert report.places
    assert rows_with(furnished.services, WORD) == []


def test_blanking_keeps_the_shape_of_json():
    eraser = Eraser(lambda text: [ErasedSpan(*match.span()) for match in re.finditer(PHRASE, text)])
    value = {"notes": [{"text": f"Ask {PHRASE}.", "count": 1}, None]}
    assert map_texts(value, eraser.blank) == {"notes": [{"text": "Ask [forgotten].", "count": 1}, None]}


@pytest.mark.both_databases
@pytest.mark.parametrize("forgotten", ["text", "transcript"])
async def test_any_forgetting_discards_work_in_progress(desk, forgotten):
    filed = await desk.file("Mirela owns billing.")
    discarded = each_column(columns_that_are("discarded"))
    assert discarded
    for table, name in discarded:
        plant(desk, table, name)
    if forgotten == "text":
        await desk.forget_text(wiki=desk.wiki, text="Mirela")
    else:
        await desk.forget_transcript(transcript_id=filed.transcript_id)
    assert rows_with(desk.services, WORD) == []


@pytest.mark.both_databases
async def test_words_reach_no_wordless_column_and_leave_the_derived_ones(desk, model, tmp_path):
    await desk.open(f"Notes of {PHRASE}")
    fact = f"{PHRASE}, or Dr {PHRASE}, owns billing."
    model.script = [
        {
            "pages": [{"page": "new1", "title": PHRASE}],
            "add": [add("new1", fact)],
            "name": [{"name": PHRASE, "aliases": [f"Dr {PHRASE}"], "type": "person", "page": "new1"}],
        }
    ]
    await desk.file(fact, name=PHRASE, title=PHRASE, external_id=PHRASE)
    note = f"---\nowner: {PHRASE}\n---\nSee [[{PHRASE} Street]].\n"
    Vault(desk, tmp_path / PHRASE).write({f"About {PHRASE}.md": note}).import_into(desk)
    await desk.dream_now(apply=False)

    derived = set(each_column(columns_that_are("derived")))
    assert columns_holding(desk, WORD) - set(each_column(TEXT_COLUMNS)) == derived - {(Vector, "data")}
    await desk.forget_text(wiki=desk.wiki, text=PHRASE)
    assert rows_with(desk.services, WORD) == []


async def test_an_error_that_quotes_a_conversation_loses_the_quote_with_it(desk):
    transcript_id = await desk.say(f"{PHRASE} is in debt to the bank.")
    with desk.services.database.writing() as session:
        session.get_one(Wiki, desk.wiki).hold_reason = f"It refused “{PHRASE} is in debt to”. Fix the key."
    await desk.forget_transcript(transcript_id=transcript_id)
    assert desk.rows(Wiki)[0].hold_reason == "It refused “[forgotten]”. Fix the key."
