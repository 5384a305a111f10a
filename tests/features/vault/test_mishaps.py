"""What people and their tools do to a folder without meaning to change a word."""

import unicodedata

import pytest

from tests.features.vault.support import Vault, picture
from tests.support.invariants import assert_sound
from wikifold.store.tables import Alias
from wikifold.wiki.files.pages import read_note
from wikifold.wiki.files.schema_v3 import HEADING, split_timeline, write_timeline

HOUSE, GARDEN = "projects/House.md", "concepts/Garden.md"


async def test_a_renamed_file_keeps_its_page_when_a_new_file_takes_its_name(desk, story, vault):
    vault.sync()
    before = await desk.page("House")
    (vault / HOUSE).rename(vault / "projects/Old house.md")
    vault.write({HOUSE: "We have moved.\n"})

    vault.sync()

    pages = await desk.pages()
    assert (pages["Old house"].page_id, pages["Old house"].content) == (story.house, before.content)
    assert pages["House"].content == vault.read(HOUSE) == "We have moved.\n"
    assert vault.drift() == []
    assert_sound(desk)


async def test_two_files_that_swap_names_keep_their_pages(desk, story, vault):
    vault.sync()
    house, garden = [await desk.page(title) for title in ("House", "Garden")]
    vault.edit(GARDEN, "[[House]]", "[[Garden]]")  # as an editor mends it
    vault.write({HOUSE: vault.read(GARDEN), GARDEN: vault.read(HOUSE)})

    assert vault.sync().conflicts == []

    for title, before in (("Garden", house), ("House", garden)):
        page = await desk.page(title)
        assert (page.page_id, page.content, page.timeline) == (before.page_id, before.content, before.timeline)
    assert vault.drift() == []


async def test_a_file_that_is_moved_over_another_is_an_edit_of_that_page(desk, story, vault):
    vault.sync()
    (vault / GARDEN).replace(vault / HOUSE)

    assert vault.sync().problems == []

    assert "Roses" in (await desk.get_page(page_id=story.house)).content
    assert vault.drift() == []


async def test_names_whose_accents_are_taken_apart_change_no_title(desk, vault):
    for title in ("Café: menu", "Zoë", "한국어"):
        await desk.create_page(wiki=desk.wiki, title=title, content="See [[Zoë]].\n")
    vault.sync()
    before = picture(desk)
    for path in vault.paths():
        (vault / path).rename(vault / unicodedata.normalize("NFD", path))

    vault.sync()

    assert picture(desk) == before
    assert vault.drift() == []


async def test_comments_and_repeated_keys_in_front_matter_outlast_a_rewrite(desk, vault):
    typed = (
        "# checked\ntitle: 'Nº #1' # for now\ntags:\n  - a # ask Bob\nauthor: Ana\nauthor: Bob\nstatus: draft\n# end\n"
    )
    kept = "# checked\n# for now\n# ask Bob\n# author: Ana\nauthor: Bob\n# end\n"
    vault.write({"Note.md": f"---\n{typed}---\nOne.\n"}).sync()

    await desk.edit(await desk.page("Nº #1"), "One", "Two")
    vault.sync()

    assert f"wikifold_revision: 2\n{kept}---\n" in vault.read("Note.md")
    assert read_note(vault.read("Note.md")).properties == kept


@pytest.mark.parametrize(
    ("line", "event"),
    [
        ("- **2026-05-01 14:30** | Call", "14:30 Call"),
        ("- 2026-05-01T09:00:00Z Launch", "09:00:00Z Launch"),
        ("- 2026-05-01 9:00-11:30: Workshop", "9:00-11:30 Workshop"),
        ("- 2026-05-01 9:00pm Dinner", "9:00pm Dinner"),
        ("| 2026-05-01 14:30 | Call |", "14:30 Call"),
    ],
)
def test_a_timeline_entry_keeps_its_time_of_day(line, event):
    events = split_timeline(f"{HEADING}\n{line}\n")[1]
    assert [(one.day, one.event) for one in events] == [("2026-05-01", event)]
    assert split_timeline(write_timeline(events))[1] == events


@pytest.mark.parametrize("typed", [", the cottage", "Rose Cottage, "])
async def test_a_deleted_alias_stays_deleted_until_that_is_undone(desk, story, vault, typed):
    vault.sync()
    before = picture(desk)
    vault.edit(HOUSE, typed, "")

    vault.sync()

    assert len(desk.rows(Alias, Alias.page_id == story.house)) == 1
    assert (typed not in vault.read(HOUSE), vault.drift()) == (True, [])
    assert_sound(desk)
    await desk.undo(change_id=(await desk.get_history(page_id=story.house)).changes[0].change_id)
    assert picture(desk) == before


async def test_an_alias_can_be_deleted_from_a_persons_own_file(desk, vault):
    vault.write({"note.md": "---\ntitle: Boat\naliases: [Dinghy, Skiff]\n---\nIt leaks.\n"}).sync()
    vault.edit("note.md", "Dinghy, ", "")

    vault.sync()

    assert sorted(alias.name for alias in desk.rows(Alias) if alias.page_id) == ["Skiff", "note"]


async def test_the_first_sync_of_an_older_copy_takes_back_no_edit(desk, vault, tmp_path):
    files = {"A.md": "One.\n", "B.md": "See [[A]].\n", "C.md": "Three.\n"}
    laptop = Vault(desk, tmp_path / "laptop").write(files)
    vault.write(files).sync()
    vault.write({"A.md": "One.\n\nMore.\n"}).sync()

    laptop.sync()

    assert (await desk.page("A")).content == "One.\n\nMore.\n"
    assert "More." in laptop.read("A.md")
    assert sorted(await desk.pages()) == ["A", "B", "C"]


async def test_a_file_with_gits_markers_in_its_front_matter_waits_until_they_are_resolved(desk, story, vault):
    vault.sync()
    before, stamp = picture(desk), "wikifold_revision: 2\n"
    clash = f"<<<<<<< HEAD\n{stamp}=======\nwikifold_revision: 1\n>>>>>>> origin/main\n"
    vault.edit(HOUSE, stamp, clash)
    vault.edit(HOUSE, "4 metres", "5 metres")

    assert "conflict markers" in vault.sync().problems[0]
    assert picture(desk) == before

    vault.edit(HOUSE, clash, stamp)
    assert vault.sync().problems == []
    assert "5 metres" in (await desk.page("House")).content


async def test_a_file_that_is_rewritten_keeps_its_permissions(desk, story, vault):
    vault.sync()
    (vault / HOUSE).chmod(0o660)
    await desk.edit(await desk.page("House"), "4 metres", "5 metres")

    assert HOUSE in vault.sync().written
    assert (vault / HOUSE).stat().st_mode & 0o777 == 0o660


async def test_an_index_with_other_bullets_adds_nothing_to_the_wikis_text(desk, story, vault):
    vault.sync()
    vault.write({"index.md": vault.read("index.md").replace("\n- [[", "\n*   [[")})

    assert vault.sync().counts["updated"] == 0
