"""A sync never destroys the only copy of a person's file, yet forgotten words leave the folder."""

import pytest

from wikifold.client.sync.disk import Disk, files_for_import
from wikifold.client.sync.kept_copies import EDITED, ORIGINALS

HOUSE = "projects/House.md"
KEY = "sk-ant-api03-" + "a1B2c3D4" * 5
NOTE = (
    f"---\r\ntags:   [a]  # mine\r\n---\r\nHélène est arrivée à la fête, même très tôt.\r\n\r\nkey: {KEY}\r\n\r\nEnd."
)


def holding(vault, words):
    return [path.name for path, data in vault.everything().items() if words in f"{path} {data}".lower()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("fate", ["edited", "deleted", "renamed"])
async def test_the_exact_bytes_are_kept(desk, vault, encoding, fate):
    vault.write({"Work/Note.md": NOTE.encode(encoding), "Other.md": "Other."}).sync()
    page = await desk.page("Note")
    if fate == "edited":
        await desk.edit(page, "End.", "Fin.")
    elif fate == "deleted":
        await desk.delete_page(page_id=page.page_id)
    else:
        await desk.update_page(page_id=page.page_id, base_revision=page.revision, title="Memo")

    outcome = vault.sync()

    assert (outcome.problems, ORIGINALS in outcome.notices[-1]) == ([], True)
    copy = vault / ORIGINALS / "Work/Note.md"
    assert (copy.read_bytes(), copy.stat().st_mode & 0o777) == (NOTE.encode(encoding), 0o600)
    assert "kept/" in vault.read(".wikifold/.gitignore")
    disk = Disk(vault.root)
    assert [data for path, data in files_for_import(disk, disk.scan()) if path.startswith(ORIGINALS)] == [b""]


async def test_a_later_file_of_the_same_name_gets_its_own_copy(desk, vault):
    for text in ("First.", "Second."):
        vault.write({"Note.md": text}).sync()
        await desk.delete_page(page_id=(await desk.page("Note")).page_id)
        vault.sync(confirmed=True)

    assert [vault.read(f"{ORIGINALS}/{name}.md") for name in ("Note", "Note (2)")] == ["First.", "Second."]


async def test_a_file_stays_if_its_copy_cannot_be_made(desk, vault):
    vault.write({"Note.md": "Mine.", ".wikifold/kept": "in the way"}).sync()
    await desk.edit(await desk.page("Note"), "Mine", "Ours")

    assert vault.sync().problems

    assert vault.read("Note.md") == "Mine."


async def test_a_guessed_code_page_is_not_written_over(desk, vault):
    note = NOTE.replace(KEY, "none")
    vault.write({"Note.md": note.encode("cp1252")}).sync()
    await desk.edit(await desk.page("Note"), "End.", "Fin.")

    assert "Save it as UTF-8" in vault.sync().problems[0]
    assert (vault / "Note.md").read_bytes() == note.encode("cp1252")

    assert vault.write({"Note.md": note}).sync().problems == []
    assert all(words in vault.read("Note.md") for words in ("Hélène", "Fin."))


async def test_a_damaged_file_changes_no_page_and_is_left_alone(desk, vault):
    vault.write({"Note.md": NOTE}).sync()
    damaged = NOTE.encode().replace(b"End", b"E\xffnd")
    await desk.edit(await desk.page("Note"), "arrivée", "venue")

    problems = vault.write({"Note.md": damaged, "New.md": damaged}).sync().problems

    assert [problem.partition(" has a byte")[0] for problem in problems[:2]] == ["New.md: line 8", "Note.md: line 8"]
    assert (vault / "Note.md").read_bytes() == (vault / "New.md").read_bytes() == damaged
    assert "Hélène est venue" in (await desk.page("Note")).content


async def test_an_edited_files_copy_goes_when_something_is_forgotten(desk, story, vault):
    vault.sync()
    vault.edit(HOUSE, "4 metres", "5 metres")
    typed = vault.read(HOUSE)
    await desk.edit(await desk.page("House"), "A red door.", "Its looks.")
    vault.sync()
    assert vault.read(f"{EDITED}/{HOUSE}") == typed

    await desk.forget_transcript(transcript_id=story.second)
    vault.sync()

    assert holding(vault, "zanzi") == []


@pytest.mark.both_databases
@pytest.mark.parametrize("is_rewritten_first", [False, True])
async def test_a_forgotten_phrase_leaves_every_copy_and_nothing_else_does(desk, vault, is_rewritten_first):
    note = NOTE.replace("End.", "Ask Quokka first. End.")
    legacy = note.replace(KEY, "none")
    files = {"Note.md": note.encode("utf-16"), "Old.md": legacy.encode("cp1252"), "Quokka plans.md": "Soon."}
    vault.write(files | {"raw/talk.txt": "Ana: Quokka has the keys.\nBo: The door is red."}).sync()
    await desk.drain()
    if is_rewritten_first:
        for title, words in (("Note", "End."), ("Quokka plans", "Soon.")):
            await desk.edit(await desk.page(title), words, "Fin.")
        vault.sync()

    await desk.forget_text(wiki=desk.wiki, text="Quokka")
    vault.sync()

    assert holding(vault, "quokka") == []
    assert (vault / ORIGINALS / "Note.md").read_bytes() == note.replace("Quokka", "[forgotten]").encode("utf-16")
    assert (vault / "Old.md").read_bytes() == legacy.replace("Quokka", "[forgotten]").encode("cp1252")
    assert vault.sync().counts.get("transcripts", 0) == 0


async def test_a_stale_editor_leaves_no_copy_of_what_was_forgotten(desk, story, vault):
    vault.sync()
    open_in_editor = vault.read(HOUSE)
    await desk.forget_transcript(transcript_id=story.second)
    vault.sync()

    vault.write({HOUSE: open_in_editor.replace("4 metres", "5 metres")}).sync()

    assert holding(vault, "zanzi") == []


async def test_a_secret_outlasts_a_file_that_goes_for_its_forgotten_name(desk, vault):
    await desk.create_page(wiki=desk.wiki, title="Quokka plans", content="Soon.\n")
    vault.sync()
    open_in_editor = vault.read("concepts/Quokka plans.md")
    await desk.forget_text(wiki=desk.wiki, text="Quokka")
    vault.sync()

    vault.write({"concepts/Quokka plans.md": open_in_editor.replace("Soon.", f"Soon.\n\nkey: {KEY}")}).sync()

    assert holding(vault, "quokka") == []
    assert holding(vault, KEY.lower()) == ["secrets.txt"]
