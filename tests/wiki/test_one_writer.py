"""Only the life cycle writes a statement, and only `wiki/` writes evidence, pages, revisions and timelines."""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from scripts.check_wheel import ROOT
from wikifold.store.changes import state_of
from wikifold.store.tables import Statement
from wikifold.wiki.files.records import StatementRecord

_OPENING = """\
from sqlmodel import Session, delete, insert, select, update
from wikifold.store.changes import record_revision
from wikifold.store.tables import Change, Evidence, Page, Revision, Statement, TimelineEntry, Transcript
from wikifold.wiki.pages.editor import PageEditor

def planted(session: Session, editor: PageEditor, statement: Statement, evidence: list[Evidence]) -> None:
"""
STATEMENT_WRITES = [
    "statement.state = 'removed'",
    "statement.by_hand &= False",
    "_, editor.statements[0].successor_id = 1, None",
    "statement.sqlmodel_update({'quoted': True})",
    "setattr(statement, 'block_hash', '')",
    "Statement(wiki_id='', page_id='', block_hash='', text='', text_hash='')",
    "session.delete(statement)",
    "session.exec(update(Statement).values(state='undone'))",
]
OTHER_WRITES = [
    "editor.page.status = 'deleted'",
    "Page(wiki_id='', title='')",
    "evidence[0].undated = True",
    "session.add_all(source for source in evidence)",
    "session.merge(evidence[0])",
    "session.exec(delete(TimelineEntry))",
    "session.connection().execute(insert(Revision), [])",
    "record_revision(session, editor.change, 'page', '')",
]
HARMLESS = [
    "print(statement.state, session.exec(select(Page)).all())",
    "Evidence(**evidence[0].model_dump())",
    "editor.update(status='deleted')",
    "session.get_one(Transcript, '').status = 'pending'",
    "session.exec(delete(Change))",
]


@pytest.mark.slow
def test_the_source_keeps_the_rule_and_every_planted_write_is_found(tmp_path):
    lines = [*STATEMENT_WRITES, *OTHER_WRITES, *HARMLESS]
    expected = {
        "plans/planted_outside.py": {*STATEMENT_WRITES, *OTHER_WRITES},
        "wiki/planted_inside.py": {*STATEMENT_WRITES},
    }
    planted = {tmp_path / "src/wikifold" / name: writes for name, writes in expected.items()}
    for path in planted:
        path.parent.mkdir(parents=True)
        path.write_text(_OPENING + "".join(f"    {line}\n" for line in lines), encoding="utf-8")

    command = [sys.executable, "-m", "mypy", "--show-absolute-path", "src", *map(str, planted)]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout

    found = defaultdict(set)  # by name, since mypy's cache may give the folder of an earlier run
    for path, number in re.findall(r"(?m)^(.+):(\d+): error: .*\[one-writer\]$", output):
        found[Path(path).name].add(int(number))
    first = _OPENING.count("\n") + 1
    assert found == {path.name: {first + lines.index(line) for line in writes} for path, writes in planted.items()}, (
        output
    )


def test_every_field_of_a_statement_is_undone_and_exported():
    statement = Statement(wiki_id="", page_id="", block_hash="", text="", text_hash="")
    # Journals hold no words, so that forgetting need not search them.
    assert Statement.model_fields.keys() - state_of(statement).keys() == {
        "id",
        "wiki_id",
        "change",
        "text",
        "text_hash",
    }
    assert Statement.model_fields.keys() - StatementRecord.model_fields.keys() == {"wiki_id", "page_id", "ended_change"}
