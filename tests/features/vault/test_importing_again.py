"""Importing an export into its own wiki, after that has lost or changed some of its pages."""

import pytest

from tests.features.vault.support import picture
from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import rows_with
from wikifold.features.vault.counts import describe_folder_counts


@pytest.mark.both_databases
async def test_a_deleted_page_comes_back_with_its_statements(desk, story, vault):
    vault.export()
    before = picture(desk)
    await desk.delete_page(page_id=story.house)

    taken = vault.import_into(desk)

    assert (describe_folder_counts(taken.counts), taken.notices) == ("Pages: 1 restored, 2 unchanged", [])
    assert picture(desk) == before
    assert_sound(desk)
    assert vault.import_into(desk).change_ids == []
    await desk.undo(change_id=taken.change_ids[0])
    assert "House" not in await desk.pages()


async def test_a_page_that_went_with_an_undone_filing_comes_back(desk, story, vault):
    vault.export()
    page = await desk.page("Zanzibar Paints")
    await desk.undo(change_id=(await desk.get_history(page_id=page.page_id)).changes[0].change_id)

    assert vault.import_into(desk).counts["restored"] == 1

    assert (await desk.page("Zanzibar Paints")).content == page.content
    assert (await desk.explain_statement(page_id=page.page_id, words="Mondays")).statements[0].quotes
    assert_sound(desk)


async def test_a_page_that_was_forgotten_stays_away(desk, story, vault):
    vault.export()
    await desk.forget_transcript(transcript_id=story.second)

    taken = vault.import_into(desk)

    assert list(await desk.pages()) == ["Garden", "House"]
    assert any("Zanzibar Paints.md) had been forgotten" in notice for notice in taken.notices)


@pytest.mark.parametrize("change", ["archived", "statement removed"])
async def test_later_work_on_a_page_stays_and_is_named(desk, story, vault, change):
    vault.export()
    page = await desk.page("House")
    if change == "archived":
        await desk.update_page(page_id=page.page_id, base_revision=page.revision, status="archived")
    else:
        await desk.edit(page, next(line for line in page.content.splitlines(True) if "roof" in line), "")
    before = picture(desk)

    (notice,) = vault.import_into(desk).notices

    assert ("(projects/House.md) have been edited or archived" in notice, picture(desk)) == (True, before)


@pytest.mark.parametrize("is_successor_deleted", [False, True])
async def test_a_page_that_was_merged_away_is_named_and_its_text_is_there(
    desk, model, story, vault, is_successor_deleted
):
    vault.export()
    fact = "The roses by the gate wilt."
    model.script.append({"merge": [{"page": story.garden, "into": story.house}], "add": [add(story.house, fact)]})
    await desk.file(fact)
    if is_successor_deleted:
        await desk.delete_page(page_id=story.house)

    taken = vault.import_into(desk)

    assert "(concepts/Garden.md) had been merged" in taken.notices[0]
    assert (await desk.page("House")).content.count("Roses grow by the wall.") == 1
    assert_sound(desk)


@pytest.mark.parametrize("forgotten", ["transcript", "text"])
async def test_an_undone_import_comes_back_without_what_was_forgotten_since(elsewhere, story, vault, forgotten):
    vault.export()
    await elsewhere.undo(change_id=vault.import_into(elsewhere).change_ids[0])
    if forgotten == "transcript":
        await elsewhere.forget_transcript(transcript_id=story.second)
    else:
        await elsewhere.forget_text(wiki=elsewhere.wiki, text="Zanzibar")

    vault.import_into(elsewhere)

    assert "The roof is 4 metres high." in (await elsewhere.page("House")).content
    assert not rows_with(elsewhere.services, "Zanzibar")
    assert_sound(elsewhere)
