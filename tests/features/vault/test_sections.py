"""A page's sections and its timeline's words, through export, sync and import."""

import re

import pytest

from tests.support.plans import add, source
from tests.support.traces import rows_with
from wikifold.store.tables import TimelineEntry

FILE, FACT, TASK = "concepts/Launch.md", "Osvaldo wrote the billing service.", "Renew the certificate."
TOLD = f"To do: {TASK} · Learned: {FACT}"


@pytest.fixture
async def launch(desk, model, vault):
    model.script = [
        {
            "pages": [{"page": "new1", "title": "Launch"}],
            "add": [add("new1", FACT)],
            "open": [{"page": "new1", "text": TASK, "sources": source(1, TASK)}],
            "name": [{"name": "Osvaldo", "type": "person", "page": "new1"}],
        }
    ]
    transcript = await desk.file(f"{FACT} {TASK}", on="2026-03-01")
    vault.sync()
    return transcript


async def test_tasks_come_last_and_no_relations_heading_is_empty(desk, vault, elsewhere, launch):
    sections = re.findall("^## (.*)", vault.read(FILE), re.MULTILINE)
    assert sections == ["Executive Summary", "Key Facts", "Tasks and Questions", "Timeline"]
    assert f"- **2026-03-01** | {TOLD}\n" in vault.read(FILE)
    vault.import_into(elsewhere)
    page, copy = await desk.page("Launch"), await elsewhere.page("Launch")
    assert (copy.content, copy.timeline) == (page.content, page.timeline)
    (entity,) = (await elsewhere.list_entities(wiki=elsewhere.wiki)).entities
    assert (entity.name, entity.page_id) == ("Osvaldo", None)
    await elsewhere.forget_transcript(transcript_id=launch.transcript_id)
    assert rows_with(elsewhere.services, "Osvaldo") == []


@pytest.mark.parametrize("words", ["2 statements added", "Learned: Words that have since gone."])
async def test_an_earlier_copy_of_a_file_adds_no_heading_and_no_entry(desk, vault, launch, words):
    before = await desk.page("Launch")
    vault.edit(
        FILE,
        f"---\n\n## Timeline\n\n- **2026-03-01** | {TOLD}",
        f"## Relations\n\n---\n\n## Timeline\n\n- **2026-03-01** | {words}",
    )
    vault.edit(FILE, "[ ] Renew", "[x] Renew")
    vault.sync()
    assert (await desk.page("Launch")).content == before.content.replace("[ ]", "[x]")
    assert len(desk.rows(TimelineEntry)) == 1
