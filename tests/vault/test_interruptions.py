"""Syncs that are cut short, and files that other programs have been at."""

import shutil

import pytest

from tests.vault.support import InProcess, Vault, picture
from wikifold.errors import SetupError
from wikifold.vault.folder.disk import Disk

HOUSE = "projects/House.md"


@pytest.mark.parametrize("step", ["upload", "download"])
async def test_edits_after_a_sync_whose_reply_was_lost(desk, story, vault, monkeypatch, step):
    vault.sync()
    vault.edit(HOUSE, "4 metres", "5 metres")
    vault.write({"New.md": "one\n\ntwo\n\nthree\n"})
    real = getattr(InProcess, step)

    def cut(*arguments, **options):
        real(*arguments, **options)
        raise SetupError("No answer.")

    with monkeypatch.context() as patch, pytest.raises(SetupError):
        patch.setattr(InProcess, step, cut)
        vault.sync()
    vault.edit(HOUSE, "5 metres", "4 metres")

    assert vault.write({"New.md": "one\n\n2\n"}).sync().conflicts == []
    assert "4 metres" in (await desk.page("House")).content
    assert (await desk.page("New")).content == "one\n\n2\n"
    assert vault.drift() == []


@pytest.mark.parametrize("command", ["export", "sync"])
async def test_a_first_run_that_was_killed_is_finished_by_the_next(desk, story, vault, monkeypatch, tmp_path, command):
    create = Disk.create

    def copy_as_a_crash_would_leave_it(disk, path, *arguments):
        create(disk, path, *arguments)
        if path == HOUSE:
            shutil.copytree(vault.root, tmp_path / "killed")

    with monkeypatch.context() as patch:
        patch.setattr(Disk, "create", copy_as_a_crash_would_leave_it)
        getattr(vault, command)()
    killed, before = Vault(desk, tmp_path / "killed"), picture(desk)

    assert getattr(killed, command)().problems == []
    assert (killed.paths(), picture(desk)) == (vault.paths(), before)


async def test_copies_other_encodings_and_typing_in_odd_places(desk, story, vault):
    vault.sync()
    colours, zanzibar = vault.paths("raw/*")
    before = await desk.page("House")
    vault.write(
        {
            "projects/House (Ana's conflicted copy 2026-05-01).md": vault.read(HOUSE),
            HOUSE: vault.read(HOUSE).split("---\n", 2)[2].replace("4 metres", "5 metres"),
            zanzibar: vault.read(zanzibar).encode("utf-16"),
        }
    )
    vault.edit("index.md", "## Home\n", "## Home\n\nCall the plumber.\n")
    vault.edit(colours, "# Colours\n", "# Colours\n\nMy note.\n")

    outcome = vault.sync()

    assert "conflicted copy" in outcome.notices[0]
    assert {problem.partition(":")[0] for problem in outcome.problems} == {colours}
    assert "My note." in vault.read(colours)
    assert len((await desk.list_pages(wiki=desk.wiki)).pages) == 3
    assert len((await desk.list_transcripts(wiki=desk.wiki)).transcripts) == 2
    house = await desk.page("House")
    assert (house.content, house.tags) == (before.content.replace("4 metres", "5 metres"), before.tags)
    assert "wikifold_id" in vault.read(HOUSE)
    assert (await desk.get_wiki(wiki=desk.wiki)).content.startswith("Call the plumber.")
