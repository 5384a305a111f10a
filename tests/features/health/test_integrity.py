import json
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from tests.support.plans import add, read_briefing, supersede
from tests.support.service import Service
from wikifold.features.health.integrity import check_integrity
from wikifold.store.database import Database

OLD, NEW = "Invoices go out on Mondays.", "Invoices go out on Fridays."

# What is done to the database, and what the check must then say.
DAMAGE = [
    ("DELETE FROM transcript WHERE title = 'New'", "kept", "was accepted and never forgotten, but is gone"),
    ("DELETE FROM message WHERE number = 2", "kept", "has lost 1 of its messages, the first being m2"),
    ("DELETE FROM page", "kept", "is in the change log, but is gone"),
    ("DELETE FROM timeline", "kept", "on its timeline"),
    ("UPDATE transcript SET next_number = 1", "kept", "counts as filed, though filing has not passed m1"),
    ("UPDATE statement SET block_hash = 'another'", "kept", "doesn't show its statement"),
    ("UPDATE transcript SET next_number = 1, status = 'pending'", "whole", "cursor that is not where"),
    ("UPDATE page SET content = content || 'More.'", "whole", "differs from its last revision in its content"),
    ("DELETE FROM revision WHERE kind = 'page' AND number = 1", "whole", "is at revision 2, but its history holds 1"),
    ("DELETE FROM change WHERE number = 2", "whole", "has made 5 changes, but its log holds 4"),
    ("DELETE FROM revision WHERE kind = 'filing'", "whole", "names no transcript as filed"),
    ("UPDATE wiki SET content = 'More.'", "whole", "has a text that its last revision doesn't have"),
    ("UPDATE page SET merged_into = 'another'", "whole", "has kept statements"),
    ("DELETE FROM evidence", "sourced", "with no evidence"),
    ("UPDATE message SET content = 'Other words.'", "sourced", "a quote that is not in"),
    ("DELETE FROM message WHERE number = 1", "sourced", "#m1, which is gone"),
    ("UPDATE statement SET said_at = '2020-01-01 00:00:00' WHERE state = 'current'", "newest", "an older one"),
]


@pytest.fixture
async def filed(desk, model):
    await desk.file(OLD, "The office is closed in August.", on="2026-01-01")
    model.script = [lambda request: {"supersede": [supersede(read_briefing(request.briefing).handle(OLD), NEW)]}]
    await desk.file(NEW, on="2026-02-01", title="New")
    assert check_integrity(desk.services.database).breaches == []
    return desk


def run(desk, statement):
    with desk.services.database.writing() as session:
        session.connection().execute(text(statement))


def check(desk, storage, *options):
    return Service(desk.services.settings.home, **storage.environment).cli("check", *options)


@pytest.mark.parametrize(("damage", "invariant", "words"), DAMAGE)
async def test_damage_is_found(filed, damage, invariant, words):
    run(filed, damage)
    breaches = check_integrity(filed.services.database).breaches
    assert any((one.invariant, one.maybe_typed) == (invariant, False) and words in one.detail for one in breaches)


@pytest.mark.both_databases
async def test_filing_twice_is_found_though_the_page_does_not_show_it(filed):
    run(filed, "UPDATE transcript SET next_number = 1, status = 'pending' WHERE title = 'New'")
    await filed.drain()
    assert [(one.invariant, one.detail) for one in check_integrity(filed.services.database).breaches] == [
        ("once", "was filed again from m1.")
    ]


async def test_filing_again_on_purpose_is_no_breach(desk, model):
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": [add("new1", OLD)]}]
    talk = await desk.file(OLD)
    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)
    assert (await desk.retry_transcripts(wiki=desk.wiki, transcript_id=talk.transcript_id)).requeued == 1
    await desk.drain()
    assert check_integrity(desk.services.database).breaches == []


@pytest.mark.both_databases
async def test_the_command_fails_on_damage_but_only_warns_of_what_a_person_typed(filed, storage):
    page = await filed.page()
    line = next(line for line in page.content.splitlines() if NEW in line)
    august = next(line for line in page.content.splitlines() if "August" in line)
    page = await filed.edit(page, line, f"{line}\n{line}\n- Hearsay. Transcript:2222222222#m1")
    await filed.edit(page, august, "- The office is closed in August.")
    warned = check(filed, storage)
    assert (warned.returncode, warned.stdout.count("(Typed by hand?)")) == (0, 3)
    assert "Checked 1 wiki, 1 page and 2 transcripts." in warned.stdout

    run(filed, "DELETE FROM evidence")
    failed = check(filed, storage, "--json")
    assert (failed.returncode, json.loads(failed.stdout)["state"], failed.stderr.count("\n")) == (1, "fail", 1)
    assert "Invoices" not in failed.stdout


def test_an_older_home_is_checked_and_left_as_it_is(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/wikifold.db")) as database:
        database.migrate("0007")
    with closing(sqlite3.connect(tmp_path / "wikifold.db")) as connection:
        for table in ("wiki", "page", "transcript"):
            columns = {row[1]: row[2] for row in connection.execute(f"PRAGMA table_info({table})")}
            filling = {"JSON": "{}", "INTEGER": 1, "BOOLEAN": 0, "DATETIME": "2026-01-01 00:00:00"}
            values = [filling.get(kind, "x") for kind in columns.values()]
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
        connection.commit()
        report = json.loads(Service(tmp_path).cli("check", "--json").stdout)
        assert (report["state"], report["pages"], report["transcripts"]) == ("fail", 1, 1)
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0007",)]


@pytest.mark.parametrize(("content", "words"), [(None, "There is no database in"), (b"text " * 999, "is damaged")])
def test_a_home_that_cannot_be_checked_is_no_success(tmp_path, content, words):
    if content:
        (tmp_path / "wikifold.db").write_bytes(content)
    result = Service(tmp_path).cli("check")
    assert (result.returncode, result.stderr.count("\n"), words in result.stderr) == (1, 1, True)
    assert (tmp_path / "wikifold.db").exists() == bool(content)
