"""Syncs that are cut short, and files that other programs have been at."""

import shutil

import pytest

from tests.features.vault.support import InProcess, Vault, picture
from wikifold.base.errors import SetupError
from wikifold.client.sync.disk import Disk
from wikifold.store.tables import Member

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


async def test_typing_on_during_a_sync_is_no_conflict(desk, story, vault, monkeypatch):
    vault.sync()
    await desk.edit(await desk.page("House"), "A red door.", "Its looks.")
    vault.edit(HOUSE, "4 metres", "5 metres")
    download = InProcess.download

    def type_first(*arguments, **options):
        vault.edit(HOUSE, "5 metres", "6 metres")
        download(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(InProcess, "download", type_first)
        vault.sync()

    assert vault.sync().conflicts == []
    assert all(words in vault.read(HOUSE) for words in ("6 metres", "Its looks."))
    assert (vault.drift(), list(vault.root.glob(".wikifold/pushed/*"))) == ([], [])


async def test_a_readers_folder_follows_the_wiki_though_its_edits_are_refused(desk, story, vault):
    reader = desk.stranger()
    reader.wiki = desk.wiki
    with desk.services.database.writing() as session:
        session.add(Member(user_id=reader.ctx.user_id, wiki_id=desk.wiki, role="reader"))
    theirs = Vault(reader, vault.root)
    theirs.sync()
    theirs.edit("concepts/Garden.md", "Roses", "Tulips")
    await desk.forget_transcript(transcript_id=story.second)

    assert "not imported" in theirs.sync().problems[0]
    assert ("Zanzibar" in theirs.read(HOUSE), "Tulips" in theirs.read("concepts/Garden.md")) == (False, True)


async def test_backups_in_raw_are_not_filed(desk, story, vault):
    vault.sync()
    raw = vault.paths("raw/*")[0]
    vault.write({f"{raw}~": vault.read(raw), f"{raw}.old": vault.read(raw), "raw/a.txt.part": "Ana: Half of it."})

    assert vault.sync().counts["transcripts"] == 0
    assert vault.drift() == []
