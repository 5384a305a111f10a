"""The index follows the database, and heals itself."""

import asyncio
import json
import shutil
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlmodel import delete

from tests.support.service import eventually
from wikifold.base.clock import now
from wikifold.search import index_folder, wiki_index
from wikifold.search.embedder import Embedder
from wikifold.search.service import Search
from wikifold.store.changes import lock_wiki, open_change, record_revision
from wikifold.store.tables import Page, Transcript, Vector, Wiki


def folder_of(wiki):
    return wiki.services.settings.home / "index" / wiki.wiki


@contextmanager
def changing(wiki, kind, subject_id):
    with wiki.services.database.writing() as session:
        record_revision(
            session, open_change(session, lock_wiki(session, wiki.wiki), wiki.ctx.author, "Test"), kind, subject_id
        )
        yield session


def largest_file(folder):
    return max((file for file in folder.iterdir() if file.suffix != ".json"), key=lambda file: file.stat().st_size)


def flip_a_byte(folder):
    file = largest_file(folder)
    data = bytearray(file.read_bytes())
    data[len(data) // 3] ^= 0xFF
    file.write_bytes(data)


DAMAGE = {
    "deleted": lambda folder: shutil.rmtree(folder.parent),
    "emptied": lambda folder: [file.write_bytes(b"") for file in folder.iterdir()],
    "overwritten": lambda folder: [file.write_bytes(b"garbage" * 99) for file in folder.iterdir()],
    "one file lost": lambda folder: largest_file(folder).unlink(),
    "one byte flipped": flip_a_byte,
}


async def test_each_write_is_found_by_the_next_search(wiki, settle, mode):
    page = await wiki.write("Pets", "We have a ferret.")
    transcript_id = await wiki.say("The code is 4711.")
    await settle()
    assert await wiki.titles("ferret", mode=mode) == ["Pets"]
    assert len(await wiki.results("4711", mode=mode)) == 1

    await wiki.edit(page, "We have a ferret.", "Invoices are due.")
    await wiki.update_transcript(transcript_id=transcript_id, messages=[{"role": "user", "content": "It is 9352."}])
    assert await wiki.titles("invoices", mode=mode) == ["Pets"]
    assert len(await wiki.results("9352", mode=mode)) == 1
    assert await wiki.titles("ferret 4711", mode="keyword") == []


async def test_writers_and_background_work_at_once(wiki, monkeypatch):
    monkeypatch.setattr(wiki_index, "_MOST_UNSAVED", 10)
    wiki.services.search.start()

    async def write_and_find(writer):
        for number in range(12):
            title = f"w{writer}n{number}"
            await wiki.write(title, f"Fact {number} of writer {writer}.")
            assert (await wiki.titles(title))[0] == title

    await asyncio.gather(*map(write_and_find, range(4)))


async def test_behind_a_backlog_the_latest_write_is_still_found_by_meaning(wiki):
    await wiki.say(*(f"Item {number} was discussed at some length. " * 12 for number in range(600)))
    await wiki.write("Fleet", "The car needs new tyres.")
    assert await wiki.titles("automobile", kind="page") == ["Fleet"]
    await wiki.write("Kitchen", "The coffee machine must be descaled weekly.")
    assert await wiki.titles("espresso") == ["Kitchen"]
    assert wiki.services.search.health()["passages_waiting"] > 512


async def test_a_write_by_another_node_is_found(wiki, monkeypatch):
    await wiki.write("Ours", "A ferret.")
    assert await wiki.titles("ferret") == ["Ours"]
    monkeypatch.setattr(wiki.services.search, "notice", lambda wiki_id: None)
    await wiki.write("Theirs", "A ferret.")
    assert len(await wiki.titles("ferret")) == 2


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_index_heals(wiki, restart, damage, running):
    await wiki.write("Pets", "We have a ferret.")
    await wiki.reindex(wiki=wiki.wiki)
    folder = folder_of(wiki)
    if running:
        DAMAGE[damage](folder)
    else:
        restart(lambda: DAMAGE[damage](folder))
    assert await wiki.titles("ferret") == ["Pets"]


async def test_a_sound_index_is_kept_and_catches_up_after_a_restart(wiki, restart):
    await wiki.write("Saved", "A ferret.")
    await wiki.reindex(wiki=wiki.wiki)
    segment = largest_file(folder_of(wiki))
    await wiki.write("Unsaved", "A ferret.")
    restart()
    assert sorted(await wiki.titles("ferret")) == ["Saved", "Unsaved"]
    assert segment.exists()


async def test_an_index_of_another_format_is_rebuilt(wiki, restart):
    await wiki.write("Pets", "A ferret.")
    await wiki.reindex(wiki=wiki.wiki)
    segment, manifest = largest_file(folder_of(wiki)), folder_of(wiki) / "manifest.json"
    restart(lambda: manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 0})))
    assert await wiki.titles("ferret") == ["Pets"]
    assert not segment.exists()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("later_writes", [0, 1, 2])
async def test_a_restored_database_is_noticed_though_it_reuses_numbers(wiki, restart, tmp_path, later_writes):
    database, backup = wiki.services.settings.home / "wikifold.db", tmp_path / "backup.db"
    restart(lambda: shutil.copy(database, backup))
    await wiki.write("Lost", "A ferret.")
    await wiki.reindex(wiki=wiki.wiki)
    restart(lambda: shutil.copy(backup, database))
    for _ in range(later_writes):
        await wiki.write("Kept", "A ferret.")
    assert await wiki.titles("ferret") == ["Kept"] * later_writes


async def test_a_purge_leaves_no_trace_of_a_deleted_transcript_and_spares_other_segments(wiki):
    await wiki.write("Earlier", "A ferret.")
    await wiki.reindex(wiki=wiki.wiki)
    untouched = largest_file(folder_of(wiki))
    transcript_id = await wiki.say("qzjxvwk")
    await wiki.write("Neighbour", "A ferret.")
    await wiki.results("qzjxvwk")
    wiki.services.search.purge(wiki.wiki)  # which also saves them, in a second segment

    def traces():
        return any(b"qzjxvwk" in file.read_bytes() for file in folder_of(wiki).iterdir()), len(wiki.rows(Vector))

    assert traces() == (True, 3)
    with changing(wiki, "transcript", transcript_id) as session:
        session.exec(delete(Transcript))
    assert await wiki.results("qzjxvwk") == []
    wiki.services.search.purge(wiki.wiki)
    assert traces() == (False, 2)
    assert untouched.exists()
    assert sorted(await wiki.titles("ferret")) == ["Earlier", "Neighbour"]
    assert (await wiki.titles("neighbour", mode="keyword", type="concept", since=now().date() - timedelta(days=1))) == [
        "Neighbour"
    ]
    await wiki.delete_page(page_id=(await wiki.page("Neighbour")).page_id)
    wiki.services.search.purge(wiki.wiki)
    assert await wiki.titles("ferret") == ["Earlier"]


async def test_deleted_and_merged_pages_are_not_found(wiki, settle):
    kept, deleted, merged = [await wiki.write(title, "A ferret.") for title in ("Kept", "Deleted", "Merged")]
    await settle()
    for page, values in ((deleted, {"status": "deleted"}), (merged, {"merged_into": kept.page_id})):
        with changing(wiki, "page", page.page_id) as session:
            session.get(Page, page.page_id).sqlmodel_update(values)
    assert await wiki.titles("ferret") == ["Kept"]


async def test_a_deleted_wikis_index_goes_and_stays_away(wiki):
    await wiki.write("Pets", "A ferret.")
    await wiki.reindex(wiki=wiki.wiki)
    with wiki.services.database.writing() as session:
        session.exec(delete(Wiki))
    wiki.services.search.drop(wiki.wiki)
    assert not folder_of(wiki).exists()
    assert wiki.services.search.related_pages(wiki.wiki, "ferret", 3) == []
    assert not folder_of(wiki).exists()


async def test_more_wikis_than_stay_open(wiki, monkeypatch):
    monkeypatch.setattr(index_folder, "MOST_OPEN", 2)
    for name in "ABCD":
        await wiki.create_wiki(name=name)
        await wiki.create_page(wiki=name, title=name, content="A ferret.")
    for _ in range(2):
        assert sorted(result.title for result in (await wiki.search(query="ferret")).results) == [*"ABCD"]


async def test_a_change_of_model_re_embeds_in_the_background(wiki, restart):
    await wiki.write("Fleet", "The car needs new tyres.")
    with wiki.services.database.writing() as session:
        session.add(Vector(wiki_id=wiki.wiki, model="the former one", text_hash="0", data=b"\0"))
    restart()
    wiki.services.search.start()

    async def models():
        return [vector.model for vector in wiki.rows(Vector)]

    await eventually(models, lambda found: found == [wiki.services.embedder.model])
    assert wiki.services.search.health()["passages_waiting"] == 0


async def test_without_a_model_search_goes_by_keyword_and_health_says_so(wiki, tmp_path):
    search = Search(wiki.services.database, tmp_path / "index", Embedder("no/such-model", tmp_path))
    wiki.__init__(services := replace(wiki.services, search=search))
    page = await wiki.write("Pets", "We have a ferret.")

    reply = await wiki.search(query="ferret")
    assert (reply.mode, len(reply.results)) == ("keyword", 1)
    assert services.search.related_pages(wiki.wiki, "Who feeds the ferret?", 3)[0][0] == page.page_id
    health = services.search.health()
    assert (health["vectors"], health["passages_waiting"]) == ("unavailable", 1)
    assert "no/such-model" in health["problem"]


async def test_a_large_index_that_is_closed_at_once_is_not_built_again(wiki, monkeypatch, caplog):
    monkeypatch.setattr(wiki_index, "_MOST_UNSAVED", 10)
    monkeypatch.setattr(index_folder, "MOST_OPEN", 0)
    for number in range(8):
        await wiki.write(f"Pet {number}", "A ferret.")
    with caplog.at_level("INFO"):
        for _ in range(2):
            assert len(await wiki.titles("ferret", mode="keyword", limit=8)) == 8
    assert "Rebuilding" not in caplog.text
