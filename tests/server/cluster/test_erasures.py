"""What is forgotten on one node leaves the files of all."""

import contextlib
import shutil

import pytest

from tests.support.traces import files_holding
from wikifold.operations import forgetting
from wikifold.services.cleanup import finish_cleanups
from wikifold.store.copying import copy_tables
from wikifold.store.database import Database
from wikifold.store.tables import Cleanup, Vector
from wikifold.store.tables.wikis import Erasure

pytestmark = pytest.mark.both_databases

SECRET = "xylophone"


@pytest.fixture
async def secret(desk):
    await desk.file("The hedge was trimmed.")
    return (await desk.file(f"The {SECRET} is in the attic.")).transcript_id


async def indexed(node):
    await node.reindex(wiki=node.wiki)
    assert files_holding(node.services.search.folder.path, SECRET)
    return node


@pytest.mark.parametrize("was_down", [False, True])
@pytest.mark.parametrize("whole_wiki", [False, True])
async def test_another_node_clears_its_own_index(desk, secret, other_node, was_down, whole_wiki):
    other = await indexed(other_node())
    if was_down:
        other.services.close()
    if whole_wiki:
        await desk.delete_wiki(wiki=desk.wiki, confirm="Notes")
    else:
        await desk.forget_transcript(transcript_id=secret)
    other = other_node() if was_down else other
    assert files_holding(other.services.settings.home, SECRET)

    finish_cleanups(other.services)
    assert not files_holding(other.services.settings.home, SECRET)
    assert other.services.search.folder.wiki_ids() == (set() if whole_wiki else {desk.wiki})


async def test_a_node_builds_no_index_only_to_clear_it(desk, secret, other_node):
    other = other_node()
    await desk.forget_transcript(transcript_id=secret)
    finish_cleanups(other.services)
    assert not other.services.search.indexed_wikis()


async def test_any_node_finishes_what_the_forgetting_node_could_not(desk, secret, other_node, monkeypatch):
    await desk.search(wiki=desk.wiki, query="attic")
    await indexed(desk)
    vectors = len(desk.rows(Vector))
    monkeypatch.setattr(forgetting, "finish_cleanups", lambda services: None)
    await desk.forget_transcript(transcript_id=secret)

    finish_cleanups(other_node().services)
    assert (len(desk.rows(Cleanup)), len(desk.rows(Erasure))) == (0, 1)
    assert len(desk.rows(Vector)) < vectors
    finish_cleanups(desk.services)
    assert not files_holding(desk.services.settings.home, SECRET)


async def test_the_index_of_a_process_that_has_left_a_shared_home_is_deleted(desk, secret, other_node):
    home = desk.services.settings.home
    staying, gone = await indexed(other_node(home)), await indexed(other_node(home))
    gone.services.close()
    finish_cleanups(desk.services)
    assert (home / "index-3").exists(), "it may come back"
    await desk.forget_transcript(transcript_id=secret)
    assert sorted(folder.name for folder in home.glob("index*/")) == ["index", "index-2"]
    finish_cleanups(staying.services)
    assert not files_holding(home, SECRET)


async def test_after_a_restore_a_number_that_is_used_again_is_noticed(desk, secret, other_node, tmp_path):
    with contextlib.closing(Database(f"sqlite:///{tmp_path}/backup.db")) as backup:
        backup.migrate()
        copy_tables(desk.services.database, backup)
        await desk.forget_transcript(transcript_id=await desk.say("Something else entirely."))
        other = await indexed(other_node())
        finish_cleanups(other.services)
        copy_tables(backup, desk.services.database)
    shutil.rmtree(desk.services.search.folder.path)
    await desk.forget_transcript(transcript_id=secret)
    assert [erasure.number for erasure in desk.rows(Erasure)] == [other.services.search.folder.cleared.number]
    finish_cleanups(other.services)
    assert not files_holding(other.services.settings.home, SECRET)


@pytest.mark.sqlite_only
async def test_a_long_reader_delays_only_the_clearing_of_the_log(desk, secret, monkeypatch):
    monkeypatch.setattr(
        forgetting, "finish_cleanups", lambda services: finish_cleanups(services, wait_for_readers=False)
    )
    with desk.services.database.reading() as session:
        session.get(Cleanup, "begins the snapshot")
        await desk.forget_transcript(transcript_id=secret)
        finish_cleanups(desk.services, wait_for_readers=False)
        assert (len(desk.rows(Cleanup)), len(desk.rows(Erasure))) == (1, 1)
    finish_cleanups(desk.services, wait_for_readers=False)
    assert (len(desk.rows(Cleanup)), len(desk.rows(Erasure))) == (0, 1)
    assert not files_holding(desk.services.settings.home, SECRET)


async def test_a_node_that_is_behind_keeps_the_vectors_of_newer_text(desk, other_node):
    await desk.say("The hedge was trimmed.")
    other = other_node()
    await other.search(wiki=desk.wiki, query="garden")
    await desk.say("The tax return is due.")
    await desk.search(wiki=desk.wiki, query="money")
    await desk.reindex(wiki=desk.wiki)
    other.services.search.purge(desk.wiki)
    assert len(desk.rows(Vector)) == 2
