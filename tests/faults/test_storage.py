"""What the campaign has found, or would take too long to find."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.faults.disk import Disk
from tests.support.desk import Desk
from wikifold.base.errors import SetupError
from wikifold.store import sqlite


async def test_a_search_that_cannot_build_its_index_on_a_full_disk_says_so_and_recovers(open_services):
    with Disk() as disk:
        if not disk.is_mounted:
            pytest.skip("it needs the right to mount a filesystem")
        desk = await Desk(open_services(home=disk.folder / "home")).open()
        await desk.say("The boiler was replaced.")
        with disk.full(list), pytest.raises(SetupError, match="The disk can't be used just now"):
            await desk.search(wiki=desk.wiki, query="boiler", mode="keyword")
        assert len((await desk.search(wiki=desk.wiki, query="boiler", mode="keyword")).results) == 1


async def test_a_write_that_outwaits_another_process_is_told_to_try_again(open_services, monkeypatch):
    monkeypatch.setattr(sqlite, "_PRAGMAS", (*sqlite._PRAGMAS, "busy_timeout=10"))
    desk = await Desk(open_services()).open()
    with closing(sqlite3.connect(desk.services.settings.database_file)) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        with pytest.raises(SetupError, match="Try again"):
            await desk.say("The boiler was replaced.")
    await desk.say("The boiler was replaced.")


async def test_writers_go_on_while_forgetting_waits_for_a_long_reader(local_desk, monkeypatch):
    desk, trying, clear_log = local_desk, threading.Event(), sqlite.clear_log
    monkeypatch.setattr(sqlite, "clear_log", lambda *arguments: trying.set() or clear_log(*arguments))
    talk = await desk.say("The safe's code is quokka.")
    with closing(sqlite3.connect(desk.services.settings.database_file)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM message").fetchall()
        forgetting = asyncio.create_task(desk.forget_transcript(transcript_id=talk))
        await asyncio.to_thread(trying.wait)
        await desk.say("The boiler was replaced.")
    await forgetting
    # Had the writer waited for the forgetting to give up, the log would not have been cleared by now.
    assert not any(b"quokka" in file.read_bytes() for file in desk.services.settings.home.glob("wikifold.db*"))
