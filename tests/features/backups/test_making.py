import os
import shutil
import sqlite3
import stat
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.traces import files_holding
from wikifold.base.errors import ForbiddenError, InvalidInputError, NotFoundError, SetupError
from wikifold.base.settings import Settings
from wikifold.features.backups import archive, making
from wikifold.features.backups.archive import backup_folder, workspace
from wikifold.features.backups.making import back_up
from wikifold.operations.pages import create_page
from wikifold.services.context import Services


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.both_databases
async def test_it_is_one_moment_while_others_write(desk, settings, tmp_path):
    stop = threading.Event()

    def write():
        number = 0
        while not stop.is_set():
            create_page(desk.ctx, desk.wiki, f"Page {(number := number + 1)}", "Some words.")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        made = [back_up(settings, None) for _ in range(3)]
    finally:
        stop.set()
        writer.join()
    assert made[-1].counts.pages > made[0].counts.pages
    for backup in made:
        archive.unpack(Path(backup.path), copy := tmp_path / "copy.db")
        counted = "SELECT change_count, (SELECT count(*) FROM change), (SELECT count(*) FROM page) FROM wiki"
        ((counter, changes, pages),) = making.rows(copy, counted)
        assert counter == changes == pages + 1 == backup.counts.pages + 1
        assert making.rows(copy, "PRAGMA foreign_key_check") == []


async def test_it_is_private_and_outside_the_home(desk, settings):
    secret = await desk.file("The launch is in Zanzibar.")
    path = Path((await desk.create_backup()).path)
    assert path.parent == settings.home.with_name("home-backups") and names(path.parent) == {path.name}
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]
    await desk.forget_transcript(transcript_id=secret.transcript_id)
    assert files_holding(settings.home, "Zanzibar") == []
    (link := settings.home.with_name("link")).symlink_to(settings.home)
    with pytest.raises(InvalidInputError, match="inside the home"):
        back_up(settings, None, to=link / "backups")


async def test_only_an_administrator_may_and_nobody_names_a_path(desk, settings):
    other = desk.stranger()
    for operation in (other.create_backup, other.list_backups, other.schedule_backups):
        with pytest.raises(ForbiddenError):
            await operation()
    with pytest.raises(ValueError, match="Extra inputs"):
        await desk.create_backup(to="/tmp")
    assert not backup_folder(settings).exists()


async def test_keep_deletes_only_our_own_older_backups(desk, settings, tmp_path, embedder):
    folder = backup_folder(settings)
    oldest, old, renamed = (Path(back_up(settings, None).path) for _ in range(3))
    renamed.rename(folder / "before-the-upgrade.tar.zst")
    Services.open(another := Settings(home=tmp_path / "another"), embedder).close()
    back_up(another, None, to=folder)
    back_up(settings, None, "before-restore")
    (folder / "wikifold-20200101T000000Z-manual-abcd.tar.zst").write_text("somebody's own")
    elsewhere = Path(back_up(settings, None, to=tmp_path / "elsewhere").path)
    (folder / elsewhere.name).symlink_to(elsewhere)
    others = names(folder) - {oldest.name, old.name}

    scheduled = [back_up(settings, 1, "scheduled") for _ in range(2)]
    assert [one.deleted for one in scheduled] == [[], [scheduled[0].path]]
    newest = back_up(settings, 2)
    assert newest.deleted == [str(old), str(oldest)]
    assert names(folder) == others | {Path(newest.path).name, Path(scheduled[1].path).name}


async def test_a_backup_that_fails_its_check_is_not_kept_and_deletes_nothing(desk, settings, monkeypatch):
    good, pack = Path(back_up(settings, None).path), archive.pack

    def pack_on_a_bad_disk(path, *rest):
        pack(path, *rest)
        os.truncate(path, path.stat().st_size - 2)

    monkeypatch.setattr(archive, "pack", pack_on_a_bad_disk)
    with pytest.raises(SetupError, match="none was deleted"):
        back_up(settings, 1)
    assert names(good.parent) == {good.name}


@pytest.mark.sqlite_only
async def test_a_damaged_database_never_ousts_a_good_backup(desk, settings):
    await desk.file("We deploy on Tuesdays.")
    good = Path(back_up(settings, None).path)
    desk.services.close()
    with closing(sqlite3.connect(settings.database_file)) as connection:
        ((root,),) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'message'")
    with settings.database_file.open("r+b") as file:
        file.seek((root - 1) * 4096)
        file.write(b"\xff" * 4096)
    with pytest.raises(SetupError, match="none was deleted"):
        back_up(settings, 1)
    assert names(good.parent) == {good.name}


async def test_what_a_crash_left_is_cleared_but_not_a_run_in_progress(desk, settings):
    folder = backup_folder(settings)
    with workspace(folder) as busy:
        crashed = Path(shutil.copytree(busy, f"{busy}-crashed"))
        for one in (busy, crashed):
            os.utime(one, (0, 0))
        back_up(settings, None)
        assert (busy.exists(), crashed.exists()) == (True, False)


async def test_faults_are_told_plainly(desk, settings, tmp_path):
    with pytest.raises(NotFoundError, match="nothing to back up"):
        back_up(Settings(home=tmp_path / "mistyped"), 1)
    assert not (tmp_path / "mistyped").exists()
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="Not a directory"):
        back_up(replace(settings, backup_dir=tmp_path / "file" / "below"), None)
    with pytest.raises(SetupError) as refusal:
        back_up(replace(settings, database_url="postgresql://ana:hunter2/db"), None)
    assert "hunter2" not in str(refusal.value)
