"""A person's own notes after a phrase in them is forgotten, and an editor that keeps saving an old buffer."""

import pytest

from tests.features.vault.support import Vault
from tests.support.invariants import assert_sound
from tests.support.traces import rows_with
from wikifold.features.vault.importer.versions import merge_texts

NAME = "Zebulon Krantz"
FLAT = f"# Flat\n\nThe landlord is {NAME}. Rent is due monthly.\n\nThe boiler is old.\n"


async def forget_name(desk):
    await desk.forget_text(wiki=desk.wiki, text=NAME)


async def undo_last(desk):
    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)


def holds_name(vault):
    return any(b"Zebulon" in data or "Zebulon" in path.name for path, data in vault.everything().items())


@pytest.mark.both_databases
@pytest.mark.parametrize("way", ["import", "sync"])
@pytest.mark.parametrize("is_moved", [False, True])
async def test_an_undone_note_comes_back_without_a_forgotten_phrase(desk, vault, tmp_path, way, is_moved):
    notes = {"Flat.md": FLAT, f"Call {NAME}.md": f"---\nwho: {NAME}\n---\nAsk about the keys.\n"}
    vault.write(notes).import_into(desk)
    await undo_last(desk)
    await forget_name(desk)
    if is_moved:
        vault = Vault(desk, tmp_path / "moved").write(notes)

    for added in ("", "\nWindows leak.\n", "\nWindows leak.\n\nDoors stick.\n"):
        vault.write({"Flat.md": FLAT + added})
        outcome = vault.import_into(desk) if way == "import" else vault.sync()

        assert any(notice.startswith("Flat.md") and "forgotten" in notice for notice in outcome.notices)
        assert (await desk.page("Flat")).content == "# Flat\n\nRent is due monthly.\n\nThe boiler is old.\n" + added
        assert sorted(await desk.pages()) == ["Call", "Flat"]
        assert not rows_with(desk.services, "Zebulon")
        assert way == "import" or not holds_name(vault)
    assert_sound(desk)


@pytest.mark.parametrize(("front_matter", "is_kept"), [("", True), ("---\ndate: 2020-01-01\n---\n", False)])
async def test_an_unseen_note_keeps_the_phrase_unless_it_is_dated_earlier(desk, vault, front_matter, is_kept):
    vault.write({"Flat.md": FLAT}).import_into(desk)
    await forget_name(desk)

    vault.write({"Party.md": f"{front_matter}Bring cake. We invited {NAME} after all.\n"}).import_into(desk)

    assert (NAME in (await desk.page("Party")).content) == is_kept


@pytest.mark.both_databases
@pytest.mark.parametrize("syncs_first", [False, True])
async def test_undone_notes_are_restored_though_a_phrase_in_them_was_forgotten(desk, vault, syncs_first):
    vault.write({"Flat.md": FLAT, "Car.md": "It is red.\n", "Bike.md": "It is blue.\n"}).sync()
    await undo_last(desk)
    vault.sync()
    await forget_name(desk)
    if syncs_first:
        vault.sync()

    assert vault.import_into(desk).counts["restored"] == 3

    assert (vault.sync().problems, vault.drift(), holds_name(vault)) == ([], [], False)
    assert "Rent is due monthly.\n\nThe boiler is old." in (await desk.page("Flat")).content
    assert not rows_with(desk.services, "Zebulon")
    assert_sound(desk)


async def test_editing_an_undone_note_brings_back_all_but_the_forgotten_phrase(desk, vault):
    vault.write({"Flat.md": FLAT, "Car.md": "It is red.\n"}).sync()
    await undo_last(desk)
    vault.sync()
    await forget_name(desk)

    vault.write({"Flat.md": FLAT + "\nWindows leak.\n"}).sync()

    assert (await desk.page("Flat")).content.endswith(
        "Flat\n\nRent is due monthly.\n\nThe boiler is old.\n\nWindows leak.\n"
    )


@pytest.mark.parametrize("way", ["import", "sync"])
@pytest.mark.parametrize("change", ["forgetting", "edit"])
@pytest.mark.parametrize("gap", ["\n", "", "- "])
async def test_each_save_of_an_old_buffer_adds_its_lines_once(desk, vault, way, change, gap):
    send = vault.sync if way == "sync" else lambda: vault.import_into(desk)
    vault.write({"Flat.md": FLAT})
    send()
    await (forget_name(desk) if change == "forgetting" else desk.edit(await desk.page("Flat"), "monthly", "weekly"))
    send()
    before, typed = (await desk.page("Flat")).content, ""

    for line in ("Windows leak.", "Doors stick.", "Roof is fine."):
        typed += f"{gap}{line}\n"
        vault.write({"Flat.md": FLAT + typed})

        assert send().conflicts == []
        assert (await desk.page("Flat")).content == before + typed


@pytest.mark.parametrize(
    ("base", "in_file", "in_wiki", "merged"),
    [
        ("a", "a|one|two", "a|one|filed", "a|one|filed|two"),
        ("a", "a||one||two", "a||filed||one", "a||filed||one||two"),
        ("a||b", "a||zero||one||b", "A||one||b", "A||zero||one||b"),
        ("a|b", "a|B|two", "A|B", "A|B|two"),
        ("a|b", "a|b|one and more", "A|b|one", "A|b|one and more"),
        ("a|b", "one|two|a|b", "one|a|B", "one|two|a|B"),
        ("a|gone", "a|gone|one|two", "a|one", "a|one|two"),
        ("a", "a|```|x|```", "a|```|y|```", "a|```|y|```|```|x|```"),
    ],
)
def test_lines_that_both_sides_gained_are_merged_once(base, in_file, in_wiki, merged):
    result = merge_texts(*(text.replace("|", "\n") for text in (base, in_file, in_wiki)))
    assert (result.text.replace("\n", "|"), result.has_conflict) == (merged, False)


def test_words_that_the_wiki_cut_from_a_line_do_not_return_unnoticed():
    assert merge_texts("One. Two.", "One. Two. Three.", "One.").has_conflict
