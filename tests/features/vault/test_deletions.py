"""A mass deletion on one side does not reach the other unasked."""

import json
from datetime import timedelta

import pytest

from wikifold.base.clock import now
from wikifold.features.vault import counts
from wikifold.wiki.files.manifest import MANIFEST

NOTES = {f"Note {number}.md": f"---\n# mine\nrank: {number}\n---\nLine {number}.\n\nMore.\n" for number in range(40)}


@pytest.fixture
async def undone(desk, vault):
    """A vault whose first sync was undone."""
    vault.write(NOTES).sync()
    await desk.undo(
        change_id=(await desk.get_history(page_id=(await desk.page("Note 1")).page_id)).changes[0].change_id
    )
    return vault


def notes_in(vault):
    return {path: vault.read(path) for path in vault.paths("Note*")}


async def delete(desk, numbers):
    pages = await desk.pages()
    for number in numbers:
        await desk.delete_page(page_id=pages[f"Note {number}"].page_id)


@pytest.mark.parametrize("command", ["sync", "export"])
async def test_undoing_a_sync_removes_no_file_until_that_is_confirmed(desk, undone, command):
    run = getattr(undone, command)
    for _ in range(2):
        (problem,) = run().problems
        assert problem.startswith("Kept 40 files")
        assert (notes_in(undone), await desk.pages()) == (NOTES, {})

    assert run(confirmed=True).problems == []

    assert notes_in(undone) == {}
    assert {path: undone.read(f".wikifold/kept/originals/{path}") for path in NOTES} == NOTES
    assert undone.drift() == []


async def test_importing_the_folder_brings_the_pages_back(desk, undone):
    undone.sync()

    assert undone.import_into(desk).counts["restored"] == 40

    assert undone.sync().problems == []
    assert ((await desk.page("Note 7")).content, len(await desk.pages())) == ("Line 7.\n\nMore.\n", 40)
    assert (notes_in(undone), undone.drift()) == (NOTES, [])
    assert undone.import_into(desk).change_ids == []
    undone.edit("Note 7.md", "More.", "Less.")
    assert undone.sync().conflicts == []
    assert (await desk.page("Note 7")).content == "Line 7.\n\nLess.\n"


async def test_editing_a_held_file_brings_its_whole_page_back(desk, undone):
    undone.sync()
    undone.edit("Note 3.md", "More.", "Less.")

    assert undone.sync().problems[0].startswith("Kept 39 files")

    assert (await desk.page("Note 3")).content == "Line 3.\n\nLess.\n"


async def test_held_files_stay_held_when_few_are_left(undone):
    undone.sync()
    for path in list(NOTES)[2:]:
        (undone / path).unlink()

    assert undone.sync().problems[0].startswith("Kept 2 files")


async def test_pages_deleted_one_at_a_time_add_up_for_an_hour(desk, vault, monkeypatch):
    vault.write(NOTES).sync()
    for number in range(14):
        await delete(desk, [number])
        outcome = vault.sync()
    assert (outcome.problems[0][:12], len(notes_in(vault))) == ("Kept 4 files", 30)

    monkeypatch.setattr(counts, "now", lambda: now() + timedelta(hours=2))
    await delete(desk, [20])
    assert vault.sync().removed == ["Note 20.md"]


async def test_files_deleted_one_at_a_time_add_up_too(desk, vault):
    vault.write(NOTES).sync()
    for path in list(NOTES)[:14]:
        (vault / path).unlink()
        outcome = vault.sync()

    assert ("--yes" in outcome.notices[0], len(await desk.pages())) == (True, 30)


async def test_a_confirmed_sync_deletes_many_pages(desk, vault):
    vault.write(NOTES).sync()
    for path in list(NOTES)[:30]:
        (vault / path).unlink()

    assert vault.sync(confirmed=True).counts["deleted"] == 30
    assert len(await desk.pages()) == 10


async def test_another_wiki_is_given_the_held_files(undone, elsewhere):
    undone.sync()
    undone.desk = elsewhere

    assert undone.sync().problems == []

    assert (len(await elsewhere.pages()), len(notes_in(undone))) == (40, 40)


async def test_a_manifest_without_the_guards_fields_is_guarded(desk, vault):
    vault.write(NOTES).sync()
    assert json.loads(vault.read(MANIFEST)).keys().isdisjoint(["held", "deleted_at", "removed_at"])
    await delete(desk, range(11))

    vault.sync()

    assert notes_in(vault) == NOTES


async def test_forgotten_words_do_not_wait_in_held_files(desk, story, vault):
    vault.sync()
    for page in (await desk.pages()).values():
        await desk.delete_page(page_id=page.page_id)
    assert vault.sync().problems

    await desk.forget_transcript(transcript_id=story.second)
    vault.sync()

    assert [path for path, data in vault.everything().items() if b"zanzi" in data.lower()] == []
